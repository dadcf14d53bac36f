//! The store under rough treatment: repeated and concurrent runs, kills, damage and later formats.

use std::fs;
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use rtp_core::{Cancel, Event, Prepare, Scorer, Workspace};
use rtp_trace::{Error, Records, Signal, Store};
use rusqlite::Connection;
use tempfile::TempDir;

use crate::project::Project;

fn spool(text: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("run.jsonl"), text).unwrap();
    folder
}

fn passed(id: &str) -> String {
    format!(r#"{{"event":"test","id":"{id}","outcome":"passed","seconds":1,"shared_seconds":0,"exact":true}}"#) + "\n"
}

fn number(project: &Project, query: &str) -> i64 {
    Connection::open(project.database()).unwrap().query_row(query, [], |row| row.get(0)).unwrap()
}

#[test]
fn repeated_runs_and_old_versions_do_not_pile_up() {
    let project = Project::shop();
    project.edit("shop.py", "-= 1", "-= 3");
    let size = || number(&project, "SELECT sum(length(postings)) + count(*) FROM units");
    let first = size();
    let (all, some) = (project.spool(&[]), project.spool(&["-k", "member"]));
    for run in [&all, &some, &some, &all, &some, &all] {
        Store::open(&project.state()).unwrap().ingest(run.path()).unwrap();
    }
    assert_eq!(size(), first);
}

#[test]
fn a_test_is_forgotten_only_after_many_runs_and_many_days() {
    let project = Project::shop();
    let other = spool(&passed("other.py::test"));
    let age = |statement: &str| {
        Connection::open(project.database()).unwrap().execute(statement, []).unwrap();
        Store::open(&project.state()).unwrap().ingest(other.path()).unwrap();
        number(&project, "SELECT count(*) FROM tests")
    };
    assert_eq!(age("UPDATE counters SET runs = 500"), 9);
    assert_eq!(age("UPDATE tests SET seen_at = 0"), 1);
    assert_eq!(number(&project, "SELECT count(*) FROM units"), 0);
}

#[test]
fn concurrent_runs_all_land() {
    let project = Project::new(&[]);
    std::thread::scope(|scope| {
        for run in 0..8 {
            let state = project.state();
            scope.spawn(move || {
                let run = spool(&passed(&format!("t.py::test_{run}")));
                assert!(Store::open(&state).unwrap().ingest(run.path()).unwrap().set_aside().is_none());
                assert_eq!(Records::open(&state).problem(), None);
            });
        }
    });
    assert_eq!(number(&project, "SELECT count(*) FROM tests"), 8);
}

#[test]
fn a_write_that_never_finished_is_rolled_back() {
    let project = Project::shop();
    let writer = Connection::open(project.database()).unwrap();
    writer.execute_batch("BEGIN; DELETE FROM units; DELETE FROM tests").unwrap();
    writer.cache_flush().unwrap();
    // These two files are what a kill at this moment would leave.
    let killed = TempDir::new().unwrap();
    for name in ["runs.sqlite", "runs.sqlite-journal"] {
        fs::copy(project.state().join(name), killed.path().join(name)).unwrap();
    }
    assert!(Records::open(killed.path()).has_coverage());
}

#[test]
fn a_killed_test_run_keeps_the_tests_that_finished() {
    let project = Project::new(&[("test_a.py", "import os\ndef test_one(): pass\ndef test_two(): os._exit(1)\n")]);
    project.record(&[]);
    let records = Records::open(&project.state());
    assert!(records.duration("test_a.py::test_one").is_some() && records.duration("test_a.py::test_two").is_none());
    let torn = spool(&(passed("a.py::whole") + &passed("a.py::torn")[..30]));
    assert_eq!(Store::open(&project.state()).unwrap().ingest(torn.path()).unwrap().tests(), 1);
}

#[test]
fn a_bad_spool_is_named_and_changes_nothing() {
    let project = Project::new(&[]);
    let trace = "{\"event\":\"trace\",\"file\":0,\"first\":1,\"lines\":[1]}\n";
    for (text, message) in
        [("not json\n", "line 2"), (trace, "no earlier line"), ("{\"event\":\"start\",\"version\":9}\n", "format 9")]
    {
        let run = spool(&(passed("a.py::test") + text));
        let error = Store::open(&project.state()).unwrap().ingest(run.path()).unwrap_err().to_string();
        assert!(error.contains("run.jsonl") && error.contains(message), "{error}");
    }
    assert!(!project.database().exists());
}

#[test]
fn a_damaged_store_warns_once_abstains_and_is_replaced() {
    let project = Project::shop();
    let run = project.spool(&[]);
    let change = project.edit("shop.py", "-= 1", "-= 2");
    let whole = fs::read(project.database()).unwrap();
    for damaged in [&b"not a database at all, just some text that is long enough"[..], &whole[..whole.len() / 3]] {
        fs::write(project.database(), damaged).unwrap();
        let (records, warnings) = (Records::open(&project.state()), Mutex::new(Vec::new()));
        let snapshot = Workspace::in_memory().snapshot(&Cancel::new()).unwrap();
        let listener = |event: Event<'_>| warnings.lock().unwrap().push(format!("{event:?}"));
        for &signal in Signal::ALL {
            records.scorer(signal).prepare(&Prepare::new(&snapshot).with_listener(&listener)).unwrap();
            assert!(project.scores(signal, &change).is_empty());
        }
        assert!(matches!(&warnings.into_inner().unwrap()[..], [only] if only.contains("is damaged")));

        let ingested = Store::open(&project.state()).unwrap().ingest(run.path()).unwrap();
        assert_eq!(fs::read(ingested.set_aside().unwrap()).unwrap(), damaged);
        assert_eq!(project.hits(Signal::ChangedLines, &change), ["member"]);
    }
    Connection::open(project.database()).unwrap().execute("UPDATE units SET postings = x'ff'", []).unwrap();
    assert!(project.scores(Signal::Coverage, &change).is_empty());
}

#[test]
fn a_later_format_is_refused_and_left_alone() {
    let project = Project::shop();
    Connection::open(project.database()).unwrap().pragma_update(None, "user_version", 7).unwrap();
    let before = fs::read(project.database()).unwrap();
    let error = Store::open(&project.state()).unwrap().ingest(spool("").path()).unwrap_err();
    assert!(matches!(error, Error::NewerFormat { found: 7, .. }));
    assert!(Records::open(&project.state()).problem().unwrap().contains("format 7"));
    assert_eq!(fs::read(project.database()).unwrap(), before);
}

#[test]
fn reading_makes_no_file_and_preparing_notices_a_new_run() {
    let project = Project::new(&[("test_a.py", "def test_one(): pass\n")]);
    let records = Records::open(&project.state());
    assert!(!records.has_runs() && records.problem().is_none() && !project.state().exists());
    project.record(&[]);
    let snapshot = Workspace::in_memory().snapshot(&Cancel::new()).unwrap();
    records.scorer(Signal::Fastest).prepare(&Prepare::new(&snapshot)).unwrap();
    assert!(records.has_coverage());
}

#[test]
fn a_new_run_is_noticed_in_an_old_store_and_within_one_tick_of_the_clock() {
    let now = SystemTime::now();
    for (first, second) in
        [(now - Duration::from_secs(3600), now), (now + Duration::from_secs(60), now + Duration::from_secs(60))]
    {
        let project = Project::new(&[]);
        let records = Records::open(&project.state());
        let snapshot = Workspace::in_memory().snapshot(&Cancel::new()).unwrap();
        for (id, time) in [("t.py::a", first), ("t.py::b", second)] {
            Store::open(&project.state()).unwrap().ingest(spool(&passed(id)).path()).unwrap();
            fs::File::options().write(true).open(project.database()).unwrap().set_modified(time).unwrap();
            records.scorer(Signal::Fastest).prepare(&Prepare::new(&snapshot)).unwrap();
            assert_eq!(records.duration(id), Some(Duration::from_secs(1)), "{id}");
        }
    }
}
