//! cargo-nextest, which runs each test in a process of its own.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use indexmap::IndexMap;
use rtp_core::TestId;
use rtp_engine::Outcome;
use rtp_run::toolchain::{Job, Line, Part, Style, Tool, find_program};
use rtp_run::{Error, Result};
use serde_json::Value;

use super::binaries::selections;
use super::cargo::Cargo;
use super::libtest::message_of;
use super::names::Names;
use crate::running::in_short_lines;
use crate::rust::NAME;
use crate::rust::packages::Target;

pub(super) struct Nextest {
    cargo: Cargo,
    tests: HashMap<String, Test>,
}

struct Test {
    selection: Vec<String>,
    binary_id: String,
    name: String,
    /// What nextest's events call it.
    event_name: String,
    is_ignored: bool,
}

impl Nextest {
    pub fn new(cargo: Cargo) -> Self {
        Self { cargo, tests: HashMap::new() }
    }

    fn command(&self, subcommand: &str, selections: &[String]) -> Result<Command> {
        let mut command = self.cargo.command(&["nextest", subcommand])?;
        command.args(&self.cargo.arguments.general).args(selections);
        Ok(command)
    }

    /// nextest's list, or `None` after a compile error.
    fn suites(&self, selections: &[String], job: &mut Job<'_>) -> Result<Option<Value>> {
        let (mut command, arguments) = (self.command("list", selections)?, &self.cargo.arguments);
        command.args(["--message-format", "json"]).args(&arguments.filters).arg("--").args(&arguments.harness_filters);
        let (lines, exit) = job.output(command)?;
        if let Some(list) = lines.iter().filter_map(|line| serde_json::from_str::<Value>(line).ok()).next_back() {
            return Ok(Some(list["rust-suites"].clone()));
        }
        if exit.output.contains("could not compile") {
            // nextest keeps the compiler's messages to itself, and Cargo gives them with their places.
            let mut command = self.cargo.command(&["test", "--no-run", "--message-format=json"])?;
            command.args(selections);
            if self.cargo.build(command, job)?.is_none() {
                return Ok(None);
            }
        }
        Err(Error::tool("cargo nextest list", &exit.output))
    }

    fn call(&self, selection: &[String], ids: &[&str], job: &mut Job<'_>) -> Result<()> {
        let mut by_binary: IndexMap<&str, Vec<String>> = IndexMap::new();
        for test in ids.iter().map(|&id| &self.tests[id]) {
            by_binary.entry(&test.binary_id).or_default().push(format!("test(={})", escaped(&test.name)));
        }
        let mut command = self.command("run", selection)?;
        command
            .args(["--no-fail-fast", "--message-format", "libtest-json-plus"])
            .env("NEXTEST_EXPERIMENTAL_LIBTEST_JSON", "1");
        command
            .args(&self.cargo.arguments.for_runs)
            .args(job.workers().map(|threads| format!("--test-threads={threads}")));
        for (binary, tests) in by_binary {
            command.args(["-E", &format!("binary_id(={}) & ({})", escaped(binary), tests.join(" | "))]);
        }
        command.arg("--").args(&self.cargo.arguments.harness);

        let mut waiting: HashMap<&str, &str> = ids.iter().map(|&id| (&*self.tests[id].event_name, id)).collect();
        let (mut process, mut has_failure) = (job.start(command)?, false);
        while let Some(Line::Output(line)) = process.next_line(job)? {
            // The events of a binary come together at its end, so its lines for people show that it is alive.
            if line.trim_start().starts_with(['P', 'F', 'S', 'T']) && line.contains(['[', '(']) {
                job.tests_began();
            }
            let Ok(event) = serde_json::from_str::<Value>(&line) else { continue };
            // After a `#` stands the number of the attempt.
            let name = event["name"].as_str().unwrap_or_default();
            let name =
                name.rsplit_once('#').filter(|(_, attempt)| attempt.parse::<u32>().is_ok()).map_or(name, |it| it.0);
            let has_ended = matches!(event["event"].as_str(), Some("ok" | "failed"));
            let Some(id) = has_ended.then(|| waiting.remove(name)).flatten() else { continue };
            let duration = Duration::try_from_secs_f64(event["exec_time"].as_f64().unwrap_or(0.0)).unwrap_or_default();
            if event["event"] == "ok" {
                job.finished(id, Outcome::Passed, duration);
            } else {
                let details = ["reason", "stdout"].map(|key| event[key].as_str().unwrap_or_default()).join("\n");
                job.failed(job.failure(id, message_of(&details), &details, &self.cargo.project.folder), duration);
                has_failure = true;
            }
        }
        let exit = process.finish();
        if !waiting.is_empty() || !(exit.is_success || has_failure) {
            job.died(&exit);
        }
        Ok(())
    }
}

/// `text` as the argument of a filter's `=`.
fn escaped(text: &str) -> String {
    text.replace('\\', r"\\").replace(')', r"\)").replace(',', r"\,")
}

impl Tool for Nextest {
    fn owns(&self, id: TestId<'_>) -> bool {
        self.cargo.owns(id)
    }

    fn style(&self) -> Style {
        Style { is_from_source: false, first_call: 8 }
    }

    fn check(&self) -> Result<()> {
        find_program("cargo", NAME)?;
        let missing = "`cargo-nextest` is not on PATH; install it, or pass `--runner cargo`";
        find_program("cargo-nextest", NAME).map(drop).map_err(|_| Error::no_toolchain(NAME, missing.to_owned()))
    }

    fn list(&mut self, files: Option<&[String]>, job: &mut Job<'_>) -> Result<Vec<String>> {
        let (snapshot, arguments) = (job.snapshot(), &self.cargo.arguments);
        self.cargo.warn_of_other_members(job);
        let names = Names::new(&self.cargo.setup, &snapshot);
        let is_ours_to_choose = arguments.targets.is_empty() && !arguments.names_packages;
        let needed =
            files.filter(|_| is_ours_to_choose).map(|files| names.targets_with(files, &self.cargo.project.folder));
        let few = selections(needed.into_iter().flatten().map(Target::selection));
        let suites = self.suites(if few.is_empty() { &arguments.targets } else { &few }, job)?.unwrap_or_default();

        let mut tests = IndexMap::new();
        for (binary_id, suite) in suites.as_object().into_iter().flatten() {
            let text = |key: &str| suite[key].as_str().unwrap_or_default();
            let kind = if text("kind") == "proc-macro" { "lib" } else { text("kind") };
            let folder = self.cargo.setup.relative(Path::new(text("cwd")));
            let is_its = |target: &Target| target.kind == kind && (kind == "lib" || target.name == text("binary-name"));
            let found =
                names.targets().find(|(package, target)| Some(&package.folder) == folder.as_ref() && is_its(target));
            let outside =
                || Error::tool("cargo nextest list", &format!("{binary_id} is outside the project or ignored"));
            let (_, target) = found.ok_or_else(outside)?;
            for (name, case) in suite["testcases"].as_object().into_iter().flatten() {
                let is_ignored = case["filter-match"]["reason"] == "ignored" && case["ignored"] == true;
                let event_name = format!("{}::{}${name}", text("package-name"), text("binary-name"));
                let test = Test {
                    selection: target.selection(),
                    binary_id: binary_id.clone(),
                    name: name.clone(),
                    event_name,
                    is_ignored,
                };
                if case["filter-match"]["status"] == "matches" || is_ignored {
                    tests.insert(names.id(target, name, &snapshot), test);
                }
            }
        }
        let is_wanted =
            |id: &&String| files.is_none_or(|files| files.iter().any(|file| file == TestId::new(id).path()));
        let ids = tests.keys().filter(is_wanted).cloned().collect();
        self.tests = tests.into_iter().collect();
        Ok(ids)
    }

    fn run(&mut self, parts: &[Part], job: &mut Job<'_>) -> Result<()> {
        let mut by_selection: IndexMap<&[String], Vec<&str>> = IndexMap::new();
        for (id, test) in parts.iter().flat_map(|part| &part.tests).filter_map(|id| self.tests.get_key_value(id)) {
            match test.is_ignored {
                true => job.finished(id, Outcome::Skipped, Duration::ZERO),
                false => by_selection.entry(&test.selection).or_default().push(id),
            }
        }
        for (selection, ids) in &by_selection {
            for ids in in_short_lines(ids) {
                if !job.should_stop() {
                    self.call(selection, ids, job)?;
                }
            }
        }
        Ok(())
    }
}
