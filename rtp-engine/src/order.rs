//! The one policy by which collected tests are put in order: rank, fixture cost, constraints and limits.

use std::collections::HashMap;
use std::time::Duration;

use rtp_core::schedule::{Keep, Schedule, SharedFixture, Slot};
use rtp_core::{Error, Result};
use rtp_trace::Records;

use crate::Collection;

/// A spare test that takes more than this share of the budget waits for the cheaper ones.
const SMALL_SHARE_OF_BUDGET: f64 = 0.05;
/// Shards each set up a fixture of their own, unless that costs more than this share of its tests' time.
const SHARE_WORTH_ONE_SHARD: f64 = 0.2;
/// A fixture that was never timed stays in one shard if no more than this many tests use it.
const UNTIMED_FIXTURE_USERS: usize = 200;

/// Which of a [`Collection`]'s tests to run, and in what order.
#[derive(Clone, Debug, Default)]
pub struct Order {
    pub(crate) tests: Vec<usize>,
    pub(crate) time_needed: Vec<Duration>,
    pub(crate) not_asked: Vec<usize>,
}

impl Order {
    /// Indices into the collection. The other tests are to be deselected.
    pub fn tests(&self) -> &[usize] {
        &self.tests
    }

    /// For each of those, how much of the budget must be left for it to start. The first that lacks it ends the batch.
    pub fn time_needed(&self) -> &[Duration] {
        &self.time_needed
    }

    /// The indices of the tests that are no part of the run, such as another shard's. No limit has left those out.
    pub fn not_asked(&self) -> &[usize] {
        &self.not_asked
    }
}

/// What the tests and fixtures of a collection took when they were last timed.
pub(crate) struct Costs {
    pub tests: Vec<Option<Duration>>,
    pub fixtures: Vec<Option<Duration>>,
}

impl Costs {
    pub fn recorded(collection: &Collection, records: &Records) -> Self {
        Self {
            tests: collection.ids().map(|id| records.duration(id)).collect(),
            fixtures: collection.fixtures.iter().map(|fixture| records.fixture_cost(&fixture.key)).collect(),
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct OrderLimits {
    pub top: Option<usize>,
    /// The time that each worker has.
    pub budget: Option<Duration>,
    pub workers: usize,
    pub keep: Option<Keep>,
    /// Whether a budget that the chosen tests leave unspent goes to further ones.
    pub adds_spares: bool,
}

/// The indices of `best_first`, and of the tests that they need, in the order in which they should run.
/// `duration` says how long a test takes, if that is known.
pub fn order_tests(
    collection: &Collection,
    best_first: &[usize],
    duration: impl Fn(&str) -> Option<Duration>,
) -> Result<Vec<usize>> {
    collection.check()?;
    let costs =
        Costs { tests: collection.ids().map(duration).collect(), fixtures: vec![None; collection.fixtures.len()] };
    let best_first = with_prerequisites(collection, best_first, |_| true);
    Ok(order(collection, &best_first, &costs, OrderLimits { keep: collection.keep, ..OrderLimits::default() })?.tests)
}

/// `tests`, and after them the further ones that they need and that `can_run`.
pub(crate) fn with_prerequisites(
    collection: &Collection,
    tests: &[usize],
    can_run: impl Fn(usize) -> bool,
) -> Vec<usize> {
    let mut is_in = vec![false; collection.tests.len()];
    let mut all: Vec<usize> = tests.iter().copied().filter(|&test| test < collection.tests.len()).collect();
    all.iter().for_each(|&test| is_in[test] = true);
    let mut next = 0;
    while let Some(&test) = all.get(next) {
        for &needed in &collection.tests[test].after {
            if !is_in[needed] && can_run(needed) {
                is_in[needed] = true;
                all.push(needed);
            }
        }
        next += 1;
    }
    all
}

/// Orders the tests in `best_first`, which may be any part of the collection.
pub(crate) fn order(
    collection: &Collection,
    best_first: &[usize],
    costs: &Costs,
    limits: OrderLimits,
) -> Result<Order> {
    let stages = stages(collection);
    let mut members = best_first.to_vec();
    members.sort_unstable();
    let slot_of = |test: &usize| members.binary_search(test).ok();
    let slots = members.iter().enumerate().map(|(slot, &index)| {
        let test = &collection.tests[index];
        Slot::new(&test.id)
            .with_duration(costs.tests[index])
            .with_prerequisites(test.after.iter().filter_map(slot_of).collect())
            .with_fixtures(test.fixtures.clone())
            .with_barrier(slot > 0 && stages[members[slot - 1]] != stages[index])
            .with_urgency(test.urgent)
    });
    let fixtures = collection.fixtures.iter().zip(&costs.fixtures);
    let fixtures = fixtures.map(|(fixture, cost)| SharedFixture::new(&fixture.key, &fixture.within, *cost));
    let workers = u32::try_from(limits.workers.max(1)).unwrap_or(u32::MAX);
    let schedule = Schedule::new(slots.collect(), fixtures.collect())
        .map_err(Error::other)?
        .with_top(limits.top)
        .with_budget(limits.budget.map(|budget| budget.saturating_mul(workers)))
        .with_keep(limits.keep);
    let planned = schedule.plan_in_order(best_first.iter().filter_map(slot_of));

    let mut tests: Vec<usize> = planned.into_iter().map(|slot| members[slot]).collect();
    let mut time_needed = vec![Duration::ZERO; tests.len()];
    if let Some(budget) = limits.budget.filter(|_| limits.adds_spares && limits.keep.is_none()) {
        let room = limits.top.map_or(usize::MAX, |top| top.saturating_sub(tests.len()));
        for (test, cost) in spares(collection, best_first, &tests, &stages, costs, budget).into_iter().take(room) {
            tests.push(test);
            time_needed.push(cost);
        }
    }
    Ok(Order { tests, time_needed, not_asked: Vec::new() })
}

/// For each test, how many barriers stand at or before it.
fn stages(collection: &Collection) -> Vec<usize> {
    let count = |stage: &mut usize, is_barrier: bool| {
        *stage += usize::from(is_barrier);
        Some(*stage)
    };
    collection.tests.iter().map(|test| test.barrier).scan(0, count).collect()
}

/// The tests that did not fit by their estimates and could still follow the chosen ones, each with its estimate.
///
/// Recorded durations can be several times too long, as when they were taken on a slower machine.
fn spares(
    collection: &Collection,
    best_first: &[usize],
    chosen: &[usize],
    stages: &[usize],
    costs: &Costs,
    budget: Duration,
) -> Vec<(usize, Duration)> {
    let mut is_chosen = vec![false; collection.tests.len()];
    chosen.iter().for_each(|&test| is_chosen[test] = true);
    let last_stage = chosen.last().map_or(0, |&test| stages[test]);
    let can_follow = |&&test: &&usize| {
        let needs = &collection.tests[test].after;
        !is_chosen[test] && stages[test] >= last_stage && needs.iter().all(|&needed| is_chosen[needed])
    };
    let with_cost = |&test: &usize| {
        let fixtures = collection.tests[test].fixtures.iter().filter_map(|&fixture| costs.fixtures[fixture]);
        (test, fixtures.chain(costs.tests[test]).sum::<Duration>())
    };
    let mut spares: Vec<_> =
        best_first.iter().filter(can_follow).map(with_cost).filter(|(_, cost)| *cost <= budget).collect();
    let small = budget.mul_f64(SMALL_SHARE_OF_BUDGET);
    spares.sort_by_key(|&(test, cost)| (stages[test], cost.max(small)));
    spares
}

/// Joins the tests that need each other, are kept together, or share a fixture that is not worth building twice.
pub(crate) fn units(collection: &Collection, tests: &[usize], costs: &Costs, keep: Option<Keep>) -> Vec<usize> {
    let mut users: Vec<Vec<usize>> = vec![Vec::new(); collection.fixtures.len()];
    let mut first_of_group: HashMap<&str, usize> = HashMap::new();
    let mut joined = DisjointSets((0..collection.tests.len()).collect());
    for &index in tests {
        let test = &collection.tests[index];
        test.after.iter().for_each(|&needed| joined.join(index, needed));
        for group in test.group.as_deref().into_iter().chain(keep.and_then(|keep| keep.group(&test.id))) {
            joined.join(index, *first_of_group.entry(group).or_insert(index));
        }
        for &fixture in test.fixtures.iter().filter(|&&fixture| !collection.spans_files(index, fixture)) {
            users[fixture].push(index);
        }
    }
    for (users, cost) in users.iter().zip(&costs.fixtures) {
        let time: Duration = users.iter().filter_map(|&test| costs.tests[test]).sum();
        if cost.map_or(users.len() <= UNTIMED_FIXTURE_USERS, |cost| cost > time.mul_f64(SHARE_WORTH_ONE_SHARD)) {
            users.windows(2).for_each(|pair| joined.join(pair[0], pair[1]));
        }
    }
    tests.iter().map(|&test| joined.representative(test)).collect()
}

/// For each member, another member of its set. Following those ends at the one that stands for the set.
pub(crate) struct DisjointSets(pub Vec<usize>);

impl DisjointSets {
    pub fn representative(&mut self, mut member: usize) -> usize {
        while self.0[member] != member {
            self.0[member] = self.0[self.0[member]];
            member = self.0[member];
        }
        member
    }

    pub fn join(&mut self, one: usize, other: usize) {
        let one = self.representative(one);
        self.0[one] = self.representative(other);
    }
}
