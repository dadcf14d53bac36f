//! Collects the files that differ, and names each from the project's root.

use gix::ObjectId;

use crate::Warning;
use crate::change::{Content, FileChange, path_from};
use crate::text::join_path;

/// How far a comparison looks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Extent {
    /// At the whole repository and into its submodules.
    #[default]
    Repository,
    /// At the project's folder alone, where a submodule is one entry without content.
    Project,
}

/// A submodule, and the commits that the repository around it names on each side of a change.
pub(super) struct Submodule {
    pub path: String,
    pub old: Option<ObjectId>,
    pub new: Option<ObjectId>,
    /// Whether the new side is the working tree, where its files can differ from the commit.
    pub is_in_work_tree: bool,
}

/// The changed files that have been found so far, before renames are paired.
#[derive(Default)]
pub(super) struct Differences {
    pub extent: Extent,
    /// The project's folder inside the outermost folder that is compared.
    project: String,
    /// The submodule that is being read, from that same folder.
    submodule: String,
    /// How many submodules are around the files that are being read.
    pub depth: usize,
    pub files: Vec<FileChange>,
    pub warnings: Vec<Warning>,
    /// The submodules that may differ, and have not been looked into yet.
    pub unread_submodules: Vec<Submodule>,
}

impl Differences {
    pub fn new(extent: Extent, project: &str) -> Self {
        Self { extent, project: project.to_owned(), ..Self::default() }
    }

    /// The project's folder inside the repository that is being read. Empty if it is all to be read alike.
    pub fn project_folder(&self) -> &str {
        if self.depth == 0 { &self.project } else { "" }
    }

    fn path(&self, path: &str) -> String {
        // An empty path stands for the submodule itself.
        path_from(&self.project, join_path(&self.submodule, path).trim_end_matches('/'))
    }

    pub fn compare(&mut self, path: &str, old: Content, new: Content) {
        let path = self.path(path);
        let file = old.compare(&path, new, &path, &mut self.warnings);
        self.files.extend(file.map(|file| file.in_submodule(self.depth > 0)));
    }

    /// Notes that something changed at `path` which has no text to compare.
    pub fn add_without_text(&mut self, path: &str) {
        self.files.push(FileChange::new(&self.path(path), None, None));
    }

    pub fn add_submodule(&mut self, submodule: Submodule) {
        if submodule.is_in_work_tree || submodule.old != submodule.new {
            self.unread_submodules.push(submodule);
        }
    }

    pub fn warn(&mut self, path: &str, message: impl ToString) {
        self.warnings.push(Warning::new(self.path(path), message));
    }

    /// An empty collection for the files of the submodule at `path`.
    pub fn for_submodule(&self, path: &str) -> Self {
        let submodule = join_path(&self.submodule, path);
        Self { submodule, depth: self.depth + 1, ..Self::new(self.extent, &self.project) }
    }

    pub fn append(&mut self, mut other: Self) {
        self.files.append(&mut other.files);
        self.warnings.append(&mut other.warnings);
    }
}
