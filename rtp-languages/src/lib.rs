//! The languages of rtp beside Python, each in one folder and behind one feature.
//!
//! A language outlines files with tree-sitter, finds a project's tests, follows its imports, names the places that
//! may be mutated, and, with the feature `run`, calls its test runners. [`Languages`] chooses among them.
//!
//! The crate `rtp` re-exports what is meant to be used. Everything else here may change.

// Each shared helper serves some of the languages, and a build may have any of them.
#![cfg_attr(
    not(all(feature = "run", feature = "rust", feature = "javascript", feature = "go", feature = "java")),
    allow(dead_code, unused_imports)
)]

mod choice;
#[cfg(feature = "go")]
mod go;
#[cfg(feature = "java")]
mod java;
#[cfg(feature = "javascript")]
mod javascript;
mod paths;
#[cfg(feature = "run")]
mod running;
#[cfg(feature = "rust")]
mod rust;
mod sites;
#[cfg(feature = "syntax")]
mod syntax;
#[cfg(feature = "run")]
mod unsteered;

pub use choice::Languages;
pub use sites::{Site, SiteKind, Sites};

/// The names by which a user chooses among a language's runners.
pub const RUNNERS: [&str; 7] = ["cargo", "nextest", "vitest", "jest", "node", "maven", "gradle"];

type ReadFile<'a> = &'a dyn Fn(&str) -> Option<String>;

/// A language that is built in.
struct BuiltIn {
    name: &'static str,
    /// Other names that a user may call it by.
    aliases: &'static [&'static str],
    add_to: fn(rtp_core::Workspace) -> rtp_core::Workspace,
    /// The programs by which a command of the user's is known to be for this language.
    programs: &'static [&'static str],
    /// Whether a project with these files seems to have tests in it.
    is_used_in: fn(&[&str], ReadFile<'_>) -> bool,
    claims: fn(&str) -> bool,
    /// The places that may be mutated in a file, given its path and text.
    sites: fn(&str, &str) -> Option<Sites>,
    #[cfg(feature = "run")]
    tools: running::MakeTools,
}

/// In the order in which their tests are listed.
const BUILT_IN: &[BuiltIn] = &[
    #[cfg(feature = "rust")]
    rust::BUILT_IN,
    #[cfg(feature = "javascript")]
    javascript::BUILT_IN,
    #[cfg(feature = "go")]
    go::BUILT_IN,
    #[cfg(feature = "java")]
    java::BUILT_IN,
];
