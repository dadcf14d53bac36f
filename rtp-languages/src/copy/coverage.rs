//! Which tests ran which lines, read from the recorder's spool.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::path::Path;

use rtp_trace::LinesRun;

use super::Report;

/// The lines that each test of one recorded run executed, its shared fixtures included.
#[derive(Debug, Default)]
pub struct Coverage {
    spooled: LinesRun,
    import_lines: HashMap<String, Vec<u32>>,
}

impl Coverage {
    /// Reads what [`CopyRunner::record`](super::CopyRunner::record) returned.
    pub fn read(report: &Report, spool: &Path) -> Result<Self, rtp_trace::Error> {
        Ok(Self { spooled: LinesRun::read(spool)?, import_lines: report.import_lines.clone() })
    }

    /// Whether any of these lines ran while the suite was imported and collected, or in a function
    /// that a later import called.
    pub fn ran_on_import(&self, path: &str, lines: &RangeInclusive<u32>) -> bool {
        self.import_lines.get(path).is_some_and(|ran| ran.iter().any(|line| lines.contains(line)))
            || self.spooled.ran_on_import(path, lines)
    }

    /// Answers whether a test, given by its id, may have run any of these lines. One that was not
    /// recorded may have.
    pub fn reach(&self, path: &str, lines: &RangeInclusive<u32>) -> impl Fn(&str) -> bool + use<'_> {
        self.spooled.reach(path, lines)
    }
}
