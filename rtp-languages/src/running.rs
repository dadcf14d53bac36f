//! Helpers for finding a language's test commands and calling them.

use rtp_core::{Snapshot, TestId, Workspace};

use crate::paths::inside;
use crate::toolchain::Setup;

/// The source files of one language, and a way to read the manifests beside them.
pub(crate) struct Files<'a> {
    pub paths: Vec<&'a str>,
    /// Those of them that have tests.
    pub with_tests: Vec<&'a str>,
    snapshot: &'a Snapshot,
    on_disk: Workspace,
}

impl<'a> Files<'a> {
    pub fn new(language: &str, setup: &Setup, snapshot: &'a Snapshot) -> Self {
        let files = snapshot.files().iter().filter(|file| file.language() == Some(language));
        let with_tests =
            snapshot.suite().files().iter().filter(|file| !file.tests().is_empty()).map(|file| file.path());
        Self {
            paths: files.map(|file| file.path()).collect(),
            with_tests: with_tests.filter(|path| snapshot.language_of(path) == Some(language)).collect(),
            snapshot,
            on_disk: Workspace::open(&setup.root),
        }
    }

    /// Whether a file with tests in `folder` imports `module`.
    pub fn import_any(&self, folder: &str, module: &str) -> bool {
        let files = self.with_tests.iter().filter(|path| inside(folder, path).is_some());
        files.filter_map(|path| self.snapshot.file(path)).any(|file| file.imports().any(|it| it.module() == module))
    }

    pub fn read(&self, path: &str) -> Option<String> {
        self.on_disk.read(path).ok().flatten()
    }
}

/// Those of the `projects` that a user who stands in `folder` means: the nearest one around it, and those inside it.
pub(crate) fn projects_from<'a>(folder: &str, projects: &[&'a str]) -> Vec<&'a str> {
    let around = projects.iter().filter(|project| TestId::new(project).contains(TestId::new(folder)));
    let within = projects.iter().filter(|project| **project != folder && inside(folder, project).is_some());
    around.max_by_key(|project| project.len()).into_iter().chain(within).copied().collect()
}

/// The ids of the tests that the source shows in the files that are wanted.
pub(crate) fn tests_in_source(snapshot: &Snapshot, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let files = snapshot.suite().files().iter().filter(|file| is_wanted(file.path()));
    files.flat_map(|file| file.tests()).map(|test| test.id().to_owned()).collect()
}

/// Splits `words` so that no command line gets longer than Windows allows.
pub(crate) fn in_short_lines<S: AsRef<str>>(words: &[S]) -> Vec<&[S]> {
    const MOST_BYTES: usize = 24_000;
    let (mut lines, mut start, mut bytes) = (Vec::new(), 0, 0);
    for (at, word) in words.iter().enumerate() {
        bytes += word.as_ref().len() + 12;
        if bytes > MOST_BYTES && at > start {
            lines.push(&words[start..at]);
            (start, bytes) = (at, word.as_ref().len() + 12);
        }
    }
    lines.extend(words.get(start..).filter(|rest| !rest.is_empty()));
    lines
}
