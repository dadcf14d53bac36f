//! Reads the recorder's JSON Lines into one run, with line numbers turned into places in units.

use std::collections::BTreeMap;
use std::path::Path;

use rtp_core::{DefinitionKind, SourceFile, Workspace};
use rustc_hash::FxHashMap;

use crate::Error;
use crate::events::{self, Event, Outcome};
use crate::unit::{self, Unit};

/// A set of lines in a unit.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    /// An index into [`Run::units`].
    pub unit: u32,
    /// An index into that unit's `line_sets`.
    pub line_set: u32,
}

pub(crate) struct RunUnit {
    pub path: String,
    pub unit: Unit,
    pub line_sets: Vec<Vec<u32>>,
    numbers: FxHashMap<Vec<u32>, u32>,
}

pub(crate) struct TestRun {
    pub outcome: Outcome,
    pub seconds: f64,
    pub exact: bool,
    /// It, or a fixture that it shares, had a child process that could not be traced.
    pub untraced: bool,
    /// At most one place in each unit.
    pub ran: Vec<Place>,
}

/// Everything that one run spooled, from all its processes.
#[derive(Default)]
pub(crate) struct Run {
    pub collected: Vec<String>,
    pub tests: BTreeMap<String, TestRun>,
    /// The seconds that each instance of a fixture took.
    pub fixtures: BTreeMap<String, Vec<f64>>,
    /// The lines of functions that ran while a module was imported, with at most one place in each unit.
    pub imported: Vec<Place>,
    pub units: Vec<RunUnit>,
    unit_numbers: FxHashMap<(String, String, i64), u32>,
}

/// What the numbers in one spool file stand for.
#[derive(Default)]
struct Process {
    files: Vec<SpooledFile>,
    traces: Vec<Place>,
    fixtures: FxHashMap<u64, FixtureRun>,
    tests: Vec<(String, TestRun, Vec<u64>)>,
}

#[derive(Default)]
struct FixtureRun {
    key: String,
    seconds: f64,
    ran: Vec<Place>,
    untraced: bool,
}

struct SpooledFile {
    source: SourceFile,
    line_count: usize,
    /// By name and first line, since a property's getter and setter share a name.
    units: FxHashMap<(String, u32), u32>,
}

impl Run {
    /// The languages of `workspace` tell where the functions of the spooled files are.
    pub fn read(folder: &Path, workspace: &Workspace) -> Result<Self, Error> {
        let mut run = Self::default();
        for path in events::files(folder)? {
            run.read_file(&path, workspace)?;
        }
        run.collected.sort_unstable();
        run.collected.dedup();
        let imported = std::mem::take(&mut run.imported);
        run.imported = run.merge(imported);
        Ok(run)
    }

    fn read_file(&mut self, path: &Path, workspace: &Workspace) -> Result<(), Error> {
        let mut process = Process::default();
        events::read(path, |event| self.apply(event, &mut process, workspace))?;
        // Only now is each fixture's teardown known.
        for (id, mut test, fixtures) in process.tests {
            if !test.ran.is_empty() {
                let shared = fixtures.iter().filter_map(|instance| process.fixtures.get(instance));
                test.untraced |= shared.clone().any(|fixture| fixture.untraced);
                test.ran.extend(shared.flat_map(|fixture| &fixture.ran));
                test.ran = self.merge(test.ran);
            }
            self.tests.insert(id, test);
        }
        for fixture in process.fixtures.into_values() {
            self.fixtures.entry(fixture.key).or_default().push(fixture.seconds);
        }
        Ok(())
    }

    fn apply(&mut self, event: Event, process: &mut Process, workspace: &Workspace) -> Option<()> {
        match event {
            Event::Start { .. } | Event::Later => {}
            Event::Collected { ids } => self.collected.extend(ids),
            Event::File { path, text } => process.files.push(SpooledFile {
                line_count: text.lines().count(),
                source: workspace.outline(&path, text),
                units: FxHashMap::default(),
            }),
            Event::Trace { file, first, lines } => {
                let place = self.trace(process.files.get_mut(file)?, first, lines);
                process.traces.push(place);
            }
            Event::Imported { ran } => {
                let mut places = self.places(&process.traces, &ran, &[], workspace)?;
                // What stands outside every function is known to run at import.
                places.retain(|place| !self.units[place.unit as usize].unit.name.is_empty());
                self.imported.extend(places);
            }
            Event::Fixture { instance, key, seconds, ran, opened, untraced } => {
                let ran = self.places(&process.traces, &ran, &opened, workspace)?;
                let fixture = process.fixtures.entry(instance).or_insert(FixtureRun { key, ..FixtureRun::default() });
                fixture.seconds += seconds;
                fixture.ran.extend(ran);
                fixture.untraced |= untraced;
            }
            Event::Test { id, outcome, seconds, shared_seconds, exact, fixtures, ran, opened, untraced } => {
                let ran = self.places(&process.traces, &ran, &opened, workspace)?;
                let seconds = (seconds - shared_seconds).max(0.0);
                process.tests.push((id, TestRun { outcome, seconds, exact, untraced, ran }, fixtures));
            }
        }
        Some(())
    }

    fn trace(&mut self, file: &mut SpooledFile, first: u32, mut lines: Vec<u32>) -> Place {
        let (name, span) = unit::locate(&file.source, file.line_count, first);
        // Whichever test imports a module first runs its body, which says little about that test.
        let is_class_body =
            || unit::enclosing(&file.source, first, DefinitionKind::Class).any(|class| *class.lines().start() == first);
        if name.is_empty() && (first == 0 || is_class_body()) {
            lines.clear();
        }
        let number = *file.units.entry((name, span.start)).or_insert_with_key(|(name, _)| {
            let text: Vec<&str> = file.source.text().lines().collect();
            self.unit(file.source.path(), Unit::new(name, &text, span.clone()))
        });
        let offsets = lines.iter().filter(|line| span.contains(line)).map(|line| line - span.start);
        self.place(number, offsets.collect())
    }

    fn places(
        &mut self,
        traces: &[Place],
        ran: &[usize],
        opened: &[String],
        workspace: &Workspace,
    ) -> Option<Vec<Place>> {
        let mut places: Vec<Place> = ran.iter().map(|&trace| traces.get(trace).copied()).collect::<Option<_>>()?;
        for path in opened {
            let number = self.unit(path, Unit::new(unit::name_when_opened(workspace.language(path)), &[], 0..0));
            places.push(self.place(number, Vec::new()));
        }
        Some(places)
    }

    fn unit(&mut self, path: &str, unit: Unit) -> u32 {
        let key = (path.to_owned(), unit.name.clone(), unit.hash());
        *self.unit_numbers.entry(key).or_insert_with(|| {
            self.units.push(RunUnit {
                path: path.to_owned(),
                unit,
                line_sets: Vec::new(),
                numbers: FxHashMap::default(),
            });
            self.units.len() as u32 - 1
        })
    }

    fn place(&mut self, number: u32, mut lines: Vec<u32>) -> Place {
        lines.sort_unstable();
        lines.dedup();
        let RunUnit { line_sets, numbers, .. } = &mut self.units[number as usize];
        let line_set = *numbers.entry(lines).or_insert_with_key(|lines| {
            line_sets.push(lines.clone());
            line_sets.len() as u32 - 1
        });
        Place { unit: number, line_set }
    }

    pub fn lines(&self, Place { unit, line_set }: Place) -> &[u32] {
        &self.units[unit as usize].line_sets[line_set as usize]
    }

    /// Joins the places that share a unit: nested functions, and calls from a fixture.
    fn merge(&mut self, mut places: Vec<Place>) -> Vec<Place> {
        places.sort_unstable();
        places.dedup();
        let merged = places.chunk_by(|a, b| a.unit == b.unit).map(|group| match group {
            [only] => *only,
            _ => {
                let lines = group.iter().flat_map(|&place| self.lines(place)).copied().collect();
                self.place(group[0].unit, lines)
            }
        });
        merged.collect()
    }
}
