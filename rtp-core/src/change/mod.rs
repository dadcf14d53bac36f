//! A change to a project: its files before and after, and the chunks in which they differ.

mod chunk;
mod parts;
mod patch;
mod patch_places;
mod patch_syntax;
mod renames;
mod side;

use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub use chunk::{Chunk, ChunkKind};
pub(crate) use parts::{Part, PartKind};

use crate::{Result, SourceFile, Warning, text};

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
    uncommitted: Option<Arc<Change>>,
}

/// One file's part of a [`Change`].
#[derive(Clone, Debug)]
pub struct FileChange {
    path: String,
    old_path: Option<String>,
    before: Option<SourceFile>,
    after: Option<SourceFile>,
    is_in_submodule: bool,
}

impl FileChange {
    pub(crate) fn new(path: &str, before: Option<SourceFile>, after: Option<SourceFile>) -> Self {
        let old_path = before.as_ref().map(|file| file.path().to_owned()).filter(|old| old != path);
        Self { path: path.to_owned(), old_path, before, after, is_in_submodule: false }
    }

    pub(crate) fn in_submodule(self, is_in_submodule: bool) -> Self {
        Self { is_in_submodule, ..self }
    }

    /// The same file with other sides.
    pub(crate) fn with_versions(&self, before: Option<SourceFile>, after: Option<SourceFile>) -> Self {
        Self::new(&self.path, before, after).in_submodule(self.is_in_submodule)
    }

    pub(crate) fn language(&self) -> Option<&str> {
        self.after().or(self.before())?.language()
    }

    /// Whether the file is the project's own: under its root, and not in a submodule.
    pub fn is_own(&self) -> bool {
        !self.is_outside() && !self.is_in_submodule
    }

    pub(crate) fn is_outside(&self) -> bool {
        self.path.starts_with("../")
    }

    /// The file's path from the project's root: the new one if it was renamed. It starts with `../`
    /// for a file elsewhere in the repository.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The path that it had, if it was renamed.
    pub fn old_path(&self) -> Option<&str> {
        self.old_path.as_deref()
    }

    /// The old version. `None` if the file is new or not text.
    pub fn before(&self) -> Option<&SourceFile> {
        self.before.as_ref()
    }

    /// The new version. `None` if the file was deleted or is not text.
    pub fn after(&self) -> Option<&SourceFile> {
        self.after.as_ref()
    }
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
        let files = patch::changed_files(patch, root.as_ref(), &mut warnings)?;
        Ok(Self::new("the patch".to_owned(), files, warnings))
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
        Self { description, files, chunks, warnings, uncommitted: None }
    }

    #[cfg(feature = "git")]
    pub(crate) fn described_as(self, description: String) -> Self {
        Self { description, ..self }
    }

    pub(crate) fn with_warnings(mut self, warnings: impl IntoIterator<Item = Warning>) -> Self {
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

    /// The working tree against `HEAD`, if this change holds both commits and uncommitted work.
    /// The scorer `auto` lets that part lead.
    pub fn uncommitted(&self) -> Option<&Change> {
        self.uncommitted.as_deref()
    }

    /// The part of this change that is in the file at `path`.
    #[doc(hidden)]
    pub fn of_file(&self, path: &str) -> Self {
        let files = self.files.iter().filter(|file| file.path == path).cloned().collect();
        let chunks = self.chunks.iter().filter(|chunk| chunk.path() == path).cloned().collect();
        Self { files, chunks, ..Self::default() }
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
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}

/// The path that leads from `folder` to `path`, where both start at the same place.
pub(crate) fn path_from(folder: &str, path: &str) -> String {
    let folders: Vec<&str> = folder.split('/').filter(|name| !name.is_empty()).collect();
    let names: Vec<&str> = path.split('/').collect();
    // The last name is the file's own, even if the folder has taken its place since.
    let shared = folders.iter().zip(&names[..names.len() - 1]).take_while(|(a, b)| a == b).count();
    "../".repeat(folders.len() - shared) + &names[shared..].join("/")
}

/// One side of a changed file, as it was read.
pub(crate) enum Content {
    Missing,
    TooLarge,
    Bytes(Vec<u8>),
}

impl Content {
    pub fn read(path: &Path) -> std::io::Result<Self> {
        use std::io::{ErrorKind, Read};
        let metadata = match std::fs::metadata(path) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Ok(Self::Missing);
            }
            other => other?,
        };
        // Opening a named pipe would wait for ever.
        if !metadata.is_file() {
            return Ok(Self::Missing);
        }
        if metadata.len() > text::MAX_FILE_BYTES {
            return Ok(Self::TooLarge);
        }
        let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
        std::fs::File::open(path)?.take(text::MAX_FILE_BYTES).read_to_end(&mut bytes)?;
        Ok(Self::Bytes(bytes))
    }

    /// The change from `self` to `after`, if there is one that can be told.
    pub fn compare(self, old_path: &str, after: Self, path: &str, warnings: &mut Vec<Warning>) -> Option<FileChange> {
        match (&self, &after) {
            (Self::Missing, Self::Missing) => return None,
            (Self::Bytes(old), Self::Bytes(new)) if old == new && old_path == path => return None,
            (Self::TooLarge, _) | (_, Self::TooLarge) => {
                warnings.push(Warning::new(path, text::TOO_LARGE));
                return None;
            }
            _ => {}
        }
        let file = |content, path: &str| match content {
            Self::Bytes(bytes) => text::decode_owned(bytes).map(|text| SourceFile::new(path, text)),
            _ => None,
        };
        Some(FileChange::new(path, file(self, old_path), file(after, path)))
    }
}
