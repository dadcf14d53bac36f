//! Tries the mutants of the current change, as `rtp mutate` does.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use rtp_core::Cancel;
use rtp_mutate::run::Environments;
use rtp_mutate::{Campaign, CampaignEvent, Findings, Result, Subject};

use super::{Tester, open_session};
use crate::Options;

impl Tester {
    /// Returns Python's findings, and the other languages'. `progress` gets each step in words.
    pub fn try_mutants(
        &mut self,
        budget: Option<Duration>,
        cancel: &Cancel,
        progress: &(dyn Fn(String) + Sync),
    ) -> Result<Vec<Findings>> {
        // A preloaded interpreter has begun a session of pytest, which must not overlap with the mutants' sessions.
        self.session = open_session(&self.options, &self.inbox, self.saves.as_ref())?;
        let started = Instant::now();
        let mut findings = Vec::new();
        for languages in self.options.languages.python_apart() {
            let time_left = budget.map(|budget| budget.saturating_sub(started.elapsed()));
            findings.push(campaign(&self.options.clone().with_languages(languages), time_left, cancel, progress)?);
        }
        Ok(findings)
    }
}

fn campaign(
    project: &Options,
    budget: Option<Duration>,
    cancel: &Cancel,
    progress: &(dyn Fn(String) + Sync),
) -> Result<Findings> {
    let (mut session, options) = (project.session()?, project.for_mutants(cancel));
    let (change, snapshot) = (session.change()?, session.snapshot(cancel)?);
    let subject = Subject::new(&project.root, None)?;
    let count = subject.mutants(&change, &snapshot, &options)?.len();
    if count == 0 {
        return Ok(Findings::default());
    }
    progress("copying the project".to_owned());
    let (copy, environment) = subject.prepare(&options, &Environments::default(), project.python.as_deref())?;
    let campaign = Campaign::new(copy, &change, &snapshot, &options)?;
    let decided = AtomicUsize::new(0);
    let listener = |event: CampaignEvent<'_>| match event {
        CampaignEvent::Checking(_) => progress("running the tests without a mutant".to_owned()),
        CampaignEvent::Decided(_) => {
            progress(format!("{} of {count} mutants", decided.fetch_add(1, Ordering::Relaxed) + 1));
        }
        _ => {}
    };
    campaign.with_records(session.records().clone()).with_budget(budget).run(&environment, session.scorer(), &listener)
}
