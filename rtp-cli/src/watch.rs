//! `rtp watch`.

use std::process::ExitCode;

use rtp::live::WatchEvent;
use rtp::{RunEvent, first_few};

use crate::failure::Failure;
use crate::interrupt;
use crate::limits::LimitArgs;
use crate::project::Project;
use crate::running::LiveArgs;
use crate::screen::{BOLD, GREEN, RED, Screen};

/// Later failures get one line each, and only this many, so that the first stays on the screen.
const FAILURES_SHOWN: usize = 6;
const FILES_NAMED: usize = 3;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    live: LiveArgs,
    #[command(flatten)]
    limits: LimitArgs,
}

pub fn run(args: Args, project: &Project) -> Result<ExitCode, Failure> {
    let mut options = args.live.options(project)?;
    options.run = args.limits.options().with_reasons(true).with_affected(options.run.carries());
    // The runner's own account would push the first failure off the screen, so it is for those who ask it for something.
    let shows_output = !options.session.setup.arguments.is_empty();
    let cancel = interrupt::on_signal();
    let mut screen = Screen::new(cancel.clone());
    let mut fixed = 0;
    rtp::live::watch(options, &cancel, |event| {
        if shows_output || !matches!(event, WatchEvent::Run(RunEvent::Output(_), _)) {
            show(&mut screen, event, &mut fixed);
        }
    })?;
    Ok(ExitCode::from(interrupt::EXIT_CODE))
}

/// `fixed` counts the tests that this run has shown to be fixed.
fn show(screen: &mut Screen, event: WatchEvent<'_>, fixed: &mut usize) {
    match event {
        WatchEvent::Started { saved: [], .. } => screen.print(BOLD, "\nrunning", "the suite"),
        WatchEvent::Started { saved, .. } => screen.print(BOLD, "\nsaved", &first_few(saved, FILES_NAMED)),
        WatchEvent::Run(RunEvent::Failed(_), progress) if progress.failures().len() > FAILURES_SHOWN => {}
        WatchEvent::Run(RunEvent::Failed(failure), progress) if progress.failures().len() > 1 => {
            let message = failure.message().lines().next().unwrap_or("");
            screen.print(RED, "FAILED", &format!("{}: {message}", failure.id()));
        }
        WatchEvent::Run(event, progress) => {
            screen.event(event, progress, if progress.is_preloaded() { ", preloaded" } else { ", imported anew" });
        }
        WatchEvent::Fixed(id) => {
            *fixed += 1;
            if *fixed <= FAILURES_SHOWN {
                screen.print(GREEN, "fixed", id);
            }
        }
        WatchEvent::Summary(summary) => {
            if let Some(more @ 1..) = std::mem::take(fixed).checked_sub(FAILURES_SHOWN) {
                screen.print(GREEN, "fixed", &format!("{more} more"));
            }
            screen.summary(summary);
            screen.set_status("waiting for a save; Ctrl-C ends");
        }
        WatchEvent::Warning(warning) => screen.warn(warning),
        _ => {}
    }
}
