//! The boundary between the model and a programming language.

mod defaults;
mod project;
mod traits;

pub use project::{Project, Sources};
pub use traits::{Discovery, Language};
