//! What a run tells its listener.

use crate::{Failure, TestOutcome};

/// What happens in a run. The listener gets each with the run's [`Progress`](crate::Progress).
#[derive(Debug)]
#[non_exhaustive]
pub enum RunEvent<'a> {
    /// A test has started, or some time has passed.
    Progress,
    /// The project's own test command starts. This is its line, as the user would type it.
    Command(&'a str),
    /// A test has failed, or a file could not be collected. It comes at once, before the test's teardown.
    Failed(&'a Failure),
    /// The failure of this test or file was in a lead, and no longer counts: it has passed in its own place.
    Withdrawn(&'a str),
    /// A test has ended in a lead. It counts only once it has [finished](Self::Finished).
    Led(&'a TestOutcome),
    /// A test has ended.
    Finished(&'a TestOutcome),
    /// The runner could not use a process that it had kept warm, for this reason.
    ColdStart(&'a str),
    /// A piece of what the project's command prints, which need not be a whole line.
    Output(&'a str),
    /// Something was skipped or worked around.
    Warning(&'a str),
}
