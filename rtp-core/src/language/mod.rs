//! The boundary between the model and a programming language.

mod defaults;
mod project;
mod traits;

pub use defaults::DOCTEST_NAME;
pub use project::{Project, Sources};
pub use traits::{Discovery, Language, Resolve, outlined_tests};
