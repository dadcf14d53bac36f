//! Gives a test that has run the id of the test in the source that made it.
//!
//! If its titles are not those of the source, as with `.each`, they are its case.

use std::collections::HashMap;

use rtp_core::{Snapshot, TestCase, TestId};

use crate::javascript::titles::{Title, on_one_line};

/// The ids of one run.
#[derive(Default)]
pub(super) struct Names {
    /// How often each function and case has ended.
    times: HashMap<(String, Option<String>), usize>,
}

/// The tests that the source shows in a file.
pub(super) fn tests_in<'a>(snapshot: &'a Snapshot, path: &str) -> &'a [TestCase] {
    snapshot.suite().files().iter().find(|file| file.path() == path).map_or(&[], |file| file.tests())
}

impl Names {
    /// The id that a test will get when it ends.
    pub fn next_id(&self, path: &str, titles: &[String], line: Option<u32>, snapshot: &Snapshot) -> String {
        let name = function_and_case(path, titles, line, snapshot);
        spelled(&name, self.times.get(&name).unwrap_or(&0) + 1)
    }

    /// The id of a test that has ended, which no other then gets.
    pub fn take_id(&mut self, path: &str, titles: &[String], line: Option<u32>, snapshot: &Snapshot) -> String {
        let name = function_and_case(path, titles, line, snapshot);
        let times = self.times.entry(name.clone()).and_modify(|times| *times += 1).or_insert(1);
        spelled(&name, *times)
    }
}

fn spelled((function, case): &(String, Option<String>), times: usize) -> String {
    match (case, times) {
        (None, 1) => function.clone(),
        (None, _) if TestId::new(function).name().is_empty() => function.clone(),
        (None, _) => format!("{function}[#{times}]"),
        (Some(case), 1) => format!("{function}[{case}]"),
        (Some(case), _) => format!("{function}[{case} #{times}]"),
    }
}

/// `titles` are those of its groups and its own. `line` may be in a helper's file, or wrong after a transform.
fn function_and_case(
    path: &str,
    titles: &[String],
    line: Option<u32>,
    snapshot: &Snapshot,
) -> (String, Option<String>) {
    if titles.is_empty() {
        return (path.to_owned(), None);
    }
    let titles = Vec::from_iter(titles.iter().map(|title| on_one_line(title)));
    let in_source = tests_in(snapshot, path);
    let is_here = |test: &&TestCase| line.is_some_and(|line| test.lines().contains(&line));
    let own = titles.last().map_or("", String::as_str);
    let has_title = |test: &&TestCase| Title::of(test.definition().name()).matches(own);
    let has_groups = |test: &&TestCase| {
        let mut outward = titles.iter().rev();
        test.definition().names_outward().all(|name| outward.any(|title| Title::of(name).matches(title)))
    };
    let written = format!("{path}::{}", titles.join("::"));
    let source = (in_source.iter().filter(is_here).find(has_title))
        .or_else(|| in_source.iter().find(|test| test.id() == written))
        // A subtest is inside the test that starts it.
        .or_else(|| in_source.iter().filter(is_here).find(has_groups))
        .or_else(|| in_source.iter().filter(has_title).find(has_groups));
    let is_own_title =
        |id: &str| id.strip_prefix(&written).is_some_and(|rest| rest.is_empty() || rest.starts_with(" #"));
    match source.map(TestCase::id) {
        Some(id) if !is_own_title(id) => (id.to_owned(), Some(titles.join(" > "))),
        id => (id.map_or(written.clone(), str::to_owned), None),
    }
}
