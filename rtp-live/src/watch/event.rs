//! What watch mode has to show.

use rtp_engine::{Progress, Summary};

/// What [`watch`](crate::watch()) has to show.
#[derive(Debug)]
#[non_exhaustive]
pub enum WatchEvent<'a> {
    /// A run begins.
    #[non_exhaustive]
    Started {
        /// The files that were saved. None were for the first run, or if a package was installed.
        saved: &'a [String],
    },
    /// The run could not use the interpreter that had imported the project, for this reason.
    ColdStart(&'a str),
    /// A test has started, or some time has passed.
    Progress(&'a Progress),
    /// A test failed, or a file could not be collected.
    #[non_exhaustive]
    Failed {
        /// Its node id.
        id: &'a str,
        /// The exception.
        message: &'a str,
        /// The traceback, the exception, and what the test printed.
        details: &'a str,
        /// The run, with this failure counted.
        progress: &'a Progress,
    },
    /// A test or file that had failed when it last ran has passed.
    Fixed(&'a str),
    /// A piece of what the project's own command prints.
    Output(&'a str),
    /// A run has ended, in whatever way. One of the next three follows.
    Summary(&'a Summary),
    /// Every test has had its turn, or a limit was reached.
    Finished(&'a Progress),
    /// A save has cut the run short.
    Cancelled(&'a Progress),
    /// pytest could not start, or was told to stop.
    #[non_exhaustive]
    Stopped {
        /// How it ended, and the last that it printed.
        reason: &'a str,
        /// How far the run came.
        progress: &'a Progress,
    },
    /// Something was skipped or worked around.
    Warning(&'a str),
}
