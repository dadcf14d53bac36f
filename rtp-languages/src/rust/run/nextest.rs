//! `cargo nextest run`. It gives each test a process of its own, so the best can go first in the one run.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use crate::toolchain::{Exit, Hook, Job, Line, Listing, Tool, find_program};
use indexmap::{IndexMap, IndexSet};
use rtp_core::{DOCTEST_NAME, Snapshot, TestId};
use rtp_engine::Outcome;
use rtp_process::{Error, Result};
use rtp_trace::passes::Inputs;
use serde_json::Value;

use super::arguments::{Arguments, Kind};
use super::cargo::Cargo;
use super::errors::CompileErrors;
use super::libtest::message_of;
use super::names::Names;
use super::recorder::Recorder;
use super::settings::Settings;
use crate::running::{in_short_lines, tests_in_source};
use crate::rust::NAME;
use crate::rust::packages::Target;

const RUNNER: &str = "nextest";
const RUN: [&str; 2] = ["nextest", "run"];
/// nextest's priorities go up to this. It is also how many tests get one.
const HIGHEST_PRIORITY: usize = 100;
/// The options that choose tests in a way that a further `-E` would widen, or shift.
const SETS: [&str; 4] = ["-E", "--filterset", "--filter-expr", "--partition"];

pub(super) struct Nextest {
    cargo: Cargo,
    recorder: Option<Recorder>,
}

/// A test in nextest's list.
struct Listed {
    binary: String,
    name: String,
    is_ignored: bool,
}

impl Nextest {
    pub fn new(cargo: Cargo) -> Self {
        Self { cargo, recorder: None }
    }

    /// The start of a command, and the kinds of the user's arguments that it has no room for.
    fn start_of(&self, subcommand: &[&str]) -> Result<(Command, Vec<Kind>)> {
        let mut command = self.cargo.command(subcommand)?;
        self.recorder.iter().for_each(|recorder| recorder.add_to(&mut command));
        Ok((command, Vec::from_iter(self.recorder.as_ref().map(|_| Kind::Folder))))
    }

    /// The target of the binary that nextest describes so.
    fn target<'a>(&self, [package, kind, binary]: [&str; 3], names: &'a Names) -> Option<&'a Target> {
        let kind = if kind == "proc-macro" { "lib" } else { kind };
        let targets = names.targets().filter(|(owner, target)| {
            owner.name == package && target.kind == kind && (kind == "lib" || target.name == binary)
        });
        // A sample may have a package's name.
        Some(targets.max_by_key(|(owner, _)| owner.workspace.as_deref() == Some(self.cargo.workspace()))?.1)
    }

    fn id(&self, binary: [&str; 3], name: &str, names: &Names, snapshot: &Snapshot) -> Option<String> {
        Some(names.id(self.target(binary, names)?, name, snapshot))
    }

    /// The tests that the command selects, by their ids. `None` if it has some that rtp cannot name.
    fn list(&mut self, names: &Names, job: &mut Job<'_, '_>) -> Result<(Option<IndexMap<String, Listed>>, Exit)> {
        let (mut command, mut left_out) = self.start_of(&["nextest", "list"])?;
        left_out.push(Kind::ForRuns);
        command.args(["--message-format", "json"]).args(self.cargo.arguments.words_without(&left_out));
        let ((lines, exit), snapshot) = (job.output(command)?, job.snapshot());
        let list = lines.iter().rev().find_map(|line| serde_json::from_str::<Value>(line).ok());
        let Some(suites) = list.as_ref().and_then(|list| list["rust-suites"].as_object()) else {
            if self.recorder.take().is_none() {
                return Ok((None, exit));
            }
            let plain = self.list(names, job)?;
            if plain.1.is_success() {
                Recorder::warn_of_build(&exit.output, job);
            }
            return Ok(plain);
        };
        let mut tests = IndexMap::new();
        for (binary, suite) in suites {
            let target = ["package-name", "kind", "binary-name"].map(|key| suite[key].as_str().unwrap_or_default());
            let cases = suite["testcases"].as_object().into_iter().flatten();
            let mut own = Vec::new();
            for (name, case) in cases {
                let is_ignored = case["filter-match"]["reason"] == "ignored" && case["ignored"] == true;
                if case["filter-match"]["status"] != "matches" && !is_ignored {
                    continue;
                }
                let Some(id) = self.id(target, name, names, &snapshot) else { return Ok((None, exit)) };
                tests.insert(id.clone(), Listed { binary: binary.clone(), name: name.clone(), is_ignored });
                own.push((Some(name.clone()), id));
            }
            let path = PathBuf::from(suite["binary-path"].as_str().unwrap_or_default());
            if let Some((target, recorder)) = self.target(target, names).zip(self.recorder.as_mut()) {
                recorder.outcomes.products.push(path.clone());
                for (name, id) in recorder.listed(Some((target, &path)), own) {
                    tests.entry(id).or_insert_with(|| Listed {
                        binary: binary.clone(),
                        name: name.unwrap_or_default(),
                        is_ignored: false,
                    });
                }
            }
        }
        Ok((Some(tests), exit))
    }

    /// The best tests first, and the user's arguments for those that are to run. `None` if there is no such test.
    fn choose(&mut self, names: &Names, job: &mut Job<'_, '_>) -> Result<(Vec<String>, Option<Vec<String>>)> {
        let unchanged = Some(self.cargo.words.clone());
        if !job.batch.may_skip() && self.recorder.is_none() {
            let mut ids = tests_in_source(&job.snapshot(), |path| self.cargo.owns(TestId::new(path)));
            ids.retain(|id| self.owns(TestId::new(id)));
            return Ok((job.choose(&ids, Listing::FromSource)?.order, unchanged));
        }
        let (tests, exit) = self.list(names, job)?;
        let Some(tests) = tests else {
            // After a list that failed, the run says why.
            if exit.is_success() {
                job.batch
                    .fall_back(&format!("`{}` has tests outside the project, so it ran whole", self.command_line()));
            }
            return Ok((Vec::new(), unchanged));
        };
        let choice = job.choose(&Vec::from_iter(tests.keys().cloned()), Listing::Exact)?;
        for id in choice.order.iter().filter(|id| tests[*id].is_ignored) {
            job.finished(id, Outcome::Skipped, Duration::ZERO);
        }
        job.stop_clock();
        if choice.skipped.is_empty() {
            return Ok((choice.order, unchanged));
        }
        // The list is nextest's own and has applied the user's sets, so these are all its tests but the skipped.
        let mut by_binary: IndexMap<&str, Vec<String>> = IndexMap::new();
        for test in choice.order.iter().map(|id| &tests[id]).filter(|test| !test.is_ignored) {
            by_binary.entry(&test.binary).or_default().push(format!("test(={})", escaped(&test.name)));
        }
        let mut words = Vec::new();
        for (binary, tests) in &by_binary {
            for tests in in_short_lines(tests) {
                words.extend(["-E".to_owned(), format!("binary_id(={}) & ({})", escaped(binary), tests.join(" | "))]);
            }
        }
        let mut arguments = self.cargo.arguments.clone();
        arguments.remove(|argument| SETS.contains(&argument.name.as_str()));
        let words = (!words.is_empty()).then(|| [words, arguments.words_without(&[])].concat());
        Ok((choice.order, words))
    }

    fn run_chosen(&mut self, names: &Names, job: &mut Job<'_, '_>) -> Result<Exit> {
        let (best, Some(words)) = self.choose(names, job)? else {
            job.went_through_all();
            return Ok(Exit { status: Some(ExitStatus::default()), ..Exit::default() });
        };
        let settings = Hook::new(&[("nextest.toml", &priorities(&best, names))])?;
        self.read(self.command(&settings, &words, job)?, names, job)
    }

    fn command(&self, settings: &Hook, words: &[String], job: &Job<'_, '_>) -> Result<Command> {
        let ((mut command, left_out), arguments) = (self.start_of(&RUN)?, &self.cargo.arguments);
        command.args(["--message-format", "libtest-json-plus"]).env("NEXTEST_EXPERIMENTAL_LIBTEST_JSON", "1");
        command.arg("--tool-config-file").arg(format!("rtp:{}", settings.path().join("nextest.toml").display()));
        if !arguments.has(&["-j", "--jobs", "--test-threads", "--no-capture", "--nocapture"]) {
            command.args(job.batch.workers().map(|threads| format!("--test-threads={threads}")));
        }
        if !arguments.has(&["--fail-fast", "--ff", "--no-fail-fast", "--nff", "--max-fail", "--no-run"]) {
            match job.batch.failures_left() {
                Some(most) => command.arg(format!("--max-fail={most}")),
                // A study needs every test's word on a mutant.
                None => command.args(self.cargo.setup.copy.as_ref().map(|_| "--no-fail-fast")),
            };
        }
        command.args(if left_out.is_empty() {
            words.to_vec()
        } else {
            Arguments::sort(words).words_without(&left_out)
        });
        Ok(command)
    }

    fn read(&self, command: Command, names: &Names, job: &mut Job<'_, '_>) -> Result<Exit> {
        let (mut process, snapshot) = (job.start(command)?.with_echo(false), job.snapshot());
        let (mut errors, mut is_built, mut is_cut_short) = (CompileErrors::default(), false, false);
        // Under a limit the list has given the ignored tests, since nextest names them whatever its filters say.
        let reports_ignored = !job.batch.may_skip() && self.recorder.is_none();
        // nextest also starts the tests that it skips, and may never end them. So a start is not reported.
        let (mut kinds, mut open) = (HashMap::new(), IndexSet::new());
        while let Some(Line::Output(line)) = process.next_line(job)? {
            let event = serde_json::from_str::<Value>(&line).ok().filter(|event| event["type"].is_string());
            let Some(event) = event else {
                job.print(&format!("{line}\n"));
                if !is_built && line.starts_with(" Nextest run ID ") {
                    is_built = true;
                    process.own_later_processes();
                    job.tests_began();
                } else if !is_built {
                    errors.read(&line, &self.cargo, job);
                }
                is_cut_short |= line.trim_start().starts_with("Cancelling due to");
                continue;
            };
            let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
            if event["type"] == "suite" {
                let [package, binary, kind] = ["crate", "test_binary", "kind"].map(|key| text(&event["nextest"][key]));
                kinds.entry(format!("{package}::{binary}")).or_insert_with(IndexSet::new).insert(kind);
                continue;
            }
            let name = text(&event["name"]);
            let Some(id) = self.id_of_event(&name, &kinds, names, &snapshot) else { continue };
            let duration = Duration::try_from_secs_f64(event["exec_time"].as_f64().unwrap_or(0.0)).unwrap_or_default();
            open.shift_remove(&id);
            match event["event"].as_str().unwrap_or_default() {
                "started" => {
                    job.tests_began();
                    open.insert(id);
                }
                "ok" => job.finished(&id, Outcome::Passed, duration),
                "ignored" if reports_ignored => job.finished(&id, Outcome::Skipped, duration),
                // It was running, and so may be the one that has timed out.
                "failed" if process.was_interrupted() => job.started(&id),
                "failed" => {
                    let details = ["reason", "stdout"].map(|key| text(&event[key])).join("\n");
                    job.failed(job.failure(&id, message_of(&details), &details, self.cargo.workspace()), duration);
                }
                _ => {}
            }
            // After enough failures nextest stops by itself, and lets the tests that are running end.
            if job.should_stop() && job.batch.failures_left() != Some(0) {
                process.interrupt();
            }
        }
        let mut exit = process.finish();
        exit.output = Vec::from_iter(exit.output.lines().filter(|line| !line.starts_with("{\"type\""))).join("\n");
        errors.finish(&exit, &self.cargo, job);
        if is_built && !is_cut_short && exit.status.is_some() {
            for id in open.iter().filter(|_| reports_ignored) {
                job.finished(id, Outcome::Skipped, Duration::ZERO);
            }
            job.went_through_all();
        }
        Ok(exit)
    }

    /// An event calls a test `package::binary$name`, and after a `#` gives the number of its attempt.
    fn id_of_event(
        &self,
        name: &str,
        kinds: &HashMap<String, IndexSet<String>>,
        names: &Names,
        snapshot: &Snapshot,
    ) -> Option<String> {
        let attempt = name.rsplit_once('#').filter(|(_, attempt)| attempt.parse::<u32>().is_ok());
        let (suite, name) = attempt.map_or(name, |(name, _)| name).split_once('$')?;
        let (package, binary) = suite.split_once("::")?;
        // A library and a program may have one name. The source then tells whose the test is.
        let ids = kinds.get(suite)?.iter().filter_map(|kind| self.id([package, kind, binary], name, names, snapshot));
        ids.max_by_key(|id| snapshot.suite().find(id).is_some())
    }
}

/// Settings that put the `best` tests first. They name no binary, since a name that nextest lacks would be an error.
fn priorities(best: &[String], names: &Names) -> String {
    let mut settings = String::new();
    for (id, priority) in best.iter().zip((1..=HIGHEST_PRIORITY).rev()) {
        // An attribute such as `rstest` makes a module of a function.
        let filters = names.names_of(TestId::new(id)).map(|name| format!("test(={0}) | test(~{0}::)", escaped(&name)));
        let filter = Vec::from_iter(filters).join(" | ");
        if !filter.is_empty() {
            let filter = toml::Value::String(filter);
            settings += &format!("[[profile.default.overrides]]\nfilter = {filter}\npriority = {priority}\n");
        }
    }
    settings
}

/// `text` as the argument of a filter.
fn escaped(text: &str) -> String {
    text.replace('\\', r"\\").replace(')', r"\)").replace(',', r"\,")
}

impl Tool for Nextest {
    fn owns(&self, id: TestId<'_>) -> bool {
        self.cargo.owns(id) && id.names().last() != Some(DOCTEST_NAME)
    }

    fn command_line(&self) -> String {
        self.cargo.line(&RUN)
    }

    fn check(&self) -> Result<()> {
        find_program("cargo", NAME)?;
        let missing = "`cargo-nextest` is not on PATH; install it, or pass `--runner cargo`";
        find_program("cargo-nextest", NAME).map(drop).map_err(|_| Error::no_toolchain(NAME, missing.to_owned()))
    }

    fn records_inputs(&self) -> bool {
        true
    }

    fn presumed_inputs(&self) -> Option<Box<dyn Inputs>> {
        Some(Settings::of(&self.cargo, RUNNER)?.start.inputs())
    }

    fn run(&mut self, job: &mut Job<'_, '_>) -> Result<Exit> {
        if self.cargo.arguments.has(&["--message-format", "--no-run", "--help", "-h", "--debugger"]) {
            return self.cargo.run_unchanged(&RUN, job);
        }
        let names = Names::new(&self.cargo.setup, &job.snapshot());
        Recorder::prepare(&mut self.recorder, &self.cargo, RUNNER, &names, job);
        let exit = self.run_chosen(&names, job);
        // What was recorded is kept even if the run is cancelled.
        self.recorder.take().into_iter().for_each(|recorder| recorder.finish(&self.cargo, &names, job));
        exit
    }
}
