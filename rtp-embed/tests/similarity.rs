//! The two strategies and the cache, with an embedder whose vectors can be worked out by hand.

use std::sync::{Arc, Mutex};

use rtp_core::{Cancel, Change, Error, Event, Prepare, Query, Result, Scorer, Snapshot, StateDir, Workspace};
use rtp_embed::{Embedder, Similarity};

/// Counts two words, and remembers every text.
#[derive(Default)]
struct Words(Mutex<Vec<String>>);

impl Embedder for Words {
    fn id(&self) -> &str {
        "words"
    }

    fn embed(&self, texts: &[&str], _: &Cancel) -> Result<Vec<Vec<f32>>> {
        self.0.lock().unwrap().extend(texts.iter().map(|text| text.to_string()));
        Ok(texts.iter().map(|text| ["price", "title"].map(|word| text.matches(word).count() as f32).to_vec()).collect())
    }
}

fn project(tests: &str) -> Snapshot {
    let mut workspace = Workspace::in_memory();
    workspace.set_buffer("test_shop.py", tests);
    workspace.snapshot(&Cancel::new()).unwrap()
}

fn many(count: usize) -> String {
    (0..count).map(|number| format!("def test_{number}(): price\n")).collect()
}

#[test]
fn the_closest_chunk_or_the_mean_of_the_chunks() {
    let snapshot = project("def test_a(): price\ndef test_b(): price + title\ndef test_c(): pass\n");
    let change = Change::from_texts([
        ("a.py", None, Some("price = price\n")),
        ("b.py", None, Some("title = 1\n")),
        ("notes.md", None, Some("price title\n")),
    ]);
    let ids = ["test_shop.py::test_a[1]", "test_shop.py::test_b", "test_shop.py::test_c", "gone.py::test_title"];
    let candidates = snapshot.candidates_for(ids);
    let query = Query::new(&snapshot, &change, &candidates).with_reasons();
    let scores = |mut scorer: Similarity| {
        scorer.prepare(&Prepare::new(&snapshot)).unwrap();
        let scores = query.ask(&scorer).unwrap();
        (scores.iter().map(|score| (score.unwrap() * 100.0).round()).collect::<Vec<_>>(), scores)
    };
    let (percent, closest) = scores(Similarity::closest_chunk(Words::default()));
    assert_eq!(percent, [100.0, 71.0, 0.0, 100.0]);
    assert_eq!(closest.reasons(3), ["resembles the edit at b.py:1 (1.00)"]);
    assert_eq!(scores(Similarity::whole_change(Words::default())).0, [71.0, 100.0, 0.0, 71.0]);
}

/// How many texts a new scorer embeds for `tests`, and how often it warns.
fn work(tests: &str, state: &StateDir) -> (usize, usize) {
    let (words, warnings) = (Arc::new(Words::default()), Mutex::new(0));
    let listener = |event: Event<'_>| *warnings.lock().unwrap() += usize::from(matches!(event, Event::Warning(_)));
    let mut scorer = Similarity::closest_chunk(words.clone()).with_cache(state.clone());
    scorer.prepare(&Prepare::new(&project(tests)).with_listener(&listener)).unwrap();
    (words.0.lock().unwrap().len(), *warnings.lock().unwrap())
}

#[test]
fn only_edited_tests_are_embedded_again() {
    let folder = tempfile::tempdir().unwrap();
    let state = StateDir::at(folder.path());
    assert_eq!(work(&many(5), &state), (5, 0));
    assert_eq!(work(&many(5), &state), (0, 0));
    assert_eq!(work(&format!("\n\n{}", many(5).replacen("price", "title", 1)), &state), (1, 0));
}

#[test]
fn an_interrupted_run_keeps_what_it_did() {
    let folder = tempfile::tempdir().unwrap();
    let (state, cancel, words) = (StateDir::at(folder.path()), Cancel::new(), Arc::new(Words::default()));
    let listener = |event: Event<'_>| {
        if let Event::Progress { done: 1.., .. } = event {
            cancel.cancel();
        }
    };
    let mut scorer = Similarity::closest_chunk(words.clone()).with_cache(state.clone());
    let stopped = scorer.prepare(&Prepare::new(&project(&many(300))).with_cancel(&cancel).with_listener(&listener));
    assert!(matches!(stopped, Err(Error::Cancelled)));
    let done = words.0.lock().unwrap().len();
    assert!((1..300).contains(&done));
    assert_eq!(work(&many(300), &state), (300 - done, 0));
}

#[test]
fn a_damaged_or_unwritable_cache_is_a_warning() {
    let folder = tempfile::tempdir().unwrap();
    let state = StateDir::at(folder.path());
    work(&many(5), &state);
    let only = |folder: std::path::PathBuf| std::fs::read_dir(folder).unwrap().next().unwrap().unwrap().path();
    let file = only(only(folder.path().join("cache/models")));
    let mut bytes = std::fs::read(&file).unwrap();
    bytes[22] ^= 1;
    std::fs::write(&file, bytes).unwrap();
    assert_eq!(work(&many(5), &state), (5, 1));
    assert_eq!(work(&many(5), &state), (0, 0));
    assert_eq!(work(&many(300), &StateDir::at(&file)), (300, 1));
}

#[test]
fn an_embedder_that_miscounts_is_an_error() {
    struct Silent;
    impl Embedder for Silent {
        fn id(&self) -> &str {
            "silent"
        }

        fn embed(&self, _: &[&str], _: &Cancel) -> Result<Vec<Vec<f32>>> {
            Ok(Vec::new())
        }
    }
    let error = Similarity::closest_chunk(Silent).prepare(&Prepare::new(&project(&many(2)))).unwrap_err();
    assert_eq!(error.to_string(), "the embedder `silent` gave 0 vectors for 2 texts");
}
