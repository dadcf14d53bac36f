//! The boundary between the model and a programming language.

mod defaults;
mod lines;
mod project;
mod traits;

pub(crate) use lines::{LineSyntax, PlainText, Statement};
pub use project::{Project, Sources};
pub use traits::{Discovery, Language};
