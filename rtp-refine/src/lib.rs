//! Makes generated tests readable with values from recorded calls, and never weaker.
//!
//! A [`Refiner`] gives the tests of a pytest or JUnit file recorded data, names and comments. It
//! **runs** every edit in a scratch copy, and drops one that changes a test's outcome or loses an
//! assertion, a branch or a killed mutant. No model is needed; one can be given as a [`Chat`].
//!
//! ```no_run
//! use std::path::Path;
//! use rtp_refine::{Options, Refiner};
//! use rtp_trace::calls::Recording;
//!
//! let recording = Recording::load(Path::new("shop/.rtp/calls.jsonl"))?;
//! let refiner = Refiner::new("shop", Options::default()).with_recording(&recording);
//! let refined = refiner.refine(Path::new("tests/test_cart.py"))?;
//! print!("{}", refined.diff());
//! refined.write()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod chat;
mod checker;
mod data;
mod error;
mod focus;
mod java;
mod job;
mod language;
mod languages;
mod literal;
mod model;
mod names;
mod options;
mod pipeline;
mod python;
mod report;
mod source;
mod traces;
mod tree;
mod values;
mod version;
mod words;

pub use chat::{Chat, ChatError, Endpoint, Request, Role, cached_answer};
pub use error::{Error, Result};
pub use options::{Mode, Options, Pick};
pub use pipeline::Refiner;
pub use report::{Refinement, report, to_json};

/// Gives `answer` to every parser of a model's answers.
#[cfg(fuzzing)]
pub fn fuzz_answer(answer: &str) {
    model::read_every_way(answer);
}
