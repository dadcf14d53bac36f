//! `rtp watch`: a log of the runs, and on a terminal one line below it that keeps up with the tests.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::builder::styling::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use rtp::Cancel;
use rtp::live::{Progress, WatchEvent};

use crate::change::count;
use crate::live::LiveArgs;
use crate::project::Project;
use crate::{Failure, output};

/// Later failures get one line each, and only this many, so that the first stays on the screen.
const FAILURES_SHOWN: usize = 6;
const NAMES_SHOWN: usize = 3;
/// How often progress is printed where no line can be redrawn.
const LOG_INTERVAL: Duration = Duration::from_secs(5);

pub fn run(args: LiveArgs, project: &Project) -> Result<ExitCode, Failure> {
    let status = ProgressBar::with_draw_target(None, ProgressDrawTarget::stdout());
    status.set_style(ProgressStyle::with_template("{wide_msg}").map_err(Failure::environment)?);
    let mut screen = Screen { status, logged: Instant::now(), closed: Cancel::new() };
    let closed = screen.closed.clone();
    rtp::live::watch(args.options(project)?, &closed, |event| screen.show(event))?;
    Ok(ExitCode::SUCCESS)
}

struct Screen {
    status: ProgressBar,
    logged: Instant,
    /// Triggered once nobody reads standard output any more.
    closed: Cancel,
}

impl Screen {
    fn show(&mut self, event: WatchEvent<'_>) {
        let (red, green) = (AnsiColor::Red.on_default().bold(), AnsiColor::Green.on_default().bold());
        match event {
            WatchEvent::Started { saved: [], .. } => self.print(Style::new().bold(), "\nrunning", "the suite"),
            WatchEvent::Started { saved, .. } => {
                let more = saved.len().saturating_sub(NAMES_SHOWN);
                let more = if more > 0 { format!(" and {}", count(more, "other file")) } else { String::new() };
                self.print(Style::new().bold(), "\nsaved", &(saved[..saved.len().min(NAMES_SHOWN)].join(", ") + &more));
            }
            WatchEvent::Progress(progress) => {
                let line = || format!("{}; at {}", counts(progress), progress.running().unwrap_or("the next file"));
                if !self.status.is_hidden() {
                    self.status.set_message(output::visible(&line()).into_owned());
                } else if self.logged.elapsed() > LOG_INTERVAL {
                    self.print(Style::new(), "so far", &line());
                }
            }
            WatchEvent::Failed { id, details, progress, .. } if progress.failed() == 1 => {
                let start = if progress.is_preloaded() { "preloaded" } else { "imported anew" };
                self.print(
                    red,
                    "FAILED",
                    &format!("{id} ({:.2} s, {start})\n{details}\n", progress.elapsed().as_secs_f64()),
                );
            }
            WatchEvent::Failed { id, message, progress, .. } if progress.failed() <= FAILURES_SHOWN => {
                self.print(red, "FAILED", &format!("{id}: {}", message.lines().next().unwrap_or("")));
            }
            WatchEvent::Finished(progress) => {
                let summary = format!("{} in {:.2} s", counts(progress), progress.elapsed().as_secs_f64());
                self.end(if progress.failed() > 0 { red } else { green }, "done", &summary);
            }
            WatchEvent::Cancelled(progress) => self.end(Style::new().bold(), "cancelled", &unfinished(progress)),
            WatchEvent::Stopped { reason, progress, .. } => {
                let during = progress.running().map(|test| format!("in {test}, ")).unwrap_or_default();
                self.print(red, "error", &format!("{during}{reason}"));
                self.end(red, "stopped", &unfinished(progress));
            }
            WatchEvent::Warning(warning) => self.status.suspend(|| output::warn(warning)),
            _ => {}
        }
    }

    fn end(&mut self, style: Style, label: &str, text: &str) {
        self.status.set_message("waiting for a save; Ctrl-C ends");
        self.print(style, label, text);
    }

    fn print(&mut self, style: Style, label: &str, text: &str) {
        let style = output::styled(style);
        let lines: Vec<_> =
            text.split('\n').map(|line| output::visible(&line.replace('\t', "    ")).into_owned()).collect();
        let text = format!("{style}{label}{style:#} {}\n", lines.join("\n"));
        if self.status.suspend(|| std::io::Write::write_all(&mut std::io::stdout(), text.as_bytes())).is_err() {
            self.closed.cancel();
        }
        self.logged = Instant::now();
    }
}

fn counts(progress: &Progress) -> String {
    let others = [(progress.failed(), "failed"), (progress.skipped(), "skipped"), (progress.not_run(), "not run yet")];
    let others =
        others.into_iter().filter(|(number, _)| *number > 0).map(|(number, what)| format!(", {number} {what}"));
    format!("{} passed{}", progress.passed(), String::from_iter(others))
}

fn unfinished(progress: &Progress) -> String {
    match progress.upcoming().take(NAMES_SHOWN).collect::<Vec<_>>().join(", ") {
        next if next.is_empty() => counts(progress),
        next => format!("{}; next: {next}", counts(progress)),
    }
}
