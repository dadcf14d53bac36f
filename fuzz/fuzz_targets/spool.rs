//! Any bytes are refused as the recorder's spool, or leave a store that every signal can read.

#![no_main]

use rtp_core::{Cancel, Change, Query, Ranking, Spread, Workspace};
use rtp_trace::{Error, Records, Signal, Store};

const CODE: &str = "class A:\n    def rate(self):\n        return 19\n";

libfuzzer_sys::fuzz_target!(|spool: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("run.jsonl"), spool).unwrap();
    match Store::open(folder.path()).unwrap().ingest(folder.path()) {
        Ok(ingested) => assert_eq!(ingested.set_aside(), None),
        Err(Error::Spool { .. } | Error::NewerFormat { .. }) => return,
        Err(other) => panic!("{other}"),
    }
    let records = Records::open(folder.path());
    let snapshot = Workspace::in_memory().snapshot(&Cancel::new()).unwrap();
    let change = Change::from_texts([("tax.py", Some(CODE), Some(&*CODE.replace("19", "7")))]);
    let candidates = snapshot.candidates_for(["test_a.py::test_a[1]", "test_a.py::test_a[/2]", "test_a.py::test_a"]);
    let query = Query::new(&snapshot, &change, &candidates).with_reasons();
    for &signal in Signal::ALL {
        Ranking::new(&Spread::new(records.scorer(signal)), &query).unwrap();
    }
    assert_eq!(records.problem(), None);
});
