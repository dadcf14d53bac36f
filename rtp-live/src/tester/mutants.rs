//! Tries the mutants of the current change, as `rtp mutate` does.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use rtp_core::Cancel;
use rtp_mutate::{Campaign, CampaignEvent, Findings, Options, Result, Subject, all_operators};

use super::Tester;

impl Tester {
    /// `progress` gets each step in words.
    pub fn try_mutants(
        &mut self,
        budget: Option<Duration>,
        cancel: &Cancel,
        progress: &(dyn Fn(String) + Sync),
    ) -> Result<Findings> {
        // A preloaded interpreter has begun a session of the runner, which must not overlap with the mutants' sessions.
        self.session = self.options.session.open(self.options.session.workspace())?;
        let (project, mut options) = (&self.options.session, Options::default());
        options.operators = all_operators();
        options.languages = project.languages.clone();
        options.cancel = cancel.clone();
        options.runner.arguments = project.setup.arguments.clone();
        options.runner.spawns = project.setup.spawns;

        let (change, snapshot) = (self.session.change()?, self.session.snapshot(cancel)?);
        let campaign = Campaign::new(Subject::new(self.options.root(), None)?, &change, &snapshot, &options)?;
        let (count, decided) = (campaign.mutants().len(), AtomicUsize::new(0));
        let listener = |event: CampaignEvent<'_>| match event {
            CampaignEvent::Checking(_) => progress("running the tests without a mutant".to_owned()),
            CampaignEvent::Decided(_) => {
                progress(format!("{} of {count} mutants", decided.fetch_add(1, Ordering::Relaxed) + 1));
            }
            _ => {}
        };
        progress("copying the project".to_owned());
        let campaign = campaign.with_records(self.session.records().clone()).with_budget(budget);
        campaign.run(&self.options.environments(), self.session.scorer(), &listener)
    }
}
