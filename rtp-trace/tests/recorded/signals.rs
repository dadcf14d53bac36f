//! What each signal says about a change.

use std::fs;

use rtp_core::Change;
use rtp_trace::{Records, Signal};

use crate::project::{Project, SHOP};

#[test]
fn each_kind_of_edit_finds_the_tests_that_would_run_it() {
    let project = Project::shop();
    let all_prices: &[&str] = &["amount", "guest", "member"];
    let edits: &[(&str, &str, &[&str])] = &[
        ("amount -= 1", "amount -= 2", &["member"]),
        ("        amount -= 1\n", "        amount -= 1\n        log()\n", &["member"]),
        ("        amount -= 1\n", "        log()\n        amount -= 1\n", &["member"]),
        ("        amount -= 1\n", "        amount -= 1\n    log()\n", all_prices),
        ("        amount -= 1\n", "        amount -= 1\n    else:\n        log()\n", all_prices),
        ("price(amount, member)", "price(amount, member=True)", all_prices),
        ("        amount -= 1\n", "        amount -= 1\n        # a comment\n", &[]),
        ("VAT = 19", "VAT = 7", &["gross"]),
        ("def gross(amount):\n    return amount + VAT\n", "", &["gross"]),
        ("def gross", "def net(amount):\n    return 0\n\ndef gross", &[]),
        ("return 1", "return 2", &["step"]),
        ("self._size = value", "self._size = 0", &["resize"]),
        ("return self._size", "return 0", &[]),
    ];
    for (old, new, expected) in edits {
        project.write("shop.py", SHOP);
        assert_eq!(project.hits(Signal::ChangedLines, &project.edit("shop.py", old, new)), *expected, "{new}");
    }
}

#[test]
fn coverage_puts_lines_before_functions_before_the_rest() {
    let project = Project::shop();
    let change = project.edit("shop.py", "amount -= 1", "amount -= 2");
    let scores = project.scores(Signal::Coverage, &change);
    assert!(scores["member"] > scores["amount"] && scores["amount"] > scores["guest"] && scores["guest"] > 0.0);
    assert_eq!(scores["gross"], 0.0);
    let (_, scores) =
        project.ask(Signal::Coverage, &change, &["test_shop.py::test_member", "test_shop.py::test_guest"]);
    assert_eq!([scores.reasons(0), scores.reasons(1)], [["ran shop.py:5"], ["ran price"]]);
}

#[test]
fn a_rare_chunk_counts_for_more_than_a_common_one() {
    let project = Project::shop();
    let after = SHOP.replace("if member", "if not member").replace("+ VAT", "- VAT");
    let change = Change::from_texts([("shop.py", Some(SHOP), Some(after.as_str()))]);
    let scores = project.scores(Signal::RareChangedLines, &change);
    assert_eq!((scores["gross"], scores["guest"]), (1.0, 0.25));
}

#[test]
fn defining_a_nested_function_is_not_running_it() {
    let project = Project::shop();
    assert_eq!(project.hits(Signal::ChangedFunctions, &project.edit("shop.py", "return 1", "return 2")), ["step"]);
}

#[test]
fn a_new_method_finds_the_tests_of_its_class() {
    let project = Project::shop();
    let change = project.edit("shop.py", "class Cart:\n", "class Cart:\n    def __len__(self):\n        return 0\n\n");
    assert_eq!(project.hits(Signal::Nearby, &change), ["resize"]);
}

#[test]
fn cases_score_apart_and_an_unseen_one_borrows_from_the_others() {
    let project = Project::shop();
    let change = project.edit("shop.py", "round(amount)", "int(amount)");
    let ids =
        ["amount[1]", "amount[500]", "amount[7]", "guest", "nowhere"].map(|name| format!("test_shop.py::test_{name}"));
    let ids = ids.each_ref().map(String::as_str);
    let (_, lines) = project.ask(Signal::ChangedLines, &change, &ids);
    assert_eq!(lines.iter().collect::<Vec<_>>(), [Some(0.0), Some(1.0), Some(0.8), Some(0.0), None]);
    assert_eq!(lines.behaviour(0), lines.behaviour(3));
    assert_ne!(lines.behaviour(0), lines.behaviour(1));
    assert!(lines.duration(2).is_some() && lines.duration(4).is_none());
    let (_, new) = project.ask(Signal::New, &change, &ids);
    assert_eq!(new.iter().flatten().collect::<Vec<_>>(), [0.0, 0.0, 1.0, 0.0, 1.0]);
}

#[test]
fn records_outlast_later_commits_and_another_checkout() {
    let recorded = Project::shop();
    let moved = format!("import os\n\n\n{SHOP}");
    let project = Project::new(&[("shop.py", &moved), ("test_shop.py", &recorded.read("test_shop.py"))]);
    fs::rename(recorded.state(), project.state()).unwrap();
    assert_eq!(project.scores(Signal::ChangedLines, &project.edit("shop.py", "-= 1", "-= 2"))["member"], 1.0);

    project.write("shop.py", &moved.replace("    if member", "    audit()\n    if member"));
    let stale = project.scores(Signal::ChangedLines, &project.edit("shop.py", "-= 1", "-= 2"));
    assert!(0.5 < stale["member"] && stale["member"] < 1.0 && stale["guest"] == 0.0, "{stale:?}");

    project.write("store.py", SHOP);
    assert_eq!(project.hits(Signal::ChangedLines, &project.edit("store.py", "-= 1", "-= 2")), ["member"]);
}

#[test]
fn a_run_recorded_after_the_edit_serves_too() {
    let project = Project::shop();
    let change =
        project.edit("shop.py", "    return amount\n", "    if amount == 1:\n        return 0\n    return amount\n");
    project.record(&["-k", "amount"]);
    let scores = project.scores(Signal::ChangedLines, &change);
    let whole_chunk_of_two_lines = f64::from(2f32.sqrt());
    assert_eq!((scores["amount"], scores["guest"]), (whole_chunk_of_two_lines, whole_chunk_of_two_lines));
    assert_eq!(scores["gross"], 0.0);
    assert_eq!(project.hits(Signal::ChangedLines, &project.edit("shop.py", "return 0", "return 9"))[0], "amount");
}

#[test]
fn shared_fixtures_and_threads_count_for_the_tests_that_use_them() {
    let tests = "\
import threading, time, pytest, shop
@pytest.fixture(scope='module')
def db():
    time.sleep(0.3)
    yield shop.price(1, True)
    shop.counter()
def test_first(db): pass
def test_second(db): pass
def test_asks(request): request.getfixturevalue('db')
def test_thread():
    thread = threading.Thread(target=shop.gross, args=[1])
    thread.start()
    thread.join()
";
    let project = Project::new(&[("shop.py", SHOP), ("test_shop.py", tests)]);
    project.record(&[]);
    let users = ["asks", "first", "second"];
    assert_eq!(project.hits(Signal::ChangedLines, &project.edit("shop.py", "-= 1", "-= 2")), users);
    assert_eq!(project.hits(Signal::ChangedLines, &project.edit("shop.py", "return step", "return 0")), users);
    assert_eq!(project.hits(Signal::ChangedLines, &project.edit("shop.py", "+ VAT", "- VAT")), ["thread"]);
    let records = Records::open(&project.state());
    let cost = records.fixture_cost("test_shop.py::db").unwrap();
    assert!(cost.as_millis() >= 300 && records.duration("test_shop.py::test_first").unwrap() < cost);
}

#[test]
fn fastest_counts_set_up_and_few_lines_counts_lines() {
    let tests = "\
import time, pytest, shop
@pytest.fixture
def slow(): time.sleep(0.3)
def test_slow(slow): pass
def test_long(): shop.price(500, True)
";
    let project = Project::new(&[("shop.py", SHOP), ("test_shop.py", tests)]);
    project.record(&[]);
    let change = project.edit("shop.py", "19", "7");
    let (fastest, few) = (project.scores(Signal::Fastest, &change), project.scores(Signal::FewLines, &change));
    assert!(fastest["long"] > fastest["slow"] && few["slow"] > few["long"]);
}

#[test]
fn a_failure_fades_and_a_test_that_always_fails_gets_nothing() {
    let tests =
        "import shop\ndef test_vat():\n    assert shop.VAT == 19\n    shop.gross(1)\ndef test_never(): assert False\n";
    let project = Project::new(&[("shop.py", SHOP), ("test_shop.py", tests)]);
    project.record(&[]);
    let change = project.edit("shop.py", "19", "7");
    project.record(&[]);
    assert_eq!(project.scores(Signal::RecentFailure, &change), [("never".into(), 0.0), ("vat".into(), 1.0)].into());
    // The failing run never reached gross(), and does not displace the run that did.
    assert_eq!(project.hits(Signal::ChangedLines, &project.edit("shop.py", "+ VAT", "- VAT")), ["vat"]);
    project.write("shop.py", SHOP);
    project.record(&[]);
    assert_eq!(project.scores(Signal::RecentFailure, &change)["vat"], 0.5);
}

#[test]
fn a_partial_run_makes_no_test_look_new() {
    let project = Project::shop();
    let change = project.edit("shop.py", "19", "7");
    for selection in [["-k", "guest"], ["-q", "test_shop.py::test_guest"]] {
        fs::remove_file(project.database()).unwrap();
        project.record(&selection);
        assert_eq!(project.hits(Signal::New, &change), [""; 0]);
        assert_eq!(project.scores(Signal::Coverage, &change).len(), 1);
    }
}

#[test]
fn a_case_named_after_its_checkout_is_known_in_another() {
    let tests = "import pytest\n@pytest.mark.parametrize('path', [__file__])\ndef test_path(path): pass\n";
    let project = Project::new(&[("shop.py", SHOP), ("test_shop.py", tests)]);
    project.record(&[]);
    let ids = ["test_shop.py::test_path[/elsewhere/test_shop.py]"];
    assert_eq!(project.ask(Signal::New, &project.edit("shop.py", "19", "7"), &ids).1.get(0), Some(0.0));
}

#[test]
fn a_reason_credits_a_line_only_to_the_tests_that_ran_it() {
    let project = Project::new(&[("shop.py", SHOP), ("test_shop.py", "import shop\ndef test_a(): shop.price(5, 0)")]);
    project.record(&[]);
    for (old, new, reason) in [
        ("if member", "if not member", "ran shop.py:4"),
        ("amount -= 1", "amount -= 2", "ran code beside shop.py:5"),
        ("    return amount\n", "    log()\n    return amount\n", "ran code beside shop.py:8"),
        ("-= 1\n    if amount > 100", "-= 2\n    if amount > 9", "ran part of the edit at shop.py:5"),
    ] {
        project.write("shop.py", SHOP);
        let (_, scores) = project.ask(Signal::ChangedLines, &project.edit("shop.py", old, new), &[]);
        assert_eq!(scores.reasons(0), [reason]);
    }
}

#[test]
fn a_branch_that_only_a_conftest_ran_is_not_credited_to_the_tests_of_another() {
    let tests = "import shop\ndef test_guest(): shop.price(5, False)";
    let project = Project::new(&[
        ("shop.py", SHOP),
        ("test_shop.py", tests),
        ("conftest.py", "import shop\nshop.price(5, True)"),
    ]);
    project.record(&[]);
    let change = project.edit("shop.py", "amount -= 1", "amount -= 2");
    assert_eq!(project.hits(Signal::ChangedLines, &change), [""; 0]);
    assert_eq!(project.hits(Signal::ChangedFunctions, &change), [""; 0]);
}
