//! Ranks tests by how close their embeddings are to those of a change.
//!
//! [`Similarity`] is the scorer, and works with any [`Embedder`]. [`Encoder`] is the one that comes with rtp: a model
//! of the BERT or RoBERTa family, run by burn on the CPU or, with the feature `wgpu`, on a GPU.
//!
//! ```no_run
//! use rtp_core::{Device, StateDir};
//! use rtp_embed::{Encoder, Similarity};
//!
//! let encoder = Encoder::load("minilm", Device::Auto, &|_| {})?;
//! let scorer = Similarity::closest_chunk(encoder).with_cache(StateDir::locate("."));
//! # Ok::<(), rtp_core::Error>(())
//! ```

mod encoder;
mod network;
mod similarity;
mod token_vectors;
pub mod training;
mod transformer;

pub use encoder::Encoder;
use rtp_core::{Cancel, Result};
pub use similarity::{Drafter, Similarity};

/// Turns texts into vectors whose cosine says how alike they are.
pub trait Embedder: Send + Sync {
    /// Names the vectors in the cache. It must change whenever they would.
    fn id(&self) -> &str;

    /// One vector for each text, all of one width and of any length.
    fn embed(&self, texts: &[&str], cancel: &Cancel) -> Result<Vec<Vec<f32>>>;
}

impl<E: Embedder + ?Sized> Embedder for std::sync::Arc<E> {
    fn id(&self) -> &str {
        (**self).id()
    }

    fn embed(&self, texts: &[&str], cancel: &Cancel) -> Result<Vec<Vec<f32>>> {
        (**self).embed(texts, cancel)
    }
}
