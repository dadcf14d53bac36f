//! Any lines, read as node ids, are ranked and scheduled, and come back exactly once each.

#![no_main]

use rtp_core::schedule::{Keep, Schedule, Slot};
use rtp_core::{Cancel, Change, Query, Random, Ranking, Spread, Workspace};

const TESTS: &str = "def test_a(): pass\nclass TestB:\n    def test_c(self): pass\n    def check(self): '>>> 1'\n";

libfuzzer_sys::fuzz_target!(|text: &str| {
    let ids: Vec<&str> = text.lines().collect();
    let mut workspace = Workspace::in_memory();
    for path in ["test_a.py", "x[1]/é.py", "a.txt"] {
        workspace.set_buffer(path, TESTS);
    }
    workspace.expect_tests(&ids);
    let snapshot = workspace.snapshot(&Cancel::new()).unwrap();
    let candidates = snapshot.candidates_for(&ids);
    for (candidate, id) in candidates.iter().zip(&ids) {
        assert_eq!(candidate.id(), *id);
        assert!(candidate.parameters().is_none_or(|case| id.contains(&format!("[{case}"))));
        assert_eq!(candidate.position().is_some(), snapshot.suite().find(id).is_some());
    }

    let change = Change::from_texts([("a.txt", None, Some("a"))]);
    let ranking = Ranking::new(&Spread::new(Random::new(1)), &Query::new(&snapshot, &change, &candidates)).unwrap();
    let schedule = Schedule::new(ids.iter().copied().map(Slot::new).collect(), Vec::new()).unwrap();
    for keep in [Keep::Module, Keep::Class] {
        let mut plan = schedule.clone().with_keep(Some(keep)).plan(&ranking);
        plan.sort_unstable();
        assert!(plan.into_iter().eq(0..ids.len()));
    }
});
