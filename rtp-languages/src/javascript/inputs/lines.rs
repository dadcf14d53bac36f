//! Writes which lines each test file ran, as a spool of `rtp-trace`. Each test of a file counts as having run them all.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::key::Place;
use super::module::Module;
use super::parts::TOP;
use super::record::{Loaded, Read, Recording};
use super::today::Today;
use crate::javascript::stem_of;

/// A source file that has been written to the spool.
struct Spooled {
    number: usize,
    /// For each part, its first line and those lines that are in no function inside it.
    parts: Vec<(u32, Vec<u32>)>,
}

#[derive(Default)]
struct Spool {
    text: String,
    files: HashMap<Place, Spooled>,
    traces: HashMap<(usize, u32, Vec<u32>), usize>,
}

/// If `is_for_mutants`, a file that may have used code unseen is left out, and so counts as reaching every mutant.
pub(super) fn spool(recording: &Recording<'_>, today: &mut Today, is_for_mutants: bool) -> String {
    let mut spool = Spool::default();
    spool.write(&json!({ "event": "start", "version": 1 }));
    // What the runner's own process has loaded, such as a global set-up, may serve any test.
    let mut imported = Vec::new();
    for (place, loaded) in recording.runner.modules.iter().filter(|(place, _)| is_for_mutants && is_in_project(place)) {
        imported.extend(today.module(place).iter().flat_map(|module| spool.traces_of(place, module, loaded)));
    }
    spool.write(&json!({ "event": "imported", "ran": imported }));
    for (instance, (path, file, activity)) in recording.files.iter().enumerate() {
        let (mut ran, mut opened, mut is_exact) = (Vec::new(), Vec::new(), true);
        for (place, loaded) in activity.modules.iter().filter(|(place, _)| is_in_project(place)) {
            match today.module(place).filter(|_| !today.disk.file(place).1) {
                _ if &**place == *path => {}
                Some(module) => {
                    ran.extend(spool.traces_of(place, &module, loaded));
                    is_exact &= loaded.unrun_lines.is_some();
                }
                None => opened.push(&**place),
            }
        }
        let read =
            activity.reads.iter().filter_map(|read| if let Read::File(place) = read { Some(&**place) } else { None });
        opened.extend(read.filter(|place| is_in_project(place)));
        let untraced = activity.reads.contains(&Read::Tree);
        if is_for_mutants && (untraced || opened.iter().any(|place| stem_of(place).is_some())) {
            continue;
        }
        // As a fixture that they share, the file's lines are written once.
        spool.write(&json!({
            "event": "fixture", "instance": instance, "key": path, "seconds": 0, "ran": ran, "opened": opened, "untraced": untraced,
        }));
        for test in file.outcomes.iter().filter(|test| test.outcome != "skipped") {
            spool.write(&json!({
                "event": "test", "id": test.id, "outcome": test.outcome, "seconds": test.seconds, "shared_seconds": 0,
                "exact": is_exact, "fixtures": [instance], "ran": Vec::from_iter(ran.first()),
            }));
        }
    }
    spool.text
}

fn is_in_project(place: &str) -> bool {
    !place.starts_with("../") && !place.starts_with('<') && std::path::Path::new(place).is_relative()
}

impl Spool {
    fn write(&mut self, event: &Value) {
        self.text += &format!("{event}\n");
    }

    fn traces_of(&mut self, place: &Place, module: &Module, loaded: &Loaded) -> Vec<usize> {
        if !self.files.contains_key(place) {
            self.write(&json!({ "event": "file", "path": place, "text": module.text }));
            self.files.insert(place.clone(), Spooled { number: self.files.len(), parts: own_lines(module) });
        }
        let file = &self.files[place];
        let has_run = |part: usize| part == TOP || loaded.ran.as_ref().is_none_or(|ran| ran[part]);
        let is_run = |line: &u32| loaded.unrun_lines.as_ref().is_none_or(|unrun| !unrun.contains(line));
        let parts = file.parts.iter().enumerate().filter(|(part, (_, lines))| has_run(*part) && !lines.is_empty());
        let traces = Vec::from_iter(
            parts.map(|(_, (first, lines))| (file.number, *first, lines.iter().copied().filter(is_run).collect())),
        );
        traces.into_iter().map(|trace| self.number_of(trace)).collect()
    }

    fn number_of(&mut self, trace: (usize, u32, Vec<u32>)) -> usize {
        if let Some(&number) = self.traces.get(&trace) {
            return number;
        }
        self.write(&json!({ "event": "trace", "file": trace.0, "first": trace.1, "lines": trace.2 }));
        self.traces.insert(trace, self.traces.len());
        self.traces.len() - 1
    }
}

/// The lines of a harmless statement count as the top's, since they run as the module loads.
fn own_lines(module: &Module) -> Vec<(u32, Vec<u32>)> {
    let mut owners = vec![TOP; module.text.len()];
    module.parts.iter().enumerate().for_each(|(number, part)| owners[part.span.clone()].fill(number));
    let (mut parts, mut line) = (vec![(0, Vec::new()); module.parts.len()], 1);
    for (byte, owner) in module.text.bytes().zip(owners) {
        let (first, lines) = &mut parts[owner];
        if !byte.is_ascii_whitespace() && lines.last() != Some(&line) {
            *first = if owner == TOP { 0 } else { lines.first().copied().unwrap_or(line) };
            lines.push(line);
        }
        line += u32::from(byte == b'\n');
    }
    parts
}
