//! The model of rtp, a test prioritizer: changes, suites, and the [`Scorer`] trait between them.
//!
//! 1. A [`Workspace`] follows a project and gives [`Snapshot`]s of its sources and its [`Suite`].
//! 2. A [`Change`] comes from git, a patch, or texts in memory.
//! 3. A [`Scorer`] prepares for a snapshot, and then answers any number of [`Query`]s.
//! 4. A [`Ranking`] holds the tests in the order in which they should run.
//!
//! ```
//! use rtp_core::{Cancel, Change, Prepare, Query, Ranking, Result, Scorer, Scores, TestCase, Workspace};
//!
//! /// Tests that name an edited definition go first.
//! struct Names;
//!
//! impl Scorer for Names {
//!     fn name(&self) -> &str {
//!         "names"
//!     }
//!
//!     fn score(&self, query: &Query<'_>) -> Result<Scores> {
//!         let edited: Vec<_> = query.change().chunks().iter().flat_map(|chunk| chunk.definitions()).collect();
//!         let score = |test: &TestCase| edited.iter().filter(|it| test.source().contains(it.name())).count() as f64;
//!         Ok(query.candidates().iter().map(|candidate| candidate.test().map(score)).collect())
//!     }
//! }
//!
//! let mut workspace = Workspace::in_memory();
//! workspace.set_buffer("test_shop.py", "def test_cart(): total([])\ndef test_tax(): gross(100)\n");
//! workspace.set_buffer("tax.py", "def gross(net): return net * 1.07\n");
//! let snapshot = workspace.snapshot(&Cancel::new())?;
//! let change = Change::from_texts([("tax.py", None, Some("def gross(net): return net * 1.07\n"))]);
//!
//! let mut scorer = Names;
//! scorer.prepare(&Prepare::new(&snapshot))?;
//! let ranking = Ranking::new(&scorer, &Query::new(&snapshot, &change, &snapshot.candidates()))?;
//! assert!(ranking.ids().eq(["test_shop.py::test_tax", "test_shop.py::test_cart"]));
//! # Ok::<(), rtp_core::Error>(())
//! ```
//!
//! This crate never uses the network, and runs no process but `git rev-parse` in a repository that
//! keeps its references in a reftable. The scorers are in `rtp-bm25`, `rtp-reach`
//! and `rtp-trace`, and the crate `rtp` blends them.
//!
//! # Features
//!
//! - `python` (default) finds definitions and pytest tests. Without it a file is plain text,
//!   unless a [`Language`] that was added to the workspace claims it.
//! - `git` (default) reads changes and old versions from a repository.

// Without Python, the parts of the model that only Python fills are never built.
#![cfg_attr(not(feature = "python"), allow(dead_code))]

mod cancel;
mod candidate;
mod change;
mod discoveries;
mod error;
mod files;
#[cfg(feature = "git")]
mod git;
mod id_spelling;
mod language;
mod languages;
mod lines;
mod lookup;
mod mentions;
mod model;
mod outline;
mod outline_builder;
#[cfg(feature = "python")]
mod python;
mod reader;
pub mod schedule;
mod scoring;
mod snapshot;
mod source;
mod state;
mod suite;
mod test_id;
mod text;
mod walk;
mod workspace;

pub use cancel::Cancel;
pub use candidate::Candidate;
pub use change::{Change, Chunk, ChunkKind, Edit, FileChange, is_prose};
pub use error::{Error, Result, Warning};
#[cfg(feature = "git")]
pub use git::{Comparison, Mixture, Repository};
pub use language::{DOCTEST_NAME, Discovery, Language, Project, Resolve, Sources, outlined_tests};
pub use lines::{LineSyntax, Statement};
pub use model::{Device, ModelFault};
pub use outline::{DefinitionKind, DefinitionRole, Outline};
pub use outline_builder::OutlineBuilder;
#[cfg(feature = "python")]
pub use python::Python;
pub use scoring::{
    Blend, Event, FileOrder, Prepare, Query, Random, Ranked, Ranking, Rerank, Scorer, Scores, Spread, Weight, Weights,
    stages,
};
pub use snapshot::Snapshot;
pub use source::{Access, Definition, Import, Reference, SourceFile};
pub use state::{StateDir, replace_file};
pub use suite::{Suite, TestCase, TestFile};
pub use test_id::TestId;
pub use text::decode;
pub use workspace::Workspace;
