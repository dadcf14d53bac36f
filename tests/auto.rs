//! The default ranking on the sample project, its weights, and scorers by name.

#![cfg(all(feature = "python", feature = "bm25", feature = "reach", feature = "trace"))]

use std::path::Path;
use std::process::Command;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rtp::{AutoWeights, Cancel, Change, Prepare, Profile, Query, Ranking, Scorer, ScorerOptions, Weight, Workspace};
use tempfile::TempDir;

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/bookshop");

/// Mistakes in a function, a constant, a class attribute, a property, a message, a template and a fixture.
const FAULTS: [(&str, &str, &str); 9] = [
    ("shop/shipping.py", "cost += cost // 2", "cost += cost // 3"),
    ("shop/shipping.py", "FREE_SHIPPING_FROM = 4000", "FREE_SHIPPING_FROM = 40000"),
    ("shop/cart.py", "max_copies = 20", "max_copies = 200"),
    ("shop/coupons.py", "today > self.expires", "today >= self.expires"),
    ("shop/catalog.py", "key=lambda book: book.title", "key=lambda book: book.price"),
    ("shop/orders.py", "self.goods + self.postage", "self.goods - self.postage"),
    ("shop/orders.py", "the cart is empty", "nothing to buy"),
    ("shop/templates/receipt.txt", "Amount due", "To pay"),
    ("tests/conftest.py", "Catalog([novel, atlas])", "Catalog([atlas])"),
];

fn copy(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for entry in std::fs::read_dir(from).unwrap().map(Result::unwrap) {
        if entry.path().is_file() {
            std::fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
        } else if ["shop", "templates", "tests"].iter().any(|name| entry.file_name() == *name) {
            copy(&entry.path(), &to.join(entry.file_name()));
        }
    }
}

/// Each test's id, and whether it failed.
fn pytest(project: &Path) -> Vec<(String, bool)> {
    let fallback = concat!(env!("CARGO_MANIFEST_DIR"), "/.venv/bin/python");
    let mut command = Command::new(std::env::var("RTP_TEST_PYTHON").unwrap_or(fallback.to_owned()));
    command
        .args(["-B", "-m", "pytest", "-v", "--tb=no", "-rN", "--color=no"])
        .env("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1");
    let output = command.current_dir(project).output().expect("no Python with pytest; run scripts/test");
    let outcome = |line: &str| {
        Some((line.split_once(" PASSED").or(line.split_once(" FAILED"))?.0.to_owned(), line.contains(" FAILED")))
    };
    String::from_utf8(output.stdout).unwrap().lines().filter_map(outcome).collect()
}

fn auto() -> Box<dyn Scorer> {
    rtp::scorer("auto", &ScorerOptions::new()).unwrap()
}

#[test]
fn on_the_sample_a_failing_test_is_always_among_the_first_three() {
    let first_failure = |(path, right, wrong): (&str, &str, &str)| {
        let folder = TempDir::new().unwrap();
        copy(SAMPLE.as_ref(), folder.path());
        let before = std::fs::read_to_string(folder.path().join(path)).unwrap();
        let after = before.replace(right, wrong);
        std::fs::write(folder.path().join(path), &after).unwrap();
        let outcomes = pytest(folder.path());

        let (snapshot, mut scorer) = (Workspace::open(folder.path()).snapshot(&Cancel::new()).unwrap(), auto());
        let change = Change::from_texts([(path, Some(&*before), Some(&*after))]);
        let candidates = snapshot.candidates_for(outcomes.iter().map(|(id, _)| id));
        scorer.prepare(&Prepare::new(&snapshot)).unwrap();
        let ranking = Ranking::new(&scorer, &Query::new(&snapshot, &change, &candidates)).unwrap();
        1 + ranking.entries().iter().position(|entry| outcomes[entry.index()].1).expect(wrong)
    };
    let ranks = FAULTS.map(first_failure);
    assert!(ranks.iter().all(|rank| *rank <= 3), "{ranks:?}");
    assert!(ranks.iter().filter(|rank| **rank == 1).count() >= 6, "{ranks:?}");
}

/// Each test's id and score, best first, for the sample's patch and the unsaved edits on top of it.
fn scores(workspace: &mut Workspace, scorer: &mut dyn Scorer, by_id: bool) -> Vec<(String, Option<f64>)> {
    let snapshot = workspace.snapshot(&Cancel::new()).unwrap();
    let change = workspace.with_buffers(&sample_change()).unwrap();
    scorer.prepare(&Prepare::new(&snapshot)).unwrap();
    let ids = snapshot.suite().tests().map(|test| test.id());
    let candidates = if by_id { snapshot.candidates_for(ids) } else { snapshot.candidates() };
    let ranking = Ranking::new(scorer, &Query::new(&snapshot, &change, &candidates)).unwrap();
    ranking.entries().iter().map(|entry| (entry.id().to_owned(), entry.score())).collect()
}

fn sample_change() -> Change {
    Change::from_patch(include_bytes!("../examples/bookshop/change.patch"), SAMPLE).unwrap()
}

#[test]
fn reasons_do_not_depend_on_how_many_tests_are_explained() {
    let (snapshot, mut scorer) = (Workspace::open(SAMPLE).snapshot(&Cancel::new()).unwrap(), auto());
    scorer.prepare(&Prepare::new(&snapshot)).unwrap();
    for (path, right, wrong) in FAULTS {
        let text = snapshot.file(path).unwrap().text();
        let change = Change::from_texts([(path, Some(&*text.replace(right, wrong)), Some(text))]);
        let candidates = snapshot.candidates();
        let query = Query::new(&snapshot, &change, &candidates);
        let whole = Ranking::new(&scorer, &query.clone().with_reasons()).unwrap();
        for top in 1..6 {
            let mut ranking = Ranking::new(&scorer, &query).unwrap();
            ranking.explain(&scorer, &query, top).unwrap();
            for (entry, expected) in ranking.entries().iter().zip(whole.entries()).take(top) {
                assert_eq!(entry.reasons(), expected.reasons(), "{wrong}, top {top}");
            }
        }
    }
}

const PATHS: [&str; 7] = [
    "shop/cart.py",
    "shop/shipping.py",
    "tests/conftest.py",
    "tests/test_cart.py",
    "tests/test_shipping.py",
    "tests/test_moved.py",
    "pyproject.toml",
];

/// Drops a line, repeats some elsewhere, adds a test, or makes a line use other code.
fn edited(text: &str, how: usize, line: usize) -> String {
    let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
    let line = line % (lines.len() + 1);
    match how {
        0 => drop(lines.drain(line..lines.len().min(line + 1))),
        1 => lines.extend_from_within(..line),
        2 => lines.insert(line, format!("def test_added_{line}(cart):\n    assert shipping_cost(cart, 'DE')")),
        _ => lines.iter_mut().skip(line).take(1).for_each(|line| *line += " + cart.weight()"),
    }
    lines.join("\n") + "\n"
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn edits_renames_and_deletions_leave_the_ranking_of_a_fresh_workspace(
        steps in prop::collection::vec(
            (0..8, 0..PATHS.len(), 0..PATHS.len(), 0..4usize, 0..40usize, prop::bool::weighted(0.7)),
            1..10,
        ),
    ) {
        let folder = TempDir::new().unwrap();
        copy(SAMPLE.as_ref(), folder.path());
        let (mut workspace, mut scorer) = (Workspace::open(folder.path()), auto());
        let mut buffers = std::collections::BTreeMap::new();
        scores(&mut workspace, &mut scorer, false);
        for (action, at, other, how, line, is_ranked) in steps {
            let (path, on_disk) = (PATHS[at], folder.path().join(PATHS[at]));
            let text = edited(&workspace.read(path).unwrap().unwrap_or_default(), how, line);
            match action {
                0..3 => {
                    workspace.set_buffer(path, &text);
                    buffers.insert(path, text);
                }
                3 => {
                    workspace.close_buffer(path);
                    buffers.remove(path);
                }
                4 | 5 => std::fs::write(on_disk, text).unwrap(),
                6 => {
                    drop(std::fs::rename(on_disk, folder.path().join(PATHS[other])));
                    workspace.file_changed(PATHS[other]);
                }
                _ => drop(std::fs::remove_file(on_disk)),
            }
            if action > 3 {
                workspace.file_changed(path);
            }
            if is_ranked {
                let mut fresh = Workspace::open(folder.path());
                buffers.iter().for_each(|(path, text)| fresh.set_buffer(path, text));
                // Candidates that are given by id take none of the short cuts for a whole suite.
                prop_assert_eq!(scores(&mut workspace, &mut scorer, false), scores(&mut fresh, &mut auto(), true));
            }
        }
    }
}

#[test]
fn the_shipped_weights_name_exactly_the_signals() {
    for profile in [Profile::Cold, Profile::Warm] {
        let mut signals: Vec<_> = rtp::signals(profile, &ScorerOptions::new().with_embed_model("any"))
            .iter()
            .map(|signal| signal.name().to_owned())
            .chain(["recent-failure".to_owned()])
            .collect();
        signals.sort();
        assert_eq!(AutoWeights::shipped().get(profile).iter().map(|(name, _)| name).collect::<Vec<_>>(), signals);
    }
}

fn read_weights(text: &str) -> Result<AutoWeights, String> {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("weights.toml"), text).unwrap();
    AutoWeights::read(folder.path().join("weights.toml")).map_err(|error| error.to_string())
}

#[test]
fn weights_survive_their_file_and_version_1_stays_readable() {
    let shipped = AutoWeights::shipped();
    assert_eq!(read_weights(&shipped.to_toml("two\nlines")), Ok(shipped.clone()));
    let partial = read_weights("\u{feff}version = 1\r\n[cold]\r\nreach = { linear = 2, sqrt = 0.5 }\r\n").unwrap();
    assert_eq!(partial.get(Profile::Cold).iter().collect::<Vec<_>>(), [("reach", Weight::new(2.0, 0.5, 0.0))]);
    assert_eq!(partial.get(Profile::Warm), shipped.get(Profile::Warm));
}

#[test]
fn bad_weights_are_refused_with_their_cause() {
    for (text, cause) in [
        ("version = 2\ncold = 'anything'", "format version 2"),
        ("[cold]", "missing field `version`"),
        ("version = 1\n[cold]\nreach = { linaer = 1 }", "unknown field `linaer`"),
        ("version = 1\n[warm]\nreach = { linear = nan }", "`reach` is not a finite number"),
        ("version = 1\n[cold]\nraech = { linear = 1 }", "unknown signal `raech`"),
    ] {
        assert!(read_weights(text).unwrap_err().contains(cause), "{text}");
    }
}

#[test]
fn every_listed_scorer_can_be_made_and_no_other() {
    for name in rtp::SCORERS {
        match rtp::scorer(name, &ScorerOptions::new()) {
            // A costly scorer's name follows that of the one which it reranks.
            Ok(scorer) => assert_eq!(scorer.name().rsplit('+').next(), Some(*name)),
            Err(rtp::SetupError::FeatureOff { feature, .. }) => {
                assert!(name.starts_with(feature) || *name == "gar", "{name}")
            }
            Err(other) => panic!("{name}: {other}"),
        }
    }
    assert!(rtp::scorer("bm26", &ScorerOptions::new()).err().unwrap().to_string().starts_with("unknown scorer `bm26`"));
}
