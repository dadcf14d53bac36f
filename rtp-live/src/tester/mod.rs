//! Runs a project's tests again and again while it is edited, for watch mode and for both servers.

mod inbox;
mod mutants;
mod run;
mod test_writes;

use std::collections::BTreeSet;
use std::sync::Arc;

use rtp_core::{Cancel, Result, Snapshot};
use rtp_engine::Session;
use rtp_languages::toolchain::{Editing, Notice};

use crate::Options;
use crate::saves::Saves;
pub(crate) use inbox::{Arrivals, Inbox};
pub(crate) use run::{Asked, Ended, ends_failure};

/// A session with runners, which knows what was saved since its last run and what failed in it.
pub(crate) struct Tester {
    pub session: Session,
    options: Options,
    inbox: Arc<Inbox>,
    saves: Option<Arc<Saves>>,
    /// The files that were saved since the last run was planned, and the project as it was then.
    saved: BTreeSet<String>,
    previous: Option<Snapshot>,
    /// What failed when it last ran, oldest first.
    failing: Vec<String>,
}

impl Tester {
    /// `saves`, if the project can be watched, reports to `inbox`.
    pub fn new(options: &Options, inbox: Arc<Inbox>, saves: Option<Arc<Saves>>) -> Result<Self> {
        let (for_writes, for_packages) = (inbox.clone(), saves.clone());
        let observer = Arc::new(move |notice: Notice<'_>| match (notice, &for_packages) {
            (Notice::AboutToWrite(path), _) => for_writes.announce_write(path),
            (Notice::Packages(folder), Some(saves)) => saves.watch_packages(folder.to_owned()),
            (Notice::Packages(_), None) => {}
        });
        let mut options = options.clone();
        options.session.setup.editing = Some(Editing { preloads: options.preloads, observer });
        let session = options.session.open(options.session.workspace())?;
        Ok(Self { session, options, inbox, saves, saved: BTreeSet::new(), previous: None, failing: Vec::new() })
    }

    pub fn note(&mut self, arrivals: Arrivals) {
        arrivals.tell(&mut self.session);
        self.saved.extend(arrivals.saves.iter().flat_map(|save| save.paths()).map(str::to_owned));
    }

    /// Takes note of all that was written before this call, for a run that somebody has asked for.
    pub fn catch_up(&mut self) {
        let arrivals = self.inbox.take_all(self.saves.as_deref());
        self.note(arrivals);
    }

    /// The files that were saved since the last [plan](Self::plan).
    pub fn saved(&self) -> Vec<String> {
        self.saved.iter().cloned().collect()
    }
}

/// Triggers a token however its owner ends.
pub(crate) struct CancelOnDrop(pub Cancel);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}
