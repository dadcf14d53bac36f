//! Measures how soon a [`Scorer`](rtp_core::Scorer) finds the faults of a dataset, and fits blends to datasets.
//!
//! - A [`Dataset`] says which tests failed for which fault in real commits. A [`DatasetWriter`] makes one.
//! - An [`Evaluation`] ranks each commit of a [`Subject`], a dataset with its clone, and gives a [`Report`].
//! - [`measure`] gives the [`Metric`]s of any order, wherever it came from.
//! - A [`Fit`] finds the weights of a blend from the [`Signals`] that were collected for it.
//!
//! This crate never runs a test, and never writes to a clone.

mod bootstrap;
mod dataset;
mod error;
mod evaluation;
mod fit;
mod metrics;
pub mod replaying;
mod report;
mod scenario;
mod subject;
mod subjects;

pub use bootstrap::Estimate;
pub use dataset::{Case, Dataset, DatasetWriter, Exclusion, FORMAT_VERSION, Fault, Kind, Outcome, Site, merge};
pub use error::{Error, Result};
pub use evaluation::Evaluation;
pub use fit::{Fit, HoldOut, Signals, Tuning};
pub use metrics::{Detection, Metric, measure};
pub use report::{Group, Report};
pub use subject::{Event, Subject};
pub use subjects::Subjects;
