//! How pytest is started in a checkout.

use std::path::{Path, PathBuf};
use std::sync::Arc;

/// What an interpreter tells watch mode as soon as it happens, during a run or between two.
#[derive(Debug)]
pub enum Notice<'a> {
    /// The tests or their imports are about to write this file of the project.
    AboutToWrite(&'a str),
    /// The environment installs packages in this folder.
    Packages(&'a Path),
}

pub(super) type Observer = Arc<dyn Fn(Notice<'_>) + Send + Sync>;

#[derive(Clone)]
pub(super) struct Setup {
    pub root: PathBuf,
    /// The folder that pytest starts in.
    pub folder: PathBuf,
    pub python: Option<String>,
    pub arguments: Vec<String>,
    pub forks: bool,
    /// Whether it serves one run after another while the project is edited.
    pub is_live: bool,
    pub preloads: bool,
    pub observer: Option<Observer>,
}
