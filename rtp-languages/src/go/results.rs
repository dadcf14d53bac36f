//! Reads the events of `go test -json`.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use rtp_engine::Outcome;
use rtp_run::toolchain::Job;
use serde::Deserialize;

use super::run::Package;
use crate::paths::join;

const MOST_OUTPUT: usize = 1 << 20;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    test: String,
    output: String,
}

#[derive(Default)]
struct Running {
    /// When it last began to run, and its time before that. Go's own figure is rounded to hundredths.
    since: Option<Instant>,
    time: Duration,
    /// What it and each of its subtests printed. That of a subtest that passed is dropped.
    output: indexmap::IndexMap<String, String>,
}

pub(super) struct Results<'a> {
    packages: &'a [Package],
    /// The module's folder.
    folder: &'a str,
    running: HashMap<&'a str, Running>,
    /// What the compiler and vet have printed, and what each package has outside its tests.
    build_output: String,
    output: HashMap<&'a str, String>,
    pub ended: HashSet<&'a str>,
    /// The packages in which a test failed, and those that gave an account of all their tests.
    pub with_failure: HashSet<&'a str>,
    pub complete: HashSet<&'a str>,
}

impl<'a> Results<'a> {
    pub fn new(packages: &'a [Package], folder: &'a str) -> Self {
        let (running, build_output, output, ended, with_failure, complete) = Default::default();
        Self { packages, folder, running, build_output, output, ended, with_failure, complete }
    }

    pub fn is_any_running(&self) -> bool {
        self.running.values().any(|test| test.since.is_some())
    }

    /// What was printed by the tests that never ended, and outside any test.
    pub fn last_words(&self) -> String {
        let tests = self.running.values().flat_map(|test| test.output.values());
        String::from_iter([&self.build_output].into_iter().chain(tests).chain(self.output.values()).map(String::as_str))
    }

    pub fn read(&mut self, line: &str, job: &mut Job<'_>) {
        // Before Go 1.24 the compiler's lines are not events.
        let event =
            serde_json::from_str(line).unwrap_or_else(|_| Event { output: format!("{line}\n"), ..Event::default() });
        let Some(package) = self.packages.iter().find(|package| package.import_path == event.package) else {
            return add(&mut self.build_output, &event.output);
        };
        let top = event.test.split('/').next().unwrap_or_default();
        match package.tests.get(top) {
            Some(id) if !self.ended.contains(&**id) => self.read_of_test(&event, package, id, job),
            _ if !event.test.is_empty() => {}
            _ => self.read_of_package(&event, package, job),
        }
    }

    fn read_of_test(&mut self, event: &Event, package: &'a Package, id: &'a str, job: &mut Job<'_>) {
        let (test, is_subtest) = (self.running.entry(id).or_default(), event.test.contains('/'));
        match &*event.action {
            "output" if !event.output.starts_with("=== ") => {
                add(test.output.entry(event.test.clone()).or_default(), &event.output)
            }
            "pass" | "skip" if is_subtest => {
                test.output.shift_remove(&event.test);
                job.tests_began();
            }
            _ if is_subtest => {}
            "run" | "cont" => {
                test.since = Some(Instant::now());
                job.started(id);
            }
            "pause" => {
                test.time += test.since.take().map_or(Duration::ZERO, |since| since.elapsed());
                job.stopped_running(id);
            }
            action @ ("pass" | "skip" | "fail") => {
                let time = test.time + test.since.map_or(Duration::ZERO, |since| since.elapsed());
                if action == "fail" {
                    let details = String::from_iter(test.output.values().map(String::as_str));
                    let message = details.lines().map(str::trim).find(|line| !line.starts_with("--- "));
                    job.failed(job.failure(id, message.unwrap_or("it failed"), &details, &package.folder), time);
                    self.with_failure.insert(&package.import_path);
                } else {
                    job.finished(id, if action == "pass" { Outcome::Passed } else { Outcome::Skipped }, time);
                }
                self.running.remove(id);
                self.ended.insert(id);
            }
            _ => {}
        }
    }

    fn read_of_package(&mut self, event: &Event, package: &'a Package, job: &mut Job<'_>) {
        let output = self.output.entry(&package.import_path).or_default();
        add(output, &event.output);
        let is_unbuilt = ["[build failed]", "[setup failed]"].iter().any(|words| output.contains(words));
        // The binary prints its verdict on a line of its own, unless it dies before.
        let has_verdict =
            output.lines().any(|line| line == "FAIL") && self.with_failure.contains(&*package.import_path);
        match &*event.action {
            "fail" if is_unbuilt => {
                let error = self.build_output.lines().find(|line| line.contains(".go:")).unwrap_or("it does not build");
                let path = error
                    .split_once(".go:")
                    .map(|(stem, _)| join(self.folder, &format!("{}.go", stem.trim_start_matches("vet: "))));
                let path = path
                    .filter(|path| job.snapshot().file(path).is_some())
                    .unwrap_or_else(|| join(self.folder, "go.mod"));
                job.not_compiled(job.failure(&path, error, &self.build_output, self.folder), false);
            }
            "fail" if has_verdict => {}
            "pass" | "skip" => {}
            _ => return,
        }
        self.output.remove(&*package.import_path);
        self.complete.insert(&package.import_path);
        if !self.is_any_running() {
            job.stop_clock();
        }
    }
}

fn add(output: &mut String, text: &str) {
    if output.len() < MOST_OUTPUT {
        output.push_str(text);
    }
}
