//! Joins the reports that pytest's plugins wrote for each batch of a run.

use std::collections::HashSet;
use std::path::PathBuf;

use rtp_engine::{JunitReport, Progress};

use crate::Result;
use crate::error::At;

/// What the sessions of one run have left to be joined.
#[derive(Debug, Default)]
pub(super) struct Reports {
    /// Where `--junitxml` is to go.
    pub junit: Option<PathBuf>,
    pub junit_parts: Vec<PathBuf>,
    /// The tests and files of sessions that died, and so wrote no part.
    pub missing_from_junit: HashSet<String>,
    pub has_coverage: bool,
}

impl Reports {
    pub fn write_junit(&self, progress: &Progress) -> Result<()> {
        let Some(path) = &self.junit else { return Ok(()) };
        let mut report = JunitReport::default();
        self.junit_parts.iter().filter(|part| part.exists()).try_for_each(|part| report.add_file(part).at(part))?;
        report.add_outcomes(progress, |id| self.missing_from_junit.contains(id));
        report.add_left_out(progress);
        report.write(path, progress.elapsed()).at(path)
    }
}
