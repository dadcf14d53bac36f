//! The limits that `rtp test` and `rtp watch` share.

use std::num::NonZeroUsize;
use std::time::Duration;

use rtp::RunOptions;
use rtp::schedule::Keep;

use crate::time::duration;

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct LimitArgs {
    /// Stop at the first failure
    #[arg(short = 'x', long, conflicts_with = "max_failures")]
    exitfirst: bool,
    /// Stop once N tests have failed
    #[arg(long, value_name = "N")]
    max_failures: Option<NonZeroUsize>,
    /// Run only the best N tests
    #[arg(long, value_name = "N")]
    top: Option<NonZeroUsize>,
    /// Run only the best tests that fit in this time, such as 500ms, 10s or 1m30s
    #[arg(long, value_name = "TIME", value_parser = duration)]
    budget: Option<Duration>,
    /// End a test that takes longer than this, and go on with the rest
    #[arg(long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,
    /// Tell the runner to run N tests at once; pytest needs pytest-xdist for that [default: the runner's own]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Keep each module's or class's tests together and in their order
    #[arg(long, value_enum, value_name = "WHAT")]
    keep: Option<Kept>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kept {
    Module,
    Class,
}

impl LimitArgs {
    pub fn options(&self) -> RunOptions {
        let mut options = RunOptions::new();
        if let Some(count) = self.max_failures.map(NonZeroUsize::get).or(self.exitfirst.then_some(1)) {
            options = options.with_max_failures(count);
        }
        let keep = self.keep.map(|kept| match kept {
            Kept::Module => Keep::Module,
            Kept::Class => Keep::Class,
        });
        options = self.top.map(NonZeroUsize::get).into_iter().fold(options, RunOptions::with_top);
        options = self.budget.into_iter().fold(options, RunOptions::with_budget);
        options = self.timeout.into_iter().fold(options, RunOptions::with_timeout);
        options = self.jobs.map(NonZeroUsize::get).into_iter().fold(options, RunOptions::with_workers);
        keep.into_iter().fold(options, RunOptions::with_keep)
    }
}
