//! One changed file, and how its two sides are read.

use std::path::Path;

use crate::{SourceFile, Warning, text};

/// One file's part of a [`Change`](crate::Change).
#[derive(Clone, Debug)]
pub struct FileChange {
    pub(super) path: String,
    old_path: Option<String>,
    pub(super) before: Option<SourceFile>,
    pub(super) after: Option<SourceFile>,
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
