//! The dataset format: JSON Lines with one [`Case`] a line, each naming its format version.

mod case;
mod lines;
mod version;
mod writer;

use std::path::{Path, PathBuf};

pub use case::{Case, Exclusion, Fault, Kind, Outcome, Site};
use lines::{checked, distinct, is_compressed, parse, read};
pub use version::FORMAT_VERSION;
pub use writer::{DatasetWriter, merge};

use crate::Result;

/// The cases of one study, at most one for each commit, [`Kind`] and length of a branch.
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

    /// Reads a file, and decompresses it if its name ends in `.zst`. The dataset is named after it.
    ///
    /// Where a commit has several lines of one kind, the last counts, but a skipped one never displaces a measured one.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or a line is damaged or of a newer format.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let cases = parse(path, &read(path)?)?.into_iter().map(|line| line.case).collect();
        let name = Self::states_beside(path).file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { name, cases: distinct(cases, |case| case) })
    }

    /// Where the states of the dataset at `path` are kept, unless another place is chosen.
    pub fn states_beside(path: &Path) -> PathBuf {
        let plain = if is_compressed(path) { path.with_extension("") } else { path.to_owned() };
        plain.with_extension("states")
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
