//! The commands that an editor can send. Each is answered at once, and carried out by [`Runs`](super::runs::Runs).

pub(super) const RUN_TESTS: &str = "rtp.runTests";
const RUN_ALL: &str = "rtp.runAll";
const RECORD: &str = "rtp.record";
const START_WATCHING: &str = "rtp.startWatching";
const STOP_WATCHING: &str = "rtp.stopWatching";
const MUTATE: &str = "rtp.mutate";
const CANCEL: &str = "rtp.cancel";

pub(super) const NAMES: [&str; 7] = [RUN_TESTS, RUN_ALL, RECORD, START_WATCHING, STOP_WATCHING, MUTATE, CANCEL];

/// The tests of one run.
#[derive(Clone)]
pub(super) struct Selection {
    /// Tests, classes, files or folders. `None` is the whole suite, best first.
    pub ids: Option<Vec<String>>,
    pub records_lines: bool,
}

pub(super) enum Command {
    Run(Selection),
    /// Run these after every save.
    StartWatching(Selection),
    StopWatching,
    Mutate,
    Cancel,
}

impl Command {
    pub fn parse(name: &str, ids: Vec<String>) -> Option<Self> {
        let these_or_all = Some(ids.clone()).filter(|ids| !ids.is_empty());
        Some(match name {
            RUN_TESTS => Self::Run(Selection { ids: Some(ids), records_lines: false }),
            RUN_ALL => Self::Run(Selection { ids: None, records_lines: false }),
            RECORD => Self::Run(Selection { ids: these_or_all, records_lines: true }),
            START_WATCHING => Self::StartWatching(Selection { ids: these_or_all, records_lines: false }),
            STOP_WATCHING => Self::StopWatching,
            MUTATE => Self::Mutate,
            CANCEL => Self::Cancel,
            _ => return None,
        })
    }

    pub fn runs_code(&self) -> bool {
        !matches!(self, Self::StopWatching | Self::Cancel)
    }
}
