//! Which tests ran which lines in one spooled run, by line number, for files that have not changed since.

use std::ops::RangeInclusive;
use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Error;
use crate::events::{self, Event};

/// The lines that each test of one run executed, its shared fixtures and traced child processes included.
#[derive(Debug, Default)]
pub struct LinesRun {
    /// For each file, its sets of lines, with their numbers.
    traces: FxHashMap<String, Vec<(usize, Vec<u32>)>>,
    trace_count: usize,
    tests: FxHashMap<String, FxHashSet<usize>>,
    imported: FxHashSet<usize>,
}

impl LinesRun {
    /// Reads a spool folder.
    pub fn read(folder: &Path) -> Result<Self, Error> {
        let mut lines = Self::default();
        for path in events::files(folder)? {
            lines.read_file(&path)?;
        }
        Ok(lines)
    }

    fn read_file(&mut self, path: &Path) -> Result<(), Error> {
        // Each file numbers its traces from zero.
        let first = self.trace_count;
        let renumber = |traces: Vec<usize>| traces.into_iter().map(move |trace| first.saturating_add(trace));
        let mut paths = Vec::new();
        let mut shared: FxHashMap<u64, Vec<usize>> = FxHashMap::default();
        let mut tests = Vec::new();
        events::read(path, |event| {
            match event {
                Event::File { path, .. } => paths.push(path),
                Event::Trace { file, lines, .. } => {
                    self.traces.entry(paths.get(file)?.clone()).or_default().push((self.trace_count, lines));
                    self.trace_count += 1;
                }
                Event::Imported { ran } => self.imported.extend(renumber(ran)),
                Event::Fixture { instance, ran, .. } => shared.entry(instance).or_default().extend(renumber(ran)),
                Event::Test { id, ran, fixtures, .. } => tests.push((id, ran, fixtures)),
                Event::Start { .. } | Event::Collected { .. } | Event::Later => {}
            }
            Some(())
        })?;
        // A fixture's teardown comes after the tests that used it.
        for (id, ran, fixtures) in tests {
            let by_fixtures = fixtures.iter().filter_map(|instance| shared.get(instance)).flatten().copied();
            self.tests.entry(id).or_default().extend(renumber(ran).chain(by_fixtures));
        }
        Ok(())
    }

    /// Whether any of these lines of a function ran while a module was imported.
    pub fn ran_on_import(&self, path: &str, lines: &RangeInclusive<u32>) -> bool {
        self.traces_with(path, lines).iter().any(|number| self.imported.contains(number))
    }

    /// Answers whether a test, given by its id, may have run any of these lines. One that was not recorded may have.
    pub fn reach(&self, path: &str, lines: &RangeInclusive<u32>) -> impl Fn(&str) -> bool + use<'_> {
        let numbers = self.traces_with(path, lines);
        move |id| self.tests.get(id).is_none_or(|ran| numbers.iter().any(|number| ran.contains(number)))
    }

    fn traces_with(&self, path: &str, lines: &RangeInclusive<u32>) -> Vec<usize> {
        let traces = self.traces.get(path).into_iter().flatten();
        traces.filter(|(_, ran)| ran.iter().any(|line| lines.contains(line))).map(|(number, _)| *number).collect()
    }
}
