//! Reads changes and old versions of a project from git, without checking anything out.

mod comparison;
mod differences;
mod mixture;
mod references;
mod repository;
mod submodule;
mod tree;
mod worktree;

pub use comparison::Comparison;
pub use mixture::Mixture;
pub use repository::Repository;
pub(crate) use repository::tracked_files;
pub(crate) use tree::Tree;
