//! The parts of a change that can serve as a query.

use rtp_core::{Chunk, Definition, DefinitionKind, Query, Snapshot};

use crate::terms::path_text;

/// A class with more lines than this does too many things for its name to say which was edited.
const LARGE_CLASS: u32 = 100;
/// Most words of a function with more bytes than this have nothing to do with an edit to it.
const LONG_FUNCTION: usize = 8_000;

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
    /// Those, and the names of the classes around them.
    QualifiedNames,
    /// The whole source of the edited functions.
    Functions,
    /// The file's path.
    File,
    /// The quoted text in the added and removed lines.
    Strings,
    /// The edits that break nothing but say what the change is about: tests, comments, documentation.
    Intent,
    /// The lines that were added to tests, and the paths of the tests' changed data.
    NewCases,
}

impl Part {
    /// The chunks that this part is taken from, with their positions in the change.
    pub fn chunks<'a>(self, query: &Query<'a>) -> Vec<(usize, &'a Chunk)> {
        let snapshot = query.snapshot();
        let of_whole = query.whole_change().chunks().iter().enumerate();
        match self {
            Self::Intent => of_whole.filter(|(_, chunk)| !snapshot.is_risky(chunk)).collect(),
            Self::NewCases => of_whole.filter(|(_, chunk)| snapshot.edits_test_code(chunk)).collect(),
            _ => {
                let all = query.change().chunks().iter().enumerate();
                let (risky, harmless): (Vec<_>, Vec<_>) = all.partition(|(_, chunk)| snapshot.is_risky(chunk));
                if risky.is_empty() { harmless } else { risky }
            }
        }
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
            Self::QualifiedNames if chunk.definitions().is_empty() => path.rsplit('/').take(1).collect(),
            Self::QualifiedNames => chunk.definitions().iter().flat_map(Definition::names_outward).collect(),
            Self::Functions => {
                let is_short_function =
                    |it: &&Definition| it.kind() == DefinitionKind::Function && it.source().len() <= LONG_FUNCTION;
                chunk.definitions().iter().filter(is_short_function).map(Definition::source).collect()
            }
            Self::NewCases if chunk.definitions().is_empty() => vec![path],
            Self::NewCases => vec![chunk.added()],
            Self::File => vec![path],
            Self::Strings => chunk.strings().collect(),
        }
    }
}
