//! Training from the tiny checkpoint: it learns, it goes on after a stop, and it destroys nothing.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rtp_core::{Cancel, Device, Error, Event};
use rtp_embed::training::{Example, OccupiedFolder, Plan, train};
use rtp_embed::{Embedder, Encoder};

/// Each edit is noticed by a test that has none of its words.
const PAIRS: [(&str, &str); 4] = [("cart", "assert"), ("total", "def"), ("prices", "return"), ("discount", "self")];

fn data(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(name)
}

fn examples() -> Vec<Example> {
    let example = |(edit, test): &(&str, &str)| Example {
        edits: vec![(*edit).into()],
        noticing: vec![(*test).into()],
        others: PAIRS.iter().filter(|(_, other)| other != test).map(|(_, other)| (*other).into()).collect(),
    };
    PAIRS.iter().map(example).collect()
}

fn plan(layers: usize, epochs: usize) -> Plan {
    Plan { model: data("bert").display().to_string(), layers, epochs, seed: 0 }
}

fn vectors(folder: &Path, texts: &[&str]) -> Vec<Vec<f32>> {
    Encoder::load(folder.to_str().unwrap(), Device::Cpu, &|_| {}).unwrap().embed(texts, &Cancel::new()).unwrap()
}

/// The folder of a whole training, and the loss of each epoch.
fn trained(plan: &Plan, device: Device) -> (tempfile::TempDir, Vec<f32>) {
    let (folder, losses) = (tempfile::tempdir().unwrap(), Mutex::new(Vec::new()));
    let listener = |event: Event<'_>| {
        if let Event::Note(note) = event {
            losses.lock().unwrap().extend(note.split_once("loss ").map(|(_, loss)| loss.parse::<f32>().unwrap()));
        }
    };
    train(plan, &examples(), folder.path(), device, &Cancel::new(), &listener).unwrap();
    (folder, losses.into_inner().unwrap())
}

/// How many edits are closest to the test that notices them.
fn right_answers(folder: &Path) -> usize {
    let (edits, tests) = (vectors(folder, &PAIRS.map(|pair| pair.0)), vectors(folder, &PAIRS.map(|pair| pair.1)));
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    let nearness = |edit: usize, test: usize| dot(&edits[edit], &tests[test]) / dot(&tests[test], &tests[test]).sqrt();
    (0..4).filter(|&edit| (0..4).all(|test| nearness(edit, test) <= nearness(edit, edit))).count()
}

#[test]
fn the_saved_model_has_learnt_which_test_notices() {
    for layers in [0, 2] {
        assert!(right_answers(trained(&plan(layers, 0), Device::Cpu).0.path()) < 3, "{layers} layers");
        assert_eq!(right_answers(trained(&plan(layers, 300), Device::Cpu).0.path()), 4, "{layers} layers");
    }
}

#[cfg(feature = "wgpu")]
#[test]
fn the_gpu_learns_what_the_cpu_does() {
    for layers in [0, 1] {
        let [on_cpu, on_gpu] = [Device::Cpu, Device::Gpu].map(|device| trained(&plan(layers, 4), device).1);
        assert!(on_cpu[0] - on_cpu[3] > 0.02, "{on_cpu:?}");
        assert!(
            on_gpu.len() == 4 && on_cpu.iter().zip(&on_gpu).all(|(a, b)| (a - b).abs() < 0.003),
            "{on_cpu:?} {on_gpu:?}"
        );
    }
}

#[test]
fn a_stopped_training_goes_on_to_the_very_same_model() {
    for layers in [0, 1] {
        let (plan, folder, cancel) = (plan(layers, 6), tempfile::tempdir().unwrap(), Cancel::new());
        let stop = |event: Event<'_>| {
            if matches!(event, Event::Progress { done: 3, .. }) {
                cancel.cancel();
            }
        };
        assert!(matches!(train(&plan, &examples(), folder.path(), Device::Cpu, &cancel, &stop), Err(Error::Cancelled)));
        assert!(Encoder::load(folder.path().to_str().unwrap(), Device::Cpu, &|_| {}).is_err());

        let checkpoint = folder.path().join("checkpoint.safetensors");
        let go_on = || {
            let not_anew = |event: Event<'_>| assert!(!matches!(event, Event::Progress { done: 0..3, .. }));
            train(&plan, &examples(), folder.path(), Device::Cpu, &Cancel::new(), &not_anew)
        };
        let saved = std::fs::read(&checkpoint).unwrap();
        std::fs::write(&checkpoint, &saved[..saved.len() / 2]).unwrap();
        assert!(go_on().unwrap_err().to_string().contains("checkpoint is damaged"));
        std::fs::write(&checkpoint, saved).unwrap();
        go_on().unwrap();
        let weights = |folder: &Path| std::fs::read(folder.join("model.safetensors")).unwrap();
        assert!(weights(folder.path()) == weights(trained(&plan, Device::Cpu).0.path()));
        assert!(!checkpoint.exists());
    }
}

#[test]
fn a_folder_with_anything_else_is_left_alone() {
    let is_refused = |plan: &Plan, examples: &[Example], folder: &Path| {
        let trained = train(plan, examples, folder, Device::Cpu, &Cancel::new(), &|_| {});
        matches!(trained, Err(Error::Other(cause)) if cause.is::<OccupiedFolder>())
    };
    let (folder, _) = trained(&plan(0, 1), Device::Cpu);
    assert!(!is_refused(&plan(0, 1), &examples(), folder.path()));
    assert!(is_refused(&plan(0, 2), &examples(), folder.path()));
    assert!(is_refused(&plan(0, 1), &examples()[1..], folder.path()));
    std::fs::remove_file(folder.path().join("training.json")).unwrap();
    assert!(is_refused(&plan(0, 1), &examples(), folder.path()));
}

/// `data/static` is a folder as the first release with `rtp train` wrote it. Its vectors were added up with NumPy.
#[test]
fn a_stored_static_model_gives_the_same_vectors() {
    let expected: serde_json::Value = serde_json::from_slice(&std::fs::read(data("static.json")).unwrap()).unwrap();
    let found = vectors(&data("static"), &[expected["text"].as_str().unwrap(), ""]);
    let expected: Vec<f32> = serde_json::from_value(expected["vector"].clone()).unwrap();
    assert!(found[0].len() == 32 && found[0].iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-4));
    assert_eq!(found[1], [0.0; 32]);
}
