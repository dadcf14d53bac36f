//! The parts of a change that can serve as a query.

use rtp_core::{Chunk, ChunkKind, Definition, DefinitionKind, Query, Snapshot};

use crate::terms::path_text;

/// A class with more lines than this does too many things for its name to say which was edited.
const LARGE_CLASS: u32 = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    /// The added and removed lines.
    Lines,
    /// The chunk with its context.
    Context,
    /// The same without a large class around a method, whose name would draw the same tests for any edit to it.
    Surroundings,
    /// The names of the edited definitions.
    Names,
    /// The file's path.
    File,
    /// The quoted text in the added and removed lines.
    Strings,
    /// The edits that break nothing but say what the change is about: tests, comments, documentation.
    Intent,
}

/// Whether a chunk can make a test fail without being part of that test.
fn is_risky(query: &Query<'_>, chunk: &Chunk) -> bool {
    let (path, is_test_code) = (chunk.path(), query.snapshot().edits_test_code(chunk));
    let is_prose =
        path.ends_with(".md") || path.ends_with(".rst") || path.starts_with("docs/") || path.starts_with("CHANGE");
    match chunk.kind() {
        ChunkKind::Comment => false,
        ChunkKind::Code => !is_test_code,
        _ => is_test_code || !is_prose,
    }
}

impl Part {
    /// The chunks that this part is taken from, with their positions in the change.
    pub fn chunks<'a>(self, query: &Query<'a>) -> Vec<(usize, &'a Chunk)> {
        let all = query.change().chunks().iter().enumerate();
        let (risky, harmless): (Vec<_>, Vec<_>) = all.partition(|(_, chunk)| is_risky(query, chunk));
        if self == Self::Intent || risky.is_empty() { harmless } else { risky }
    }

    pub fn texts<'a>(self, chunk: &'a Chunk, snapshot: &Snapshot) -> Vec<&'a str> {
        let path = path_text(chunk.path(), snapshot.language_of(chunk.path()).is_some());
        match self {
            Self::Lines | Self::Intent => vec![chunk.added(), chunk.removed()],
            Self::Context => chunk.context().collect(),
            Self::Surroundings => {
                let is_of_large_class = |edited: &Definition| {
                    edited.kind() == DefinitionKind::Function
                        && std::iter::successors(edited.parent(), Definition::parent)
                            .last()
                            .is_none_or(|owner| owner.lines().end() - owner.lines().start() >= LARGE_CLASS)
                };
                let hides_class = chunk.definitions().iter().all(is_of_large_class);
                if hides_class { chunk.context_without_class_headers().collect() } else { chunk.context().collect() }
            }
            Self::Names if chunk.definitions().is_empty() => path.rsplit('/').take(1).collect(),
            Self::Names => chunk.definitions().iter().map(Definition::name).collect(),
            Self::File => vec![path],
            Self::Strings => chunk.strings().collect(),
        }
    }
}
