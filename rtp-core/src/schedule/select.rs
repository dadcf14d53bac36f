//! Chooses the best tests that fit a count or a time.

use std::time::Duration;

use rustc_hash::FxHashSet;

use super::problem::{Problem, REBUILD_ALLOWANCE};

/// For each slot, whether it runs. A test comes with its prerequisites or not at all, and one
/// that does not fit leaves its room to the next.
pub(super) fn select(problem: &Problem<'_>, top: Option<usize>, budget: Option<Duration>) -> Vec<bool> {
    let budget = budget.filter(|_| problem.is_timed);
    let mut chosen = vec![top.is_none() && budget.is_none(); problem.slots.len()];
    let mut room = top.unwrap_or(usize::MAX);
    let mut time = budget.map_or(f64::INFINITY, |budget| budget.as_secs_f64() / (1.0 + REBUILD_ALLOWANCE));
    let mut built = vec![false; problem.fixtures.len()];
    for &index in &problem.ranked {
        let Some(tests) = missing(problem, &chosen, index, room, time) else { continue };
        let mut fixtures: Vec<usize> = tests
            .iter()
            .flat_map(|&test| problem.slots[test].fixtures.iter().copied())
            .filter(|&fixture| !built[fixture])
            .collect();
        fixtures.sort_unstable();
        fixtures.dedup();
        let price = tests.iter().map(|&test| problem.seconds[test]).sum::<f64>()
            + fixtures.iter().map(|&fixture| problem.fixture_seconds[fixture]).sum::<f64>();
        if price <= time {
            time -= price;
            room -= tests.len();
            tests.into_iter().for_each(|test| chosen[test] = true);
            fixtures.into_iter().for_each(|fixture| built[fixture] = true);
        }
    }
    // A run of nothing would pass for a green one.
    if room > 0
        && !chosen.contains(&true)
        && let Some(&best) = problem.ranked.iter().find(|&&index| problem.after[index].is_empty())
    {
        chosen[best] = true;
    }
    chosen
}

/// A test and all it needs, less what is chosen; nothing as soon as they pass a limit.
fn missing(problem: &Problem<'_>, chosen: &[bool], index: usize, room: usize, mut time: f64) -> Option<Vec<usize>> {
    let mut seen = FxHashSet::default();
    let mut tests = Vec::new();
    let mut pending = vec![index];
    while let Some(test) = pending.pop() {
        if !chosen[test] && seen.insert(test) {
            tests.push(test);
            time -= problem.seconds[test];
            if tests.len() > room || time < 0.0 {
                return None;
            }
            pending.extend(&problem.after[test]);
        }
    }
    Some(tests)
}
