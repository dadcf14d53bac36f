//! What a model reads of a change and of a test.

use rtp_core::{Candidate, Change, Chunk, ChunkKind};

/// The chunks that edit code, or all of them if none does, with their positions.
///
/// Models find a changelog's prose close to every test with a docstring.
pub fn telling_chunks(change: &Change) -> Vec<(usize, &Chunk)> {
    let has_code = change.chunks().iter().any(|chunk| chunk.kind() == ChunkKind::Code);
    change.chunks().iter().enumerate().filter(|(_, chunk)| !has_code || chunk.kind() == ChunkKind::Code).collect()
}

/// Those chunks as one text.
pub fn change_text(change: &Change) -> String {
    telling_chunks(change).iter().flat_map(|(_, chunk)| [chunk.text().trim_end(), "\n"]).collect()
}

/// A test's source, or its id if that is all that is known of it.
pub fn test_text(candidate: &Candidate) -> &str {
    candidate.test().map_or(candidate.id(), |test| test.source())
}
