//! The parts of a change that can serve as a query.

use rtp_core::{Chunk, ChunkKind, Definition, DefinitionKind, Query};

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
    let (path, is_test_code) = (chunk.path(), query.snapshot().is_test_code(chunk.path()));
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

    pub fn texts(self, chunk: &Chunk) -> Vec<&str> {
        let path = chunk.path().strip_suffix(".py").unwrap_or(chunk.path());
        let lines = [chunk.added(), chunk.removed()];
        // The first line names the file, which is a part of its own.
        let context = chunk.text().lines().skip(1).filter(|line| line.trim_start() != "# changed:");
        match self {
            Self::Lines | Self::Intent => lines.to_vec(),
            Self::Context => context.collect(),
            Self::Surroundings => {
                let is_of_large_class = |edited: &Definition| {
                    edited.kind() == DefinitionKind::Function
                        && std::iter::successors(edited.parent(), Definition::parent)
                            .last()
                            .is_none_or(|owner| owner.lines().end() - owner.lines().start() >= LARGE_CLASS)
                };
                let hides_class = chunk.definitions().iter().all(is_of_large_class);
                context.filter(|line| !(hides_class && line.trim_start().starts_with("class "))).collect()
            }
            Self::Names if chunk.definitions().is_empty() => path.rsplit('/').take(1).collect(),
            Self::Names => chunk.definitions().iter().map(Definition::name).collect(),
            Self::File => vec![path],
            Self::Strings => lines
                .into_iter()
                .flat_map(str::lines)
                .flat_map(|line| line.split(['"', '\'']).skip(1).step_by(2))
                .collect(),
        }
    }
}
