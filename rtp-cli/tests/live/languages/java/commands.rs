//! `rtp test` against `mvn test` and `gradle test`, on builds that choose, wrap and check their tests.

use std::fmt::Write;
use std::process::Command;

use serde_json::Value;

use super::super::{failed_ids, sorted_outcomes};
use crate::differential::{compare, compare_with};
use crate::{Repo, has, outcomes, ran};

const COMMON: &str = r#"
--- .gitignore
target
build
.gradle"#;

const LOG: &str = r#"package shop;
import java.nio.file.*;
public class Log {
    public static void add(String line) throws Exception {
        Path log = Paths.get(System.getenv("OUTSIDE"), "log");
        Files.writeString(log, line + "\n", StandardOpenOption.CREATE, StandardOpenOption.APPEND);
    }
}"#;

pub(super) const LEVY: &str = "
--- src/main/java/shop/Tax.java
package shop;
public class Tax {
    public static int levy(int amount) {
        return amount * 2;
    }
}";

pub(super) const FIVE: &str = "org.junit.jupiter.api";
pub(super) const FOUR: &str = "org.junit";

/// A file with the test class `name`, which imports the package `junit`.
pub(super) fn class(module: &str, junit: &str, name: &str, members: &str) -> String {
    let folder = format!("{module}src/test/java/shop");
    format!(
        "\n--- {folder}/Log.java\n{LOG}\n--- {folder}/{name}.java\npackage shop;\nimport {junit}.*;\n\
         public class {name} {{\n{members}\n}}"
    )
}

/// A test that logs its name, and then does `body`.
pub(super) fn test(name: &str, body: &str) -> String {
    format!("@Test public void {name}() throws Exception {{ Log.add(\"{name}\"); {body} }}\n")
}

/// `surefire` goes into that plugin's configuration, and `more` into the project.
pub(super) fn pom(module: &str, junit: &str, surefire: &str, more: &str) -> String {
    let repository = std::env::var("RTP_TEST_MAVEN_REPOSITORY").unwrap();
    let dependency = if junit == FOUR {
        "<groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>"
    } else {
        "<groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter-engine</artifactId><version>debian</version>"
    };
    format!(
        "{COMMON}
--- .mvn/maven.config
--offline -Dmaven.repo.local={repository}
--- .mvn/jvm.config
-XX:TieredStopAtLevel=1
--- {module}pom.xml
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>shop</groupId><artifactId>shop{}</artifactId><version>1</version>{more}
  <properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
  <dependencies><dependency>{dependency}</dependency></dependencies>
  <build><plugins>
    <plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.0</version></plugin>
    <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.10.1</version></plugin>
    <plugin><artifactId>maven-surefire-plugin</artifactId><version>2.22.3</version><configuration>{surefire}</configuration></plugin>
  </plugins></build>
</project>",
        module.trim_end_matches('/')
    )
}

const JARS: &str = "files(['junit-jupiter-api', 'junit-jupiter-engine', 'junit4', 'hamcrest', 'junit-platform-commons',
    'junit-platform-engine', 'junit-platform-launcher', 'opentest4j', 'apiguardian-api'].collect { \"/usr/share/java/${it}.jar\" })";

pub(super) fn gradle_settings(settings: &str) -> String {
    format!(
        "{COMMON}\n--- gradle.properties\norg.gradle.daemon.idletimeout=20000\n\
         --- settings.gradle\nrootProject.name = 'shop'\n{settings}"
    )
}

pub(super) fn gradle_build(module: &str, more: &str) -> String {
    format!("\n--- {module}build.gradle\nplugins {{ id 'java' }}\ndependencies {{ testImplementation {JARS} }}\n{more}")
}

/// Three classes, of which `TaxTest` notices a change to `Tax`.
fn shop(junit: &str) -> String {
    let levies = test("levies", "if (Tax.levy(2) != 4) throw new AssertionError(\"no four\");");
    [
        LEVY.to_owned(),
        class("", junit, "AisleTest", &(test("opens", "") + &test("closes", ""))),
        class("", junit, "TaxTest", &(levies + &test("exempts", ""))),
        class("", junit, "ZoneTest", &test("ships", "")),
    ]
    .concat()
}

fn with_fault(files: &str) -> Repo {
    let repo = Repo::new(files);
    repo.edit("src/main/java/shop/Tax.java", "amount * 2", "amount * 3");
    repo
}

fn id(name: &str) -> String {
    format!("src/test/java/shop/{}.java::{name}", name.split("::").next().unwrap())
}

fn exit_code(events: &[Value]) -> &Value {
    &events.last().unwrap()["exit_code"]
}

#[test]
#[ignore = "needs Maven, and in RTP_TEST_MAVEN_REPOSITORY a copy of Debian's maven-repo"]
#[cfg(unix)]
fn maven_runs_the_classes_that_the_build_selects_through_its_wrapper() {
    let nested = format!("public static class EmptyTest {{ {} }}", test("isFree", "throw new AssertionError();"));
    let files = [
        pom("", FIVE, "<excludesFile>excluded.txt</excludesFile>", ""),
        shop(FIVE),
        class("", FIVE, "CartTest", &(test("sums", "") + &nested)),
        class("", FIVE, "LiveTest", &test("chargesTheCard", "")),
        "\n--- excluded.txt\n**/LiveTest.java".to_owned(),
        "\n--- mvnw\n#!/bin/sh\necho \"mvnw $*\" >> \"$OUTSIDE/log\"\nexec mvn \"$@\"".to_owned(),
    ];
    let make = || {
        let repo = Repo::new(&files.concat());
        std::fs::set_permissions(repo.root.join("mvnw"), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        repo.edit("src/test/java/shop/LiveTest.java", "Log.add", "Log. add");
        repo
    };
    let both = compare(make, "", "./mvnw test -B", &["--", "-B"]);
    assert!(!both.passes && both.log.contains("mvnw test -B") && !both.log.contains("chargesTheCard"));
    assert_eq!(failed_ids(&both.events), [id("CartTest::EmptyTest::isFree")]);
    assert_eq!(both.events.last().unwrap()["not_run"], 0);

    // The best test is the excluded one, and must not use up the limit.
    let events = make().events("--top 1");
    assert_eq!(outcomes(&events).len(), 1, "{events:#?}");
}

#[test]
#[ignore = "needs Maven, and in RTP_TEST_MAVEN_REPOSITORY a copy of Debian's maven-repo"]
fn a_fork_that_maven_times_out_is_a_failure() {
    let files = pom("", FIVE, "<forkedProcessTimeoutInSeconds>3</forkedProcessTimeoutInSeconds>", "")
        + &class("", FIVE, "HangTest", "@Test void hangs() throws Exception { Thread.sleep(100_000); }");
    assert_eq!(exit_code(&Repo::new(&files).events("")), 1);
}

#[test]
#[ignore = "needs Maven, and in RTP_TEST_MAVEN_REPOSITORY a copy of Debian's maven-repo"]
fn the_time_out_is_for_a_test_and_not_for_its_class() {
    let slow = ["a", "b", "c", "d"].map(|name| test(name, "Thread.sleep(1000);")).concat();
    let files = pom("", FIVE, "<runOrder>alphabetical</runOrder>", "")
        + &class("", FIVE, "SlowTest", &slow)
        + &class("", FIVE, "StuckTest", &test("hangs", "Thread.sleep(100_000);"));
    let repo = Repo::new(&files);
    assert_eq!(failed_ids(&repo.events("--timeout 3s -x")), [id("StuckTest::hangs")]);
    let events = repo.events("--timeout 3s");
    assert_eq!(failed_ids(&events), [id("StuckTest::hangs")], "{events:#?}");
    assert_eq!(outcomes(&events).iter().filter(|(_, outcome)| *outcome == "passed").count(), 4);
}

#[test]
#[ignore = "needs Maven, and in RTP_TEST_MAVEN_REPOSITORY a copy of Debian's maven-repo"]
fn what_a_test_starts_is_left_alone_and_the_users_options_survive() {
    let child = r#"Process java = new ProcessBuilder("java", "-version").redirectErrorStream(true).start();
        Log.add(new String(java.getInputStream().readAllBytes()).lines().findFirst().get());
        Log.add(System.getProperty("own"));"#;
    let inner = "Assert.assertEquals(1, org.junit.runner.JUnitCore.runClasses(Sample.class).getFailureCount());";
    let sample = format!("public static class Sample {{ {} }}", test("fails", "Assert.fail();"));
    let members = [test("startsJava", child), test("startsJunit", inner), sample].concat();
    let files = pom("", FOUR, "<forkCount>0</forkCount>", "") + &class("", FOUR, "ToolTest", &members);
    // A fork would leave a file with the time in its name, for the line that the variable makes it print.
    let both = compare_with(|| Repo::new(&files), "", "mvn test", &[], &[("JAVA_TOOL_OPTIONS", "-Down=kept")]);
    assert!(both.passes && both.log.contains("kept") && both.log.contains("Picked up JAVA_TOOL_OPTIONS: -Down=kept"));
    assert_eq!(sorted_outcomes(&both.events), [id("ToolTest::startsJava"), id("ToolTest::startsJunit")]);
}

/// Checks that the best class leads, and that `-x` stops after its teardown once the plain run has confirmed the failure.
fn stops_at_the_best_class(build: &str, junit: &str) {
    let hook = if junit == FOUR { "AfterClass" } else { "AfterAll" };
    let repo = with_fault(&format!("{build}{}", shop(junit)));
    let teardown =
        format!("class TaxTest {{ @{hook} public static void end() throws Exception {{ Log.add(\"end\"); }}");
    repo.edit("src/test/java/shop/TaxTest.java", "class TaxTest {", &teardown);
    let events = repo.events("-x");
    assert_eq!(failed_ids(&events), [id("TaxTest::levies")], "{events:#?}");
    let mut log = repo.take_log();
    log.retain(|line| line != "exempts");
    assert!(log.starts_with(&["levies".into(), "end".into()]) && log[2..].ends_with(&log[..2]), "{log:?}");
}

#[test]
#[ignore = "needs Maven, and in RTP_TEST_MAVEN_REPOSITORY a copy of Debian's maven-repo"]
fn classes_that_share_a_jvm_keep_the_builds_own_order() {
    let repo = Repo::new(&(pom("", FIVE, "", "") + &shop(FIVE)));
    repo.events("");
    let own_order = repo.take_log();
    let last = if own_order.last().unwrap() == "ships" { "ZoneTest" } else { "AisleTest" };
    let last = if ["levies", "exempts"].contains(&&**own_order.last().unwrap()) { "TaxTest" } else { last };
    repo.edit(&format!("src/test/java/shop/{last}.java"), "Log.add(", "Log.add(\"\" + ");
    repo.events("");
    assert_eq!(repo.take_log(), own_order);
    // A further goal must not run after a lead.
    repo.edit(&format!("src/test/java/shop/{last}.java"), "Log.add(", "Log.add(\"\" + ");
    repo.events("-x -- compile");
    assert_eq!(repo.take_log(), own_order);
}

#[test]
#[ignore = "needs Maven, and in RTP_TEST_MAVEN_REPOSITORY a copy of Debian's maven-repo"]
fn a_class_that_needs_an_earlier_one_does_not_end_the_run_in_a_lead() {
    let opens = format!("static boolean isOpen; {}", test("opens", "isOpen = true;"));
    let levies = test("levies", "Assertions.assertTrue(AisleTest.isOpen && Tax.levy(2) == 4);");
    let classes = class("", FIVE, "AisleTest", &opens) + &class("", FIVE, "TaxTest", &levies);
    let repo = Repo::new(&(pom("", FIVE, "<runOrder>alphabetical</runOrder>", "") + LEVY + &classes));
    repo.edit("src/main/java/shop/Tax.java", "amount * 2", "2 * amount");
    assert_eq!(exit_code(&repo.events("-x")), 0);
    assert_eq!(repo.take_log(), ["levies", "opens", "levies"]);
    has(&repo.read(".rtp/order-dependent.txt"), &[&id("TaxTest::levies")]);
}

#[test]
#[ignore = "needs Maven, Gradle, and Debian's JUnit"]
fn junit_4_is_ordered_and_stopped_without_the_platform() {
    stops_at_the_best_class(&pom("", FOUR, "<reuseForks>false</reuseForks>", ""), FOUR);
    stops_at_the_best_class(&(gradle_settings("") + &gradle_build("", "")), FOUR);
}

#[test]
#[ignore = "needs Maven, and in RTP_TEST_MAVEN_REPOSITORY a copy of Debian's maven-repo"]
fn a_test_that_passes_when_the_build_tries_it_again_has_passed() {
    let flaky = format!("static int tries; {}", test("connects", "Assert.assertEquals(2, ++tries);"));
    let files =
        pom("", FOUR, "<rerunFailingTestsCount>1</rerunFailingTestsCount>", "") + &class("", FOUR, "NetTest", &flaky);
    let events = Repo::new(&files).events("-x");
    assert_eq!((sorted_outcomes(&events), exit_code(&events)), (vec![id("NetTest::connects")], &0.into()));
}

#[test]
#[ignore = "needs Maven, and in RTP_TEST_MAVEN_REPOSITORY a copy of Debian's maven-repo"]
fn tests_of_one_name_count_apart_and_workers_are_forks() {
    let overloaded = "@Test void sums() {} @Test void sums(TestInfo info) {}";
    let files = pom("", FIVE, "", "") + &class("", FIVE, "CartTest", overloaded) + &shop(FIVE);
    let events = Repo::new(&files).events("-j 2 -- -X");
    assert_eq!(sorted_outcomes(&events)[2..4], [id("CartTest::sums"), id("CartTest::sums[#2]")]);
    assert_eq!(outcomes(&events).len(), 7);
    has(&String::from_iter(events.iter().filter_map(|event| event["text"].as_str())), &["jvmRun2"]);
}

#[test]
#[ignore = "needs Maven, and in RTP_TEST_MAVEN_REPOSITORY a copy of Debian's maven-repo"]
fn the_reports_are_read_where_the_agent_does_not_wake() {
    let without_agent = "<environmentVariables><RTP_HOOK>none</RTP_HOOK></environmentVariables>";
    let events = with_fault(&(pom("", FIVE, without_agent, "") + &shop(FIVE))).events("");
    assert_eq!((failed_ids(&events), outcomes(&events).len()), (vec![&*id("TaxTest::levies")], 5), "{events:#?}");
}

#[test]
#[ignore = "needs Gradle, and Debian's JUnit"]
fn gradle_keeps_its_finalizers_and_never_takes_a_part_for_the_whole() {
    let floor = "def results = layout.buildDirectory.dir('test-results/test').get().asFile
        tasks.register('floor') { doLast { new File(System.getenv('OUTSIDE'), 'log') << \"${results.list().size()} results\\n\" } }
        test { useJUnitPlatform(); finalizedBy 'floor' }";
    let settings = gradle_settings("buildCache { local { directory = file('.gradle/cache') } }");
    let files = [settings, gradle_build("", floor), shop(FIVE)].concat();
    assert!(compare(|| Repo::new(&files), "", "gradle test", &[]).log.contains("4 results"));

    let (repo, caches) = (Repo::new(&files), "-- --build-cache --configuration-cache");
    assert_eq!(outcomes(&repo.events(&format!("--top 1 {caches}"))).len(), 1);
    assert_eq!(outcomes(&repo.events(caches)).len(), 5);
    repo.take_log();
    let again = repo.test(caches).expect(0, "");
    has(&format!("{}{}", again.stdout, again.stderr), &["Gradle did not run :test, which is up to date"]);
    assert_eq!(repo.take_log(), ["4 results"]);
}

#[test]
#[ignore = "needs Gradle, and Debian's JUnit"]
fn gradles_configuration_cache_keeps_nothing_of_a_run() {
    let child = r#"Process java = new ProcessBuilder("java", "-version").redirectErrorStream(true).start();
        Assertions.assertFalse(new String(java.getInputStream().readAllBytes()).contains("Picked up"));
        String hook = System.getenv("RTP_HOOK");
        Log.add(hook == null ? "plain" : "steered " + new java.io.File(hook).exists());"#;
    let build = gradle_build("", "test { useJUnitPlatform(); environment 'SHOP', 'open' }");
    let repo = Repo::new(&[gradle_settings(""), build, class("", FIVE, "ToolTest", &test("runs", child))].concat());
    repo.test("-- --configuration-cache --rerun").expect(0, "");
    let again = repo.test("-- --configuration-cache --rerun").expect(0, "");
    has(&again.stdout, &["Reusing configuration cache"]);
    let plain = |words: &str| {
        let mut gradle = Command::new("gradle");
        gradle.args(words.split(' ')).current_dir(&repo.root).env("OUTSIDE", repo.outside.path());
        ran::finish(&mut gradle).expect(0, "").stdout
    };
    has(&plain("test"), &[":test UP-TO-DATE"]);
    plain("test --configuration-cache --rerun");
    assert_eq!(repo.take_log(), ["runs", "steered true", "runs", "steered true", "runs", "plain"]);
}

#[test]
#[ignore = "needs Gradle, and Debian's JUnit"]
fn the_task_test_may_only_depend_on_the_real_ones() {
    let build = format!(
        "\n--- build.gradle
        plugins {{ id 'java-base' }}
        sourceSets {{ unit {{ java.srcDirs 'src/main/java', 'src/test/java' }} }}
        dependencies {{ unitImplementation {JARS} }}
        tasks.register('testDebugUnitTest', Test) {{
            useJUnitPlatform()
            testClassesDirs = sourceSets.unit.output.classesDirs
            classpath = sourceSets.unit.runtimeClasspath
        }}
        tasks.register('test') {{ dependsOn 'testDebugUnitTest' }}"
    );
    stops_at_the_best_class(&(gradle_settings("") + &build), FIVE);
}

#[test]
#[ignore = "needs Gradle, and Debian's JUnit"]
fn a_gradle_module_that_finds_no_tests_is_a_failure() {
    let files = [
        gradle_settings("include 'a', 'b'"),
        gradle_build("a/", "test { useJUnitPlatform() }"),
        gradle_build("b/", "test { mustRunAfter ':a:test' }"),
        class("a/", FIVE, "ATest", &test("found", "")),
        class("b/", FIVE, "BTest", &test("forgotten", "")),
    ];
    let both = compare(|| Repo::new(&files.concat()), "", "gradle test", &[]);
    assert!(!both.passes && both.log.contains("found"));
}

#[test]
#[ignore = "needs Gradle, and Debian's JUnit"]
fn shards_share_the_tests_of_a_gradle_that_a_script_starts_with_several_forks() {
    let build = gradle_build("", "test { useJUnitPlatform(); doLast { assert maxParallelForks == 2 } }");
    let repo = Repo::new(&[gradle_settings(""), build, shop(FIVE), "\n--- test.sh\ngradle test".to_owned()].concat());
    for shard in ["1/2", "2/2"] {
        ran::finish(repo.rtp("test").args(["--shard", shard, "-j", "2", "--command", "sh test.sh"])).expect(0, "");
    }
    let mut log = repo.take_log();
    log.sort();
    assert_eq!(log, ["closes", "exempts", "levies", "opens", "ships"]);
}

#[test]
#[ignore = "needs Maven, Gradle, and Debian's JUnit"]
fn seeded_builds_give_what_their_own_command_gives() {
    // Each bit of a seed turns one feature on.
    for seed in [0b01_1010, 0b10_0100, 0b01_0101, 0b10_1011] {
        let [is_gradle, has_modules, has_script, has_filter, needs_order, has_fault] =
            [0, 1, 2, 3, 4, 5].map(|bit| seed >> bit & 1 == 1);
        let module = if has_modules { "cart/" } else { "" };
        let mut files = if is_gradle {
            let order = "systemProperty 'junit.jupiter.testclass.order.default', 'org.junit.jupiter.api.ClassOrderer$ClassName'";
            let filter = if has_filter { "excludeTags 'live'" } else { "" };
            let task = format!("test {{ useJUnitPlatform {{ {filter} }}\n{} }}", if needs_order { order } else { "" });
            gradle_settings(if has_modules { "include 'cart'" } else { "" }) + &gradle_build(module, &task)
        } else {
            let order = if needs_order { "<runOrder>alphabetical</runOrder>" } else { "" };
            let filter = if has_filter { "<excludedGroups>live</excludedGroups>" } else { "" };
            pom(module, FIVE, &format!("{order}{filter}"), "")
        };
        if has_modules && !is_gradle {
            files += &pom("", FIVE, "", "<packaging>pom</packaging><modules><module>cart</module></modules>");
        }
        let set_up = "static boolean isOpen; @BeforeAll static void open() throws Exception { Log.add(\"set-up\"); isOpen = true; }";
        let check = format!("Assertions.assertTrue(Tax.levy(2) == 4 && (AisleTest.isOpen || !{needs_order}));");
        files += &LEVY.replace("--- ", &format!("--- {module}"));
        files += &class(
            module,
            FIVE,
            "AisleTest",
            &format!("{set_up} {} @Tag(\"live\") {}", test("opens", ""), test("pays", "")),
        );
        files += &class(module, FIVE, "TaxTest", &test("levies", &check));
        let tool = if is_gradle { "gradle test" } else { "mvn test" };
        write!(files, "\n--- test.sh\nset -e\n{tool}\necho later step >> \"$OUTSIDE/log\"").unwrap();

        let make = || {
            let (repo, new) = (Repo::new(&files), if has_fault { "amount * 3" } else { "amount + amount" });
            repo.edit(&format!("{module}src/main/java/shop/Tax.java"), "amount * 2", new);
            repo
        };
        let both = if has_script {
            compare(make, "", "sh test.sh", &["--command", "sh test.sh"])
        } else {
            compare(make, module, tool, &[])
        };
        let reported = outcomes(&both.events).len();
        assert_eq!((both.passes, reported), (!has_fault, if has_filter { 2 } else { 3 }), "seed {seed:b}");
        assert_eq!(both.events.last().unwrap()["not_run"], 0, "seed {seed:b}");
    }
}
