//! Writes which functions each test ran, as a spool of `rtp-trace`.

use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;

use rtp_core::{DefinitionKind, Snapshot, TestId};
use serde_json::json;

use super::class_path::ClassPath;
use super::key::Key;
use super::log::{Log, Owner};
use super::run::Run;
use super::things::Thing;
use crate::inputs::results::TestResult;
use crate::inputs::spool::Spool;
use crate::inputs::world::Fact;

/// The names of a class and of a method in it.
type Method = (String, String);

pub(in crate::java) struct Lines {
    pub spool: Spool,
    snapshot: Snapshot,
    /// Whether a test counts as running all that was done for it. One that may have used code unseen is then left out, so
    /// that it counts as reaching every mutant.
    is_for_mutants: bool,
    /// The traces of a method, by its source and name, or else of what stands outside the functions of a source.
    known: HashMap<(String, Option<Method>), Vec<usize>>,
}

impl Lines {
    pub fn new(snapshot: Snapshot, is_for_mutants: bool) -> Self {
        Self { spool: Spool::new(), snapshot, is_for_mutants, known: HashMap::new() }
    }

    pub(super) fn add(&mut self, run: &Run, logs: &[Log], classes: &ClassPath, results: &HashMap<String, TestResult>) {
        let mut by_function = HashMap::new();
        for (id, result) in results {
            let function = TestId::new(id).without_case().as_str();
            let Some(&node) = run.tests.get(function) else { continue };
            let (ran, untraced) = by_function.entry(function).or_insert_with(|| {
                let (mut ran, mut untraced) = (BTreeSet::new(), false);
                let owners = [function, TestId::new(id).path()].map(|id| Owner::Test(id.to_owned()));
                for (log, own) in
                    logs.iter().flat_map(|log| owners.iter().flat_map(move |it| Some((log, log.activities.get(it)?))))
                {
                    let methods = own.ran.iter().map(|&number| &log.methods[number]);
                    ran.extend(methods.flat_map(|(class, name)| self.of_method(classes, class, name)));
                }
                for thing in self.is_for_mutants.then(|| run.graph.behind(node)).into_iter().flatten() {
                    match thing {
                        Thing::Input(Key::Method(class, name)) => {
                            let method = classes.get(class).and_then(|it| it.methods.get(name));
                            untraced |= method.is_some_and(|it| it.lines.is_empty());
                            ran.extend(self.of_method(classes, class, name));
                        }
                        Thing::Input(Key::Source(path, _)) => ran.extend(self.traces(path, None, &[])),
                        Thing::Input(Key::World(Fact::Tree)) => untraced = true,
                        _ => {}
                    }
                }
                (ran, untraced)
            });
            if !*untraced {
                self.spool.write(&json!({
                    "event": "test", "id": id, "outcome": result.verdict, "seconds": result.seconds, "shared_seconds": 0,
                    "exact": false, "ran": ran,
                }));
            }
        }
    }

    fn of_method(&mut self, classes: &ClassPath, class: &str, name: &str) -> Vec<usize> {
        let method = classes.get(class).and_then(|it| it.methods.get(name));
        let Some((path, method)) = classes.source_of(class).zip(method) else { return Vec::new() };
        self.traces(path, Some((class.to_owned(), name.to_owned())), &method.lines)
    }

    /// A `method` counts as all of each function and field in which it has one of these `lines`.
    fn traces(&mut self, path: &str, method: Option<Method>, lines: &[u32]) -> Vec<usize> {
        let (Some(file), spool) = (self.snapshot.file(path), &mut self.spool) else { return Vec::new() };
        let make = |(_, method): &(String, Option<_>)| {
            let mut trace = |first: u32, lines: Vec<u32>| spool.trace(path, || file.text().to_owned(), first, lines);
            let of_kind = |kind| file.definitions().filter(move |it| it.kind() == kind).map(|it| it.lines());
            if method.is_some() {
                let has_run = |span: &RangeInclusive<u32>| lines.iter().any(|line| span.contains(line));
                let spans = of_kind(DefinitionKind::Function).chain(of_kind(DefinitionKind::Variable)).filter(has_run);
                return spans.map(|span| trace(*span.start(), span.collect())).collect();
            }
            let inside: BTreeSet<u32> = of_kind(DefinitionKind::Function).flatten().collect();
            let last = file.text().lines().count() as u32;
            vec![trace(last + 1, (1..=last).filter(|line| !inside.contains(line)).collect())]
        };
        self.known.entry((path.to_owned(), method)).or_insert_with_key(make).clone()
    }
}
