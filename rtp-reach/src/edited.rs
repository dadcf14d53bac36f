//! Scores the tests that the change itself touched.

use std::ops::RangeInclusive;

use rtp_core::{Candidate, Chunk, ChunkKind, Definition, FileChange, Query, Result, Scorer, Scores, TestId};
use rustc_hash::FxHashMap;

/// Scores 1 for a test that the change edited, and 0 for any other.
#[derive(Clone, Copy, Debug)]
pub struct Edited(Target);

#[derive(Clone, Copy, Debug)]
enum Target {
    Test,
    NewTest,
    Support,
    File,
}

impl Edited {
    /// `edited-test`: the change edited or added the test's own source.
    pub fn tests() -> Self {
        Self(Target::Test)
    }

    /// `added-test`: the change added all of the test.
    pub(crate) fn new_tests() -> Self {
        Self(Target::NewTest)
    }

    /// `edited-support`: it edited one of the test's fixtures or helpers.
    pub fn support() -> Self {
        Self(Target::Support)
    }

    /// `edited-file`: it edited the test's file, anywhere.
    pub fn files() -> Self {
        Self(Target::File)
    }

    fn of_whole_change(&self, query: &Query<'_>) -> Scores {
        let files = query.whole_change().files().iter().map(|file| (file.path(), file)).collect();
        let mut edits = Edits { chunks: FxHashMap::default(), files };
        for chunk in query.whole_change().chunks() {
            edits.chunks.entry(chunk.path()).or_default().push(chunk);
        }
        let mut scores = Scores::zeros(query.candidates().len());
        for (at, candidate) in query.candidates_in(edits.chunks.keys().copied()) {
            let Some((reason, subject)) = edits.reason(self.0, candidate) else { continue };
            scores.set(at, 1.0);
            if query.wants_reasons() {
                scores.explain(at, reason.to_owned() + subject.as_ref().map_or("", Definition::name));
            }
        }
        scores.with_strength(query.strength_of_intent())
    }
}

/// A change's chunks and files, by path.
struct Edits<'a> {
    chunks: FxHashMap<&'a str, Vec<&'a Chunk>>,
    files: FxHashMap<&'a str, &'a FileChange>,
}

impl Edits<'_> {
    fn in_code(&self, definition: &Definition) -> bool {
        let edited =
            self.chunks.get(definition.file().path()).into_iter().flatten().flat_map(|chunk| chunk.definitions());
        // A deleted definition is from the old version, whose lines mean something else.
        edited.filter(|edited| edited.file() == definition.file()).any(|edited| {
            definition.lines().contains(edited.lines().start())
                && definition.lines().contains(edited.lines().end())
                && !edited.name().is_empty()
        })
    }

    fn in_text(&self, path: &str, lines: RangeInclusive<u32>) -> bool {
        let mut edits = self
            .chunks
            .get(path)
            .into_iter()
            .flatten()
            .filter(|chunk| chunk.kind() != ChunkKind::File)
            .map(|chunk| chunk.new_lines());
        edits.any(|edit| edit.start <= *lines.end() && edit.end > *lines.start())
    }

    fn reason(&self, target: Target, candidate: &Candidate) -> Option<(&'static str, Option<Definition>)> {
        let test = candidate.test();
        match target {
            Target::Test => {
                let edited = if test?.is_doctest() {
                    self.in_text(test?.path(), test?.lines())
                } else {
                    self.in_code(test?.definition())
                };
                edited.then_some(("edited", None))
            }
            Target::NewTest => {
                let definition = test.filter(|test| !test.is_doctest())?.definition();
                let file = self.files.get(definition.file().path())?;
                let is_same = |old: Definition| old.names_outward().eq(definition.names_outward());
                let existed = || file.before().is_some_and(|old| old.definitions_named(definition.name()).any(is_same));
                (self.in_code(definition) && !existed()).then_some(("new", None))
            }
            Target::Support => {
                let edited = test?.fixtures().iter().chain(test?.helpers()).find(|support| self.in_code(support))?;
                Some(("uses the edited ", Some(edited.clone())))
            }
            Target::File => {
                let path = test.map_or_else(|| TestId::new(candidate.id()).path(), |test| test.path());
                self.chunks.contains_key(path).then_some(("its file was edited", None))
            }
        }
    }
}

impl Scorer for Edited {
    fn name(&self) -> &str {
        match self.0 {
            Target::Test => "edited-test",
            Target::NewTest => "added-test",
            Target::Support => "edited-support",
            Target::File => "edited-file",
        }
    }

    fn score(&self, query: &Query<'_>) -> Result<Scores> {
        query.once_for_all_edits(self.name(), || Ok(self.of_whole_change(query)))
    }
}
