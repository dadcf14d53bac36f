//! `rtp watch`.

use std::process::ExitCode;

use clap::builder::styling::Style;
use rtp::live::WatchEvent;

use crate::failure::Failure;
use crate::interrupt;
use crate::limits::LimitArgs;
use crate::live::LiveArgs;
use crate::project::Project;
use crate::screen::{BOLD, GREEN, RED, Screen, first_few};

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
    // The runner's own account would push the first failure off the screen, so it is for those who ask it for something.
    let shows_output = args.live.has_arguments();
    let options = args.live.options(project)?.with_run_options(args.limits.options());
    let cancel = interrupt::on_signal();
    let mut screen = Screen::new(cancel.clone());
    let mut fixed = 0;
    rtp::live::watch(options, &cancel, |event| {
        if shows_output || !matches!(event, WatchEvent::Output(_)) {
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
        WatchEvent::ColdStart(reason) => screen.print(Style::new(), "importing anew:", reason),
        WatchEvent::Progress(progress) => screen.progress(progress),
        WatchEvent::Failed { id, details, progress, .. } if progress.failures().len() == 1 => {
            let start = if progress.is_preloaded() { "preloaded" } else { "imported anew" };
            screen.print(
                RED,
                "FAILED",
                &format!("{id} ({:.2} s, {start})\n{details}\n", progress.elapsed().as_secs_f64()),
            );
        }
        WatchEvent::Failed { id, message, progress, .. } if progress.failures().len() <= FAILURES_SHOWN => {
            screen.print(RED, "FAILED", &format!("{id}: {}", message.lines().next().unwrap_or("")));
        }
        WatchEvent::Fixed(id) => {
            *fixed += 1;
            if *fixed <= FAILURES_SHOWN {
                screen.print(GREEN, "fixed", id);
            }
        }
        WatchEvent::Output(text) => screen.output(text),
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
