//! The languages of rtp, each in one folder. All but Python are behind a feature.
//!
//! A language outlines files, finds a project's tests, follows its imports, names the places that may be mutated, and,
//! with the feature `run`, runs its tests. [`LanguageSupport`] is what they have in common, and [`Languages`] chooses
//! among them. Python's scanner is in `rtp-core`, so that ranking Python needs nothing else.

// Each shared helper serves some of the languages, and a build may have any of them.
#![cfg_attr(
    not(all(feature = "mutate", feature = "rust", feature = "javascript", feature = "go", feature = "java")),
    allow(dead_code, unused_imports)
)]

mod built_in;
mod choice;
#[cfg(feature = "run")]
pub mod copy;
#[cfg(feature = "go")]
mod go;
#[cfg(feature = "run")]
mod inputs;
#[cfg(feature = "java")]
mod java;
#[cfg(feature = "javascript")]
mod javascript;
mod paths;
pub mod python;
#[cfg(feature = "run")]
mod running;
#[cfg(feature = "rust")]
mod rust;
#[cfg(feature = "run")]
mod session;
mod sites;
mod support;
#[cfg(feature = "syntax")]
mod syntax;
#[cfg(feature = "run")]
pub mod toolchain;
#[cfg(feature = "run")]
mod unsteered;

use built_in::BuiltIn;
pub use choice::Languages;
#[cfg(feature = "run")]
pub use session::SessionOptions;
pub use sites::{Site, SiteKind};
pub use support::LanguageSupport;

/// The names by which a user chooses among a language's runners.
pub const RUNNERS: [&str; 7] = ["cargo", "nextest", "vitest", "jest", "node", "maven", "gradle"];

type ReadFile<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The language of a project that shows no other. Its runner also takes the tests and commands that no other claims.
const DEFAULT: &dyn LanguageSupport = &python::Python;

/// In the order in which their tests are listed.
const OTHERS: &[&dyn LanguageSupport] = &[
    #[cfg(feature = "rust")]
    &rust::BUILT_IN,
    #[cfg(feature = "javascript")]
    &javascript::BUILT_IN,
    #[cfg(feature = "go")]
    &go::BUILT_IN,
    #[cfg(feature = "java")]
    &java::BUILT_IN,
];
