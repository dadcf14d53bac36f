//! A copy of one commit, in which faults are tried against every trusted test.

use std::ops::RangeInclusive;
use std::path::Path;

use rtp_core::{Snapshot, Workspace};
use rtp_eval::Outcome;
use rtp_languages::copy::{CopyRunner, Coverage, Environment, Request};
use rtp_process::Scratch;

use super::settings::Study;
use crate::control::baseline::{Control, Scope};
use crate::control::judge::Judgement;
use crate::control::unusable::UnusableTests;
use crate::error::Result;
use crate::options::Options;

pub(super) struct Stage {
    pub(super) runner: Box<dyn CopyRunner>,
    pub(super) environment: Box<dyn Environment>,
    /// What the runner's copy is restored from.
    original: Scratch,
    /// Made only when needed, since it takes a further run. The first control run is not
    /// recorded, because that would lengthen the durations in the dataset.
    recorded: Option<Recorded>,
}

/// What the tests of the unaltered code run, and which names they use.
struct Recorded {
    control: Control,
    coverage: Coverage,
    snapshot: Snapshot,
}

impl Stage {
    pub(super) fn new(
        original: Scratch,
        sources: &[&str],
        environment: Box<dyn Environment>,
        options: &Options,
    ) -> Result<Self> {
        let runner = environment.runner(original.duplicate()?, sources, &options.runner_options(None))?;
        Ok(Self { runner, environment, original, recorded: None })
    }

    /// Runs the trusted tests with these contents in `files`, which differ from the commit in `lines`.
    pub(super) fn try_fault(
        &mut self,
        control: &Control,
        files: &[(&str, Vec<u8>)],
        lines: &[(String, RangeInclusive<u32>)],
        study: &Study,
    ) -> Result<Judgement> {
        let options = &study.options;
        self.runner.scratch().reset()?;
        for (path, content) in files {
            self.runner.scratch().write(path, content)?;
        }
        let tests = control.ids();
        let request = Request::new(control.report.limits(options.slack)).only(&tests, &control.known);
        let judgement = control.judge(&self.runner.run(&request)?, &tests);
        if judgement.outcome != Outcome::Survived || study.killed_only || control.left_out.is_empty() {
            return Ok(judgement);
        }

        let Recorded { control: recorded, coverage, snapshot } = self.recorded(options)?;
        let unusable = UnusableTests { left_out: &control.left_out, snapshot, report: &recorded.report, coverage };
        let cause = lines.iter().find_map(|(path, lines)| {
            let is_reached =
                coverage.ran_on_import(path, lines) || recorded.ids().into_iter().any(coverage.reach(path, lines));
            unusable.cause(path, lines, is_reached)
        });
        Ok(match cause {
            Some(detail) => Judgement { outcome: Outcome::Untested, detail, ..judgement },
            None => judgement,
        })
    }

    /// The recorder's spool of a run of the unaltered code.
    pub(super) fn spool(&mut self, options: &Options) -> Result<Option<&Path>> {
        Ok(self.recorded(options)?.control.spool.as_deref())
    }

    fn recorded(&mut self, options: &Options) -> Result<&Recorded> {
        let recorded = match self.recorded.take() {
            Some(recorded) => recorded,
            None => {
                let control = Control::run(&mut self.runner, Scope { record: true, ..Scope::default() }, options)?;
                let snapshot =
                    options.languages.apply(Workspace::open(self.original.root())).snapshot(&options.cancel)?;
                Recorded { coverage: control.coverage()?, control, snapshot }
            }
        };
        Ok(self.recorded.insert(recorded))
    }
}
