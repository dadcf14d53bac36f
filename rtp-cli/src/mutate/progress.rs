//! Shows how far a campaign has come: a bar on a terminal, and a line now and then in a log.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar};
use rtp::mutate::CampaignEvent;

use super::suite::progress_bar;
use crate::change::count;
use crate::output;

/// How long a step runs before its first line in a log, and how long between further lines.
const FIRST_LINE: Duration = Duration::from_secs(2);
const BETWEEN_LINES: Duration = Duration::from_secs(10);

pub struct Progress {
    bar: ProgressBar,
    budget: Option<Duration>,
    started: Instant,
    step: Mutex<Step>,
}

/// A control run, which counts tests, or the trying of mutants, which counts mutants.
struct Step {
    counts_tests: bool,
    started: Instant,
    next_line: Instant,
}

impl Step {
    fn new(counts_tests: bool) -> Self {
        let started = Instant::now();
        Self { counts_tests, started, next_line: started + FIRST_LINE }
    }
}

impl Progress {
    pub fn new(budget: Option<Duration>) -> Self {
        Self {
            bar: progress_bar("copying the project"),
            budget,
            started: Instant::now(),
            step: Mutex::new(Step::new(true)),
        }
    }

    pub fn show(&self, event: CampaignEvent<'_>) {
        match event {
            CampaignEvent::Checking(None) => self.begin("control run of the whole suite".to_owned(), None),
            CampaignEvent::Checking(Some(tests)) => {
                self.begin(format!("control run of {} that the records point to", count(tests, "test")), None);
            }
            CampaignEvent::Repeating(tests) => self.begin(format!("repeating {}", count(tests, "test")), None),
            CampaignEvent::Trying(mutants) => self.begin(format!("trying {}", count(mutants, "mutant")), Some(mutants)),
            CampaignEvent::Tried => {
                self.bar.inc(1);
                self.log(&mut self.step());
            }
            _ => {}
        }
    }

    /// A run has finished `done` of its tests. While mutants are tried, it is they that are counted.
    pub fn tests_ran(&self, done: usize, all: usize) {
        let mut step = self.step();
        if step.counts_tests {
            self.bar.set_length(all as u64);
            self.bar.set_position(done as u64);
            self.log(&mut step);
        }
    }

    pub fn finish(&self) {
        self.bar.finish_and_clear();
    }

    fn step(&self) -> MutexGuard<'_, Step> {
        self.step.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn begin(&self, name: String, mutants: Option<usize>) {
        *self.step() = Step::new(mutants.is_none());
        if self.bar.is_hidden() {
            output::note(&name);
        }
        self.bar.reset();
        self.bar.set_length(mutants.unwrap_or(0) as u64);
        self.bar.set_message(name);
    }

    fn log(&self, step: &mut Step) {
        let (done, all, now) = (self.bar.position(), self.bar.length().unwrap_or(0), Instant::now());
        if !self.bar.is_hidden() || now < step.next_line || done == 0 || done >= all {
            return;
        }
        step.next_line = now + BETWEEN_LINES;
        let noun = if step.counts_tests { "tests" } else { "mutants" };
        let mut line = format!("{done} of {all} {noun}, {} left", time_left(now - step.started, done, all));
        if let Some(budget) = self.budget {
            line += &format!(" ({} of the budget)", HumanDuration(budget.saturating_sub(now - self.started)));
        }
        output::note(line);
    }
}

/// How long the rest will take at the pace so far.
pub fn time_left(elapsed: Duration, done: u64, all: u64) -> HumanDuration {
    HumanDuration(elapsed.mul_f64(all.saturating_sub(done) as f64 / done.max(1) as f64))
}
