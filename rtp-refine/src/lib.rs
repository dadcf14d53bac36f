//! Makes generated tests readable with values from recorded calls.
#![allow(dead_code)]

mod error;
mod language;
mod literal;
mod options;

pub use error::{Error, Result};
pub use options::{Mode, Options, Pick};
