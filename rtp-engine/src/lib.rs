//! The engine of rtp: one way from a change to test results, for every front end.
//!
//! A [`Session`] holds a project's workspace, scorer and records. It ranks the tests for a change and makes a [`Plan`],
//! gives it to each [`Runner`] as a [`Batch`], after a short lead where that pays, and keeps the outcomes. The crate `rtp` re-exports
//! all of this, and opens a session with a project's settings and the runners of its languages.
//!
//! ```
//! use rtp_core::{Cancel, Change, FileOrder, Result, Workspace};
//! use rtp_engine::{Batch, Collection, Outcome, RunOptions, Runner, Session};
//!
//! /// It has two tests, and both pass.
//! struct Optimist;
//!
//! impl Runner for Optimist {
//!     fn run(&mut self, batch: &mut Batch<'_>) -> Result<()> {
//!         let ids = ["checks.txt::first", "checks.txt::second"];
//!         for &index in batch.order(&Collection::of(ids))?.tests() {
//!             batch.finished(ids[index], Outcome::Passed, std::time::Duration::ZERO);
//!         }
//!         Ok(())
//!     }
//! }
//!
//! let root = tempfile::tempdir()?;
//! let session = Session::new(root.path(), Workspace::in_memory(), |_| Ok(Box::new(FileOrder::new())))?;
//! let (mut session, cancel) = (session.with_runner(Optimist), Cancel::new());
//! let plan = session.plan(Change::default(), RunOptions::new().with_top(1), &cancel)?;
//! let summary = session.run(plan, &cancel, |_, _| {})?;
//! assert_eq!((summary.progress().passed(), summary.progress().not_run()), (1, 1));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod affected;
mod asked;
mod batch;
mod carrying;
mod caveats;
mod choose;
mod collection;
mod durations;
mod event;
mod junit;
mod lane;
mod lead;
mod learned;
mod options;
mod order;
mod order_dependent;
mod outcome;
mod plan;
mod progress;
mod recording;
mod run;
mod runner;
mod session;
mod shard;
mod share;
mod subset;
mod summary;
mod unrelated;

pub use affected::Affected;
pub use batch::Batch;
pub use caveats::{Caveat, first_few};
pub use collection::Collection;
pub use durations::Durations;
pub use event::RunEvent;
pub use lead::Neighbours;
pub use learned::files_without_tests;
pub use options::RunOptions;
pub use order::Order;
pub use order::order_tests;
pub use outcome::{Failure, Outcome, TestOutcome};
pub use plan::Plan;
pub use progress::Progress;
pub use runner::Runner;
pub use session::Session;
pub use shard::Shard;
pub use share::{Share, in_sources};
pub use subset::Subset;
pub use summary::{Ending, Summary};
pub use unrelated::UnclearedTests;
