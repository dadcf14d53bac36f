//! Finds the source of the classes that tests ran, and its mutants.

use std::path::{Path, PathBuf};

use rtp_core::Workspace;
use rtp_languages::Languages;
use rtp_mutate::{Mutant, all_operators};

use crate::{Error, Result};

/// A file that may declare a class.
pub(super) struct ClassSource {
    pub path: String,
    pub text: String,
    pub is_test_code: bool,
}

impl ClassSource {
    /// `None` if this build cannot mutate Java.
    pub fn mutants(&self) -> Option<Vec<Mutant>> {
        Languages::all().of_file(&self.path)?;
        let all_lines = std::slice::from_ref(&(1..u32::MAX));
        Some(Mutant::in_file(&self.path, self.text.clone().into_bytes(), all_lines, &all_operators()))
    }
}

/// The files of a project.
pub(super) struct Sources {
    root: PathBuf,
    paths: Vec<String>,
}

impl Sources {
    pub fn of(root: &Path) -> Result<Self> {
        let mut workspace = Workspace::open(root);
        let listed = workspace.paths().map_err(|error| Error::io(root)(std::io::Error::other(error)))?;
        let mut paths: Vec<String> = listed.into_iter().map(str::to_owned).collect();
        paths.sort();
        paths.dedup();
        Ok(Self { root: root.to_owned(), paths })
    }

    /// The files that are named after a top-level class, in the folders of its package. Several modules may each have one.
    pub fn of_class(&self, class: &str) -> Vec<ClassSource> {
        let ending = format!("{}.java", class.replace('.', "/"));
        let read = |path: &String| {
            let folder = path.strip_suffix(&ending).filter(|folder| folder.is_empty() || folder.ends_with('/'))?;
            let text = rtp_core::decode(&std::fs::read(self.root.join(path)).ok()?)?;
            let is_test_code = folder.split('/').any(|name| matches!(name, "test" | "tests" | "testFixtures"));
            Some(ClassSource { path: path.clone(), text, is_test_code })
        };
        self.paths.iter().filter_map(read).collect()
    }
}

/// A version of one of the project's files, to compile beside the tests.
pub(super) struct Replacement {
    pub name: String,
    pub text: String,
}

impl Replacement {
    pub fn new(path: &str, text: String) -> Self {
        Self { name: path.rsplit('/').next().unwrap_or(path).to_owned(), text }
    }

    /// The mutant must be one of a [`ClassSource`], whose bytes are UTF-8.
    pub fn with(mutant: &Mutant) -> Self {
        Self::new(mutant.path(), String::from_utf8_lossy(&mutant.apply()).into_owned())
    }
}
