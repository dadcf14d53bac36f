//! The index against the formula written out naively, and the field signals.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rtp_bm25::{Bm25, Parameters};
use rtp_core::{Cancel, Change, Error, Prepare, Query, Scorer, Scores, Snapshot, Workspace};

fn scores(scorer: &mut dyn Scorer, snapshot: &Snapshot, change: &Change, ids: Option<&[&str]>) -> Scores {
    scorer.prepare(&Prepare::new(snapshot)).unwrap();
    let candidates = ids.map_or_else(|| snapshot.candidates(), |ids| snapshot.candidates_for(ids));
    scorer.score(&Query::new(snapshot, change, &candidates).with_reasons()).unwrap()
}

fn project(files: &[(&str, &str)]) -> Snapshot {
    let mut workspace = Workspace::in_memory();
    files.iter().for_each(|(path, text)| workspace.set_buffer(path, *text));
    workspace.snapshot(&Cancel::new()).unwrap()
}

/// Equations 1 to 4, for lower-case text.
fn naive(tests: &[&str], change: &str, (k1, k2, b): (f64, f64, f64)) -> Vec<f64> {
    let terms = |text: &str| {
        text.split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    let (tests, change) = (tests.iter().map(|test| terms(test)).collect::<Vec<_>>(), terms(change));
    let count = |terms: &[String], term: &String| terms.iter().filter(|other| *other == term).count() as f64;
    let average = tests.iter().map(Vec::len).sum::<usize>() as f64 / tests.len() as f64;
    let share = |test: &[String], term: &String| {
        let in_test = k1 * count(test, term) / (count(test, term) + k1 * (1.0 - b + b * test.len() as f64 / average));
        let in_change = k2 * count(&change, term) / (count(&change, term) + k2);
        let idf =
            ((tests.len() + 1) as f64 / (tests.iter().filter(|test| test.contains(term)).count() + 1) as f64).ln();
        in_change * in_test * idf * idf
    };
    tests.iter().map(|test| BTreeSet::from_iter(&change).into_iter().map(|term| share(test, term)).sum()).collect()
}

fn words() -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(vec!["cart", "tax", "rate", "cart_total", "user", "mail"]), 1..7)
        .prop_map(|words| words.join(" + "))
}

fn test_file() -> impl Strategy<Value = String> {
    let test = |(name, body)| format!("def test_{name}():\n    {body}\n");
    prop::collection::btree_map("[a-d]", words(), 0..4)
        .prop_map(move |tests: BTreeMap<_, _>| tests.into_iter().map(test).collect())
}

proptest! {
    #![proptest_config(Config { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn after_any_edits_the_index_gives_the_formula(
        edits in prop::collection::vec(("test_[xyz]\\.py", prop::option::weighted(0.8, test_file())), 1..8),
        added in words(),
        repir in any::<bool>(),
    ) {
        let change = Change::from_texts([("shop.py", Some("user\n"), Some(&*added))]);
        let text: String = change.chunks().iter().map(|chunk| chunk.text()).collect();
        let (mut scorer, values) = if repir { (Bm25::with_parameters(Parameters::REPIR), (1.0, 1000.0, 0.3)) } else { (Bm25::new(), (10.0, 10.0, 0.3)) };
        let mut workspace = Workspace::in_memory();
        for (path, text_of_file) in edits {
            match text_of_file {
                Some(text) => workspace.set_buffer(&path, text),
                None => workspace.close_buffer(&path),
            }
            let snapshot = workspace.snapshot(&Cancel::new()).unwrap();
            let sources: Vec<_> = snapshot.suite().tests().map(|test| test.source()).collect();
            let found = scores(&mut scorer, &snapshot, &change, None);
            prop_assert_eq!(found.len(), sources.len());
            for (found, expected) in found.iter().zip(naive(&sources, &text, values)) {
                prop_assert!((found.unwrap() - expected).abs() < 1e-9, "{found:?} is not {expected}");
            }
        }
    }
}

#[test]
fn an_id_with_no_source_is_scored_on_its_name() {
    let snapshot = project(&[("test_a.py", "def test_a(): pass\n")]);
    let change = Change::from_texts([("shop.py", None, Some("vatRate = 7\n"))]);
    let found = scores(&mut Bm25::new(), &snapshot, &change, Some(&["gone.py::test_mail", "gone.py::test_VAT"]));
    assert_eq!((found.get(0), found.reasons(1)), (Some(0.0), &["mentions vat".to_owned()][..]));
    assert!(found.get(1) > Some(0.0));
}

#[test]
fn an_unprepared_index_is_an_error_and_not_a_wrong_answer() {
    let snapshot = project(&[("test_a.py", "def test_a(): pass\n")]);
    let answer = Bm25::new().score(&Query::new(&snapshot, &Change::default(), &snapshot.candidates()));
    assert!(matches!(answer, Err(Error::Unprepared { .. })));
}

#[test]
fn parameters_are_checked() {
    assert_eq!(Parameters::new(10.0, 10.0, 0.3), Some(Parameters::default()));
    for (k1, k2, b) in [(0.0, 1.0, 0.5), (1.0, f64::INFINITY, 0.5), (1.0, 1.0, 1.5), (f64::NAN, 1.0, 0.5)] {
        assert_eq!(Parameters::new(k1, k2, b), None);
    }
}

/// The reasons that one signal gives each test when `before` becomes `after`.
fn reasons(signal: &str, tests: &str, before: &str, after: &str) -> Vec<String> {
    let mut scorer = rtp_bm25::signals().into_iter().find(|scorer| scorer.name() == signal).unwrap();
    let change = Change::from_texts([("tags.py", Some(before), Some(after))]);
    let found = scores(&mut scorer, &project(&[("test_a.py", tests), ("tags.py", after)]), &change, None);
    (0..found.len()).map(|at| found.reasons(at).join("; ")).collect()
}

#[test]
fn the_class_around_an_edit_counts_unless_it_is_large() {
    let tests = "def test_a(): uuid()\ndef test_b(): other()\n";
    let small = "class TagUUID:\n    def dump(self):\n        return 1\n";
    let large = format!("{small}{}", "    def more(self): pass\n".repeat(100));
    assert_eq!(reasons("body-chunk", tests, small, &small.replace('1', "2")), ["mentions UUID", ""]);
    assert_eq!(reasons("body-chunk", tests, &large, &large.replace('1', "2")), ["", ""]);
}

#[test]
fn each_field_is_matched_against_its_own_part_of_the_change() {
    let tests =
        "def test_render(): pass\ndef test_b(): check('no quota')\ndef test_c(): make()\ndef make(): render()\n";
    let (before, after) = ("def render():\n    fail('no room')\n", "def render():\n    fail('no quota')\n");
    assert_eq!(reasons("name-definition", tests, before, after), ["its name has render", "", ""]);
    assert_eq!(reasons("body-strings", tests, before, after), ["", "mentions no, quota", ""]);
    assert_eq!(
        reasons("support-context", tests, before, after),
        ["", "", "its fixtures or helpers mention def, render"]
    );
}
