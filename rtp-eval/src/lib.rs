//! Datasets of faults, APFD and its relatives, and comparisons of scorers.

mod dataset;
mod error;

pub use dataset::{
    Case, Dataset, DatasetWriter, Exclusion, FORMAT_VERSION, Fault, Kind, Outcome, Site, merge,
};
pub use error::{Error, Result};
