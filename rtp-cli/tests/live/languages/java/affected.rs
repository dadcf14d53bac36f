//! `--affected` and `--record` under Maven and Gradle.

use std::collections::BTreeSet;
use std::fs;

use super::super::{hard_cases, needless_and_wrong};
use super::commands::{FIVE, FOUR, LEVY, class, gradle_build, gradle_settings, pom, test};
use crate::{Repo, has, outcomes, ran};

const IMPORTS: &str = "import java.lang.annotation.*; import java.nio.file.*; import java.util.*; \
    import java.util.concurrent.*; import java.util.function.*;";

/// The files of the cases, before or after their edits.
fn case_files(junit: &str, is_edited: bool) -> Vec<(String, String)> {
    let [all, each] = if junit == FOUR { ["BeforeClass", "Before"] } else { ["BeforeAll", "BeforeEach"] };
    let mut files = Vec::new();
    for (_, path, text) in hard_cases(include_str!("affected_cases.txt"), is_edited) {
        let (case, name) = path.split_once('/').unwrap();
        let of_tests = |head: &str, members: &str| {
            let members = members.replace("BEFORE_ALL", all).replace("BEFORE_EACH", each);
            let text = format!("package {case}; {IMPORTS} import {junit}.*;\npublic class {head} {{\n{members}}}");
            (format!("src/test/java/{case}/{}.java", head.split(' ').next().unwrap()), text)
        };
        match name.split_once('/').unwrap_or((name, "")) {
            _ if case == "jupiter" && junit == FOUR => {}
            ("code", _) => {
                files.push((format!("src/main/java/{case}/Code.java"), format!("package {case}; {IMPORTS}\n{text}")))
            }
            ("resources", name) => files.push((format!("src/main/resources/{case}/{name}"), text)),
            ("test", head) => files.push(of_tests(head, &text)),
            ("tests", _) => {
                files.extend(text.lines().map(|line| line.split_once(": ").unwrap()).map(|(name, check)| {
                    let body = format!("if (!({check})) throw new AssertionError();");
                    of_tests(
                        &format!("Test_{name}"),
                        &format!("@Test public void {name}() throws Exception {{ {body} }}"),
                    )
                }))
            }
            _ => files.push((path.clone(), text)),
        }
    }
    files
}

/// The names of the tests that ran, and the exit code.
fn affected(repo: &Repo, words: &str) -> (String, i64) {
    let events = repo.events(&format!("--affected {words}"));
    let names = BTreeSet::from_iter(outcomes(&events).into_iter().map(|(id, _)| id.rsplit("::").next().unwrap()));
    (Vec::from_iter(names).join(" "), events.last().unwrap()["exit_code"].as_i64().unwrap())
}

fn check_cases(build: &str, junit: &str, words: &str) {
    let (repo, before, after) = (Repo::new(build), case_files(junit, false), case_files(junit, true));
    before.iter().for_each(|(path, text)| repo.write(path, text));
    repo.write("target/scratch", "");
    let first = repo.events(words);
    let trouble = Vec::from_iter(first.iter().filter(|it| it["event"] == "warning" || it["event"] == "failure"));
    assert!(first.last().unwrap()["exit_code"] == 0 && trouble.is_empty(), "{trouble:#?}");
    assert_eq!(affected(&repo, ""), (String::new(), 0));

    after.iter().filter(|file| !before.contains(file)).for_each(|(path, text)| repo.write(path, text));
    assert_eq!(needless_and_wrong(&first, &repo.events("--affected")), (vec![], vec![]));
}

#[test]
#[ignore = "needs Maven"]
fn hard_cases_under_maven() {
    check_cases(&pom("", FIVE, "", ""), FIVE, "--affected");
}

#[test]
#[ignore = "needs Maven"]
fn hard_cases_with_junit_4() {
    check_cases(&pom("", FOUR, "", ""), FOUR, "--record");
}

#[test]
#[ignore = "needs Gradle"]
fn hard_cases_under_gradle() {
    check_cases(&(gradle_settings("") + &gradle_build("", "test { useJUnitPlatform() }")), FIVE, "--affected");
}

/// The module `till` uses the module `core`. Each JVM of tests leaves a file named `started…` beside the project.
fn modules(build: &str) -> Repo {
    let levies = test("levies", "if (Tax.levy(2) != 4) throw new AssertionError();");
    let rings = test("rings", "if (Tax.RATE != 1 || System.getenv(\"CLOSED\") != null) throw new AssertionError();");
    let opens = test("opens", "if (System.getProperty(\"closed\") != null) throw new AssertionError();");
    let tax = LEVY.replace("--- ", "--- core/").replace("Tax {", "Tax {\n    public static final int RATE = 1;");
    let tests = [("core/", "TaxTest", levies), ("till/", "TillTest", rings), ("till/", "DoorTest", opens)];
    Repo::new(&(build.to_owned() + &tax + &String::from_iter(tests.map(|it| class(it.0, FIVE, it.1, &it.2)))))
}

/// Makes a JVM leave that file.
const STARTED: &str = "-Xlog:disable -Xlog:gc:file=../../started%p";

fn check_modules(repo: &Repo, [settings, old, new]: [&str; 3]) {
    let started = || {
        let paths = fs::read_dir(repo.beside("")).unwrap().map(|entry| entry.unwrap().path());
        paths.filter(|it| it.to_string_lossy().contains("/started")).map(|it| fs::remove_file(it).unwrap()).count()
    };
    assert_eq!((affected(repo, ""), started()), (("levies opens rings".into(), 0), 2));
    assert_eq!((affected(repo, ""), started()), ((String::new(), 0), 0));
    has(&repo.test("--affected").expect(0, "").stdout, &["3 results"]);
    let tax = "core/src/main/java/shop/Tax.java";
    repo.edit(tax, "amount * 2", "amount + amount");
    let listed = ran::finish(repo.rtp("rank").args(["--affected", "--explain"])).expect(0, "").stdout;
    assert!(
        listed.contains("::levies") && listed.contains("Tax.java has changed") && !listed.contains("opens"),
        "{listed}"
    );
    assert_eq!((affected(repo, ""), started()), (("levies".into(), 0), 1));
    repo.edit(tax, "RATE = 1", "RATE = 2");
    assert_eq!(affected(repo, ""), ("rings".into(), 1));
    repo.edit(tax, "RATE = 2", "RATE = 1");
    assert_eq!(affected(repo, ""), ("rings".into(), 0));

    repo.edit(
        "core/src/test/java/shop/TaxTest.java",
        "TaxTest {",
        "TaxTest { @Test void added() { throw new Error(); }",
    );
    assert_eq!(affected(repo, ""), ("added levies".into(), 1));
    repo.git("checkout -q core/src/test");
    repo.write("core/src/test/java/shop/NewTest.java", "package shop; class NewTest extends TaxTest {}");
    assert_eq!(affected(repo, ""), ("levies".into(), 0));
    has(&ran::finish(repo.rtp("test").arg("--affected").env("CLOSED", "1")).expect(1, "").stdout, &["::rings"]);
    repo.edit(settings, old, new);
    assert_eq!(affected(repo, ""), ("opens rings".into(), 1));
}

#[test]
#[ignore = "needs Maven"]
fn an_unaffected_module_of_maven_starts_no_jvm() {
    let line = format!("<argLine>{STARTED}</argLine>");
    let core = "<dependency><groupId>shop</groupId><artifactId>shopcore</artifactId><version>1</version></dependency>";
    let top = "\n--- pom.xml\n<project><modelVersion>4.0.0</modelVersion><groupId>shop</groupId><artifactId>all</artifactId>\
        <version>1</version><packaging>pom</packaging><modules><module>core</module><module>till</module></modules></project>";
    let till = pom("till/", FIVE, &line, "").replace("<dependencies>", &format!("<dependencies>{core}"));
    let repo = modules(&(pom("core/", FIVE, &line, "") + &till + top));
    check_modules(&repo, ["till/pom.xml", "<argLine>", "<argLine>-Dclosed "]);
}

#[test]
#[ignore = "needs Gradle"]
fn an_unaffected_module_of_gradle_starts_no_jvm() {
    let task = format!("test {{ useJUnitPlatform(); jvmArgs '{STARTED}'.split(' ') }}");
    let till = gradle_build("till/", &format!("{task}\ndependencies {{ implementation project(':core') }}"));
    let repo = modules(&(gradle_settings("include 'core', 'till'") + &gradle_build("core/", &task) + &till));
    check_modules(
        &repo,
        ["till/build.gradle", "useJUnitPlatform();", "useJUnitPlatform(); systemProperty 'closed', 1;"],
    );
}

#[test]
#[ignore = "needs Gradle"]
fn a_result_carries_over_on_a_machine_that_has_never_run_gradle() {
    let build = gradle_settings("") + &gradle_build("", "test { useJUnitPlatform() }");
    let repo = Repo::new(&(build + &class("", FIVE, "DoorTest", &test("opens", ""))));
    // What is in the system's folder for temporary files is never an input.
    let home = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    for _ in 0..2 {
        let mut rtp = repo.rtp("test");
        rtp.args(["--affected", "--", "--no-daemon"]).env("GRADLE_USER_HOME", home.path());
        ran::finish(&mut rtp).expect(0, "");
        fs::remove_dir_all(home.path()).unwrap();
    }
    assert_eq!(repo.read("../log").matches("opens").count(), 1);
}

#[test]
#[ignore = "needs Maven"]
fn recorded_functions_rank_tests_and_choose_those_of_a_mutant() {
    let tax = LEVY.replace("Tax {", "Tax {\n    static final int RATE = 2;\n    static int unused() { return 1; }");
    let levies = test("levies", "if (Tax.levy(2) != 4 || Tax.RATE != 2) throw new AssertionError();");
    let tests = class("", FIVE, "TaxTest", &levies) + &class("", FIVE, "ZoneTest", &test("ships", ""));
    let repo = Repo::new(&(pom("", FIVE, "", "") + &tax + &tests));
    let rtp = |command: &str, words: &str| ran::finish(repo.rtp(command).args(words.split(' ')));
    rtp("test", "--record").expect(0, "");
    let path = "src/main/java/shop/Tax.java";
    repo.edit(path, "amount * 2", "amount + amount");
    has(&rtp("rank", "--explain --top 1").expect(0, "").stdout, &["levies", "ran "]);

    repo.edit(path, "RATE = 2", "RATE = (2)");
    repo.edit(path, "return 1", "return (1)");
    fs::remove_file(repo.beside("log")).unwrap();
    has(
        &rtp("mutate", "--control-runs=1 --operators=basic").stdout,
        &["no passing test reaches it", "2 killed, 1 survived"],
    );
    assert_eq!(repo.read("../log").matches("ships").count(), 1, "only the control run has the other test");
}
