//! Shows a run as text: a log, and on a terminal one line below it that keeps up with the tests.

use std::collections::HashSet;
use std::io::Write;
use std::time::{Duration, Instant};

use clap::builder::styling::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use rtp::{Cancel, Ending, Progress, RunEvent, Summary};

use crate::change::count;
use crate::output;

pub const RED: Style = AnsiColor::Red.on_default().bold();
pub const GREEN: Style = AnsiColor::Green.on_default().bold();
pub const BOLD: Style = Style::new().bold();
const YELLOW: Style = AnsiColor::Yellow.on_default().bold();

const TESTS_NAMED: usize = 3;
const REASONS_SHOWN: usize = 3;
/// How often progress is printed where no line can be redrawn.
const LOG_INTERVAL: Duration = Duration::from_secs(5);

pub struct Screen {
    status: ProgressBar,
    last_printed: Instant,
    /// Whether the project's command is printing its own progress, and whether it has left a line open.
    shows_output: bool,
    is_mid_line: bool,
    /// It drops the command's colours where the terminal takes none.
    stdout: anstream::Stdout,
    /// Triggered once nobody reads standard output any more.
    closed: Cancel,
}

impl Screen {
    pub fn new(closed: Cancel) -> Self {
        let status =
            ProgressBar::with_draw_target(None, ProgressDrawTarget::stdout()).with_finish(ProgressFinish::AndClear);
        status
            .set_style(ProgressStyle::with_template("{wide_msg}").unwrap_or_else(|_| ProgressStyle::default_spinner()));
        let stdout = anstream::stdout();
        Self { status, last_printed: Instant::now(), shows_output: false, is_mid_line: false, stdout, closed }
    }

    pub fn set_status(&self, text: &str) {
        self.status.set_message(output::visible(text).into_owned());
    }

    /// `remark` follows the time of a failure.
    pub fn event(&mut self, event: RunEvent<'_>, progress: &Progress, remark: &str) {
        match event {
            RunEvent::Progress => self.progress(progress),
            RunEvent::Failed(failure) => {
                let mut text = format!("{} ({:.2} s{remark})\n", failure.id(), progress.elapsed().as_secs_f64());
                if !failure.reasons().is_empty() {
                    let reasons = &failure.reasons()[..failure.reasons().len().min(REASONS_SHOWN)];
                    text += &format!("why this test: {}\n", reasons.join("; "));
                }
                self.print(RED, "FAILED", &format!("{text}\n{}\n", failure.details()));
            }
            RunEvent::ColdStart(reason) => self.print(Style::new(), "importing anew:", reason),
            RunEvent::Output(text) => self.output(text),
            RunEvent::Warning(warning) => self.warn(warning),
            _ => {}
        }
    }

    fn progress(&mut self, progress: &Progress) {
        let line =
            || format!("{}; at {}", counts(progress, "not run yet"), progress.running().unwrap_or("the next files"));
        if self.shows_output {
            return;
        }
        if !self.status.is_hidden() {
            self.set_status(&line());
        } else if self.last_printed.elapsed() > LOG_INTERVAL {
            self.print(Style::new(), "so far", &line());
        }
    }

    pub fn note(&mut self, text: &str) {
        self.end_line();
        self.status.suspend(|| output::note(text));
    }

    pub fn warn(&mut self, warning: &str) {
        self.end_line();
        self.status.suspend(|| output::warn(warning));
    }

    /// One line for each test or file that failed, unless all of that is still on the screen.
    pub fn list_failures(&mut self, progress: &Progress) {
        let mut listed = HashSet::new();
        let failures = Vec::from_iter(progress.failures().iter().filter(|failure| listed.insert(failure.id())));
        if failures.len() > 1 || self.shows_output {
            for failure in failures {
                let message = failure.message().lines().next().unwrap_or_default();
                self.print(RED, "failed:", &format!("{}: {message}", failure.id()));
            }
        }
    }

    /// What the run left out and why, and then its counts.
    pub fn summary(&mut self, summary: &Summary) {
        let progress = summary.progress();
        if std::mem::take(&mut self.shows_output) {
            self.end_line();
            self.status.set_message("");
            self.status.reset();
        }
        summary.fallbacks().iter().for_each(|fallback| self.print(YELLOW, "fallback", fallback));
        summary.caveats().iter().for_each(|caveat| self.print(YELLOW, caveat.label, &caveat.text));
        if let Some(shard) = summary.shard() {
            self.print(YELLOW, "shard", &shard.to_string());
        }
        if let Some(subset) = summary.subset() {
            self.print(YELLOW, "subset:", &subset.to_string());
        }
        let seconds = progress.elapsed().as_secs_f64();
        let carried = match progress.carried().len() {
            0 => String::new(),
            number => format!("; {} carried over", count(number, "result")),
        };
        let limit = match summary.ending() {
            Ending::MaxFailures => "the limit on failures",
            Ending::Top => "--top",
            Ending::Confidence => "--confidence",
            Ending::Budget => "the budget",
            Ending::Complete if progress.outcomes().is_empty() && summary.is_success() && !carried.is_empty() => {
                return self.print(GREEN, "done", &format!("no test is affected, in {seconds:.2} s{carried}"));
            }
            Ending::Complete if progress.outcomes().is_empty() && progress.failed() == 0 => {
                let (style, text) =
                    if summary.is_success() { (GREEN, "the command passed") } else { (RED, "no test ran") };
                return self.print(style, "done", &format!("{text} in {seconds:.2} s"));
            }
            Ending::Complete => {
                let style = if summary.is_success() { GREEN } else { RED };
                let is_tolerated = summary.is_success() && progress.failed() > 0;
                let remark = if is_tolerated { "; the command passed all the same" } else { "" };
                return self.print(
                    style,
                    "done",
                    &format!("{} in {seconds:.2} s{carried}{remark}", counts(progress, "not run")),
                );
            }
            Ending::Cancelled => return self.print(BOLD, "cancelled", &unfinished(progress)),
            ending => {
                self.print(RED, "error", ending.error().unwrap_or_default());
                return self.print(RED, "stopped", &unfinished(progress));
            }
        };
        let left_out = match (progress.not_run(), progress.is_count_exact()) {
            (0, _) => format!("{limit} ended the run before the runner had looked for further tests"),
            (number, true) => format!("{limit} left out {}", count(number, "test")),
            (number, false) => format!("{limit} left out about {}", count(number, "test")),
        };
        let style = if summary.is_success() { YELLOW } else { RED };
        self.print(style, "done", &format!("{} in {seconds:.2} s{carried}; {left_out}", outcomes(progress)));
    }

    /// Prints text that another program wrote.
    pub fn output(&mut self, text: &str) {
        if !std::mem::replace(&mut self.shows_output, true) {
            self.status.finish_and_clear();
        }
        self.write(&with_only_colours(text));
        self.is_mid_line = !text.ends_with('\n');
    }

    fn end_line(&mut self) {
        if std::mem::take(&mut self.is_mid_line) {
            self.write("\n");
        }
    }

    pub fn print(&mut self, style: Style, label: &str, text: &str) {
        self.end_line();
        self.write(&format!("{style}{label}{style:#} {}\n", visible_lines(text)));
    }

    fn write(&mut self, text: &str) {
        let stdout = &mut self.stdout;
        let mut write = || stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
        if (if self.shows_output { write() } else { self.status.suspend(write) }).is_err() {
            self.closed.cancel();
        }
        self.last_printed = Instant::now();
    }
}

/// Another program's text without the escape codes that could do more to a terminal than colour it.
fn with_only_colours(text: &str) -> String {
    let mut kept = String::new();
    for (number, piece) in text.split('\x1b').enumerate() {
        let end =
            piece.strip_prefix('[').map(|rest| rest.trim_start_matches(|it: char| it.is_ascii_digit() || it == ';'));
        let piece = if number == 0 { piece.to_owned() } else { format!("\x1b{piece}") };
        let colour =
            end.and_then(|end| end.strip_prefix('m')).filter(|_| number > 0).map_or(0, |it| piece.len() - it.len());
        kept.push_str(&piece[..colour]);
        kept.extend(anstream::adapter::strip_str(&piece[colour..]));
    }
    kept
}

fn visible_lines(text: &str) -> String {
    Vec::from_iter(text.split('\n').map(|line| output::visible(&line.replace('\t', "    ")).into_owned())).join("\n")
}

fn outcomes(progress: &Progress) -> String {
    let others = [(progress.failed(), "failed"), (progress.skipped(), "skipped")];
    let others =
        others.into_iter().filter(|(number, _)| *number > 0).map(|(number, what)| format!(", {number} {what}"));
    let cached = if progress.cached() > 0 { format!(" ({} cached)", progress.cached()) } else { String::new() };
    format!("{} passed{cached}{}", progress.passed(), String::from_iter(others))
}

fn counts(progress: &Progress, waiting: &str) -> String {
    match progress.not_run() {
        0 => outcomes(progress),
        number => format!("{}, {number} {waiting}", outcomes(progress)),
    }
}

fn unfinished(progress: &Progress) -> String {
    match Vec::from_iter(progress.upcoming().take(TESTS_NAMED)).join(", ") {
        next if next.is_empty() => outcomes(progress),
        next => format!("{}; next: {next}", counts(progress, "not run yet")),
    }
}
