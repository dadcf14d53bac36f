//! What `rtp lsp` does for an editor's test view, and what it spares an editor that declares nothing.

use serde_json::{Value, json};

use crate::lsp::{Editor, range};
use crate::{Repo, has, wait_for};

impl Editor {
    fn with_test_view(repo: &Repo) -> Self {
        let capabilities =
            json!({ "experimental": { "rtp": { "version": 1 } }, "window": { "workDoneProgress": true } });
        Self::start_with(repo, capabilities)
    }

    fn command(&mut self, name: &str, ids: &[&str]) {
        assert!(self.ask("workspace/executeCommand", json!({ "command": name, "arguments": ids })).is_null());
    }

    /// The events of the next run, but for its progress.
    fn next_run(&mut self) -> Vec<Value> {
        let mut events: Vec<Value> = Vec::new();
        while events.last().is_none_or(|last| last["event"] != "ended") {
            let event = self.next(|message| message["method"] == "rtp/run")["params"].clone();
            assert_eq!(event["version"], 1);
            events.extend((event["event"] != "progress").then_some(event));
        }
        events
    }

    fn marked_lines(&mut self, path: &str, code: &str) -> Vec<u64> {
        let marks = self.diagnostics(path);
        let marks = marks.as_array().unwrap().iter().filter(|mark| mark["code"] == code);
        marks.map(|mark| mark["range"]["start"]["line"].as_u64().unwrap() + 1).collect()
    }
}

fn times_begun(repo: &Repo) -> usize {
    std::fs::read_to_string(repo.beside("log")).unwrap_or_default().lines().count()
}

fn of_kind<'a>(events: &'a [Value], kind: &str) -> Vec<&'a Value> {
    events.iter().filter(|event| event["event"] == kind).collect()
}

#[test]
fn an_editor_that_declares_nothing_gets_only_the_base_protocol() {
    let repo = Repo::shop("");
    repo.save("shop/tax.py", "def levy(amount):\n    return {}[amount]\n");
    let mut editor = Editor::start_with(&repo, json!({}));
    let place = json!({ "textDocument": { "uri": editor.uri("shop/tax.py") }, "range": range(1, 0, 0), "context": { "diagnostics": [] } });
    let action = editor.ask("textDocument/codeAction", place)[0].clone();
    assert_eq!(action["command"], "rtp.runTests");
    let hover = editor.hover("shop/tax.py", 0, 5);
    let text = "test tests/test_tax.py:3\n    def test_levy():\n        assert levy(2) == 4";
    assert_eq!(hover["contents"], json!({ "kind": "plaintext", "value": text }));

    editor.command("rtp.runTests", &["tests/test_tax.py"]);
    assert!(editor.diagnostics("shop/tax.py")[0]["relatedInformation"].is_null());
    assert_eq!(editor.shown(), "rtp: 0 passed, 1 failed, 0 skipped; 2 not asked for");
    let others = editor.backlog.iter().filter(|message| message["method"] != "textDocument/publishDiagnostics");
    assert_eq!(Vec::from_iter(others), [] as [&Value; 0]);
}

#[test]
fn a_folder_stands_for_its_tests() {
    let repo = Repo::shop("\n--- tests/deep/test_deep.py\ndef test_one(): pass\ndef test_two(): assert False");
    let mut editor = Editor::start_with(&repo, json!({}));
    editor.command("rtp.runTests", &["tests/deep"]);
    assert_eq!(editor.shown(), "rtp: 1 passed, 1 failed, 0 skipped; 3 not asked for");
}

#[test]
fn each_save_starts_a_run_whose_results_come_one_by_one() {
    let repo = Repo::shop("");
    let mut editor = Editor::with_test_view(&repo);
    editor.command("rtp.startWatching", &[]);
    let first = editor.next_run();
    assert_eq!((&first[0]["cause"], of_kind(&first, "test").len()), (&json!("command"), 3));

    repo.edit("shop/tax.py", "* 2", "* 3");
    let broken = editor.next_run();
    assert_eq!((&broken[0]["cause"], &broken[1]["event"]), (&json!("save"), &json!("failure")));
    let failure = &broken[1];
    assert_eq!((&failure["expected"], &failure["actual"]), (&json!("4"), &json!("6")));
    assert_eq!(failure["location"], json!({ "uri": editor.uri("tests/test_tax.py"), "range": range(3, 4, 23) }));
    assert_eq!(failure["test"]["names"], json!(["test_levy"]));
    assert_eq!(editor.marked_lines("tests/test_tax.py", "failure"), [4]);
    editor.next(|message| message["method"] == "rtp/saved");

    // The failure goes although the file that it is shown in was not saved.
    repo.edit("shop/tax.py", "* 3", "+ 2");
    let ended = editor.next_run().pop().unwrap();
    assert_eq!((&ended["passed"], &ended["failed"], &ended["notRun"]), (&json!(3), &json!(0), &json!(0)));
    assert_eq!(editor.diagnostics("tests/test_tax.py"), json!([]));

    editor.command("rtp.stopWatching", &[]);
    repo.edit("shop/tax.py", "+ 2", "** 2");
    editor.command("rtp.runTests", &["tests/test_tax.py::test_levy"]);
    let asked = editor.next_run();
    assert_eq!((&asked[0]["cause"], &asked.last().unwrap()["notRun"]), (&json!("command"), &json!(2)));
}

#[test]
fn a_comparison_is_that_of_the_assertion_that_failed() {
    let repo = Repo::shop(
        "
--- tests/test_values.py
import pytest

class Odd:
    def __repr__(self):
        raise ValueError

def check(value):
    assert value == 1

def test_long():
    assert dict.fromkeys('ba', 'x' * 50) == {'a': 1}

def test_caught():
    with pytest.raises(AssertionError):
        check(2)
    assert ' == ' in 'text'

def test_odd():
    assert Odd() == 1",
    );
    let mut editor = Editor::with_test_view(&repo);
    editor.command("rtp.runTests", &["tests/test_values.py"]);
    let events = editor.next_run();
    let failures = of_kind(&events, "failure");
    let long = "x".repeat(50);
    assert_eq!(failures[0]["actual"], format!("{{'a': '{long}',\n 'b': '{long}'}}"));
    assert_eq!((&failures[1]["actual"], &failures[2]["actual"]), (&Value::Null, &Value::Null));
    has(failures[2]["message"].as_str().unwrap(), &["== 1"]);
}

#[test]
fn a_cancelled_run_ends_and_says_what_it_left() {
    let repo = Repo::shop(
        "\n--- tests/test_slow.py\nimport log, time\ndef test_slow():\n    log.log('began')\n    time.sleep(600)",
    );
    let mut editor = Editor::with_test_view(&repo);
    editor.command("rtp.runTests", &["tests/test_slow.py"]);
    wait_for(|| times_begun(&repo) == 1);
    editor.command("rtp.cancel", &[]);
    let ended = editor.next_run().pop().unwrap();
    assert_eq!((&ended["ending"], &ended["passed"], &ended["notRun"]), (&json!("cancelled"), &json!(0), &json!(4)));
}

const LEVY: &str = "def levy(amount):
    '''Twice the amount.'''
    note: str
    if amount < 0:
        raise ValueError(
            amount,
        )
    else:
        try:
            return (
                amount * 2
            )
        finally:
            pass
";

#[test]
fn changed_lines_that_no_recorded_test_runs_are_marked_and_follow_unsaved_edits() {
    let repo = Repo::shop("");
    repo.save("shop/tax.py", LEVY);
    let mut editor = Editor::with_test_view(&repo);
    editor.command("rtp.record", &[]);
    assert_eq!(editor.next_run().pop().unwrap()["passed"], 3);
    assert_eq!(editor.marked_lines("shop/tax.py", "not-run"), [5]);

    editor.open("shop/tax.py", &format!("\n{LEVY}\ndef fresh():\n    return 1\n").replace("amount * 2", "2 * amount"));
    assert_eq!(editor.marked_lines("shop/tax.py", "not-run"), [6, 18]);

    repo.commit();
    editor.change("shop/tax.py", &LEVY.replace("ValueError", "KeyError"));
    assert_eq!(editor.marked_lines("shop/tax.py", "not-run"), [5]);
}

#[test]
fn surviving_mutants_are_marked_until_their_file_is_edited() {
    let repo = Repo::shop("");
    repo.edit("shop/tax.py", "amount * 2", "amount * 2 if amount < 100 else 200");
    let mut editor = Editor::with_test_view(&repo);
    editor.open("shop/tax.py", &repo.read("shop/tax.py"));
    editor.command("rtp.mutate", &[]);
    let first = editor.diagnostics("shop/tax.py")[0].clone();
    assert_eq!((&first["code"], &first["range"]["start"]["line"]), (&json!("survived"), &json!(1)));
    has(first["message"].as_str().unwrap(), &["no test fails if `"]);
    has(editor.shown().as_str().unwrap(), &["mutants survived"]);
    for kind in ["begin", "report", "end"] {
        editor.next(|message| message["method"] == "$/progress" && message["params"]["value"]["kind"] == kind);
    }

    editor.backlog.clear();
    editor.change("shop/tax.py", "\n");
    assert_eq!(editor.diagnostics("shop/tax.py"), json!([]));
}

#[test]
fn a_test_that_is_gone_is_named_and_runs_no_line() {
    let repo = Repo::shop("");
    repo.save("shop/tax.py", LEVY);
    let mut editor = Editor::with_test_view(&repo);
    editor.command("rtp.record", &[]);
    editor.next_run();
    assert_eq!(editor.marked_lines("shop/tax.py", "not-run"), [5]);
    repo.save("tests/test_tax.py", "def test_other():\n    pass\n");
    assert_eq!(editor.marked_lines("shop/tax.py", "not-run"), [4, 5, 10, 14]);

    editor.command("rtp.runTests", &["tests/test_tax.py::test_other", "tests/test_tax.py::test_levy"]);
    has(&editor.next_run().pop().unwrap()["caveats"].to_string(), &["no test `tests/test_tax.py::test_levy`"]);
}

#[test]
fn a_file_that_is_blamed_on_the_tests_is_named_and_none_is_after_cancelling() {
    let repo = Repo::shop(
        "\n--- tests/test_slow.py\nimport log, time\ndef test_slow():\n    log.log('began')\n    time.sleep(600)",
    );
    let mut editor = Editor::with_test_view(&repo);
    editor.command("rtp.startWatching", &["tests/test_slow.py"]);
    wait_for(|| times_begun(&repo) == 1);
    repo.save("during.txt", "1");
    editor.next(|message| message["method"] == "rtp/saved");
    editor.command("rtp.cancel", &[]);
    editor.next_run();
    has(editor.shown().as_str().unwrap(), &["during.txt seems to be written by the tests"]);

    // The last writes of a run may be reported a little after its end.
    std::thread::sleep(std::time::Duration::from_secs(1));
    repo.save("after.txt", "1");
    wait_for(|| times_begun(&repo) == 2);
}
