//! The names of the scorers.

/// The names that [`scorer`](crate::scorer) takes.
pub const SCORERS: &[&str] =
    &["auto", "bm25", "embed", "embed-whole", "llm", "llm-pmi", "gar", "coverage", "fastest", "random", "file-order"];
