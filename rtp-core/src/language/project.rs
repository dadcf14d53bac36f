//! What a language may ask about a project. Every question is noted, so that its answer can be kept
//! for as long as the files behind it stay the same.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use rustc_hash::FxHashSet;

use crate::files::Files;
use crate::lookup::{self, FEW};
use crate::{Import, SourceFile, TestId, Warning, text};

/// A project's layout and settings, as [`Language::discover`](crate::Language::discover) sees them.
pub struct Project<'a> {
    pub(crate) paths: Vec<&'a str>,
    pub(crate) expected_tests: &'a BTreeSet<String>,
    pub(crate) read_file: &'a dyn Fn(&str) -> Option<String>,
    /// The hash of each file that was read, or `None` where there was no such file.
    pub(crate) settings: &'a RefCell<BTreeMap<String, Option<u64>>>,
    pub(crate) warnings: &'a RefCell<Vec<Warning>>,
}

impl Project<'_> {
    /// The paths of the files that the language claims, sorted.
    pub fn paths(&self) -> &[&str] {
        &self.paths
    }

    /// The text of a file of settings, such as a manifest. `None` if it is missing or binary.
    pub fn read(&self, path: &str) -> Option<String> {
        let text = (self.read_file)(path);
        self.settings.borrow_mut().insert(path.to_owned(), text.as_ref().map(text::hash));
        text
    }

    /// The tests of any language that a runner has reported, without their cases.
    /// They exist whatever the settings say.
    pub fn expected_tests(&self) -> impl Iterator<Item = TestId<'_>> {
        self.expected_tests.iter().map(|id| TestId::new(id))
    }

    /// Adds to the snapshot's warnings, for example about settings that cannot be read.
    pub fn warn(&self, warning: Warning) {
        self.warnings.borrow_mut().push(warning);
    }
}

impl fmt::Debug for Project<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Project").field("paths", &self.paths.len()).finish_non_exhaustive()
    }
}

/// A snapshot's files, as a [`Discovery`](crate::Discovery) sees them.
pub struct Sources<'a> {
    pub(crate) files: &'a Files,
    pub(crate) read: Vec<SourceFile>,
    /// The paths that [`file`](Self::file) has added to `read`.
    taken: FxHashSet<&'a str>,
    pub(crate) has_searched: bool,
    pub(crate) warnings: Vec<Warning>,
}

impl<'a> Sources<'a> {
    pub(crate) fn new(files: &'a Files) -> Self {
        Self { files, read: Vec::new(), taken: FxHashSet::default(), has_searched: false, warnings: Vec::new() }
    }

    /// The file at `path`. Tests that were found with its help are found again when it changes.
    pub fn file(&mut self, path: &str) -> Option<&'a SourceFile> {
        let file = self.files.get(path)?;
        if self.taken.insert(file.path()) {
            self.read.push(file.clone());
        }
        Some(file)
    }

    /// The paths of the files that define `name` outside every class and function, sorted. Tests that were found with
    /// its help are found again when any file gains or loses such a name.
    pub fn paths_defining(&mut self, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.has_searched = true;
        self.files.defining(name).map(SourceFile::path)
    }

    /// At most `most` of the wildcard imports of `file`, to look for `name` in. Of many, those come first whose module
    /// is named like it, or like a file or folder that defines it.
    pub fn wildcard_imports<'f>(&mut self, file: &'f SourceFile, name: &str, most: usize) -> Vec<Import<'f>> {
        if file.outline().imports.len() <= FEW {
            return file.imports().filter(|import| import.member() == Some("*")).take(most).collect();
        }
        let (lookup, mut words) = (file.lookup(), Vec::new());
        if lookup.wildcards.len() > FEW {
            words.push(name);
            // The last word of a path is its extension.
            words.extend(self.paths_defining(name).take(FEW).flat_map(|path| lookup::words(path).rev().skip(1)));
        }
        let likely =
            words.into_iter().filter_map(|word| lookup.wildcards_with.get(word)).flat_map(|it| it.iter().take(FEW));
        let mut seen = FxHashSet::default();
        let places = likely.chain(&lookup.wildcards).filter(|&&place| seen.insert(place));
        places.take(most).map(|&place| file.import(place)).collect()
    }

    /// Adds to the snapshot's warnings, for example that a limit was met and tests may be missing.
    pub fn warn(&mut self, warning: Warning) {
        self.warnings.push(warning);
    }
}

impl fmt::Debug for Sources<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sources").field("read", &self.read).finish_non_exhaustive()
    }
}
