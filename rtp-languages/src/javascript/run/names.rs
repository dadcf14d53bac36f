//! Gives a test that has run the id of the test in the source that made it.
//!
//! If its titles are not those of the source, as with `.each`, they are its case.

use std::collections::HashMap;

use rtp_core::{Snapshot, TestCase};

use crate::javascript::titles::{Title, on_one_line};

/// The ids of one call.
#[derive(Default)]
pub(super) struct Names {
    times: HashMap<String, usize>,
}

impl Names {
    /// `titles` are those of its groups and its own. `line` may be in a helper's file, or wrong after a transform.
    pub fn id(&mut self, path: &str, titles: &[String], line: Option<u32>, snapshot: &Snapshot) -> String {
        let titles = Vec::from_iter(titles.iter().map(|title| on_one_line(title)));
        let file = snapshot.suite().files().iter().find(|file| file.path() == path);
        let in_source = file.map_or(&[][..], |file| file.tests());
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
        let (function, case) = match source.map(TestCase::id) {
            Some(id) if !is_own_title(id) => (id.to_owned(), Some(titles.join(" > "))),
            id => (id.map_or(written.clone(), str::to_owned), None),
        };
        let times = self.times.entry(format!("{function}[{case:?}")).and_modify(|times| *times += 1).or_insert(1);
        match Vec::from_iter(case.into_iter().chain((*times > 1).then(|| format!("#{times}")))).join(" ") {
            case if case.is_empty() => function,
            case => format!("{function}[{case}]"),
        }
    }
}
