//! Python and pytest, as a [`Language`](crate::Language).

mod context;
mod discovery;
mod imports;
mod language;
mod lines;
mod modules;
mod outliner;
mod pytest_config;
mod rules;
mod scanner;
mod support;

pub use language::Python;
pub(crate) use pytest_config::has_pytest_settings;
