//! Runs that were recorded in another language than the default one.

use rtp_core::{
    Cancel, Change, DefinitionKind, Discovery, Language, Outline, OutlineBuilder, Project, Query, Workspace,
};
use rtp_trace::{Records, RunNotes, Signal, Store};
use serde_json::json;

/// Each line of a `.rules` file is a function, such as `vat: 19`.
struct Rules;

impl Language for Rules {
    fn name(&self) -> &str {
        "rules"
    }

    fn version(&self) -> u64 {
        1
    }

    fn claims(&self, path: &str) -> bool {
        path.ends_with(".rules")
    }

    fn outline(&self, _: &str, text: &str) -> Outline {
        let (mut outline, mut start) = (OutlineBuilder::new(text, "#"), 0);
        for line in text.split_inclusive('\n') {
            outline.define(line.split(':').next().unwrap(), DefinitionKind::Function, None, start..start + line.len());
            start += line.len();
        }
        outline.finish()
    }

    fn discover(&self, _: &Project<'_>) -> Box<dyn Discovery> {
        Box::new(Self)
    }

    fn has_recorder(&self) -> bool {
        true
    }
}

impl Discovery for Rules {
    fn test_files<'a>(&self, _: &[&'a str]) -> Vec<&'a str> {
        Vec::new()
    }
}

#[test]
fn coverage_is_keyed_to_the_functions_of_any_language() {
    let (before, after) = ("vat: 19\npostage: 4\n", "vat: 19\npostage: 5\n");
    let test = |id: &str, ran: &[usize], opened: &[&str]| {
        json!({
            "event": "test", "id": id, "outcome": "passed", "seconds": 1, "shared_seconds": 0, "exact": true,
            "ran": ran, "opened": opened,
        })
    };
    let events = [
        json!({ "event": "file", "path": "shop.rules", "text": before }),
        json!({ "event": "trace", "file": 0, "first": 1, "lines": [1] }),
        json!({ "event": "trace", "file": 0, "first": 2, "lines": [2] }),
        test("t::vat", &[0], &[]),
        test("t::postage", &[1], &[]),
        test("t::lint", &[], &["shop.rules"]),
    ];
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("run.jsonl"), events.map(|event| format!("{event}\n")).concat()).unwrap();
    let mut workspace = Workspace::in_memory().with_language(Rules);
    Store::open(folder.path()).unwrap().ingest_with(folder.path(), &RunNotes::default(), &workspace).unwrap();

    workspace.set_buffer("shop.rules", after);
    let snapshot = workspace.snapshot(&Cancel::new()).unwrap();
    let change = workspace.outline_change(Change::from_texts([("shop.rules", Some(before), Some(after))]));
    let candidates = snapshot.candidates_for(["t::vat", "t::postage", "t::lint"]);
    let hits = |signal| {
        let scores = Query::new(&snapshot, &change, &candidates).ask(&Records::open(folder.path()).scorer(signal));
        Vec::from_iter(scores.unwrap().iter().map(|score| score > Some(0.0)))
    };
    assert_eq!(hits(Signal::ChangedFunctions), [false, true, false]);
    assert_eq!(hits(Signal::ChangedLines), [false, true, true]);
}
