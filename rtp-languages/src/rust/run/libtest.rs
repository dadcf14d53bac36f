//! Reads what libtest prints while one binary runs.
//!
//! Its stable output has no times and does not say when a test starts. But it starts its tests in the order of its list,
//! one for each free thread, so both follow from when the results arrive.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use rtp_engine::Outcome;
use rtp_run::toolchain::Job;

const MOST_OUTPUT: usize = 1 << 20;
/// What libtest and rustdoc put after the name of a test in a result.
const REMARKS: [&str; 3] = [" - should panic", " - compile fail", " - compile"];

/// The name in a line of `--list`.
pub(super) fn listed_name(line: &str) -> Option<&str> {
    line.strip_suffix(": test").or_else(|| line.strip_suffix(": benchmark")).or_else(|| line.strip_suffix(": bench"))
}

pub(super) struct Results<'a> {
    /// The id of each test that may run, by its name.
    ids: HashMap<&'a str, &'a str>,
    waiting: VecDeque<&'a str>,
    running: IndexMap<&'a str, Instant>,
    threads: usize,
    /// How many tests the binary said that it runs, until it has given its total.
    announced: Option<usize>,
    /// The test whose result line has begun, and was cut by something that the test printed.
    unfinished_line: Option<&'a str>,
    /// Each failed test's time and output. The output comes only at the end.
    failed: IndexMap<&'a str, (Duration, String)>,
    /// The failed test whose output is being printed.
    section: Option<&'a str>,
    /// What was printed outside any section, as with `--nocapture`.
    loose_output: String,
    folder: &'a str,
    pub has_failure: bool,
}

impl<'a> Results<'a> {
    /// `tests` are the names and ids of those that will run, in libtest's order.
    pub fn new(tests: &[(&'a str, &'a str)], threads: usize, folder: &'a str) -> Self {
        Self {
            ids: tests.iter().copied().collect(),
            waiting: tests.iter().map(|(name, _)| *name).collect(),
            running: IndexMap::new(),
            threads,
            announced: None,
            unfinished_line: None,
            failed: IndexMap::new(),
            section: None,
            loose_output: String::new(),
            folder,
            has_failure: false,
        }
    }

    pub fn read(&mut self, line: &str, job: &mut Job<'_>) {
        let Some(announced) = self.announced else {
            let count = line.strip_prefix("running ").and_then(|rest| rest.split(' ').next()?.parse().ok());
            self.announced = count;
            return self.start_next(count.map_or(0, |count| count.min(self.threads)), job);
        };
        let heading = line.strip_prefix("---- ").and_then(|rest| self.known(rest.strip_suffix(" stdout ----")?));
        if total_of(line) == Some(announced) {
            self.end_of_binary(job);
        } else if let Some(name) =
            heading.filter(|name| self.failed.contains_key(name) || self.running.contains_key(name))
        {
            self.end_test(name, Outcome::Failed, job);
            self.section = Some(name);
        } else if line == "failures:" {
            self.section = None;
        } else if let Some((_, output)) = self.section.and_then(|name| self.failed.get_mut(name)) {
            output.extend([line, "\n"].into_iter().filter(|_| line.len() < MOST_OUTPUT));
        } else if let Some(name) = line.strip_prefix("    ").and_then(|name| self.running.get_key_value(name)) {
            // The list of failures names a test whose result line was lost.
            self.end_test(name.0, Outcome::Failed, job);
        } else if !self.read_result(line, job) && self.loose_output.len() < MOST_OUTPUT {
            self.loose_output.extend([line, "\n"]);
        }
    }

    fn known(&self, name: &str) -> Option<&'a str> {
        let plain = REMARKS.iter().find_map(|remark| name.strip_suffix(remark)).unwrap_or(name);
        self.ids.get_key_value(plain).map(|(name, _)| *name)
    }

    /// Reads `test cart::sums ... ok`, before and inside which a child process may have printed.
    fn read_result(&mut self, line: &str, job: &mut Job<'_>) -> bool {
        let named = line.split_once(" ... ").and_then(|(start, rest)| {
            Some((start.match_indices("test ").find_map(|(at, _)| self.known(&start[at + 5..]))?, rest))
        });
        let Some((name, rest)) = named.or(self.unfinished_line.map(|name| (name, line))) else { return false };
        let outcome = match rest {
            "ok" => Outcome::Passed,
            "FAILED" => Outcome::Failed,
            _ if named.is_some() && (rest == "ignored" || rest.starts_with("ignored, ")) => Outcome::Skipped,
            _ => {
                self.unfinished_line = Some(name);
                return false;
            }
        };
        self.unfinished_line = None;
        self.end_test(name, outcome, job);
        true
    }

    fn start_next(&mut self, count: usize, job: &mut Job<'_>) {
        for name in self.waiting.drain(..count.min(self.waiting.len())) {
            self.running.insert(name, Instant::now());
            job.started(self.ids[name]);
        }
    }

    fn end_test(&mut self, name: &'a str, outcome: Outcome, job: &mut Job<'_>) {
        let started = self.running.shift_remove(name);
        // Tests that are shuffled start in another order, and have no time.
        let unexpected = started.is_none().then(|| self.waiting.iter().position(|it| *it == name)).flatten();
        if started.is_none() && unexpected.and_then(|at| self.waiting.remove(at)).is_none() {
            return;
        }
        let duration = started.map_or(Duration::ZERO, |started| started.elapsed());
        if outcome.is_failure() {
            job.stopped_running(self.ids[name]);
            self.failed.insert(name, (duration, String::new()));
        } else {
            job.finished(self.ids[name], outcome, duration);
        }
        self.start_next(usize::from(started.is_some()), job);
    }

    fn end_of_binary(&mut self, job: &mut Job<'_>) {
        (self.announced, self.section, self.unfinished_line) = (None, None, None);
        self.report_failures(job);
        job.stop_clock();
    }

    fn report_failures(&mut self, job: &mut Job<'_>) {
        for (name, (duration, output)) in std::mem::take(&mut self.failed) {
            let details = if output.trim().is_empty() { &self.loose_output } else { &output };
            job.failed(job.failure(self.ids[name], message_of(details), details, self.folder), duration);
            self.has_failure = true;
        }
    }

    /// Reports what is still held back, and returns whether the binary came to its end.
    pub fn finish(&mut self, job: &mut Job<'_>) -> bool {
        self.report_failures(job);
        if self.announced.is_none() {
            // The total has counted these, and no list of failures has named them.
            while let Some(&name) = self.running.keys().next() {
                self.end_test(name, Outcome::Passed, job);
            }
        }
        self.announced.is_none()
    }
}

/// The number of tests in `test result: ok. 3 passed; 0 failed; 1 ignored; 0 measured; 7 filtered out`.
fn total_of(line: &str) -> Option<usize> {
    let counts = line.strip_prefix("test result: ")?.split_once(". ")?.1.split("; ");
    counts.take(4).map(|count| count.split(' ').next()?.parse::<usize>().ok()).sum()
}

/// The panic's message, or else the first line.
pub(super) fn message_of(output: &str) -> &str {
    let after_place = output.split_once(" panicked at ").and_then(|(_, rest)| Some(rest.split_once('\n')?.1));
    let message = after_place.unwrap_or(output).trim_start();
    let ends = ["\nnote: run with", "\nstack backtrace:", "\n\n"].map(|end| message.find(end).unwrap_or(message.len()));
    Some(message[..ends.into_iter().min().unwrap_or(0)].trim_end()).filter(|it| !it.is_empty()).unwrap_or("it failed")
}

/// How many tests libtest runs at once, unless its arguments say.
pub(super) fn default_threads() -> usize {
    let chosen = std::env::var("RUST_TEST_THREADS").ok().and_then(|threads| threads.parse().ok());
    chosen.or(std::thread::available_parallelism().ok().map(usize::from)).unwrap_or(1)
}
