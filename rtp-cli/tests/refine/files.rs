//! Files as people save them, files that cannot be refined, and new files from Pynguin.

use crate::{HOTEL, Project, TESTS, assert_has, common, finish};

const ONE: &str = "import hotel\n\n\ndef test_0():\n    var_0 = hotel.initial('x#')\n    assert var_0 == 'x'\n";

#[test]
fn the_output_is_a_patch_that_does_what_write_does_and_keeps_bom_and_line_ends() {
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let (_, plain) = Project::new(HOTEL, ONE).refine(&[]);
    let project = Project::new(HOTEL, &windows(ONE));
    let ran = finish(&mut project.command(&[TESTS])).expect(0, "refined 1 of 1 test");
    assert_eq!(project.tests(), windows(ONE));
    std::fs::write(project.path("refined.patch"), ran.stdout).unwrap();
    common::git(project.0.path(), &["apply", "refined.patch"]);
    assert_eq!(project.tests(), windows(&plain));
}

#[test]
fn a_file_that_cannot_be_refined_is_named_with_the_cause() {
    let project = Project::new(HOTEL, ONE);
    let deep = format!("x = {}1{}\n", "[".repeat(300), "]".repeat(300));
    let cases: [(&str, &[u8], i32, &str); 6] = [
        ("broken.py", b"import hotel\n\ndef test_0(:\n", 2, "broken.py: it has a syntax error on line 3"),
        ("deep.py", deep.as_bytes(), 2, "nests deeper than the limit of 200"),
        ("latin.py", b"# coding: latin-1\n", 2, "it is not UTF-8"),
        ("bytes.py", b"x = '\xe9'\n", 2, "it is not UTF-8"),
        ("notes.txt", b"", 2, "neither a .py nor a .java file"),
        ("lost.py", b"import nowhere\n\ndef test_0():\n    pass\n", 3, "No module named 'nowhere'"),
    ];
    for (name, content, code, message) in cases {
        std::fs::write(project.path(name), content).unwrap();
        finish(&mut project.command(&[name, "--write"])).expect(code, message);
        assert_eq!(std::fs::read(project.path(name)).unwrap(), content);
    }
    finish(&mut project.command(&["missing.py"])).expect(2, "cannot refine missing.py");
    finish(&mut project.command(&["../elsewhere.py"])).expect(2, "it is outside the project");
    finish(&mut project.command(&["hotel.py"])).expect(0, "refined 0 of 0 tests");
}

#[test]
fn a_file_that_was_saved_in_the_meantime_is_not_overwritten() {
    let tests = format!("import os\nopen(os.environ['REAL'], 'w').write('# saved')\n{ONE}");
    let project = Project::new(HOTEL, &tests);
    finish(project.command(&[TESTS, "--write"]).env("REAL", project.path(TESTS))).expect(2, "changed in the meantime");
    assert_eq!(project.tests(), "# saved");
}

#[test]
fn generate_says_what_is_missing_and_never_replaces_a_file() {
    let project = Project::new(HOTEL, ONE);
    finish(&mut project.command(&["--generate", "hotel"])).expect(3, "pip install pynguin");
    finish(&mut project.command(&["--generate", "hotel", TESTS])).expect(2, "it exists already");
    finish(&mut project.command(&["--generate", "hotel;x"])).expect(2, "is not the name of a module");
}

#[test]
#[ignore = "needs an interpreter with Pynguin in RTP_TEST_PYNGUIN"]
fn generate_refines_what_pynguin_finds() {
    let project = Project::new(HOTEL, "");
    let python = std::env::var("RTP_TEST_PYNGUIN").unwrap();
    let flags = ["--generate", "hotel", "--write", "--python", &python, "--", "--maximum-iterations", "20"];
    finish(project.rtp("refine").args(flags)).expect(0, "0 fell back");
    let made = std::fs::read_to_string(project.path("tests/test_hotel.py")).unwrap();
    assert_has(&made, &["def test_", "# When "]);
    assert!(!made.contains("var_") && !made.contains("test_0"), "{made}");
}
