//! Writes which lines each test file ran, as a spool of `rtp-trace`. Each test of a file counts as having run them all.

use std::collections::HashMap;

use serde_json::json;

use super::key::Place;
use super::module::Module;
use super::parts::TOP;
use super::record::{Loaded, Read, Recording};
use super::today::Today;
use crate::inputs::spool::Spool;
use crate::javascript::stem_of;

struct Lines {
    spool: Spool,
    /// For each part of a module, its first line and those lines that are in no function inside it.
    parts: HashMap<Place, Vec<(u32, Vec<u32>)>>,
}

/// If `is_for_mutants`, a file that may have used code unseen is left out, and so counts as reaching every mutant.
pub(super) fn spool(recording: &Recording<'_>, today: &mut Today, is_for_mutants: bool) -> String {
    let mut lines = Lines { spool: Spool::new(), parts: HashMap::new() };
    // What the runner's own process has loaded, such as a global set-up, may serve any test.
    let mut imported = Vec::new();
    for (place, loaded) in recording.runner.modules.iter().filter(|(place, _)| is_for_mutants && is_in_project(place)) {
        imported.extend(today.module(place).iter().flat_map(|module| lines.traces_of(place, module, loaded)));
    }
    lines.spool.write(&json!({ "event": "imported", "ran": imported }));
    for (instance, (path, file, activity)) in recording.files.iter().enumerate() {
        let (mut ran, mut opened, mut is_exact) = (Vec::new(), Vec::new(), true);
        for (place, loaded) in activity.modules.iter().filter(|(place, _)| is_in_project(place)) {
            match today.module(place).filter(|_| !today.disk.file(place).1) {
                _ if &**place == *path => {}
                Some(module) => {
                    ran.extend(lines.traces_of(place, &module, loaded));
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
        lines.spool.write(&json!({
            "event": "fixture", "instance": instance, "key": path, "seconds": 0, "ran": ran, "opened": opened, "untraced": untraced,
        }));
        for test in file.outcomes.iter().filter(|test| test.outcome != "skipped") {
            lines.spool.write(&json!({
                "event": "test", "id": test.id, "outcome": test.outcome, "seconds": test.seconds, "shared_seconds": 0,
                "exact": is_exact, "fixtures": [instance], "ran": Vec::from_iter(ran.first()),
            }));
        }
    }
    lines.spool.into_text()
}

fn is_in_project(place: &str) -> bool {
    !place.starts_with("../") && !place.starts_with('<') && std::path::Path::new(place).is_relative()
}

impl Lines {
    fn traces_of(&mut self, place: &Place, module: &Module, loaded: &Loaded) -> Vec<usize> {
        let parts = self.parts.entry(place.clone()).or_insert_with(|| own_lines(module));
        let has_run = |part: usize| part == TOP || loaded.ran.as_ref().is_none_or(|ran| ran[part]);
        let is_run = |line: &u32| loaded.unrun_lines.as_ref().is_none_or(|unrun| !unrun.contains(line));
        let ran = parts.iter().enumerate().filter(|(part, (_, lines))| has_run(*part) && !lines.is_empty());
        let trace = |(_, (first, lines)): (usize, &(u32, Vec<u32>))| {
            self.spool.trace(place, || module.text.clone(), *first, lines.iter().copied().filter(is_run).collect())
        };
        ran.map(trace).collect()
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
