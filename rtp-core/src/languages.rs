//! The languages of a workspace. This is the only module that knows that Python is the default.

use std::sync::{Arc, LazyLock};

use rayon::prelude::*;

use crate::lines::LineSyntax;
use crate::reader::Reader;
use crate::{Change, FileChange, Language, Outline, SourceFile, text};

/// Without the `python` feature there is no default language, and every file is plain text.
static DEFAULT: LazyLock<Languages> = LazyLock::new(|| {
    Languages(vec![
        #[cfg(feature = "python")]
        Arc::new(crate::python::Python::new()),
    ])
});

/// In the order in which they were added.
#[derive(Clone)]
pub(crate) struct Languages(pub Vec<Arc<dyn Language>>);

impl Default for Languages {
    fn default() -> Self {
        DEFAULT.clone()
    }
}

impl Languages {
    /// The position of the language of the file at `path`. Of two that claim it, the one added later wins.
    pub fn position_for(&self, path: &str) -> Option<usize> {
        self.0.iter().rposition(|language| language.claims(path))
    }

    pub fn claiming(&self, path: &str) -> Option<&dyn Language> {
        Some(&*self.0[self.position_for(path)?])
    }

    pub fn reader_for(&self, path: &str) -> Option<Box<dyn Reader>> {
        Some(Box::new(LanguageReader(self.0[self.position_for(path)?].clone())))
    }

    pub fn outline(&self, path: &str, text: String) -> SourceFile {
        SourceFile::outlined(path.into(), text::normalize(text.into()), self.reader_for(path), |_| None)
    }

    /// `change` as these languages read it.
    pub fn outline_change(&self, change: Change, known: Known<'_>) -> Change {
        let is_misread = |file: &FileChange| file.before().into_iter().chain(file.after()).any(|it| self.misreads(it));
        if !change.files().iter().any(is_misread) {
            return change;
        }
        let files = change.files().par_iter().map(|file| self.outline_file_change(file, known)).collect();
        let whole = Change::new(change.description().to_owned(), files, change.reading_warnings().to_vec());
        match change.uncommitted() {
            Some(uncommitted) => whole.with_uncommitted(self.outline_change(uncommitted.clone(), known)),
            None => whole,
        }
    }

    pub fn outline_file_change(&self, file: &FileChange, known: Known<'_>) -> FileChange {
        let again = |side: &SourceFile| match self.misreads(side) {
            false => side.clone(),
            true => known(side).unwrap_or_else(|| self.outline(side.path(), side.text().to_owned())),
        };
        file.with_versions(file.before().map(again), file.after().map(again))
    }

    /// Whether `file` was read in another language than these would read it in.
    pub fn misreads(&self, file: &SourceFile) -> bool {
        self.claiming(file.path()).map(|language| language.name()) != file.language()
    }
}

/// Gives a file with the same path and text that has been read already.
type Known<'a> = &'a (dyn Fn(&SourceFile) -> Option<SourceFile> + Sync);

struct LanguageReader(Arc<dyn Language>);

impl Reader for LanguageReader {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn version(&self) -> u64 {
        self.0.version()
    }

    fn outline(&self, path: &str, text: &str) -> Outline {
        self.0.outline(path, text)
    }

    fn syntax_error(&self, path: &str, text: &str) -> Option<(u32, String)> {
        self.0.syntax_error(path, text)
    }

    fn line_syntax(&self) -> &dyn LineSyntax {
        self.0.line_syntax()
    }
}

impl SourceFile {
    /// Reads the definitions in `text`, if it is a Python file. Broken source is ordinary input: what can
    /// be made out is kept.
    ///
    /// `path` is relative to the project's root, with forward slashes.
    pub fn new(path: &str, text: impl Into<String>) -> Self {
        DEFAULT.outline(path, text.into())
    }
}

/// The files that mark a folder as a package of the default language.
#[cfg(feature = "python")]
pub(crate) const PACKAGE_FILES: &[&str] = crate::python::PACKAGE_FILES;
#[cfg(not(feature = "python"))]
pub(crate) const PACKAGE_FILES: &[&str] = &[];

/// Whether a folder, whose files `read_file` reads, has the settings of the default language's test framework.
pub(crate) fn has_test_settings(read_file: impl Fn(&str) -> Option<String>) -> bool {
    #[cfg(feature = "python")]
    return crate::python::has_pytest_settings(read_file);
    #[cfg(not(feature = "python"))]
    {
        drop(read_file);
        false
    }
}
