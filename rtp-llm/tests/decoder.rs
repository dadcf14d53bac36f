//! The cached, batched decoder against plain passes of Hugging Face transformers, whose values
//! `scripts/reference_values.py` made, and the scorers on top of it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rtp_core::{Cancel, Change, Device, Error, Event, ModelFault, Query, Scores, StateDir, Workspace};
use rtp_llm::{Decoder, Likelihood, Writer};

#[derive(serde::Deserialize)]
struct Reference {
    cases: Vec<Case>,
}

#[derive(serde::Deserialize)]
struct Case {
    prompt: String,
    texts: Vec<String>,
    log_probabilities: Vec<Vec<f32>>,
}

fn data(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(name)
}

fn load(model: impl AsRef<Path>, device: Device) -> rtp_core::Result<Decoder> {
    Decoder::load(model.as_ref().to_str().unwrap(), device, &|_| {})
}

fn cases(name: &str) -> Vec<Case> {
    serde_json::from_slice::<Reference>(&std::fs::read(data(&format!("{name}.json"))).unwrap()).unwrap().cases
}

fn agrees(model: impl AsRef<Path>, name: &str, device: Device) {
    let (cases, decoder) = (cases(name), load(model, device).unwrap());
    for case in cases {
        let texts: Vec<_> = case.texts.iter().map(String::as_str).collect();
        let found = decoder.log_probabilities(&case.prompt, &texts, &Cancel::new()).unwrap();
        assert!(found.iter().map(Vec::len).eq(case.log_probabilities.iter().map(Vec::len)));
        let gaps = found.iter().flatten().zip(case.log_probabilities.iter().flatten()).map(|(a, b)| (a - b).abs());
        let gap = gaps.max_by(f32::total_cmp).unwrap();
        println!("{name} on {device:?}: largest difference {gap:.1e}");
        assert!(gap < 1e-3, "after {:?}", case.prompt);
    }
}

macro_rules! checks_on {
    ($module:ident, $device:expr) => {
        mod $module {
            use super::*;

            #[test]
            fn tiny_checkpoints() {
                ["stablelm", "qwen2", "llama"].into_iter().for_each(|name| agrees(data(name), name, $device));
            }

            #[test]
            #[ignore = "downloads 270 MB"]
            fn smollm() {
                agrees("smollm", "smollm", $device);
            }

            #[test]
            #[ignore = "downloads 5.6 GB, and needs the values of `reference_values.py --stablecode`"]
            fn stablecode() {
                agrees("stablecode", "stablecode", $device);
            }
        }
    };
}

checks_on!(cpu, Device::Cpu);
#[cfg(feature = "wgpu")]
checks_on!(gpu, Device::Gpu);

#[test]
fn a_draft_is_one_function() {
    let writer = Writer::new(load(data("llama"), Device::Cpu).unwrap());
    for change in ["x = 1\n", "def total(self): pass\n", &"é ".repeat(10_000)] {
        let draft = writer.draft_test(change, &Cancel::new()).unwrap();
        assert!(draft.starts_with("def test_") && draft.len() > 9, "{draft}");
        assert!(draft.lines().skip(1).all(|line| !line.starts_with(char::is_alphanumeric)), "{draft}");
    }
}

/// The scores for the reference's change, and the tasks that the model was run for.
fn ask(scorer: &Likelihood, tests: &str) -> (Scores, Vec<String>) {
    let mut workspace = Workspace::in_memory();
    workspace.set_buffer("test_cart.py", tests);
    let snapshot = workspace.snapshot(&Cancel::new()).unwrap();
    let before = "class Cart:\n    def total(self):\n        return sum(self.prices)\n";
    let after = before.replace("prices)", "prices) - self.discount");
    let change =
        Change::from_texts([("shop/cart.py", Some(before), Some(&*after)), ("NEWS", None, Some("Discounts\n"))]);
    let tasks = Mutex::new(Vec::new());
    let listener = |event: Event<'_>| {
        if let Event::Progress { task, done: 0, .. } = event {
            tasks.lock().unwrap().push(task.to_owned());
        }
    };
    let candidates = snapshot.candidates();
    let scores =
        Query::new(&snapshot, &change, &candidates).with_reasons().with_listener(&listener).ask(scorer).unwrap();
    (scores, tasks.into_inner().unwrap())
}

fn mean(values: &[f32]) -> f64 {
    f64::from(values.iter().sum::<f32>()) / values.len() as f64
}

#[test]
fn the_score_is_the_mean_after_the_papers_prompt() {
    let (case, decoder) = (cases("llama").remove(0), Arc::new(load(data("llama"), Device::Cpu).unwrap()));
    let (test, expected) = (&case.texts[0], mean(&case.log_probabilities[0]));
    let as_method: String = test.lines().map(|line| format!("    {line}\n")).collect();
    let tests = format!("{test}\n\nclass TestCart:\n{as_method}");
    let (plain, _) = ask(&Likelihood::plain(decoder.clone()), &tests);
    assert!((plain.get(0).unwrap() - expected).abs() < 1e-4, "{plain:?}");
    assert_eq!(plain.get(0), plain.get(1));

    let alone = decoder.log_probabilities("# A test validating this change:\n", &[test], &Cancel::new()).unwrap();
    let (pmi, _) = ask(&Likelihood::pmi(decoder), &tests);
    assert!((pmi.get(0).unwrap() - (expected - mean(&alone[0]))).abs() < 1e-4);
    let best = case.log_probabilities[0].iter().zip(&alone[0]).map(|(with, alone)| with - alone).fold(0.0, f32::max);
    let reason = &pmi.reasons(0)[0];
    assert!(reason.starts_with("tokens made likelier: \"") && reason.contains(&format!("\" {best:+.1}")), "{reason}");
}

#[test]
fn nothing_is_computed_twice() {
    let folder = tempfile::tempdir().unwrap();
    let tasks = |make: fn(Decoder) -> Likelihood| {
        let scorer = make(load(data("qwen2"), Device::Cpu).unwrap()).with_cache(StateDir::at(folder.path()));
        ask(&scorer, "def test_a(): pass\n").1
    };
    assert_eq!(tasks(Likelihood::plain), ["scoring tests"]);
    assert_eq!(tasks(Likelihood::pmi), ["scoring tests without the change"]);
    assert_eq!(tasks(Likelihood::pmi), [""; 0]);
}

#[test]
fn long_texts_are_cut_and_empty_ones_have_no_tokens() {
    let (decoder, long) = (load(data("stablelm"), Device::Cpu).unwrap(), "é ".repeat(100_000));
    let found = decoder.log_probabilities(&long, &[&long, ""], &Cancel::new()).unwrap();
    assert_eq!(found.iter().map(Vec::len).collect::<Vec<_>>(), [512, 0]);
}

#[test]
fn a_missing_shard_or_an_unknown_setting_is_named() {
    for (file, old, new, expected, words) in [
        ("model.safetensors.index.json", "model-00002", "other-00002", ModelFault::NotFound, "has no other-00002"),
        ("model.safetensors.index.json", "model-00002", "../model-00002", ModelFault::Damaged, "outside itself"),
        (
            "config.json",
            "\"rope_scaling\": null",
            "\"rope_scaling\": {\"type\": \"yarn\"}",
            ModelFault::Unsupported,
            "yarn",
        ),
        ("config.json", "\"qk_layernorm\": false", "\"qk_layernorm\": true", ModelFault::Unsupported, "qk_layernorm"),
        ("config.json", "\"stablelm\"", "\"bert\"", ModelFault::Unsupported, "runs stablelm, llama, qwen2"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        for entry in std::fs::read_dir(data("stablelm")).unwrap().flatten() {
            std::fs::copy(entry.path(), folder.path().join(entry.file_name())).unwrap();
        }
        let path = folder.path().join(file);
        std::fs::write(&path, std::fs::read_to_string(&path).unwrap().replace(old, new)).unwrap();
        let error = load(&folder, Device::Cpu).unwrap_err();
        assert!(matches!(error, Error::Model { fault, .. } if fault == expected), "{error:?}");
        assert!(error.to_string().contains(words), "{error}");
    }
}
