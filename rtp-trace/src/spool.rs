//! Reads the recorder's JSON Lines into one run, with line numbers turned into places in units.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;

use rtp_core::{DefinitionKind, SourceFile};
use rustc_hash::FxHashMap;
use serde::Deserialize;

use crate::Error;
use crate::unit::{self, Unit};

const VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Outcome {
    Passed,
    Failed,
    Skipped,
}

/// Files and traces are numbered by their order in the spool.
#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
enum Event {
    Start {
        version: u32,
    },
    Collected {
        ids: Vec<String>,
    },
    File {
        path: String,
        text: String,
    },
    /// The lines that one code object ran. `first` is its first line, or 0 for a module's body.
    Trace {
        file: usize,
        first: u32,
        lines: Vec<u32>,
    },
    /// The set-up or the teardown of a fixture that tests share.
    Fixture {
        instance: u64,
        key: String,
        seconds: f64,
        #[serde(default)]
        ran: Vec<usize>,
        #[serde(default)]
        opened: Vec<String>,
    },
    Test {
        id: String,
        outcome: Outcome,
        seconds: f64,
        shared_seconds: f64,
        exact: bool,
        #[serde(default)]
        fixtures: Vec<u64>,
        #[serde(default)]
        ran: Vec<usize>,
        #[serde(default)]
        opened: Vec<String>,
    },
    #[serde(other)]
    Later,
}

/// A set of lines in a unit: indices into [`Run::units`] and that unit's `line_sets`.
pub(crate) type Place = (u32, u32);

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
    /// At most one place in each unit.
    pub ran: Vec<Place>,
}

/// Everything that one pytest session spooled, from all its processes.
#[derive(Default)]
pub(crate) struct Run {
    pub collected: Vec<String>,
    pub tests: BTreeMap<String, TestRun>,
    /// The seconds that each instance of a fixture took.
    pub fixtures: BTreeMap<String, Vec<f64>>,
    pub units: Vec<RunUnit>,
    unit_numbers: FxHashMap<(String, String, i64), u32>,
}

/// What the numbers in one spool file stand for.
#[derive(Default)]
struct Process {
    files: Vec<SpooledFile>,
    traces: Vec<Place>,
    fixtures: FxHashMap<u64, (String, f64, Vec<Place>)>,
    tests: Vec<(String, TestRun, Vec<u64>)>,
}

struct SpooledFile {
    source: SourceFile,
    line_count: usize,
    /// By name and first line, since a property's getter and setter share a name.
    units: FxHashMap<(String, u32), u32>,
}

impl Run {
    pub fn read(folder: &Path) -> Result<Self, Error> {
        let mut paths = fs::read_dir(folder)
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>, _>>())
            .map_err(Error::io(folder))?;
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "jsonl"));
        paths.sort();
        let mut run = Self::default();
        for path in paths {
            run.read_file(&path)?;
        }
        run.collected.sort_unstable();
        run.collected.dedup();
        Ok(run)
    }

    fn read_file(&mut self, path: &Path) -> Result<(), Error> {
        let mut reader = BufReader::new(File::open(path).map_err(Error::io(path))?);
        let mut process = Process::default();
        let mut bytes = Vec::new();
        for line in 1.. {
            bytes.clear();
            reader.read_until(b'\n', &mut bytes).map_err(Error::io(path))?;
            // A process that was killed leaves half a line, and the lines before it still hold.
            if !bytes.ends_with(b"\n") {
                break;
            }
            let malformed = |cause: String| Error::Spool { path: path.to_owned(), line, cause };
            match serde_json::from_slice(&bytes).map_err(|error| malformed(error.to_string()))? {
                Event::Start { version: found } if found > VERSION => {
                    return Err(Error::NewerFormat { path: path.to_owned(), found, known: VERSION });
                }
                event => self
                    .apply(event, &mut process)
                    .ok_or_else(|| malformed("it names a file or a trace that came in no earlier line".into()))?,
            }
        }
        // Only now is each fixture's teardown known.
        for (id, mut test, fixtures) in process.tests {
            if !test.ran.is_empty() {
                let shared = fixtures.iter().filter_map(|instance| process.fixtures.get(instance));
                test.ran.extend(shared.flat_map(|(_, _, ran)| ran));
                test.ran = self.merge(test.ran);
            }
            self.tests.insert(id, test);
        }
        for (key, seconds, _) in process.fixtures.into_values() {
            self.fixtures.entry(key).or_default().push(seconds);
        }
        Ok(())
    }

    fn apply(&mut self, event: Event, process: &mut Process) -> Option<()> {
        match event {
            Event::Start { .. } | Event::Later => {}
            Event::Collected { ids } => self.collected.extend(ids),
            Event::File { path, text } => process.files.push(SpooledFile {
                line_count: text.lines().count(),
                source: SourceFile::new(&path, text),
                units: FxHashMap::default(),
            }),
            Event::Trace { file, first, lines } => {
                let place = self.trace(process.files.get_mut(file)?, first, lines);
                process.traces.push(place);
            }
            Event::Fixture { instance, key, seconds, ran, opened } => {
                let ran = self.places(&process.traces, &ran, &opened)?;
                let fixture = process.fixtures.entry(instance).or_insert((key, 0.0, Vec::new()));
                fixture.1 += seconds;
                fixture.2.extend(ran);
            }
            Event::Test { id, outcome, seconds, shared_seconds, exact, fixtures, ran, opened } => {
                let ran = self.places(&process.traces, &ran, &opened)?;
                let seconds = (seconds - shared_seconds).max(0.0);
                process.tests.push((id, TestRun { outcome, seconds, exact, ran }, fixtures));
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

    fn places(&mut self, traces: &[Place], ran: &[usize], opened: &[String]) -> Option<Vec<Place>> {
        let mut places: Vec<Place> = ran.iter().map(|&trace| traces.get(trace).copied()).collect::<Option<_>>()?;
        for path in opened {
            let number = self.unit(path, Unit::new("", &[], 0..0));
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
        (number, line_set)
    }

    pub fn lines(&self, (unit, line_set): Place) -> &[u32] {
        &self.units[unit as usize].line_sets[line_set as usize]
    }

    /// Joins the places that share a unit: nested functions, and calls from a fixture.
    fn merge(&mut self, mut places: Vec<Place>) -> Vec<Place> {
        places.sort_unstable();
        places.dedup();
        let merged = places.chunk_by(|a, b| a.0 == b.0).map(|group| match group {
            [only] => *only,
            _ => {
                let lines = group.iter().flat_map(|&place| self.lines(place)).copied().collect();
                self.place(group[0].0, lines)
            }
        });
        merged.collect()
    }
}
