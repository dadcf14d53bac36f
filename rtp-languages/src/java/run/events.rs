//! Follows what the agent says during one run of the build, and reports it.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::time::Duration;

use crate::toolchain::{Hook, Job, Setup};
use indexmap::IndexMap;
use rtp_core::TestId;
use rtp_engine::Outcome;
use rtp_process::Result;
use serde::Deserialize;

use super::choice::Chosen;
use super::ids::{Ids, numbered};
use super::recorder::Recorder;
use crate::java::inputs::Task;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Event {
    /// The build begins a `task`, or has selected `classes`. JUnit has `collected` tests, is `alive`, lets one `start`, has the outcome of
    /// a `test`, or is `done` with those that it collected.
    pub event: String,
    /// The JVM's working folder.
    pub module: String,
    /// The id of the JVM's task, in a run that is recorded.
    pub task: String,
    pub new_task: Option<Task>,
    /// A class and a method, or else the selected classes.
    pub names: Vec<String>,
    pub is_whole: bool,
    pub tests: Vec<[String; 2]>,
    /// `passed`, `failed` or `skipped`.
    pub outcome: String,
    pub seconds: f64,
    /// A stack trace.
    pub details: String,
    pub reply: Option<String>,
}

pub(super) struct Follower<'a> {
    setup: &'a Setup,
    ids: Ids,
    /// For each task. Unless the run is recorded, they all count as one.
    chosen: HashMap<String, Chosen>,
    recorder: Option<Recorder<'a>>,
    /// The files whose tests the agent has seen.
    files: HashSet<String>,
    /// For each test function, how often each of its ids has ended since JUnit last collected it.
    ends: HashMap<String, HashMap<String, usize>>,
    /// How many collections of tests JUnit has begun, and not ended.
    unfinished: usize,
    /// If the build tries a failed test again, the failures that no pass has made good yet.
    in_doubt: Option<IndexMap<String, Event>>,
}

impl<'a> Follower<'a> {
    pub fn new(setup: &'a Setup, ids: Ids, recorder: Option<Recorder<'a>>, tries_again: bool) -> Self {
        let (chosen, files, ends) = Default::default();
        Self { setup, ids, chosen, recorder, files, ends, unfinished: 0, in_doubt: tries_again.then(IndexMap::new) }
    }

    pub fn take(&mut self, line: &str, hook: &Hook, job: &mut Job<'_, '_>) -> Result<()> {
        let Ok(mut event) = serde_json::from_str::<Event>(line) else { return Ok(()) };
        let (reply, mut answer) = (event.reply.take(), Vec::new());
        let module = self.setup.relative(Path::new(&event.module)).unwrap_or_default();
        let task = event.new_task.as_ref().map_or(&event.task, |task| &task.id).clone();
        let chosen = self.chosen.entry(task.clone()).or_insert_with(|| Chosen::new(job.batch));
        if let Some(recorder) = self.recorder.as_mut().filter(|_| matches!(&*event.event, "classes" | "collected")) {
            recorder.turn_to(&task, job);
        }
        match (&*event.event, &event.names[..]) {
            ("task", _) => {
                let begun = self.recorder.as_mut().zip(event.new_task.take());
                if let Some(tests) = begun.and_then(|(recorder, task)| recorder.begin(task, hook, job)) {
                    let files = Vec::from_iter(tests.iter().map(|id| TestId::new(id).path()));
                    chosen.add(&files, true, &self.ids, job)?;
                    if chosen.skipped_among(&tests).len() == tests.len() {
                        self.files.extend(files.into_iter().map(str::to_owned));
                        answer.push(1);
                    }
                }
            }
            ("classes", classes) => {
                let files = Vec::from_iter(classes.iter().map(|class| self.ids.file(class, &module)));
                chosen.add(&files, event.is_whole, &self.ids, job)?;
                answer = chosen.ahead(&files);
            }
            ("collected", _) => {
                let files = Vec::from_iter(event.tests.iter().map(|[class, _]| self.ids.file(class, &module)));
                chosen.add(&files, false, &self.ids, job)?;
                self.files.extend(files.into_iter().map(str::to_owned));
                let tests = event.tests.iter().map(|[class, method]| self.ids.test(class, method, &module));
                let tests = Vec::from_iter(tests);
                for id in &tests {
                    self.ends.remove(TestId::new(id).without_case().as_str());
                }
                answer = chosen.skipped_among(&tests);
                self.unfinished += 1;
                job.tests_began();
            }
            ("start", [class, method]) => {
                let id = self.ids.test(class, method, &module);
                job.started(&numbered(&id, *self.ends_of(&id)));
            }
            ("test", [class, method]) => {
                let id = self.ids.test(class, method, &module);
                self.files.insert(TestId::new(&id).path().to_owned());
                let earlier = *self.ends_of(&id);
                *self.ends_of(&id) += 1;
                self.ended(numbered(&id, earlier), event, job);
            }
            ("done", _) => {
                self.unfinished = self.unfinished.saturating_sub(1);
                if self.unfinished == 0 {
                    job.stop_clock();
                }
            }
            _ => job.tests_began(),
        }
        reply.map_or(Ok(()), |reply| hook.answer(&reply, &answer.into()))
    }

    /// Whether the agent has seen any test.
    pub fn has_heard(&self) -> bool {
        !self.files.is_empty()
    }

    fn ends_of(&mut self, id: &str) -> &mut usize {
        self.ends.entry(TestId::new(id).without_case().to_string()).or_default().entry(id.to_owned()).or_default()
    }

    fn ended(&mut self, id: String, event: Event, job: &mut Job<'_, '_>) {
        if let Some(in_doubt) = &mut self.in_doubt {
            if event.outcome == "failed" {
                job.stopped_running(&id);
                in_doubt.insert(id, event);
                return;
            }
            in_doubt.shift_remove(&id);
        }
        self.report(&id, &event, job);
    }

    /// Reports what is left once the build has ended. `reports` are the tests in the XML reports that it wrote.
    pub fn finish(mut self, reports: Vec<Event>, hook: &Hook, job: &mut Job<'_, '_>) {
        for (id, event) in self.in_doubt.take().unwrap_or_default() {
            self.report(&id, &event, job);
        }
        for event in reports {
            let [class, method] = &event.names[..] else { continue };
            let path = self.ids.file(class, &event.module);
            // A report may name a class by its display name, and must not count it a second time.
            let may_be_known = self.files.contains(path) || (path == self.ids.manifest && !self.files.is_empty());
            if !may_be_known {
                if job.batch.may_skip() {
                    job.batch.warn("rtp could not steer some of Java's tests, so they ran whatever the limits");
                }
                self.report(&self.ids.test(class, method, &event.module), &event, job);
            }
        }
        let is_through = self.unfinished == 0 && !job.should_stop();
        let found: HashSet<&String> = self.chosen.values().flat_map(Chosen::found).collect();
        for id in self.chosen.values().flat_map(Chosen::not_found).filter(|id| is_through && !found.contains(id)) {
            job.batch.settle(id);
        }
        self.recorder.into_iter().for_each(|recorder| recorder.finish(&self.chosen, is_through, &self.ids, hook, job));
    }

    fn report(&self, id: &str, event: &Event, job: &mut Job<'_, '_>) {
        let duration = Duration::try_from_secs_f64(event.seconds).unwrap_or_default();
        let is_test = !TestId::new(id).name().is_empty();
        if event.outcome == "failed" {
            let details = without_framework(&event.details);
            let message = details.split("\n\tat ").next().unwrap_or_default();
            let failure = job.failure(id, message, &details, &self.setup.folder);
            if is_test {
                job.failed(failure, duration);
            } else {
                job.broken(failure);
            }
        } else if is_test {
            job.finished(id, if event.outcome == "passed" { Outcome::Passed } else { Outcome::Skipped }, duration);
        }
    }
}

/// A stack trace without the frames of JUnit, the build tool, the platform and the agent.
fn without_framework(trace: &str) -> String {
    let others =
        ["org.junit.", "junit.", "java.base/", "org.apache.maven.", "org.gradle.", "worker.org.", "jdk.", "rtp_hook."];
    let is_other = |frame: &str| others.iter().any(|start| frame.trim_start_matches("app//").starts_with(start));
    Vec::from_iter(trace.lines().filter(|line| !line.trim_start().strip_prefix("at ").is_some_and(is_other))).join("\n")
}
