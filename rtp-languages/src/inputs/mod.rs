//! What the languages share in telling whether the inputs of a test are as they were.

pub(crate) mod disk;
pub(crate) mod graph;
pub(crate) mod results;
pub(crate) mod spool;
pub(crate) mod variables;
pub(crate) mod world;
