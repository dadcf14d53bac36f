//! The dataset format: JSON Lines with one [`Case`] a line, each naming its format version.

mod case;
mod lines;
mod version;
mod writer;

use std::fs;
use std::path::Path;

pub use case::{Case, Exclusion, Fault, Kind, Outcome, Site};
use lines::{checked, distinct, parse};
pub use version::FORMAT_VERSION;
pub use writer::{DatasetWriter, merge};

use crate::{Error, Result};

/// The cases of one study, at most one for each commit and [`Kind`].
#[derive(Clone, Debug, PartialEq)]
pub struct Dataset {
    name: String,
    cases: Vec<Case>,
}

impl Dataset {
    /// A dataset from cases in memory.
    ///
    /// # Errors
    ///
    /// If a case contradicts itself, as when a fault names a test that it does not have.
    pub fn new(name: impl Into<String>, cases: impl IntoIterator<Item = Case>) -> Result<Self> {
        let cases: Vec<Case> = cases.into_iter().collect();
        cases.iter().try_for_each(checked)?;
        Ok(Self { name: name.into(), cases: distinct(cases, |case| case) })
    }

    /// Reads a file. The dataset is named after it.
    ///
    /// Where a commit has several lines of one kind, the last counts, but a skipped one never displaces a measured one.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or a line is damaged or of a newer format.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = fs::read(path).map_err(Error::io(path))?;
        let cases = parse(path, &bytes)?.into_iter().map(|line| line.case).collect();
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { name, cases: distinct(cases, |case| case) })
    }

    /// Gives it another name in reports.
    #[must_use]
    pub fn with_name(mut self, name: impl Into<String>) -> Self {
        self.name = name.into();
        self
    }

    /// Its name in reports.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Every case, skipped commits included.
    pub fn cases(&self) -> &[Case] {
        &self.cases
    }
}
