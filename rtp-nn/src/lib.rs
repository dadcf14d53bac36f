//! What `rtp-embed` and `rtp-llm` share: the device, a model's files, weights, layers and a cache of results.
//!
//! This crate is internal to rtp. It has burn's types in its signatures, and changes whenever burn does.

mod attention;
mod batch;
mod cache;
mod cpu;
mod engine;
mod files;
#[cfg(feature = "wgpu")]
mod gpu;
mod heads;
mod hub;
mod layers;
mod matrix;
mod memory;
mod past;
mod texts;
mod tokenizer;
mod weights;

pub use attention::Sight;
pub use batch::Batch;
pub use burn;
pub use burn::tensor::Tensor;
pub use cache::Cache;
pub use engine::Engine;
pub use files::ModelFiles;
pub use heads::Heads;
pub use layers::{Head, Linear, Norm, Table};
pub use past::{KeyValues, LayerPast};
pub use texts::{change_text, telling_chunks, test_text};
pub use tokenizer::Tokenizer;
pub use weights::Weights;

/// Where notes, progress and warnings go.
pub type Listener<'a> = &'a (dyn Fn(rtp_core::Event<'_>) + Sync);
