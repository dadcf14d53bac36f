//! Orders the chosen tests: by rank, except where that would rebuild costly fixtures.
//!
//! Leaving a module while some of its tests wait means building its fixtures again. A small
//! allowance pays for that, and so is spent at the top of the ranking, where order matters most.
//! When a rebuild is not worth it or cannot be paid for, the waiting tests run first.

use std::collections::VecDeque;

use super::problem::{Problem, REBUILD_ALLOWANCE};

pub(super) fn sequence(problem: &Problem<'_>, chosen: &[bool]) -> Vec<usize> {
    let slots = &problem.slots;
    let mut priority = vec![0; slots.len()];
    for (place, &index) in problem.ranked.iter().enumerate() {
        priority[index] = place;
    }
    // A prerequisite is as pressing as what needs it; ties keep the runner's order, so sorting
    // by priority puts it first.
    for index in (0..slots.len()).rev().filter(|&index| chosen[index]) {
        for &needed in &problem.after[index] {
            priority[needed] = priority[needed].min(priority[index]);
        }
    }
    let mut run = Run::new(problem, chosen);
    let all: Vec<usize> = (0..slots.len()).collect();
    for stage in all.chunk_by(|_, &next| !slots[next].barrier) {
        let mut tests: Vec<usize> = stage.iter().copied().filter(|&index| chosen[index]).collect();
        tests.sort_by_key(|&index| priority[index]);
        run.stage(&tests);
    }
    run.order
}

/// The tests of the current stage that use a fixture and have not run.
#[derive(Clone, Default)]
struct Waiting {
    /// Best first. Those behind the front may have run already.
    tests: VecDeque<usize>,
    seconds: f64,
}

struct Run<'a> {
    problem: &'a Problem<'a>,
    chosen: &'a [bool],
    order: Vec<usize>,
    done: Vec<bool>,
    /// The fixtures that are set up now, costliest first.
    live: Vec<usize>,
    waiting: Vec<Waiting>,
    allowance: f64,
}

impl<'a> Run<'a> {
    fn new(problem: &'a Problem<'a>, chosen: &'a [bool]) -> Self {
        let slots = &problem.slots;
        let mut built = vec![false; problem.fixture_seconds.len()];
        let mut total = 0.0;
        for index in (0..slots.len()).filter(|&index| chosen[index]) {
            total += problem.seconds[index];
            for &fixture in &slots[index].fixtures {
                if !std::mem::replace(&mut built[fixture], true) {
                    total += problem.fixture_seconds[fixture];
                }
            }
        }
        Self {
            problem,
            chosen,
            order: Vec::new(),
            done: vec![false; slots.len()],
            live: Vec::new(),
            waiting: vec![Waiting::default(); built.len()],
            allowance: total * REBUILD_ALLOWANCE,
        }
    }

    fn stage(&mut self, tests: &[usize]) {
        for &test in tests {
            for &fixture in &self.problem.slots[test].fixtures {
                self.waiting[fixture].tests.push_back(test);
                self.waiting[fixture].seconds += self.problem.seconds[test];
            }
        }
        for &wanted in tests {
            while !self.done[wanted] {
                let mut next = self.instead_of(wanted);
                self.run(next);
                while self.problem.glued.get(next + 1) == Some(&true) && self.chosen[next + 1] {
                    next += 1;
                    self.run(next);
                }
            }
        }
    }

    /// The best test that leaves standing the fixtures which should not be rebuilt.
    fn instead_of(&self, wanted: usize) -> usize {
        let mut pick = wanted;
        let mut allowance = self.allowance;
        let mut protected = Vec::new();
        for &fixture in &self.live {
            let (waiting, price) = (&self.waiting[fixture], self.problem.fixture_seconds[fixture]);
            if waiting.tests.is_empty() {
                continue;
            }
            if price <= allowance && price < waiting.seconds {
                if self.tears_down(pick, fixture) {
                    allowance -= price;
                }
                continue;
            }
            if self.tears_down(pick, fixture) {
                let fits =
                    |&&test: &&usize| self.is_ready(test) && !protected.iter().any(|&kept| self.tears_down(test, kept));
                let Some(&other) = waiting.tests.iter().find(fits) else { continue };
                pick = other;
            }
            protected.push(fixture);
        }
        pick
    }

    fn is_ready(&self, test: usize) -> bool {
        !self.done[test] && self.problem.after[test].iter().all(|&needed| self.done[needed])
    }

    fn tears_down(&self, test: usize, fixture: usize) -> bool {
        let problem = self.problem;
        let (slot, live) = (&problem.slots[test], &problem.fixtures[fixture]);
        let replaces = |&other: &usize| {
            let needed = &problem.fixtures[other];
            other != fixture && needed.key == live.key && needed.within == live.within
        };
        !live.outlives(&slot.id) || slot.fixtures.iter().any(replaces)
    }

    fn run(&mut self, test: usize) {
        let problem = self.problem;
        let mut live = std::mem::take(&mut self.live);
        live.retain(|&fixture| {
            let lost = self.tears_down(test, fixture);
            if lost && !self.waiting[fixture].tests.is_empty() {
                self.allowance = (self.allowance - problem.fixture_seconds[fixture]).max(0.0);
            }
            !lost
        });
        self.done[test] = true;
        self.order.push(test);
        for &fixture in &problem.slots[test].fixtures {
            let waiting = &mut self.waiting[fixture];
            waiting.seconds -= problem.seconds[test];
            while waiting.tests.front().is_some_and(|&first| self.done[first]) {
                waiting.tests.pop_front();
            }
            if !live.contains(&fixture) {
                live.push(fixture);
            }
        }
        live.sort_by(|&a, &b| problem.fixture_seconds[b].total_cmp(&problem.fixture_seconds[a]));
        self.live = live;
    }
}
