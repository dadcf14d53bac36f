//! Splits a change into the parts that deserve more and less attention.
//!
//! A change can hold fresh edits, the older commits of a branch, stray files, and the work of other
//! projects in the same repository. Scored as one, the largest of these would bury the others.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::{Change, ChunkKind, FileChange};
use crate::text::split_path;
use crate::{Language, Snapshot, SourceFile};

/// How many data files are looked for in the sources, each search reading them all. The rest count as unrelated.
const MAX_SEARCHES: usize = 64;

/// What a [`Part`] holds, from the most attention to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PartKind {
    /// Uncommitted work that is only new files of tests. It can break no tests but those.
    NewTests,
    /// The edits that are not committed.
    Uncommitted,
    /// All edits, committed or not.
    Whole,
    /// New files and files outside the project that nothing in the project names.
    Unrelated,
}

pub(crate) struct Part {
    pub kind: PartKind,
    pub change: Change,
}

impl Change {
    /// The parts to score apart, the most important first. None if the change is best scored as it is.
    pub(crate) fn parts(&self, snapshot: &Snapshot) -> Vec<Part> {
        if self.uncommitted().is_none() && !self.files().iter().any(FileChange::is_outside) {
            return Vec::new();
        }
        let unrelated = self.unrelated_files(snapshot);
        let is_related = |path: &str| !unrelated.contains(path);
        let uncommitted = self.uncommitted().map(|change| {
            let change = change.keeping(is_related);
            let is_new_test = |file: &FileChange| file.before().is_none() && has_tests(snapshot, file.path());
            (if change.files().iter().all(is_new_test) { PartKind::NewTests } else { PartKind::Uncommitted }, change)
        });
        let related = uncommitted.into_iter().chain([(PartKind::Whole, self.keeping(is_related))]);
        let mut parts: Vec<Part> = related
            .filter(|(_, change)| change.can_break_tests(snapshot))
            .map(|(kind, change)| Part { kind, change })
            .collect();
        if !parts.is_empty() {
            let change = self.keeping(|path| !is_related(path));
            parts.extend(change.can_break_tests(snapshot).then_some(Part { kind: PartKind::Unrelated, change }));
        }
        parts
    }

    fn unrelated_files(&self, snapshot: &Snapshot) -> FxHashSet<&str> {
        let uncommitted = self.uncommitted().map_or(&[][..], Change::files);
        let new = uncommitted.iter().filter(|file| file.before().is_none() && !file.is_outside());
        let outside = self.files().iter().filter(|file| file.is_outside());
        let (code, data): (Vec<_>, Vec<_>) = new.chain(outside).partition(|file| file.language().is_some());
        let (searched, unsearched) = data.split_at(data.len().min(MAX_SEARCHES));
        let unnamed = searched.iter().filter(|file| !is_named_in_sources(snapshot, split_path(file.path()).1));
        unnamed.chain(unsearched).map(|file| file.path()).chain(unused_code(snapshot, &code)).collect()
    }

    /// Whether it edits more than comments and prose. Those count only in a file that has tests, such as doctests.
    fn can_break_tests(&self, snapshot: &Snapshot) -> bool {
        let is_prose = |path: &str| path.ends_with(".md") || path.ends_with(".rst");
        self.chunks().iter().any(|chunk| {
            (chunk.kind() != ChunkKind::Comment && !is_prose(chunk.path())) || has_tests(snapshot, chunk.path())
        })
    }

    /// The part of this change that is in the files whose paths are kept.
    pub fn keeping(&self, is_kept: impl Fn(&str) -> bool) -> Self {
        Self {
            description: self.description.clone(),
            files: self.files.iter().filter(|file| is_kept(file.path())).cloned().collect(),
            chunks: self.chunks.iter().filter(|chunk| is_kept(chunk.path())).cloned().collect(),
            ..Self::default()
        }
    }
}

/// The paths of those source `files` that have no tests, and that the project does not load.
fn unused_code<'a>(snapshot: &Snapshot, files: &[&'a FileChange]) -> Vec<&'a str> {
    let mut by_language: BTreeMap<_, Vec<&FileChange>> = BTreeMap::new();
    for file in files.iter().filter(|file| !has_tests(snapshot, file.path())) {
        by_language.entry(file.language()).or_default().push(file);
    }
    let defines_used_name = |file: &FileChange| {
        let mut definitions = file.after().into_iter().chain(file.before()).flat_map(SourceFile::definitions);
        definitions.any(|definition| !snapshot.files_mentioning(definition.name()).is_empty())
    };
    let mut unused = Vec::new();
    for files in by_language.into_values() {
        let paths = Vec::from_iter(files.iter().map(|file| file.path()));
        let ask = |language: &dyn Language| {
            language.unimported(&paths, snapshot.files(), &|file, name| snapshot.resolve(file, name))
        };
        match snapshot.language(paths[0]).and_then(ask) {
            Some(unimported) => unused.extend(unimported),
            None => {
                let unnamed = files.iter().filter(|file| file.is_outside() && !defines_used_name(file));
                unused.extend(unnamed.map(|file| file.path()));
            }
        }
    }
    unused
}

fn has_tests(snapshot: &Snapshot, path: &str) -> bool {
    snapshot.suite().files().iter().any(|file| file.path() == path && !file.tests().is_empty())
}

/// Whether a source file has `name` at the end of a quoted path.
fn is_named_in_sources(snapshot: &Snapshot, name: &str) -> bool {
    let finder = memchr::memmem::Finder::new(name);
    let is_quoted = |text: &str, at: usize| {
        text[..at].ends_with(['"', '\'', '/', '\\']) && text[at + name.len()..].starts_with(['"', '\''])
    };
    let mut texts = snapshot.files().iter().map(|file| file.text());
    texts.any(|text| finder.find_iter(text.as_bytes()).any(|at| is_quoted(text, at)))
}
