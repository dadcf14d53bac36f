//! The tests that a change may break although their records show nothing of it.

use rtp_core::{Query, Result, Scorer};

use crate::Records;

/// Why a test's record cannot clear it of a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BlindSpot {
    /// It had a child process that could not be traced.
    UntracedChild,
    /// It uses a value that changed code computed at import.
    UsesImportResult,
    /// The change runs only at import, so it may affect any test that depends on its module.
    ChangeRunsAtImport,
}

impl Records {
    /// The query's candidates that have a blind spot, by their index. `reach` scores above zero the tests that depend
    /// on the change; without it, any test may.
    pub fn blind_spots(&self, query: &Query<'_>, reach: Option<&dyn Scorer>) -> Result<Vec<(usize, BlindSpot)>> {
        if !self.has_coverage() {
            return Ok(Vec::new());
        }
        let answers = self.answers(query, true);
        let (history, findings) = (&answers.history, &answers.findings);
        if !(history.has_untraced || findings.has_import_users || findings.acts_only_at_import) {
            return Ok(Vec::new());
        }
        let reach = reach.filter(|_| findings.acts_only_at_import).map(|reach| query.ask(reach)).transpose()?;
        let depends = |index| reach.as_ref().is_none_or(|reach| reach.get(index) > Some(0.0));
        let spots = answers.matches.iter().enumerate().filter_map(|(index, found)| {
            let evidence = findings.tests.get(found.rows.clone()).unwrap_or_default();
            let spot = if history.tests[found.rows.clone()].iter().any(|test| test.untraced) {
                BlindSpot::UntracedChild
            } else if evidence.iter().any(|test| test.uses_import) {
                BlindSpot::UsesImportResult
            } else if findings.acts_only_at_import && depends(index) {
                BlindSpot::ChangeRunsAtImport
            } else {
                return None;
            };
            Some((index, spot))
        });
        Ok(spots.collect())
    }
}
