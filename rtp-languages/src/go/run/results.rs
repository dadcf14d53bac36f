//! Reads the events of `go test -json`, and reports its tests.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use crate::toolchain::Job;
use rtp_engine::Outcome;
use serde::Deserialize;

use super::command::GoCommand;
use super::listing::Package;
use super::transcript::{Transcript, append};
use crate::paths::join;

/// Go says only at a package's end that it came from the cache. It replays one at once, so one that is still going
/// after this long is really running.
const LONGEST_REPLAY: Duration = Duration::from_secs(1);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Event {
    pub action: String,
    pub package: String,
    pub test: String,
    pub output: String,
    elapsed: f64,
}

impl Event {
    /// Go's own messages are not events, and before Go 1.24 neither are the compiler's.
    pub fn read(line: &str) -> Self {
        serde_json::from_str(line).unwrap_or_else(|_| Self { output: format!("{line}\n"), ..Self::default() })
    }
}

/// A top-level test that has not ended.
struct Running {
    name: String,
    id: String,
    /// When it last began to run, unless it is paused, and its time before that. Go rounds its own to hundredths.
    since: Option<Instant>,
    time: Duration,
}

impl Running {
    fn duration(&self) -> Duration {
        self.time + self.since.map_or(Duration::ZERO, |since| since.elapsed())
    }
}

/// A package that has not ended.
#[derive(Default)]
struct Open {
    transcript: Transcript,
    running: Vec<Running>,
    /// How often a test of each name has started.
    starts: HashMap<String, usize>,
    began: Option<Instant>,
    /// The outcomes that may yet turn out to be from the cache.
    held: Vec<(String, Outcome, Duration)>,
    has_failure: bool,
}

pub(super) struct Results<'a> {
    go: &'a GoCommand,
    /// The tests that count only if they fail, because they run along with another of their name.
    unwanted: &'a HashSet<String>,
    open: HashMap<String, Open>,
    build_output: String,
    compile_errors: HashSet<String>,
    /// Whether a package has ended before all its tests had run.
    pub is_cut_short: bool,
    pub has_packages: bool,
    /// The tests that have ended, or ended their process.
    pub ended: HashSet<String>,
    /// The packages that have passed, and those that have failed, each with whether one of its tests has.
    pub passed: HashSet<String>,
    pub failed: HashMap<String, bool>,
}

impl<'a> Results<'a> {
    pub fn new(go: &'a GoCommand, unwanted: &'a HashSet<String>) -> Self {
        let (open, build_output, compile_errors, is_cut_short, has_packages, ended, passed, failed) =
            Default::default();
        Self { go, unwanted, open, build_output, compile_errors, is_cut_short, has_packages, ended, passed, failed }
    }

    /// Drops all that is not yet reported of a package, since it will be tested again.
    pub fn forget(&mut self, package: &str, job: &mut Job<'_, '_>) {
        self.open.remove(package).iter().flat_map(|open| &open.running).for_each(|test| job.stopped_running(&test.id));
    }

    /// Reports what the event settles, and returns what the plain command would print at this point.
    pub fn read(&mut self, event: &Event, package: &Package, is_interrupted: bool, job: &mut Job<'_, '_>) -> String {
        if event.package.is_empty() {
            append(&mut self.build_output, &event.output);
            return event.output.clone();
        }
        let open = self.open.entry(event.package.clone()).or_default();
        let mut shown = String::new();
        match (event.action.as_str(), event.test.split_once('/')) {
            ("output", _) => open.transcript.add(&event.test, &event.output),
            ("fail", _) if is_interrupted => {}
            ("pass" | "skip" | "fail", _) if event.test.is_empty() => shown = self.end_package(event, package, job),
            (_, Some((test, _))) => open.read_of_subtest(event, test, package, job),
            _ => open.read_of_test(event, package, self.unwanted, job),
        }
        if self.go.arguments.has("v") { event.output.clone() } else { shown }
    }

    fn end_package(&mut self, event: &Event, package: &Package, job: &mut Job<'_, '_>) -> String {
        let mut open = self.open.remove(&event.package).unwrap_or_default();
        let last_line = std::mem::take(&mut open.transcript.last_line);
        open.report_held(last_line.contains("\t(cached)"), job);
        let output = open.transcript.whole();
        let has_failed = event.action == "fail";
        if has_failed && ["[build failed]", "[setup failed]"].iter().any(|words| last_line.contains(words)) {
            self.report_compile_errors(job);
        } else if has_failed {
            open.blame(package, &output, &self.go.folder, job);
        }
        if has_failed {
            self.failed.insert(event.package.clone(), open.has_failure);
        } else if last_line.starts_with("ok") || last_line.starts_with('?') {
            self.passed.insert(event.package.clone());
        }
        open.running.iter().for_each(|test| job.stopped_running(&test.id));
        // A binary prints its verdict on a line of its own, unless it dies before.
        self.is_cut_short |= has_failed && !output.lines().any(|line| line == "FAIL");
        self.is_cut_short |= has_failed && self.go.arguments.has("failfast");
        self.has_packages = true;
        let started = open.starts.keys().filter_map(|name| package.tests.get(name)).flatten();
        let is_paused = |id: &&String| open.running.iter().any(|test| test.id == **id && test.since.is_none());
        self.ended.extend(started.filter(|id| !is_paused(id)).cloned());
        if self.open.values().all(|open| open.began.is_none()) {
            job.stop_clock();
        }
        // Go shows all that a package printed if it failed, or if it is the current folder's and was not named.
        if has_failed || self.go.arguments.packages.is_empty() { output + &last_line } else { last_line }
    }

    /// Reports each file once, although every package that imports it fails.
    fn report_compile_errors(&mut self, job: &mut Job<'_, '_>) {
        let (folder, snapshot) = (join(&self.go.folder, self.go.arguments.folder()), job.snapshot());
        let errors = self.build_output.lines().filter(|line| !line.starts_with(['\t', '#'])).filter_map(|line| {
            let written = format!("{}.go", line.trim_start_matches("vet: ").split_once(".go:")?.0);
            let path = self.go.setup.relative(&self.go.setup.root.join(&folder).join(written))?;
            snapshot.file(&path).map(|_| (path, line))
        });
        let mut errors = Vec::from_iter(errors);
        if errors.is_empty() {
            errors.push((join(&folder, "go.mod"), "it does not build"));
        }
        for (path, message) in errors {
            if self.compile_errors.insert(path.clone()) {
                job.not_compiled(job.failure(&path, message, &self.build_output, &folder));
            }
        }
    }

    /// Reports what is still held back of the packages that never ended, and returns what they printed.
    pub fn finish(&mut self, job: &mut Job<'_, '_>) -> String {
        self.is_cut_short |= !self.open.is_empty();
        let mut output = String::new();
        for open in self.open.values_mut() {
            open.report_held(false, job);
            output += &open.transcript.whole();
        }
        output
    }
}

fn outcome_of(action: &str) -> Option<Outcome> {
    match action {
        "pass" => Some(Outcome::Passed),
        "skip" => Some(Outcome::Skipped),
        "fail" => Some(Outcome::Failed),
        _ => None,
    }
}

/// The first line that is no heading.
fn message_of(account: &str) -> &str {
    let mut lines = account.lines().map(str::trim);
    lines.find(|line| !line.is_empty() && !line.starts_with("--- ")).unwrap_or("it failed")
}

impl Open {
    /// Of two tests with one name, the one that is not paused.
    fn place_of(&self, name: &str, is_paused: bool) -> Option<usize> {
        let fitting = self.running.iter().position(|test| test.name == name && test.since.is_none() == is_paused);
        fitting.or_else(|| self.running.iter().position(|test| test.name == name))
    }

    fn read_of_test(&mut self, event: &Event, package: &Package, unwanted: &HashSet<String>, job: &mut Job<'_, '_>) {
        if event.action == "run" {
            let starts = self.starts.entry(event.test.clone()).or_default();
            let known = package.tests.get(&event.test).map(|ids| ids[*starts % ids.len()].clone());
            let id = known.unwrap_or_else(|| format!("{}::{}", event.package, event.test));
            *starts += 1;
            job.started(&id);
            self.began.get_or_insert_with(Instant::now);
            self.running.push(Running {
                name: event.test.clone(),
                id,
                since: Some(Instant::now()),
                time: Duration::ZERO,
            });
            return;
        }
        let Some(at) = self.place_of(&event.test, event.action == "cont") else { return };
        let test = &mut self.running[at];
        if event.action == "cont" {
            test.since = Some(Instant::now());
            job.started(&test.id);
        } else if event.action == "pause" {
            (test.time, test.since) = (test.duration(), None);
            job.stopped_running(&test.id);
        } else if let Some(outcome) = outcome_of(&event.action) {
            let test = self.running.remove(at);
            if outcome == Outcome::Failed {
                let account = self.transcript.settle(&test.name);
                job.failed(job.failure(&test.id, message_of(&account), &account, &package.folder), test.duration());
                self.has_failure = true;
            } else {
                self.transcript.forget(&test.name);
                job.stopped_running(&test.id);
                if !unwanted.contains(&test.id) {
                    self.held.push((test.id.clone(), outcome, test.duration()));
                }
            }
            if self.has_failure || self.began.is_some_and(|began| began.elapsed() > LONGEST_REPLAY) {
                self.report_held(false, job);
            }
        }
    }

    fn read_of_subtest(&mut self, event: &Event, test: &str, package: &Package, job: &mut Job<'_, '_>) {
        let (Some(at), Some(outcome)) = (self.place_of(test, false), outcome_of(&event.action)) else { return };
        let id = format!("{}{}", self.running[at].id, &event.test[test.len()..]);
        let mut failure = None;
        if outcome == Outcome::Failed {
            let account = self.transcript.account_of(&event.test);
            failure = Some(job.failure(&id, message_of(&account), &account, &package.folder));
        } else {
            self.transcript.forget(&event.test);
        }
        job.batch.subtest(&id, outcome, Duration::try_from_secs_f64(event.elapsed).unwrap_or_default(), failure);
    }

    fn report_held(&mut self, is_cached: bool, job: &mut Job<'_, '_>) {
        for (id, outcome, duration) in self.held.drain(..) {
            if is_cached {
                job.cached(&id, outcome);
            } else {
                job.finished(&id, outcome, duration);
            }
        }
    }

    /// Accounts for a package that failed: by the test that ended its process, or by itself if no test has failed.
    fn blame(&mut self, package: &Package, output: &str, folder: &str, job: &mut Job<'_, '_>) {
        let active = Vec::from_iter(self.running.iter().filter(|test| test.since.is_some()));
        let cause = output.lines().find(|line| line.starts_with("panic: ") || line.starts_with("fatal error: "));
        if let [test] = active[..] {
            let message = cause.unwrap_or("it ended its process");
            job.broken(job.failure(&test.id, message, output, &package.folder));
            job.finished(&test.id, Outcome::Crashed, test.duration());
        } else if !active.is_empty() || !self.has_failure {
            let names = Vec::from_iter(active.iter().map(|test| test.name.as_str())).join(", ");
            let when = if active.is_empty() { "outside its tests".to_owned() } else { format!("while it ran {names}") };
            let message = format!("{} failed {when}", package.import_path);
            let id = [&package.folder, folder, "go.mod"].into_iter().find(|path| !path.is_empty()).unwrap_or_default();
            job.broken(job.failure(id, &message, output, &package.folder));
        }
    }
}
