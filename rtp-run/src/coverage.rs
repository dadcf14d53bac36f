//! Which tests ran which lines, read from the recorder's spool.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::ops::RangeInclusive;
use std::path::Path;

use serde::Deserialize;

use crate::error::At;
use crate::{Report, Result};

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
enum Event {
    File {
        path: String,
    },
    Trace {
        file: usize,
        lines: Vec<u32>,
    },
    Fixture {
        instance: u64,
        #[serde(default)]
        ran: Vec<usize>,
    },
    Test {
        id: String,
        #[serde(default)]
        ran: Vec<usize>,
        #[serde(default)]
        fixtures: Vec<u64>,
    },
}

/// The lines that each test of one recorded run executed, its shared fixtures included.
#[derive(Debug, Default)]
pub struct Coverage {
    /// For each file, its sets of lines, with their numbers.
    traces: HashMap<String, Vec<(usize, Vec<u32>)>>,
    tests: HashMap<String, HashSet<usize>>,
    import_lines: HashMap<String, Vec<u32>>,
}

impl Coverage {
    /// Reads what [`Runner::record`](crate::Runner::record) returned.
    pub fn read(report: &Report, spool: &Path) -> Result<Self> {
        let mut coverage = Self { import_lines: report.import_lines.clone(), ..Self::default() };
        for entry in fs::read_dir(spool).at(spool)? {
            let path = entry.at(spool)?.path();
            coverage.add(&String::from_utf8_lossy(&fs::read(&path).at(&path)?));
        }
        Ok(coverage)
    }

    fn add(&mut self, spool: &str) {
        let first: usize = self.traces.values().map(Vec::len).sum();
        let mut next = first;
        let mut paths = Vec::new();
        let mut shared: HashMap<u64, Vec<usize>> = HashMap::new();
        let mut tests = Vec::new();
        for event in spool.lines().filter_map(|line| serde_json::from_str(line).ok()) {
            match event {
                Event::File { path } => paths.push(path),
                Event::Trace { file, lines } => {
                    let path = paths.get(file).cloned().unwrap_or_default();
                    self.traces.entry(path).or_default().push((next, lines));
                    next += 1;
                }
                Event::Fixture { instance, ran } => shared.entry(instance).or_default().extend(ran),
                Event::Test { id, ran, fixtures } => tests.push((id, ran, fixtures)),
            }
        }
        // A fixture's teardown comes after the tests that used it.
        for (id, ran, fixtures) in tests {
            let by_fixtures = fixtures.iter().filter_map(|instance| shared.get(instance)).flatten();
            let traces = ran.iter().chain(by_fixtures).map(|trace| first + trace);
            self.tests.entry(id).or_default().extend(traces);
        }
    }

    /// Whether any of these lines ran while the suite was imported and collected.
    pub fn ran_on_import(&self, path: &str, lines: &RangeInclusive<u32>) -> bool {
        self.import_lines.get(path).is_some_and(|ran| ran.iter().any(|line| lines.contains(line)))
    }

    /// Answers whether a test, given by its id, may have run any of these lines. One that was not
    /// recorded may have.
    pub fn reach(&self, path: &str, lines: &RangeInclusive<u32>) -> impl Fn(&str) -> bool + use<'_> {
        let traces = self.traces.get(path).into_iter().flatten();
        let touching = traces.filter(|(_, ran)| ran.iter().any(|line| lines.contains(line)));
        let numbers: Vec<usize> = touching.map(|(number, _)| *number).collect();
        move |id| self.tests.get(id).is_none_or(|ran| numbers.iter().any(|n| ran.contains(n)))
    }
}
