//! Finds a file's changed definitions, and the best tests for each one's edits alone.

use std::ops::RangeInclusive;

use lsp_types::{Command, Range};
use rtp_core::{Cancel, Change, Chunk, Definition, Query, Ranking, Result, Scorer, Snapshot, SourceFile, TestId};

use super::commands::RUN_TESTS;
use super::places;

const TESTS_RUN: usize = 10;
const TESTS_NAMED: usize = 3;
/// Each lens costs a ranking.
const MAX_LENSES: usize = 100;

/// A place and a command for each changed definition of `path` that overlaps `lines`, which count from 1.
pub(super) fn lenses(
    scorer: &dyn Scorer,
    snapshot: &Snapshot,
    change: &Change,
    (path, lines): (&str, RangeInclusive<u32>),
    cancel: &Cancel,
) -> Result<Vec<(Range, Command)>> {
    let Some(file) = snapshot.file(path).filter(|_| !snapshot.suite().is_empty()) else { return Ok(Vec::new()) };
    let mut changed: Vec<(&Definition, Vec<&Chunk>)> = Vec::new();
    for chunk in change.chunks().iter().filter(|chunk| chunk.path() == path) {
        // A deleted definition is from the old version, and has no place to show a lens.
        for definition in chunk.definitions().iter().filter(|definition| definition.file() == file) {
            match changed.iter_mut().find(|(known, _)| *known == definition) {
                Some((_, chunks)) => chunks.push(chunk),
                None => changed.push((definition, vec![chunk])),
            }
        }
    }
    changed.retain(|(definition, _)| {
        definition.lines().start() <= lines.end() && lines.start() <= definition.lines().end()
    });
    let mut lenses = Vec::new();
    for (definition, chunks) in changed.into_iter().take(MAX_LENSES) {
        let before = undone(file, definition, &chunks);
        let own = snapshot.outline_change(Change::from_texts([(path, Some(before.as_str()), Some(file.text()))]));
        let ranking = Ranking::new(scorer, &Query::new(snapshot, &own, &snapshot.candidates()).with_cancel(cancel))?;
        let ids: Vec<&str> = ranking.ids().take(TESTS_RUN).collect();
        let first_edit = || places::line_range(file.text(), chunks[0].new_lines().start);
        let command = Command::new(title(&ids), RUN_TESTS.to_owned(), Some(ids.iter().map(|&id| id.into()).collect()));
        lenses.push((places::name_range(definition).unwrap_or_else(first_edit), command));
    }
    lenses.sort_by_key(|(range, _)| range.start);
    Ok(lenses)
}

fn title(ids: &[&str]) -> String {
    let names: Vec<_> = ids.iter().take(TESTS_NAMED).map(|id| TestId::new(id).names().last().unwrap_or(id)).collect();
    match ids.len() - names.len() {
        0 => format!("Run {}", names.join(", ")),
        more => format!("Run {} and {more} more", names.join(", ")),
    }
}

/// The file's text without the edits to `definition`.
fn undone(file: &SourceFile, definition: &Definition, chunks: &[&Chunk]) -> String {
    let mut lines: Vec<&str> = file.text().split_inclusive('\n').collect();
    for chunk in chunks.iter().rev() {
        let (added, own) = (chunk.new_lines(), definition.lines());
        let (start, end) = match chunk.definitions() {
            [_, _, ..] if !added.is_empty() => (added.start.max(*own.start()), added.end.min(own.end() + 1)),
            _ => (added.start, added.end),
        };
        let index = |line: u32| (line as usize - 1).min(lines.len());
        let replaced = index(start)..index(end.max(start));
        // Of a chunk that spans several definitions, the removed lines go to the first.
        lines.splice(replaced, (start == added.start).then(|| chunk.removed()));
    }
    lines.concat()
}
