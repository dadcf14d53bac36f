//! Recognises the cases of a parametrized test when their ids differ from run to run.
//!
//! An id changes when it is made from a random value, a time or an address, or from a value that a mutant
//! altered. The runner then runs the function's unknown cases in the place of those that are gone.

use std::collections::{HashMap, HashSet};

use rtp_core::TestId;
use rtp_languages::copy::Report;

/// For each case of `report` that has a new id, the id among `known` that it stands for.
///
/// Cases are paired in their order. `wanted` are the ids that the run was asked for.
pub(super) fn old_ids<'a>(report: &'a Report, known: &'a [String], wanted: &[&str]) -> HashMap<&'a str, &'a str> {
    let is_known: HashSet<&str> = known.iter().map(String::as_str).collect();
    let collected = || report.collected().iter().map(String::as_str);
    let new = by_function(collected().filter(|id| !is_known.contains(id)));
    if new.is_empty() {
        return HashMap::new();
    }
    let is_collected: HashSet<&str> = collected().collect();
    let is_wanted: HashSet<&str> = wanted.iter().copied().collect();
    let mut absent = by_function(known.iter().map(String::as_str).filter(|id| !is_collected.contains(id)));

    let mut pairs = HashMap::new();
    for (function, new_cases) in new {
        let mut old_cases = absent.remove(&function).unwrap_or_default();
        // A case that was not asked for is absent whether its id changed or not. If the numbers
        // agree, all of them changed. Otherwise only those that were asked for are known to have.
        if old_cases.len() != new_cases.len() {
            old_cases.retain(|id| is_wanted.contains(id));
        }
        // Cases that a mutant added count towards the last one.
        let old_cases = old_cases.iter().copied().chain(old_cases.last().copied().into_iter().cycle());
        pairs.extend(new_cases.into_iter().zip(old_cases));
    }
    pairs
}

fn by_function<'a>(ids: impl Iterator<Item = &'a str>) -> HashMap<TestId<'a>, Vec<&'a str>> {
    let mut groups: HashMap<TestId<'_>, Vec<&str>> = HashMap::new();
    for id in ids {
        groups.entry(TestId::new(id).without_case()).or_default().push(id);
    }
    groups
}
