//! Ranks tests by how likely a language model is to write them after reading a change.
//!
//! [`Likelihood`] is the scorer. [`Decoder`] is its model: one of the StableLM, Llama or Qwen2 families, run by burn
//! on the CPU or, with the feature `wgpu`, on a GPU. On a CPU, give it only the best tests of a cheap scorer:
//!
//! ```no_run
//! use rtp_core::{Device, FileOrder, Rerank};
//! use rtp_llm::{Decoder, Likelihood};
//!
//! let decoder = Decoder::load("smollm", Device::Auto, &|_| {})?;
//! let scorer = Rerank::new(FileOrder::new(), Likelihood::pmi(decoder), 20);
//! # Ok::<(), rtp_core::Error>(())
//! ```

mod decoder;
mod json_answer;
mod likelihood;
mod network;
mod repetition;
mod rotary;
mod sampling;
mod writer;
mod writing;

pub use decoder::Decoder;
pub use likelihood::Likelihood;
pub use writer::{Answer, Form, Writer};
