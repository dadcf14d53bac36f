//! Runs a session's batches with a [`Tool`].
//!
//! Most runners cannot be told an order, so a batch is cut into calls that grow, the best tests first.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::{Duration, Instant};

use rtp_core::TestId;
use rtp_engine::{Batch, Collection, Ending, Failure, Outcome, Runner};

use super::job::{Aftermath, Caller, Job, News};
use super::{Part, Setup, Tool};
use crate::{End, Error, Limits, Result};

const GROWTH: usize = 8;
/// The size of the first call under a budget, when nothing is known of the tests' pace yet.
const FIRST_CALL_IN_A_BUDGET: usize = 8;

/// A [`Tool`] as a session's runner.
pub struct ToolRunner {
    tool: Box<dyn Tool>,
    setup: Setup,
    run: Run,
}

/// What lasts from one batch of a run to the next.
#[derive(Default)]
struct Run {
    /// The tests of the last list, by file.
    listed: HashMap<String, HashSet<String>>,
    /// The listed tests that have had their turn.
    done: HashSet<String>,
    /// The ids that have an outcome, cases and unlisted tests among them.
    reported: HashSet<String>,
    /// The files that cannot run whole, since one of their tests ends the process.
    crashing_files: HashSet<String>,
    calls: u32,
    /// The time that a test of the last call took on average.
    pace: Option<Duration>,
}

impl Run {
    /// The listed test that `id` is, or is a case of. A title may hold brackets of its own.
    fn listed_as<'a>(&self, id: &'a str) -> Option<&'a str> {
        let listed = self.listed.get(TestId::new(id).path())?;
        let starts = id.rmatch_indices('[').map(|(at, _)| &id[..at]);
        [id].into_iter().chain(starts).find(|start| listed.contains(*start))
    }
}

/// Passes a call's news on to the batch.
struct Relay<'a, 'b> {
    batch: &'a mut Batch<'b>,
    run: &'a mut Run,
    chosen: HashSet<&'a str>,
    is_from_source: bool,
    /// The files of which only a part runs. Some runners call the rest skipped.
    filtered_files: HashSet<&'a str>,
}

impl Caller for Relay<'_, '_> {
    fn tell(&mut self, news: News<'_>) {
        match news {
            News::Started(id) => self.batch.started(id),
            News::Finished(id, outcome, duration, failure) => {
                let listed = self.run.listed_as(id);
                let may_be_filtered = self.filtered_files.contains(TestId::new(id).path());
                let is_wanted = match listed {
                    Some(listed) => self.chosen.contains(listed),
                    None => self.is_from_source && !(may_be_filtered && outcome == Outcome::Skipped),
                };
                // A test that only came along has its own turn. If it fails, though, that is never kept quiet.
                if is_wanted || failure.is_some() {
                    self.run.done.extend(listed.filter(|listed| is_wanted || *listed == id).map(str::to_owned));
                    failure.into_iter().for_each(|failure| self.batch.failed(failure));
                    if self.run.reported.insert(id.to_owned()) {
                        self.batch.finished(id, outcome, duration);
                    }
                }
            }
            News::Broken(failure) => self.batch.failed(failure),
            News::Absent(id) => drop(self.run.done.insert(id.to_owned())),
            News::Warning(warning) => self.batch.warn(warning),
            News::LeftOut(what) => self.batch.fall_back(what),
        }
    }

    fn is_cancelled(&mut self) -> bool {
        // It lets the listener show that time passes.
        self.batch.should_stop();
        self.batch.is_cancelled()
    }

    fn failures_left(&self) -> Option<usize> {
        self.batch.failures_left()
    }

    fn workers(&self) -> Option<usize> {
        self.batch.workers()
    }
}

impl ToolRunner {
    /// `setup` is the one that `tool` was made with.
    pub fn new(tool: Box<dyn Tool>, setup: &Setup) -> Self {
        Self { tool, setup: setup.clone(), run: Run::default() }
    }

    fn with_job<T>(
        &mut self,
        batch: &mut Batch<'_>,
        parts: &[Part],
        work: impl FnOnce(&mut dyn Tool, &mut Job<'_>) -> Result<T>,
    ) -> Result<(T, Aftermath)> {
        let (snapshot, limits) = (batch.snapshot().clone(), Limits::for_each_test(batch.timeout()));
        let mut relay = Relay {
            batch,
            run: &mut self.run,
            chosen: parts.iter().flat_map(|part| &part.tests).map(String::as_str).collect(),
            is_from_source: self.tool.style().is_from_source,
            filtered_files: parts.iter().filter(|part| !part.is_whole).map(|part| part.path.as_str()).collect(),
        };
        let mut job = Job::new(&mut relay, snapshot, &self.setup, limits);
        let (result, aftermath) = (work(&mut *self.tool, &mut job)?, job.end());
        if aftermath.is_unbuildable {
            batch.end_run(Ending::Aborted("the project does not compile".to_owned()));
        }
        Ok((result, aftermath))
    }

    fn run_batch(&mut self, batch: &mut Batch<'_>) -> Result<rtp_core::Result<()>> {
        let files = batch.files().map(|places| files_in(places, batch));
        let (ids, aftermath) = self.with_job(batch, &[], |tool, job| tool.list(files.as_deref(), job))?;
        if aftermath.is_unbuildable {
            return Ok(Ok(()));
        }
        self.run.listed.clear();
        for id in &ids {
            self.run.listed.entry(TestId::new(id).path().to_owned()).or_default().insert(id.clone());
        }
        let is_from_source = self.tool.style().is_from_source;
        let order =
            match batch.order(&if is_from_source { Collection::from_source(&ids) } else { Collection::of(&ids) }) {
                Ok(order) => order,
                Err(error) => return Ok(Err(error)),
            };
        let mut queue =
            VecDeque::from_iter(order.tests().iter().map(|&test| ids[test].as_str()).zip(order.time_needed()));
        while !batch.should_stop() {
            let left = batch.time_left().unwrap_or(Duration::MAX);
            let fitting = queue.iter().take(self.next_size(batch)).take_while(|(_, needed)| **needed <= left).count();
            let mut tests = Vec::from_iter(queue.drain(..fitting).map(|(id, _)| id));
            if tests.is_empty() {
                break;
            }
            // Loading a file is most of such a runner's cost, so a file is not split between calls for the order's sake.
            if is_from_source && batch.time_left().is_none() {
                let files: HashSet<&str> = tests.iter().map(|id| TestId::new(id).path()).collect();
                tests.extend(queue.iter().map(|(id, _)| *id).filter(|id| files.contains(TestId::new(id).path())));
                queue.retain(|(id, _)| !files.contains(TestId::new(id).path()));
            }
            let (started, count) = (Instant::now(), tests.len());
            self.run_past_crashes(tests, batch)?;
            self.run.calls += 1;
            self.run.pace = Some(started.elapsed().div_f64(count as f64));
        }
        Ok(Ok(()))
    }

    fn next_size(&self, batch: &Batch<'_>) -> usize {
        let growth = GROWTH.saturating_pow(self.run.calls);
        let size = self.tool.style().first_call.saturating_mul(growth);
        // A call is not cut short, so it gets no more tests than the budget seems to have room for.
        let Some(left) = batch.time_left() else { return size };
        let fitting = self.run.pace.map_or(usize::MAX, |pace| left.div_duration_f64(pace) as usize);
        size.min(FIRST_CALL_IN_A_BUDGET.saturating_mul(growth)).min(fitting).max(1)
    }

    /// Runs `tests`. If their process dies, it finds the test that is to blame, and runs the others.
    fn run_past_crashes(&mut self, tests: Vec<&str>, batch: &mut Batch<'_>) -> Result<()> {
        let (mut calls, mut unexplained) = (vec![tests], None);
        while let Some(mut tests) = calls.pop().filter(|_| !batch.should_stop()) {
            self.drop_done(&mut tests, batch);
            let Some(first) = tests.first().map(|id| TestId::new(id).path()) else { continue };
            let Aftermath { death, running, .. } = self.call(&tests, batch)?;
            self.drop_done(&mut tests, batch);
            let Some((end, output)) = death else { continue };

            let files = Part::group(&tests, |_| false);
            if let [id] = &running[..] {
                self.blame(id, &end, &output, batch);
                unexplained = None;
                calls.push(tests);
            } else if running.is_empty() && files.len() <= 1 {
                let path = files.first().map_or(first, |part| &part.path);
                batch.failed(with_output(
                    path,
                    &format!("its process {end}, and no single test can be blamed"),
                    &output,
                ));
                tests.iter().for_each(|id| batch.settle(id));
                self.run.done.extend(tests.iter().map(|&id| id.to_owned()));
                unexplained = None;
            } else {
                unexplained = Some(with_output(first, &format!("a process with its tests {end}"), &output));
                match self.split(tests, &running, &files) {
                    smaller if smaller.len() > 1 => calls.extend(smaller.into_iter().rev()),
                    // The cases of one test ran side by side.
                    smaller => smaller.concat().into_iter().for_each(|id| self.blame(id, &end, "", batch)),
                }
            }
        }
        // The tests that it took together passed one by one. The plain runner would have failed all the same.
        unexplained.into_iter().for_each(|failure| batch.failed(failure));
        Ok(())
    }

    /// Smaller calls: each test that was running by itself, or else half of the files.
    fn split<'a>(&self, tests: Vec<&'a str>, running: &[String], files: &[Part]) -> Vec<Vec<&'a str>> {
        let suspects: HashSet<&str> = running.iter().filter_map(|id| self.run.listed_as(id)).collect();
        let (alone, others): (Vec<&str>, Vec<&str>) = tests.into_iter().partition(|id| suspects.contains(id));
        let mut calls = Vec::from_iter(alone.into_iter().map(|id| vec![id]));
        let first_half = &files[..if calls.is_empty() { files.len() / 2 } else { 0 }];
        let (early, late) =
            others.into_iter().partition(|id| first_half.iter().any(|it| it.path == TestId::new(id).path()));
        calls.extend([early, late]);
        calls.retain(|tests| !tests.is_empty());
        calls
    }

    fn drop_done(&self, tests: &mut Vec<&str>, batch: &mut Batch<'_>) {
        tests.extract_if(.., |id| self.run.done.contains(*id)).for_each(|id| batch.settle(id));
    }

    fn blame(&mut self, id: &str, end: &End, output: &str, batch: &mut Batch<'_>) {
        let (outcome, duration, message) = match (end, batch.timeout()) {
            (End::TimedOut, Some(limit)) => {
                (Outcome::TimedOut, limit, format!("it took longer than {:.2} s", limit.as_secs_f64()))
            }
            _ => (Outcome::Crashed, Duration::ZERO, "it ended its process".to_owned()),
        };
        batch.failed(with_output(id, &message, output));
        batch.finished(id, outcome, duration);
        let path = TestId::new(id).path();
        // A test that was not listed cannot be left out by name, so what is left of its file cannot run.
        let lost = self.run.listed.get(path).filter(|_| self.run.crashing_files.contains(path));
        let lost = Vec::from_iter(lost.filter(|_| self.run.reported.contains(id)).into_iter().flatten().cloned());
        self.run.done.extend(self.run.listed_as(id).map(str::to_owned).into_iter().chain(lost));
        self.run.reported.insert(id.to_owned());
        self.run.crashing_files.insert(path.to_owned());
    }

    fn call(&mut self, tests: &[&str], batch: &mut Batch<'_>) -> Result<Aftermath> {
        let (run, chosen) = (&self.run, HashSet::<&str>::from_iter(tests.iter().copied()));
        let has_had_turn = |id: &String| run.done.contains(id) || chosen.contains(id.as_str());
        let parts = Part::group(tests, |part| {
            !run.crashing_files.contains(&part.path)
                && run.listed.get(&part.path).into_iter().flatten().all(has_had_turn)
        });
        let ((), aftermath) = self.with_job(batch, &parts, |tool, job| tool.run(&parts, job))?;
        let has_run_all = aftermath.death.is_none() && !aftermath.is_unbuildable && batch.failures_left() != Some(0);
        if has_run_all && self.tool.style().is_from_source {
            for part in parts {
                // In a whole file, a test without an outcome does not exist. In a part, its name may have been missed.
                let missed = part.tests.iter().find(|id| !part.is_whole && !self.run.done.contains(*id));
                missed.into_iter().for_each(|id| batch.warn(&format!("the runner found no test {id} by that name")));
                self.run.done.extend(part.tests);
            }
        }
        Ok(aftermath)
    }
}

fn with_output(id: &str, message: &str, output: &str) -> Failure {
    Failure::new(id, message).with_details(format!("{message}\n{output}").trim_end())
}

/// The test files that are, or are inside, one of `places`.
fn files_in(places: &[String], batch: &Batch<'_>) -> Vec<String> {
    let known = Vec::from_iter(batch.snapshot().suite().files().iter().map(|file| file.path()));
    let inside = |place: &String| {
        let files = Vec::from_iter(known.iter().filter(|path| TestId::new(place).contains(TestId::new(path))));
        if files.is_empty() { vec![place.clone()] } else { files.into_iter().map(|&path| path.to_owned()).collect() }
    };
    places.iter().flat_map(inside).collect()
}

impl Runner for ToolRunner {
    fn owns(&self, id: TestId<'_>) -> bool {
        self.tool.owns(id)
    }

    fn has_recorder(&self) -> bool {
        false
    }

    fn typical_test(&self) -> Duration {
        self.tool.typical_test()
    }

    fn start_early(&mut self, _workers: usize) -> rtp_core::Result<()> {
        self.tool.check().map_err(rtp_core::Error::other)
    }

    fn run(&mut self, batch: &mut Batch<'_>) -> rtp_core::Result<()> {
        if batch.spool().is_some_and(|(_, wants_coverage)| wants_coverage) {
            batch.warn("lines are recorded only for Python; for other languages rtp keeps outcomes and durations");
        }
        match self.run_batch(batch) {
            Ok(result) => return result,
            Err(Error::Cancelled) => {}
            Err(error @ Error::Tool { .. }) if self.setup.arguments.is_empty() => {
                batch.end_run(Ending::Broken(error.to_string()));
            }
            Err(error @ Error::Tool { .. }) => batch.end_run(Ending::Refused(error.to_string())),
            Err(error) => return Err(rtp_core::Error::other(error)),
        }
        Ok(())
    }

    fn finish(&mut self, _batch: &mut Batch<'_>) -> rtp_core::Result<()> {
        self.run = Run::default();
        Ok(())
    }
}
