//! A change to a project: its files before and after, and the chunks in which they differ.

mod chunk;
mod edits;
mod file;
mod parts;
mod patch;
mod patch_places;
mod patch_syntax;
mod renames;
mod risk;
mod side;
mod syntax_errors;

use std::path::Path;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub use chunk::{Chunk, ChunkKind};
pub use edits::{Edit, is_prose};
pub(crate) use file::Content;
pub use file::FileChange;
#[cfg(feature = "git")]
pub(crate) use file::path_from;
pub(crate) use parts::{Part, PartKind};

use crate::{Result, SourceFile, Warning};

/// What a programmer changed.
///
/// Get one from [`from_texts`](Self::from_texts), [`from_patch`](Self::from_patch) or, with the
/// `git` feature, from a `Repository`.
#[derive(Clone, Debug, Default)]
pub struct Change {
    description: String,
    files: Vec<FileChange>,
    chunks: Vec<Chunk>,
    warnings: Vec<Warning>,
    /// Those and the syntax errors, which are looked for only when someone asks, because ranking does not need them.
    all_warnings: OnceLock<Vec<Warning>>,
    uncommitted: Option<Arc<Change>>,
}

impl Change {
    /// The change between two versions of some files, each given as `(path, before, after)`.
    /// A side is `None` where the file does not exist.
    ///
    /// ```
    /// let change = rtp_core::Change::from_texts([("tax.py", Some("RATE = 19\n"), Some("RATE = 7\n"))]);
    /// assert_eq!(change.chunks()[0].added(), "RATE = 7\n");
    /// ```
    pub fn from_texts<'a>(files: impl IntoIterator<Item = (&'a str, Option<&'a str>, Option<&'a str>)>) -> Self {
        let versions = files.into_iter().filter(|(_, before, after)| before != after).map(|(path, before, after)| {
            let file = |text| SourceFile::new(path, text);
            FileChange::new(path, before.map(file), after.map(file))
        });
        Self::new("texts in memory".to_owned(), versions.collect(), Vec::new())
    }

    /// The change that a unified diff describes, whose new side is the files under `root`.
    ///
    /// It reads the output of `git diff`, `git format-patch` and `diff -u`, and needs no git.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// std::fs::write(root.path().join("tax.py"), "RATE = 7\n")?;
    /// let patch = b"--- a/tax.py\n+++ b/tax.py\n@@ -1 +1 @@\n-RATE = 19\n+RATE = 7\n";
    /// let change = rtp_core::Change::from_patch(patch, &root)?;
    /// assert_eq!(change.files()[0].before().unwrap().text(), "RATE = 19\n");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn from_patch(patch: &[u8], root: impl AsRef<Path>) -> Result<Self> {
        let mut warnings = Vec::new();
        let files = patch::changed_files(patch, true, root.as_ref(), &mut warnings)?;
        Ok(Self::new("the patch".to_owned(), files, warnings))
    }

    /// For a diff that has yet to be applied to the files under `root`: the change that would undo it. That one has the
    /// same lines, and the files on disk as its new side.
    pub fn from_unapplied_patch(patch: &[u8], root: impl AsRef<Path>) -> Result<Self> {
        let mut warnings = Vec::new();
        let files = patch::changed_files(patch, false, root.as_ref(), &mut warnings)?;
        Ok(Self::new("the patch, which is not applied".to_owned(), files, warnings))
    }

    pub(crate) fn new(description: String, mut files: Vec<FileChange>, mut warnings: Vec<Warning>) -> Self {
        // Files that differ only in line ends or encoding are equal once decoded.
        files.retain(|file| file.before.is_none() || file.before != file.after);
        renames::pair(&mut files);
        files.sort_by(|a, b| a.path.cmp(&b.path));
        warnings.sort();
        warnings.dedup();
        // Two or three files are compared sooner than other threads wake up.
        let chunks = files.par_iter().with_min_len(2).flat_map_iter(chunk::chunks).collect();
        Self { description, files, chunks, warnings, all_warnings: OnceLock::new(), uncommitted: None }
    }

    pub(crate) fn with_warnings(mut self, warnings: impl IntoIterator<Item = Warning>) -> Self {
        self.all_warnings.take();
        self.warnings.extend(warnings);
        self.warnings.sort();
        self.warnings.dedup();
        self
    }

    /// Notes which part of this change is not committed.
    pub(crate) fn with_uncommitted(mut self, uncommitted: Self) -> Self {
        // An edit that undoes what the commits did to a file leaves no difference over both, yet it can break a test.
        let paths = self.files.iter().flat_map(|file| [Some(file.path()), file.old_path()]).flatten();
        let known: FxHashSet<String> = paths.map(str::to_owned).collect();
        self.files.extend(uncommitted.files.iter().filter(|file| !known.contains(file.path())).cloned());
        self.files.sort_by(|a, b| a.path.cmp(&b.path));
        self.chunks.extend(uncommitted.chunks.iter().filter(|chunk| !known.contains(chunk.path())).cloned());
        self.chunks.sort_by(|a, b| a.path().cmp(b.path()));
        let mut change = self.with_warnings(uncommitted.warnings.iter().cloned());
        change.uncommitted = (!uncommitted.is_empty()).then(|| Arc::new(uncommitted));
        change
    }

    /// The working tree against `HEAD`, if this change holds both commits and uncommitted work, and no base was named.
    /// The scorer `auto` lets that part lead.
    pub fn uncommitted(&self) -> Option<&Change> {
        self.uncommitted.as_deref()
    }

    /// The part of this change that is in the file at `path`.
    pub fn of_file(&self, path: &str) -> Self {
        self.keeping(|other| other == path)
    }

    /// What was compared, in words, such as "the working tree against HEAD".
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The files that changed, sorted by path.
    pub fn files(&self) -> &[FileChange] {
        &self.files
    }

    /// Every contiguous edit, by file and then by line.
    pub fn chunks(&self) -> &[Chunk] {
        &self.chunks
    }

    /// Whether nothing changed.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// What could not be seen: files that were too large or unreadable, and history that the clone lacks.
    /// Also the first syntax error in the new version of each changed file.
    pub fn warnings(&self) -> &[Warning] {
        if let Some(known) = self.all_warnings.get() {
            return known;
        }
        // This waits for other threads, which may ask for the same warnings, so it must not hold the lock.
        let found = syntax_errors::with_syntax_errors(&self.warnings, &self.files);
        self.all_warnings.get_or_init(|| found)
    }

    /// The warnings without the syntax errors, to hand on to a change with other versions of the files.
    pub(crate) fn reading_warnings(&self) -> &[Warning] {
        &self.warnings
    }
}
