//! Python and pytest, as a [`Language`](crate::Language).

mod addopts;
mod ancestry;
mod context;
mod decorators;
mod discovery;
mod imports;
mod language;
mod limits;
mod lines;
mod modules;
mod namespace;
mod outliner;
mod patterns;
mod pytest_config;
mod roots;
mod rules;
mod scanner;
mod suite_inputs;
mod support;
mod syntax;
mod unimported;

pub use language::Python;
pub(crate) use pytest_config::has_pytest_settings;

/// The files that tell how to build a package from their folder.
pub(crate) const PACKAGE_FILES: &[&str] = &["pyproject.toml", "setup.py"];
