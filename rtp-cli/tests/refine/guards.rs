//! What an edit may not do to a test, and that it falls back alone.

use crate::{HOTEL, Project, TESTS, assert_has, finish};

#[test]
fn a_value_that_loses_a_branch_is_refused_alone() {
    let tests =
        "import hotel\n\ndef test_0():\n    assert hotel.initial('#1') == '?'\n    assert hotel.initial('x#') == 'x'\n";
    let (ran, refined) = Project::new(HOTEL, tests).refine(&[]);
    assert_has(&refined, &["initial('#1') == '?'", "initial('Max Planck') == 'M'"]);
    assert_has(
        &ran.stdout,
        &[r##"kept "#1": with "Ada Byron" it loses 2 branches, and 5 other values held no better"##],
    );
}

#[test]
fn empty_null_and_boundary_values_stay_and_a_key_changes_everywhere() {
    let tests = "import hotel\n\ndef test_0():\n    var_0 = hotel.Desk('')\n    var_0.book('k#', 30)\n    var_0.book('j#', 0)\n    var_0.nights_of(None)\n    assert var_0.nights_of('k#') == 30\n";
    let (_, refined) = Project::new(HOTEL, tests).refine(&[]);
    let expected = [
        "Desk('')",
        "book('Ada Byron', 30)",
        "book('Max Planck', 0)",
        "nights_of(None)",
        "nights_of('Ada Byron') == 30",
    ];
    assert_has(&refined, &expected);
}

const PARCELS: &str = r#"
--- parcels.py
SEEN = []

def label(code):
    return code[:5].upper()

def is_short(code):
    return len(code) < 4

def side(code):
    return 1 if code > "n" else -1

def note(code):
    SEEN.append(code)
--- day.py
import parcels
for code in ["oslo", "rotterdam"]:
    parcels.label(code), parcels.is_short(code), parcels.note(code), parcels.side(code)"#;

#[test]
fn an_expected_value_follows_only_its_own_input_and_never_turns_around() {
    let tests = "import parcels\n\ndef test_0():\n    parcels.note('k#')\n    assert parcels.SEEN == ['k#']\n\ndef test_1():\n    var_0 = parcels.is_short('k#')\n    assert var_0 is True\n\ndef test_2():\n    assert parcels.side('k#') == -1\n";
    let (ran, refined) = Project::new(PARCELS, tests).refine(&[]);
    assert_has(&refined, &["note('k#')", "SEEN == ['k#']", "is_short('k#')", "is_short is True", "side('k#') == -1"]);
    assert_has(&ran.stdout, &["it fails with AssertionError", "it would expect false in place of true"]);
}

#[test]
fn a_value_that_lets_a_mutant_live_is_passed_over_unless_that_is_turned_off() {
    let tests = "import parcels\n\ndef test_0():\n    assert parcels.label('x#y$z%w') == 'X#Y$Z'\n";
    let (ran, refined) = Project::new(PARCELS, tests).refine(&["--report", "--keep-mutants", "--no-keep-mutants"]);
    assert_has(&refined, &["label('oslo') == 'OSLO'"]);
    let kept = |report: &str| {
        let line = report.lines().find_map(|line| line.strip_prefix("killed mutants kept")).unwrap();
        line.trim().split_once(" of ").map(|(after, before)| after == before).unwrap()
    };
    assert!(!kept(&ran.stdout), "{}", ran.stdout);

    let (ran, refined) = Project::new(PARCELS, tests).refine(&["--report"]);
    assert_has(&refined, &["label('rotterdam') == 'ROTTE'"]);
    assert!(kept(&ran.stdout), "{}", ran.stdout);
}

#[test]
fn a_killed_mutant_of_a_module_s_constant_is_kept() {
    let library = PARCELS.replace("SEEN = []", "SEEN = []\nWIDTH = 5").replace("[:5]", "[:WIDTH]");
    let tests = "import parcels\n\ndef test_0():\n    assert parcels.label('x#y$z%w') == 'X#Y$Z'\n";
    let (_, refined) = Project::new(&library, tests).refine(&[]);
    assert_has(&refined, &["label('rotterdam') == 'ROTTE'"]);
}

#[test]
fn data_that_a_later_test_depends_on_stays() {
    let tests = "import parcels\n\ndef test_0():\n    parcels.label('q#')\n\ndef test_1():\n    parcels.note('k#')\n\ndef test_seen():\n    assert parcels.SEEN == ['k#']\n";
    let (ran, refined) = Project::new(PARCELS, tests).refine(&[]);
    assert_has(&refined, &["label('oslo')", "def test_note():", "note('k#')"]);
    assert_has(&ran.stdout, &["kept its data: with other data an outcome changes when the whole file runs"]);
}

#[test]
fn values_that_hang_crash_or_name_real_files_are_passed_over_and_text_stays_text() {
    let library = r#"
--- moody.py
import os, sys

def echo(text):
    if "pytest" in sys.modules:
        while text == "spin":
            pass
        if text == "leave":
            os._exit(0)
    return text
--- day.py
import moody
for text in ["spin", "leave", "/", "../up", 'a quote" and then\nanother line with \\ and \u202e in it']:
    moody.echo(text)"#;
    let tests = "import moody\n\ndef test_0():\n    assert moody.echo('k#') == 'k#'\n";
    let (_, refined) = Project::new(library, tests).refine(&[]);
    let literal = r#"'a quote" and then\nanother line with \\ and \u202e in it'"#;
    assert_has(&refined, &[&format!("assert moody.echo({literal}) == {literal}\n")]);
}

#[test]
fn a_test_that_fails_keeps_its_data_and_a_flaky_one_is_left_alone() {
    let tests = "import os, hotel\n\ndef test_0():\n    assert hotel.initial('x#') == 'y'\n\ndef test_1():\n    with open(os.environ['TALLY'], 'a') as var_0:\n        var_0.write('.')\n        assert var_0.tell() % 2\n";
    let (project, outside) = (Project::new(HOTEL, tests), tempfile::tempdir().unwrap());
    let ran = finish(project.command(&[TESTS, "--write"]).env("TALLY", outside.path().join("tally")));
    let ran = ran.expect(0, "refined 1 of 2 tests, 1 fell back");
    assert_has(&project.tests(), &["initial('x#') == 'y'", "def test_1():", "as var_0"]);
    assert_has(&ran.stdout, &["kept its data: it fails", "left as it is: it is flaky"]);
}

#[cfg(unix)]
#[test]
fn tests_run_in_a_copy_inside_the_wrapper_and_without_the_key() {
    let tests = "import os, hotel\n\ndef test_0():\n    open('litter', 'w').close()\n    assert os.environ['BOX'] and 'RTP_API_KEY' not in os.environ\n    hotel.initial('x#')\n";
    let project = Project::new(HOTEL, tests);
    let ran = finish(project.command(&[TESTS, "--wrap", "env BOX=1"]).env("RTP_API_KEY", "made-up")).expect(0, "");
    assert_has(&ran.stdout, &["+    hotel.initial('Ada Byron')"]);
    assert!(!project.path("litter").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn the_key_is_not_in_the_environment_that_the_tests_started_with() {
    let tests = "import hotel\n\ndef test_0():\n    assert b'RTP_API_KEY' not in open('/proc/self/environ', 'rb').read()\n    hotel.initial('x#')\n";
    let ran = finish(Project::new(HOTEL, tests).command(&[TESTS]).env("RTP_API_KEY", "made-up")).expect(0, "");
    assert_has(&ran.stdout, &["+    hotel.initial('Ada Byron')"]);
}
