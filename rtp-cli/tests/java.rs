//! From a Java log to refined JUnit tests, on a copy of `examples/optician`.

use std::fs;
use std::path::Path;
use std::process::Command;

use rtp::process::Scratch;

const ENTITY: &str = "test/optician/NamedEntity_ESTest.java";
const CUSTOMER: &str = "test/optician/Customer_ESTest.java";
const CLASSPATH: &str = "classes:/usr/share/java/junit4.jar:/usr/share/java/junit-jupiter-engine.jar:\
    /usr/share/java/junit-platform-launcher.jar";

/// Whether it succeeded, and all that it printed.
fn run(root: &Path, program: &str, arguments: &[&str]) -> (bool, String) {
    let done = Command::new(program).args(arguments).current_dir(root).env_remove("RTP_DIR").output().unwrap();
    (done.status.success(), String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned())
}

#[track_caller]
fn succeed(root: &Path, program: &str, arguments: &[&str]) -> String {
    let (succeeded, printed) = run(root, program, arguments);
    assert!(succeeded, "{printed}");
    printed
}

fn rtp(root: &Path, arguments: &[&str]) -> String {
    succeed(root, env!("CARGO_BIN_EXE_rtp"), &[&["--repo", "."], arguments].concat())
}

fn optician() -> Scratch {
    let copy = Scratch::copy_of(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/optician")).unwrap();
    rtp(copy.root(), &["record", "--import", "trace/optician.btrace", "--pool", "trace/pool"]);
    copy
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part} in\n{text}"));
}

#[test]
fn without_a_classpath_equal_values_change_together_and_the_result_is_unverified() {
    let copy = optician();
    let test = r#"import org.junit.Test;
public class Desk_ESTest {
  @Test
  public void testKnowsTakingString() {
      Customer customer0 = new Customer();
      customer0.setName("*q#");
      String string0 = customer0.nameLike("*q#");
      assertEquals("*q#", string0);
  }
}
"#;
    let path = copy.root().join("Desk_ESTest.java");
    fs::write(&path, test).unwrap();
    assert_has(&rtp(copy.root(), &["refine", "--write", "Desk_ESTest.java"]), &["unverified"]);
    let refined = fs::read_to_string(path).unwrap();
    assert_eq!(refined.matches(r#""Mira Holt""#).count(), 3, "{refined}");
    assert_has(&refined, &["void testKnowsTakingString()", "Customer customer = "]);
}

#[test]
fn the_paper_s_example_is_shown_to_a_model_with_its_receiver_and_callee() {
    let copy = optician();
    let prompts = rtp(copy.root(), &["refine", "--mode", "utgen", "--show-prompts", ENTITY]);
    assert_has(&prompts, &[r#"{name: "Mira Holt", eyeColor: "Green"}"#, ".getProperty()", ".getEyeColor()"]);
}

#[test]
#[ignore = "needs a JDK, and Debian's junit4, junit5 and libjacoco-java"]
fn refined_tests_compile_and_pass_under_junit() {
    let copy = optician();
    let root = copy.root();
    let refine = ["refine", "--write", "--classpath", CLASSPATH, ENTITY, CUSTOMER];
    let (succeeded, printed) = run(root, env!("CARGO_BIN_EXE_rtp"), &[&["--repo", "."], &refine[..]].concat());
    assert!(!succeeded && printed.contains("does not compile on this classpath"), "{printed}");

    succeed(root, "javac", &["-d", "classes", "src/optician/NamedEntity.java", "src/optician/Customer.java"]);
    assert!(!rtp(root, &refine).contains("unverified"));
    let [entity, customer] = [ENTITY, CUSTOMER].map(|path| fs::read_to_string(root.join(path)).unwrap());
    assert_has(&entity, &[r#"setProperty("Green")"#, r#"assertEquals("Green", property)"#, r#"setName("")"#]);
    // The first recorded insurer takes another branch, and 18 is a boundary.
    assert_has(&customer, &["Mira Holt (Bergen)", r#"fee(18, "Fjord Mutual")"#, "fee((-1204), (String) null)"]);
    // The log has no call of this method, but its argument has to follow the name.
    assert_has(&customer, &[r#"answersTo("Mira Holt")"#]);
    assert!(![entity, customer].concat().contains("test0"));

    succeed(root, "javac", &["-d", "classes", "-cp", CLASSPATH, ENTITY, CUSTOMER]);
    let four = ["-cp", CLASSPATH, "org.junit.runner.JUnitCore", "optician.NamedEntity_ESTest"];
    assert_has(&succeed(root, "java", &four), &["OK (2 tests)"]);
    let console = format!("{CLASSPATH}:/usr/share/java/junit-platform-console.jar");
    let five = ["-cp", &console, "org.junit.platform.console.ConsoleLauncher", "-c", "optician.Customer_ESTest"];
    assert_has(&succeed(root, "java", &five), &["5 tests successful"]);
}

#[test]
#[cfg(feature = "java")]
#[ignore = "needs a JDK, and Debian's junit4, junit5 and libjacoco-java"]
fn a_junit_test_keeps_the_mutants_that_it_killed() {
    let copy = optician();
    let root = copy.root();
    // The recorded name is too short to show where a name is cut. Some mutants of the loop never end.
    let source = "package optician;
public class NamedEntity {
    private String name;
    public void setName(String name) { this.name = name; }
    public String getName() {
        boolean isDone = false;
        while (!isDone) { isDone = name != null; }
        return name.substring(0, Math.min(name.length(), 12));
    }
}";
    let test = r#"package optician;
public class NamedEntity_ESTest {
  @org.junit.Test
  public void test0() {
      NamedEntity namedEntity0 = new NamedEntity();
      namedEntity0.setName("q]Zk7#w@Tj#0x+vR");
      String string0 = namedEntity0.getName();
      assertEquals("q]Zk7#w@Tj#0", string0);
  }
}"#;
    let source_path = "src/optician/NamedEntity.java";
    fs::write(root.join(source_path), source).unwrap();
    fs::write(root.join(ENTITY), test.replace("optician;", "optician;\nimport static org.junit.Assert.*;")).unwrap();
    succeed(root, "javac", &["-d", "classes", source_path]);
    let refine = |flags: &[&str]| rtp(root, &[&["refine", "--classpath", CLASSPATH, ENTITY], flags].concat());

    let weakened = r#"setName("Mira Holt")"#;
    assert_has(&refine(&["--no-keep-mutants"]), &[weakened]);
    let printed = refine(&[]);
    assert_has(
        &printed,
        &["no longer kills the mutant at src/optician/NamedEntity.java:8", "NamedEntity namedEntity ="],
    );
    assert!(!printed.contains(weakened), "{printed}");

    fs::remove_file(root.join(source_path)).unwrap();
    let printed = refine(&[]);
    assert_has(&printed, &["optician.NamedEntity has no source file in the project", "NamedEntity namedEntity ="]);
    assert!(!printed.contains(weakened), "{printed}");
}
