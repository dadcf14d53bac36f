//! How pytest is started in a checkout.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::Result;
use crate::environment::locate_python;
use crate::toolchain::Setup;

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
pub(super) struct PytestSetup {
    pub general: Setup,
    pub python: Option<String>,
    pub forks: bool,
    /// Whether it serves one run after another while the project is edited.
    pub is_live: bool,
    pub preloads: bool,
    pub observer: Option<Observer>,
}

impl PytestSetup {
    pub fn python(&self) -> Result<PathBuf> {
        locate_python(&self.general.root, self.python.as_deref())
    }

    pub fn command_line(&self) -> String {
        let words = ["python", "-m", "pytest"].into_iter().chain(self.general.arguments.iter().map(String::as_str));
        self.general.line(&Vec::from_iter(words), &self.general.folder)
    }
}
