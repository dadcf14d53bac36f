//! Finds the changed statements that no recorded test runs.

use std::collections::{BTreeMap, HashSet};
use std::ops::{Range, RangeInclusive};

use rtp_core::{Change, ChunkKind, LineSyntax, Snapshot, SourceFile};
use rusqlite::{Connection, params};

use crate::error::DbError;
use crate::history::History;
use crate::unit::{self, Unit};
use crate::view::Stored;
use crate::{imported, schema};

/// What the records say of a change's statements inside functions. Each is a path and its lines, from 1.
#[derive(Debug, Default)]
pub struct LinesNotRun {
    /// No recorded test runs these.
    pub not_run: Vec<(String, RangeInclusive<u32>)>,
    /// These were written after the tests of their function were recorded.
    pub unknown: Vec<(String, RangeInclusive<u32>)>,
}

/// Of the answers that several recorded versions give, the greatest holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Answer {
    NotRun,
    Unknown,
    Run,
}

/// One recorded version of a function.
struct Recorded {
    /// For each line of the function as it is now, the recorded line.
    places: Vec<Option<u32>>,
    lines_run: HashSet<u32>,
    is_exact: bool,
}

impl Recorded {
    fn answer(&self, offsets: Range<u32>) -> Answer {
        let places = Vec::from_iter(offsets.map(|offset| self.places.get(offset as usize).copied().flatten()));
        if places.iter().flatten().any(|line| self.lines_run.contains(line)) {
            Answer::Run
        } else if self.is_exact && places.iter().all(Option::is_some) {
            Answer::NotRun
        } else {
            Answer::Unknown
        }
    }
}

/// Where some lines took the place of as many recorded ones, pairs them too.
fn with_lines_edited_in_place(mut places: Vec<Option<u32>>, recorded_fingerprint: &[u8]) -> Vec<Option<u32>> {
    let (mut start, mut recorded_start) = (0, 0);
    places.push(Some(recorded_fingerprint.len() as u32 / 4));
    for end in 0..places.len() {
        let Some(recorded_end) = places[end] else { continue };
        if (recorded_start..recorded_end).len() == end - start {
            places[start..end].iter_mut().zip(recorded_start..).for_each(|(place, line)| *place = Some(line));
        }
        (start, recorded_start) = (end + 1, recorded_end + 1);
    }
    places.pop();
    places
}

/// One side of a changed file, with the records of the functions that were asked about, by their first lines.
struct Side<'a> {
    file: &'a SourceFile,
    syntax: &'a dyn LineSyntax,
    lines: Vec<&'a str>,
    functions: BTreeMap<u32, Vec<Recorded>>,
    /// The rows of the tests whose records count.
    tests: &'a HashSet<u32>,
}

impl<'a> Side<'a> {
    fn new(file: &'a SourceFile, syntax: &'a dyn LineSyntax, tests: &'a HashSet<u32>) -> Self {
        Self { file, syntax, lines: file.text().lines().collect(), functions: BTreeMap::new(), tests }
    }

    /// The statements in `lines` that a test could be seen to run, each with its answer.
    fn answers(
        &mut self,
        lines: Range<u32>,
        db: &Connection,
        history: &History,
    ) -> Result<Vec<(RangeInclusive<u32>, Answer)>, DbError> {
        let mut answers = Vec::new();
        for statement in self.file.statements(lines) {
            let (name, span) = unit::locate(self.file, self.lines.len(), *statement.start());
            if name.is_empty() || !self.leaves_a_trace(*statement.start(), span.start) {
                continue;
            }
            if !self.functions.contains_key(&span.start) {
                self.functions.insert(span.start, self.read_versions(&name, &span, db, history)?);
            }
            let offsets = statement.start() - span.start..statement.end() + 1 - span.start;
            let best = self.functions[&span.start].iter().map(|version| version.answer(offsets.clone())).max();
            answers.push((statement, best.unwrap_or(Answer::NotRun)));
        }
        Ok(answers)
    }

    fn leaves_a_trace(&self, line: u32, function_start: u32) -> bool {
        let line_at = |line: u32| self.lines.get(line as usize - 1).copied().unwrap_or_default();
        let indent = |line: u32| line_at(line).len() - line_at(line).trim_start().len();
        // The function's decorators and its header run at import.
        indent(line) > indent(function_start) && self.syntax.leaves_trace(line_at(line))
    }

    fn read_versions(
        &self,
        name: &str,
        span: &Range<u32>,
        db: &Connection,
        history: &History,
    ) -> Result<Vec<Recorded>, DbError> {
        let now = Unit::new(name, &self.lines, span.clone());
        let namesakes = unit::namesakes(self.file, &self.lines, name, span);
        let mut stored = Stored::load(db, history, "path = ? AND name = ?", params![self.file.path(), name])?;
        for each in &mut stored {
            each.postings.retain(|posting| posting.records.iter().any(|row| self.tests.contains(row)));
        }
        stored.retain(|each| !each.postings.is_empty() && (each.hash == now.hash() || !namesakes.contains(&each.hash)));
        let by_tests = stored.into_iter().map(|each| Recorded {
            places: with_lines_edited_in_place(unit::align(&now.fingerprint, &each.fingerprint), &each.fingerprint),
            is_exact: each.postings.iter().flat_map(|it| &it.records).all(|&row| history.tests[row as usize].exact),
            lines_run: each.postings.into_iter().flat_map(|posting| posting.lines).collect(),
        });
        let mut versions = Vec::from_iter(by_tests);
        if schema::has_table(db, "imported")? {
            let at_import = imported::lines_run(db, self.file.path(), &now)?;
            let places = (0..span.len() as u32).map(Some).collect();
            versions.push(Recorded { places, lines_run: at_import, is_exact: true });
        }
        Ok(versions)
    }
}

pub(crate) fn find(
    db: &Connection,
    history: &History,
    snapshot: &Snapshot,
    change: &Change,
    ids: &[&str],
) -> Result<LinesNotRun, DbError> {
    let tests = HashSet::from_iter(ids.iter().flat_map(|id| history.find(id).rows).map(|row| row as u32));
    let mut found = LinesNotRun::default();
    for file in change.files().iter().filter(|file| file.is_own() && !snapshot.is_test_code(file.path())) {
        let Some(language) = snapshot.language(file.path()).filter(|it| it.has_recorder()) else { continue };
        let side = |file| Side::new(file, language.line_syntax(), &tests);
        let Some(mut after) = file.after().map(side) else { continue };
        let mut before = file.before().map(side);
        for chunk in change.chunks().iter().filter(|it| it.path() == file.path() && it.kind() == ChunkKind::Code) {
            let replaced = before.as_mut().map(|side| side.answers(chunk.old_lines(), db, history)).transpose()?;
            let replaced = replaced.and_then(|answers| answers.into_iter().map(|(_, answer)| answer).max());
            for (statement, answer) in after.answers(chunk.new_lines(), db, history)? {
                let list = match (answer, replaced) {
                    (Answer::Run, _) => continue,
                    // What takes the place of code that no test reached is not reached either.
                    (Answer::NotRun, _) | (_, Some(Answer::NotRun)) => &mut found.not_run,
                    _ => &mut found.unknown,
                };
                list.push((file.path().to_owned(), statement));
            }
        }
    }
    // Two chunks may edit one long statement.
    found.not_run.dedup();
    found.unknown.dedup();
    Ok(found)
}
