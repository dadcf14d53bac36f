//! The encoder against Hugging Face transformers, whose values `scripts/reference_values.py` made, and on bad files.

use std::path::{Path, PathBuf};

use rtp_core::{Cancel, Device, Error, ModelFault};
use rtp_embed::{Embedder, Encoder};

#[derive(serde::Deserialize)]
struct Reference {
    texts: Vec<String>,
    vectors: Vec<Vec<f32>>,
}

fn data(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(name)
}

fn load(model: impl AsRef<Path>, device: Device) -> rtp_core::Result<Encoder> {
    Encoder::load(model.as_ref().to_str().unwrap(), device, &|_| {})
}

fn cosine(a: &[f32], b: &[f32]) -> f64 {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| f64::from(*a) * f64::from(*b)).sum::<f64>();
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()
}

fn agrees(model: impl AsRef<Path>, name: &str, device: Device) {
    let reference: Reference = serde_json::from_slice(&std::fs::read(data(&format!("{name}.json"))).unwrap()).unwrap();
    let texts: Vec<_> = reference.texts.iter().map(String::as_str).collect();
    let found = load(model, device).unwrap().embed(&texts, &Cancel::new()).unwrap();
    assert_eq!(found.len(), texts.len());
    for ((found, expected), text) in found.iter().zip(&reference.vectors).zip(texts) {
        let gap = found.iter().zip(expected).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
        let cosine = cosine(found, expected);
        println!("{name} on {device:?}: cosine {cosine:.8}, largest difference {gap:.1e}");
        assert!(cosine >= 0.9999 && gap < 1e-3, "{text:?}");
    }
}

macro_rules! checks_on {
    ($module:ident, $device:expr) => {
        mod $module {
            use super::*;

            #[test]
            fn tiny_checkpoints() {
                ["bert", "unixcoder-shaped"].into_iter().for_each(|name| agrees(data(name), name, $device));
            }

            #[test]
            #[ignore = "downloads 90 MB"]
            fn minilm() {
                agrees("minilm", "minilm", $device);
            }

            #[test]
            #[ignore = "downloads 500 MB"]
            fn roberta() {
                agrees("FacebookAI/roberta-base", "roberta", $device);
            }

            #[test]
            #[ignore = "needs RTP_TEST_ROBERTA_BIN, the folder that `reference_values.py --roberta-bin` wrote"]
            fn roberta_as_bin() {
                agrees(std::env::var_os("RTP_TEST_ROBERTA_BIN").unwrap(), "roberta", $device);
            }

            /// The two cosines in UniXcoder's README.
            #[test]
            #[ignore = "downloads 500 MB"]
            fn unixcoder() {
                let code = ['>', '<'].map(|sign| format!("def f(a,b): if a{sign}b: return a else return b"));
                let texts = ["return maximum value", &code[0], &code[1]];
                let found = load("unixcoder", $device).unwrap().embed(&texts, &Cancel::new()).unwrap();
                assert!((cosine(&found[0], &found[1]) - 0.3002).abs() < 1e-3);
                assert!((cosine(&found[0], &found[2]) - 0.1881).abs() < 1e-3);
            }
        }
    };
}

checks_on!(cpu, Device::Cpu);
#[cfg(feature = "wgpu")]
checks_on!(gpu, Device::Gpu);

fn is_near_in_8_bits(model: &str) {
    let texts = ["def test_total(cart):\n    assert cart.total() == 3", "", &"return sum(self.prices) ".repeat(99)];
    let [whole, rounded] = [model.to_owned(), format!("{model}:int8")].map(|model| load(model, Device::Cpu).unwrap());
    assert_ne!(whole.id(), rounded.id());
    let [whole, rounded] = [whole, rounded].map(|encoder| encoder.embed(&texts, &Cancel::new()).unwrap());
    assert!(whole != rounded && whole.iter().zip(&rounded).all(|(a, b)| cosine(a, b) > 0.99));
}

#[test]
fn eight_bits_are_near_and_for_the_cpu() {
    is_near_in_8_bits(data("bert").to_str().unwrap());
    assert!(load("minilm:int8", Device::Gpu).unwrap_err().to_string().contains("`:int8` is for the CPU"));
}

#[test]
#[ignore = "downloads 90 MB"]
fn minilm_in_8_bits() {
    is_near_in_8_bits("minilm");
}

/// A copy of a tiny checkpoint with one file changed, or left out if it becomes empty.
fn altered(model: &str, file: &str, alter: impl Fn(Vec<u8>) -> Vec<u8>) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for entry in std::fs::read_dir(data(model)).unwrap().flatten() {
        let bytes = std::fs::read(entry.path()).unwrap();
        let bytes = if entry.file_name() == file { alter(bytes) } else { bytes };
        if !bytes.is_empty() {
            std::fs::write(folder.path().join(entry.file_name()), bytes).unwrap();
        }
    }
    folder
}

fn replaced(old: &'static str, new: &'static str) -> impl Fn(Vec<u8>) -> Vec<u8> {
    move |bytes| String::from_utf8(bytes).unwrap().replace(old, new).into_bytes()
}

fn refusal(model: impl AsRef<Path>, expected: ModelFault, words: &str) {
    let error = load(model, Device::Cpu).unwrap_err();
    assert!(matches!(error, Error::Model { fault, .. } if fault == expected), "{error:?}");
    assert!(error.to_string().contains(words), "{error}");
}

#[test]
fn a_cut_off_file_is_named() {
    for (model, file) in [
        ("bert", "model.safetensors"),
        ("bert", "config.json"),
        ("bert", "tokenizer.json"),
        ("unixcoder-shaped", "pytorch_model.bin"),
        ("unixcoder-shaped", "vocab.json"),
    ] {
        for percent in [1, 50, 99] {
            let folder = altered(model, file, |bytes| bytes[..bytes.len() * percent / 100].to_vec());
            refusal(folder, ModelFault::Damaged, &format!("{file} is damaged or cut off"));
        }
    }
    let few_merges = altered("unixcoder-shaped", "merges.txt", |_| b"#version: 0.2\ns e\n".to_vec());
    refusal(few_merges, ModelFault::Damaged, "1 merges cannot make 320 tokens");
}

#[test]
fn a_model_that_cannot_run_says_why() {
    let config = |old, new| altered("bert", "config.json", replaced(old, new));
    refusal(config("\"bert\"", "\"mpnet\""), ModelFault::Unsupported, "`mpnet`, and this scorer runs bert, roberta");
    refusal(config("\"gelu\"", "\"relu\""), ModelFault::Unsupported, "`relu`");
    refusal(config("\"num_attention_heads\": 4", "\"num_attention_heads\": 5"), ModelFault::Unsupported, "divide");
    refusal(config("\"num_attention_heads\": 4", "\"num_attention_heads\": 0"), ModelFault::Damaged, "config.json");
    refusal(config("\"num_hidden_layers\": 2", "\"num_hidden_layers\": 3"), ModelFault::Damaged, "encoder.layer.2");
    refusal(config("\"hidden_size\": 32", "\"hidden_size\": 64"), ModelFault::Damaged, "in the shape");
    refusal(config("\"vocab_size\": 150", "\"vocab_size\": 20"), ModelFault::Damaged, "its tokenizer more");
    refusal(altered("bert", "model.safetensors", |_| Vec::new()), ModelFault::NotFound, "has no model.safetensors or");
    refusal("./no/such/folder", ModelFault::NotFound, "one of minilm, unixcoder");
}

#[test]
fn files_saved_on_windows_give_the_same_vectors() {
    for file in ["config.json", "vocab.json", "merges.txt"] {
        let folder = altered("unixcoder-shaped", file, |bytes| {
            [b"\xef\xbb\xbf".to_vec(), replaced("\n", " \r\n")(bytes)].concat()
        });
        agrees(folder, "unixcoder-shaped", Device::Cpu);
    }
}

#[test]
fn the_id_follows_the_content_and_not_the_place() {
    let id = |model: &Path| load(model, Device::Cpu).unwrap().id().to_owned();
    assert_eq!(id(&data("bert")), id(altered("bert", "", |bytes| bytes).path()));
    let retrained = altered("bert", "model.safetensors", |mut bytes| {
        bytes[40_000] ^= 1;
        bytes
    });
    assert_ne!(id(&data("bert")), id(retrained.path()));
}
