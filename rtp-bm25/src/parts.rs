//! The parts of a change that can serve as a query.

use rtp_core::{Chunk, ChunkKind, Definition, DefinitionKind, Query};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    /// The added and removed lines.
    Lines,
    /// The chunk with its context.
    Context,
    /// The names of the edited definitions.
    Names,
    /// The names of the classes and functions around them.
    Owners,
    /// The whole source of the edited functions and constants.
    Definitions,
    /// The file's path.
    File,
    /// The quoted text in the added and removed lines.
    Strings,
    /// The edits that cannot break anything, but say what the change is about.
    Prose,
}

/// Whether a chunk can make a test fail without being that test.
fn is_risky(query: &Query<'_>, chunk: &Chunk) -> bool {
    let name = chunk.path().rsplit('/').next().unwrap_or_default();
    match chunk.kind() {
        ChunkKind::Comment => false,
        ChunkKind::Code => !query.snapshot().is_test_code(chunk.path()),
        _ if query.snapshot().is_test_code(chunk.path()) => true,
        _ => {
            !(name.ends_with(".md")
                || name.ends_with(".rst")
                || name.starts_with("CHANGE")
                || chunk.path().starts_with("docs/"))
        }
    }
}

impl Part {
    /// The chunks that this part is taken from, with their positions in the change.
    pub fn chunks<'a>(self, query: &Query<'a>) -> Vec<(usize, &'a Chunk)> {
        let (risky, other): (Vec<_>, Vec<_>) =
            query.change().chunks().iter().enumerate().partition(|(_, chunk)| is_risky(query, chunk));
        if self == Self::Prose || risky.is_empty() { other } else { risky }
    }

    pub fn texts(self, chunk: &Chunk) -> Vec<&str> {
        let edited = chunk.definitions().iter();
        let path = chunk.path().strip_suffix(".py").unwrap_or(chunk.path());
        match self {
            Self::Lines | Self::Prose => vec![chunk.added(), chunk.removed()],
            Self::Context => vec![chunk.text().split_once('\n').map_or("", |(_, code)| code)],
            Self::Names if chunk.definitions().is_empty() => path.rsplit('/').take(1).collect(),
            Self::Names => edited.map(Definition::name).collect(),
            Self::Owners => edited.flat_map(owners).collect(),
            Self::Definitions => edited
                .filter(|edited| matches!(edited.kind(), DefinitionKind::Function | DefinitionKind::Variable))
                .map(Definition::source)
                .collect(),
            Self::File => vec![path],
            Self::Strings => [chunk.added(), chunk.removed()]
                .iter()
                .flat_map(|text| text.lines())
                .flat_map(|line| line.split(['"', '\'']).skip(1).step_by(2))
                .collect(),
        }
    }
}

fn owners(definition: &Definition) -> Vec<&str> {
    let text = definition.file().text();
    let in_file = |owner: Definition| text.find(owner.name()).map(|at| &text[at..at + owner.name().len()]);
    std::iter::successors(definition.parent(), Definition::parent).filter_map(in_file).collect()
}
