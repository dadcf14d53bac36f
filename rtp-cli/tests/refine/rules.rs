//! The default mode: recorded values, derived names, and the report.

use serde_json::{Value, json};

use crate::{HOTEL, Project, TESTS, assert_has, finish};

const GENERATED: &str = r#"import pytest
import sys
import hotel

hotel_ = sys.modules["hotel"]


def test_0():
    var_0 = "8_f"
    assert var_0 == "8_f"
    var_1 = hotel_.Desk(town=var_0)
    var_2 = var_1.book(guest=var_0, nights=-977)
    assert var_2 == "8_F in 8_f"


def test_1():
    var_3 = "never used"
    var_4 = hotel_.Desk("x}\x0c")
    with pytest.raises(ValueError):
        var_4.book("Q$z", 2048)


@pytest.mark.xfail(strict=True)
def test_2():
    hotel_.initial(name=None)
"#;

const REFINED: &str = r#"import pytest
import sys
import hotel

hotel_ = sys.modules["hotel"]


def test_book():
    # Given a new Desk
    town = "Delft"
    assert town == "Delft"
    desk = hotel_.Desk(town=town)

    # When book is called
    book_result = desk.book(guest="Ada Byron", nights=3)
    # Then it returns "ADA BYRON in Delft"
    assert book_result == "ADA BYRON in Delft"


def test_book_raises_value_error():
    # Given a new Desk
    desk = hotel_.Desk("Porto")

    # When book is called
    # Then it raises ValueError
    with pytest.raises(ValueError):
        desk.book("Mary Anning", 45)


@pytest.mark.xfail(strict=True)
def test_initial_fails_with_type_error():
    # When initial is called
    # Then it is known to fail with TypeError
    hotel_.initial(name=None)
"#;

#[test]
fn each_use_gets_a_recorded_value_and_a_second_run_changes_nothing() {
    let project = Project::new(HOTEL, GENERATED);
    let (ran, refined) = project.refine(&[]);
    assert_eq!(refined, REFINED);
    assert_has(&ran.stdout, &["# test_0 -> test_book\n", r#"#   "8_f" -> "Delft": argument town of Desk.__init__"#]);
    let (again, refined) = project.refine(&[]);
    assert_eq!((again.stdout.as_str(), refined.as_str()), ("", REFINED));
}

#[test]
fn the_report_counts_what_was_kept_and_what_is_left() {
    let project = Project::new(HOTEL, GENERATED);
    let call = r#"{"language":"python","module":"m","name":"f","arguments":[{"value":{"str":"Porto"}}]}"#;
    std::fs::write(project.path("other.jsonl"), format!("{{\"format\":1}}\n{call}\n")).unwrap();
    let flags = [TESTS, "--report", "--held-out", "other.jsonl", "--format", "json"];
    let ran = finish(&mut project.command(&flags)).expect(0, "refined 3 of 3 tests, 0 fell back");
    let figures = &serde_json::from_str::<Value>(&ran.stdout).unwrap()["figures"];
    let pair = |before: u32, after: u32| json!({ "before": before, "after": after });
    assert_eq!([&figures["kept"], &figures["fallbacks"]], [3, 0]);
    assert_eq!(
        [&figures["noise"], &figures["numbered"], &figures["held_out"]],
        [&pair(3, 0), &pair(8, 0), &pair(0, 1)]
    );
    for kept in [&figures["branches"], &figures["mutants"]] {
        assert!(kept["before"].as_u64() > Some(2) && kept["after"] == kept["before"], "{kept}");
    }
    assert_eq!(project.tests(), GENERATED);
}

#[test]
fn without_traces_only_names_change_and_older_spellings_get_them_too() {
    let old = "import hotel as module_0\n\ndef test_case_0():\n    str_0 = '8_f'\n    desk_0 = module_0.Desk(str_0)\n    desk_1 = module_0.Desk(str_0)\n\ndef test_case_1():\n    desk_0 = module_0.Desk('k#')\n";
    let (_, refined) = Project::new(HOTEL, old).refine(&["--no-traces"]);
    let expected = [
        "import hotel as hotel_module\n",
        "text = '8_f'",
        "first_desk = hotel_module.Desk(text)",
        "second_desk = ",
        "def test_new_desk():",
        "def test_new_desk_second_case():",
    ];
    assert_has(&refined, &expected);
}

#[test]
fn in_tests_that_people_wrote_only_noise_is_replaced() {
    let written = r#"import unittest
import pytest
from hotel import Desk, initial


@pytest.fixture
def desk():
    return Desk("Oslo")


class TestDesk:
    @pytest.mark.parametrize("nights", [2, 9])
    def test_booking(self, desk, nights):
        desk.book("k#x", nights)
        desk.book("Jane Doe", 17)
        assert desk.rooms == {"k#x": nights, "Jane Doe": 17} or len(desk.rooms) == 2
        assert sorted(desk.rooms) == ["Jane Doe", "k#x"]


class Initials(unittest.TestCase):
    def test_letter(self):
        self.assertEqual(initial("z$%"), "z")
        self.assertEqual(initial("r2d2"), "r")
"#;
    let (_, refined) = Project::new(HOTEL, written).refine(&[]);
    let expected = written
        .replace(r#"book("k#x""#, r#"book("Ada Byron""#)
        .replace(r#"["Jane Doe", "k#x"]"#, r#"["Ada Byron", "Jane Doe"]"#)
        .replace(r#"initial("z$%"), "z""#, r#"initial("Max Planck"), "M""#);
    assert_eq!(refined, expected);
}

#[test]
fn a_name_that_breaks_the_test_is_refused_alone() {
    let tests = "import hotel\n\ndef test_0():\n    var_0 = hotel.Desk('')\n    var_1 = hotel.initial('?')\n    assert eval('var_' + '1') == '?'\n";
    let (ran, refined) = Project::new(HOTEL, tests).refine(&["--no-traces"]);
    assert_has(&refined, &["desk = hotel.Desk", "# When initial is called\n    var_1 = "]);
    assert_has(&ran.stdout, &["refused the name initial_result: it fails with NameError"]);
}

#[test]
fn keys_that_differed_go_on_differing() {
    let library = "\n--- m.py\ndef take(pairs): pass\n--- day.py\nimport m\nm.take({'two  words': 1})";
    let (ran, refined) =
        Project::new(library, "import m\n\ndef test_0():\n    m.take({'q#': 1, '}z': 1})\n").refine(&[]);
    assert_has(&refined, &["m.take({'two  words': 1, '}z': 1})"]);
    assert_has(&ran.stdout, &[r#""q#" -> "two  words""#]);
}

#[test]
fn elements_are_replaced_and_an_expected_object_follows() {
    let library = r#"
--- tags.py
import dataclasses

@dataclasses.dataclass
class Post:
    title: str
    first: str

def post(title, tags):
    return Post(title, tags[0])
--- day.py
import tags
tags.post("On tides", ["sea", "moon"])"#;
    let tests = "from tags import Post, post\n\ndef test_0():\n    var_0 = ['q#', '}z']\n    var_1 = post('8_f', var_0)\n    assert var_1 == Post(title='8_f', first='q#')\n";
    let (_, refined) = Project::new(library, tests).refine(&[]);
    assert_has(
        &refined,
        &["items = ['sea', 'moon']", "post('On tides', items)", r#"== Post(title="On tides", first="sea")"#],
    );
}
