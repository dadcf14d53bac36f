//! Reads what libtest prints while one binary runs.
//!
//! Tests and their children write to the same stream, so a result's line is only a claim. The claims count once the
//! binary's own total agrees with them, or its list of tests does.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use rtp_engine::Outcome;

const MOST_OUTPUT: usize = 1 << 20;
/// What libtest and rustdoc put after the name of a test in a result.
const REMARKS: [&str; 3] = [" - should panic", " - compile fail", " - compile"];

/// The name in a line of `--list`.
pub(super) fn listed_name(line: &str) -> Option<&str> {
    line.strip_suffix(": test").or_else(|| line.strip_suffix(": benchmark")).or_else(|| line.strip_suffix(": bench"))
}

/// The number in `running 3 tests`.
pub(super) fn announced_in(line: &str) -> Option<usize> {
    let (count, word) = line.strip_prefix("running ")?.split_once(' ')?;
    count.parse().ok().filter(|_| matches!(word, "test" | "tests"))
}

pub(super) struct Results {
    began: Instant,
    announced: usize,
    /// The outcome that each name was given, if its line was whole, and when.
    claims: IndexMap<String, (Option<Outcome>, Instant)>,
    /// The test whose line has begun, and was cut by something that a test printed.
    unfinished_line: Option<String>,
    /// The names under the last heading `failures:`.
    failures: Vec<String>,
    /// What each failed test printed, and whose output is being printed now.
    outputs: HashMap<String, String>,
    section: Option<String>,
    /// What was printed outside any section, as with `--nocapture`.
    loose_output: String,
    total: Option<Total>,
}

#[derive(Clone, Copy)]
struct Total {
    failed: usize,
    ignored: usize,
}

/// A test that has started.
pub(super) struct Test<'a> {
    pub name: &'a str,
    /// `None` if the binary ended first.
    pub outcome: Option<Outcome>,
    pub duration: Duration,
    pub output: &'a str,
}

impl Results {
    /// For a binary that has just said how many tests it runs.
    pub fn new(announced: usize) -> Self {
        let (claims, unfinished_line, failures, outputs, section, loose_output, total) = Default::default();
        Self {
            began: Instant::now(),
            announced,
            claims,
            unfinished_line,
            failures,
            outputs,
            section,
            loose_output,
            total,
        }
    }

    /// Returns whether the line is news of a test.
    pub fn read(&mut self, line: &str) -> bool {
        if let Some(total) = self.total_in(line) {
            (self.total, self.section) = (Some(total), None);
        } else if let Some(name) = line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" stdout ----")) {
            self.section = Some(name.to_owned());
        } else if line == "failures:" {
            self.failures.clear();
            self.section = None;
        } else if let Some(name) = &self.section {
            append(self.outputs.entry(name.clone()).or_default(), line);
        } else if self.read_claim(line) {
            return true;
        } else {
            if let Some(name) = line.strip_prefix("    ").filter(|_| self.failures.len() < self.announced) {
                self.failures.push(name.to_owned());
            }
            append(&mut self.loose_output, line);
        }
        false
    }

    /// Reads `test result: ok. 3 passed; 0 failed; 1 ignored; 0 measured; …`, if it is about all the tests.
    fn total_in(&self, line: &str) -> Option<Total> {
        let counts = line.strip_prefix("test result: ")?.split_once(". ")?.1.split("; ").take(4);
        let counts: Vec<usize> = counts.map(|count| count.split(' ').next()?.parse().ok()).collect::<Option<_>>()?;
        let &[_, failed, ignored, _] = &counts[..] else { return None };
        let sum = counts.iter().fold(0_usize, |sum, count| sum.saturating_add(*count));
        (sum == self.announced).then_some(Total { failed, ignored })
    }

    /// Reads `test cart::sums ... ok`, before and inside which a test may have printed.
    fn read_claim(&mut self, line: &str) -> bool {
        let named = line.split_once(" ... ").and_then(|(start, rest)| {
            let name = start.strip_prefix("test ").filter(|name| name.contains(" (line "));
            let name = name.or_else(|| Some(start.rsplit_once("test ")?.1))?;
            Some((REMARKS.iter().find_map(|remark| name.strip_suffix(remark)).unwrap_or(name).to_owned(), rest))
        });
        let is_named = named.is_some();
        let Some((name, rest)) = named.or_else(|| Some((self.unfinished_line.clone()?, line))) else { return false };
        let outcome = match rest {
            "ok" => Some(Outcome::Passed),
            "FAILED" => Some(Outcome::Failed),
            _ if is_named && (rest == "ignored" || rest.starts_with("ignored, ")) => Some(Outcome::Skipped),
            _ if is_named => None,
            _ => return false,
        };
        self.unfinished_line = outcome.is_none().then(|| name.clone());
        self.claims.insert(name, (outcome, Instant::now()));
        outcome.is_some()
    }

    pub fn has_total(&self) -> bool {
        self.total.is_some()
    }

    /// Forgets a total that was a child's, since the binary has crashed.
    pub fn forget_total(&mut self) {
        self.total = None;
    }

    /// Whether the claims are about as many tests as the binary says that it ran.
    pub fn adds_up(&self) -> bool {
        let is_claimed = |name: &String| self.claims.contains_key(name);
        self.claims.len() == self.announced && self.total.is_some() && self.failed().iter().all(is_claimed)
    }

    /// The tests that the binary itself names as failed.
    fn failed(&self) -> &[String] {
        &self.failures[..self.total.map_or(0, |total| total.failed).min(self.failures.len())]
    }

    /// The tests that have started. `listed` has all that were to run, and stands in for claims that do not add up.
    ///
    /// libtest gives no times. But it starts its tests in the order of their names, one for each free thread, so a test's
    /// start follows from when the results arrived.
    pub fn tests<'a>(&'a self, listed: Option<&'a [String]>, threads: usize) -> Vec<Test<'a>> {
        let mut names: Vec<&str> = match listed {
            Some(listed) => listed.iter().map(String::as_str).collect(),
            None => self.claims.keys().map(String::as_str).collect(),
        };
        names.sort_unstable();
        let failed: HashSet<&str> = self.failed().iter().map(String::as_str).collect();
        let outcome_of = |name: &str| {
            let claimed = self.claims.get(name).and_then(|(outcome, _)| *outcome);
            match self.total {
                None => claimed,
                Some(_) if failed.contains(name) => Some(Outcome::Failed),
                Some(total) if total.ignored > 0 && claimed == Some(Outcome::Skipped) => claimed,
                Some(_) => Some(Outcome::Passed),
            }
        };
        let end_of = |name: &str| self.claims.get(name).filter(|_| outcome_of(name).is_some()).map(|(_, end)| *end);
        let mut ends = Vec::from_iter(names.iter().filter_map(|name| end_of(name)));
        ends.sort_unstable();

        let mut starts = std::iter::repeat_n(self.began, threads).chain(ends);
        let mut tests = Vec::new();
        for name in names {
            let (start, outcome) = (starts.next(), outcome_of(name));
            if start.is_none() && outcome.is_none() {
                continue;
            }
            let duration = start.zip(end_of(name)).map_or(Duration::ZERO, |(start, end)| end.duration_since(start));
            let output = self.outputs.get(name).filter(|own| !own.trim().is_empty()).unwrap_or(&self.loose_output);
            tests.push(Test { name, outcome, duration, output });
        }
        tests
    }
}

fn append(output: &mut String, line: &str) {
    if output.len() < MOST_OUTPUT {
        output.extend([line, "\n"]);
    }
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
