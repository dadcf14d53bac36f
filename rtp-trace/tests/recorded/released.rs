//! Files that a release wrote stay readable. Those in `format-1` are never written again: a new format gets a new folder.

use std::collections::BTreeSet;
use std::fs;

use rtp_trace::Signal;
use rtp_trace::calls::Recording;

use crate::project::Project;

/// Two runs with coverage, in the second of which `test_receipt` failed.
const RUNS: &[u8] = include_bytes!("../format-1/runs.sqlite");
const TILL: &str = include_str!("../format-1/till.py");
const CALLS: &str = include_str!("../format-1/calls.jsonl");

#[test]
fn runs_of_format_1_are_read_and_added_to() {
    let project = Project::new(&[("till.py", TILL), ("test_till.py", include_str!("../format-1/test_till.py"))]);
    fs::create_dir(project.state()).unwrap();
    fs::write(project.database(), RUNS).unwrap();

    let check = || {
        let change = project.edit("till.py", "amount -= 1", "amount -= 2");
        // Less than 1 would mean that the stored hashes of the lines no longer match.
        assert_eq!(project.scores(Signal::ChangedLines, &change)["member"], 1.0);
        assert_eq!(project.hits(Signal::ChangedLines, &change), ["member"]);
        assert_eq!(project.hits(Signal::ChangedFunctions, &change), ["guest", "member"]);
        assert_eq!(project.hits(Signal::RecentFailure, &change), ["receipt"]);
        let speeds = project.scores(Signal::Fastest, &change);
        assert!(speeds["member"] > speeds["receipt"]);
    };
    let has_added_tables = || {
        let store = rusqlite::Connection::open(project.database()).unwrap();
        assert_eq!(store.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0)).unwrap(), 1);
        ["untraced", "imported"].map(|table| store.table_exists(None, table).unwrap())
    };
    check();
    assert_eq!(has_added_tables(), [false, false]);
    project.write("till.py", TILL);
    project.record(&["-k", "guest"]);
    check();
    assert_eq!(has_added_tables(), [true, true]);
}

#[test]
fn runs_of_format_1_are_merged_whole_and_left_as_they_were() {
    let project = Project::new(&[("till.py", TILL), ("test_till.py", include_str!("../format-1/test_till.py"))]);
    let other = tempfile::tempdir().unwrap();
    fs::write(other.path().join("runs.sqlite"), RUNS).unwrap();
    let merge = || rtp_trace::Store::open(&project.state()).unwrap().merge(&[other.path().to_owned()]).unwrap().tests();
    assert_eq!([merge(), merge()], [3, 0]);
    assert_eq!(fs::read(other.path().join("runs.sqlite")).unwrap(), RUNS);

    let change = project.edit("till.py", "amount -= 1", "amount -= 2");
    assert_eq!(project.hits(Signal::ChangedLines, &change), ["member"]);
    assert_eq!(project.hits(Signal::RecentFailure, &change), ["receipt"]);
}

#[test]
fn calls_of_format_1_lose_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("calls.jsonl");
    Recording::parse(CALLS).unwrap().add_to(&path).unwrap();
    let written = fs::read_to_string(path).unwrap();
    assert_eq!(BTreeSet::from_iter(written.lines().skip(1)), BTreeSet::from_iter(CALLS.lines().skip(1)));
}
