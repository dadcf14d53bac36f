//! The store of recorded test runs, and the scorers that read it.
//!
//! The pytest recorder spools a run as JSON Lines, and [`Store::ingest`] adds it to one SQLite file
//! in the project's state folder. [`Records`] reads that file and makes a scorer for each [`Signal`].
//!
//! ```
//! use rtp_core::{Cancel, Change, Query, Ranking, Workspace};
//! use rtp_trace::{Records, Signal};
//!
//! let snapshot = Workspace::in_memory().snapshot(&Cancel::new())?;
//! let change = Change::from_texts([("tax.py", Some("RATE = 19\n"), Some("RATE = 7\n"))]);
//! let candidates = snapshot.candidates_for(["test_tax.py::test_rate"]);
//!
//! let coverage = Records::open("never/recorded/.rtp".as_ref()).scorer(Signal::Coverage);
//! let ranking = Ranking::new(&coverage, &Query::new(&snapshot, &change, &candidates))?;
//! // A test without a record is unknown, not irrelevant.
//! assert_eq!(ranking.entries()[0].score(), None);
//! # Ok::<(), rtp_core::Error>(())
//! ```
//!
//! Coverage is keyed to functions, so a run should be ingested and ranked with the same languages. A file that none
//! of them claims is one key.

mod blind_spots;
pub mod calls;
mod error;
mod events;
mod evidence;
mod findings;
mod history;
mod imported;
mod lines_run;
mod merge;
mod not_run;
mod notes;
pub mod passes;
mod probe;
mod reading;
mod records;
mod report;
mod schema;
mod signal;
mod spool;
mod store;
mod unit;
mod view;

pub use blind_spots::BlindSpot;
pub use error::Error;
pub use lines_run::LinesRun;
pub use merge::Merged;
pub use not_run::LinesNotRun;
pub use notes::{Observation, RunNotes, ShardRun};
pub use records::Records;
pub use report::{AffectedRun, Observed, RunsReport, SlowTest};
pub use signal::{Signal, SignalScorer};
pub use store::{Ingested, Store};
