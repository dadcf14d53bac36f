//! The store of passes, with inputs that are plain numbers.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use rtp_trace::passes::{Cause, Inputs, Ledger, Passes, Verdict};

struct Numbers(HashMap<&'static str, u64>);

impl Inputs for Numbers {
    fn values(&mut self, _: &str, keys: &[&str]) -> Vec<u64> {
        keys.iter().map(|key| self.0[key]).collect()
    }

    fn cause(&self, key: &str) -> Cause {
        Cause::new("a number", key)
    }

    fn recorded(&mut self, _: &Path) -> std::io::Result<Option<Ledger>> {
        Ok(None)
    }

    fn were_edited(&self) -> bool {
        false
    }
}

/// The test `far` depends on `a` only through a circle of groups, and `near` on `b`.
fn ledger(a: u64, b: u64, verdict: Verdict) -> Ledger {
    let mut ledger = Ledger::new(String::new());
    let (a, b) = (ledger.add_input("a".into(), a), ledger.add_input("b".into(), b));
    let groups = Vec::from_iter((0..300).map(|_| ledger.add_group()));
    groups.iter().zip(groups.iter().cycle().skip(1)).for_each(|(from, to)| ledger.link(*from, *to));
    ledger.link(groups[0], a);
    ledger.add_test("far".into(), verdict, vec![groups[200]]);
    ledger.add_test("near".into(), Verdict::Passed, vec![b]);
    ledger
}

fn carried(passes: &Passes, a: u64, b: u64) -> Vec<&'static str> {
    let kept = passes.check(&mut Numbers(HashMap::from([("a", a), ("b", b)])));
    ["far", "near"].into_iter().filter(|id| kept.carried(id).is_some()).collect()
}

#[test]
fn any_run_whose_inputs_match_gives_a_pass_unless_one_has_failed_with_them() {
    let folder = tempfile::tempdir().unwrap();
    let passes = Passes::of_project(folder.path());
    passes.add(ledger(1, 1, Verdict::Passed)).unwrap();
    passes.add(ledger(2, 2, Verdict::Passed)).unwrap();
    assert_eq!(carried(&passes, 1, 2), ["far", "near"]);
    assert_eq!(carried(&passes, 3, 1), ["near"]);
    passes.add(ledger(1, 1, Verdict::Failed)).unwrap();
    passes.add(ledger(1, 1, Verdict::Passed)).unwrap();
    assert_eq!(carried(&passes, 1, 1), ["near"]);
    assert_eq!(carried(&passes, 2, 3), ["far"]);
}

#[test]
fn the_store_is_bounded_and_keeps_what_is_of_use() {
    let folder = tempfile::tempdir().unwrap();
    let passes = Passes::of_project(folder.path());
    for value in 0..130 {
        passes.add(ledger(value, value, Verdict::Passed)).unwrap();
        if value % 50 == 49 {
            assert_eq!(carried(&passes, 0, 0), ["far", "near"]);
        }
    }
    assert_eq!(fs::read_dir(folder.path().join(".rtp/passes")).unwrap().count(), 100);
    assert_eq!(carried(&passes, 0, 1), ["far"]);

    let ended = std::time::SystemTime::now();
    (200..330).for_each(|module| passes.add_to_run(ledger(module, module, Verdict::Passed), ended).unwrap());
    assert_eq!(fs::read_dir(folder.path().join(".rtp/passes")).unwrap().count(), 99 + 130);
}

#[test]
fn a_file_of_format_1_opens_and_no_part_of_it_does() {
    const FILE: &[u8] = include_bytes!("../format-1/passes.ledger");
    let folder = tempfile::tempdir().unwrap();
    let (passes, path) = (Passes::of_project(folder.path()), folder.path().join(".rtp/passes/1-0.ledger"));
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, FILE).unwrap();
    assert_eq!((carried(&passes, 1, 2), carried(&passes, 2, 2)), (vec!["far", "near"], vec!["near"]));
    for length in 0..FILE.len() {
        fs::write(&path, &FILE[..length]).unwrap();
        assert!(carried(&passes, 1, 2).is_empty());
    }
}
