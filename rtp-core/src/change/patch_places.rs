//! Finds the file on disk that a name in a patch means.

use std::path::Path;

use super::file::path_from;
use crate::text::{is_inside, split_path};

/// Where a file is, with its path from the project's root.
pub(super) enum Place {
    Found(String),
    /// Above the project, where no repository says that it belongs with it. The path is the patch's own.
    Elsewhere(String),
    /// Not on disk, with the best guess at its path.
    Missing(String),
}

impl Place {
    pub fn into_path(self) -> String {
        let (Self::Found(path) | Self::Elsewhere(path) | Self::Missing(path)) = self;
        path
    }
}

/// The folders that a patch may name files in: the project, and the repository around it.
pub(super) struct Places<'a> {
    root: &'a Path,
    /// The project's folder inside the repository, if it is below the top of one.
    prefix: Option<String>,
}

fn below(folder: &Path, path: &Path) -> Option<String> {
    Some(path.strip_prefix(folder).ok()?.to_str()?.replace('\\', "/"))
}

/// The names in a path as a patch writes it, and whether the first is a prefix such as git's `a/`.
fn split(written: &str) -> (Vec<&str>, bool) {
    let parts: Vec<&str> = written.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    let has_git_prefix = parts.len() > 1 && matches!(parts[0], "a" | "b" | "c" | "i" | "o" | "w");
    (parts, has_git_prefix)
}

fn without_git_prefix(written: &str) -> String {
    let (parts, has_git_prefix) = split(written);
    parts[usize::from(has_git_prefix)..].join("/")
}

impl<'a> Places<'a> {
    /// `root` is the project's, and is canonical.
    pub fn around(root: &'a Path) -> Self {
        let top = root.ancestors().find(|folder| folder.join(".git").exists());
        Self { root, prefix: top.and_then(|top| below(top, root)).filter(|prefix| !prefix.is_empty()) }
    }

    /// The path of the file outside the project that `written` means if it starts at the top of the repository.
    fn outside(&self, written: &str) -> Option<String> {
        let plain = without_git_prefix(written);
        let prefix = self.prefix.as_ref().filter(|_| !plain.is_empty() && is_inside(&plain))?;
        Some(path_from(prefix, &plain)).filter(|path| !is_inside(path))
    }

    /// Whether `path`, which was found for `written`, is in the project or in its repository.
    pub fn is_allowed(&self, written: &str, path: &str) -> bool {
        is_inside(path) || self.outside(written).is_some_and(|outside| outside == path)
    }

    pub fn is_in_submodule(&self, path: &str) -> bool {
        let mut folders = Path::new(path).ancestors().skip(1).filter(|folder| folder.file_name().is_some());
        folders.any(|folder| self.root.join(folder).join(".git").exists())
    }

    /// Finds the file that a patch means, as `patch -p` would if it tried every depth.
    /// `fits` tells whether the patch describes the file at a path, and decides between two that exist.
    pub fn locate(&self, written: &str, exists: impl Fn(&str) -> bool, fits: impl Fn(&str) -> bool) -> Place {
        let ((parts, has_git_prefix), plain) = (split(written), without_git_prefix(written));
        // Git names files from the top of the repository, which may be above the project.
        let mut around = self.root.ancestors().skip(1).map(|folder| folder.join(&plain));
        let from_above = around.clone().find_map(|path| below(self.root, &path));
        let outside = self.outside(written);
        let readings = from_above.iter().chain([&plain]).chain(&outside);
        let found: Vec<&String> = readings.filter(|path| exists(path)).collect();
        if let [first, others @ ..] = &found[..] {
            let best = if others.is_empty() { None } else { found.iter().find(|path| fits(path)) };
            return Place::Found(best.unwrap_or(first).to_string());
        }
        if self.prefix.is_none() && has_git_prefix && is_inside(&plain) && around.any(|path| path.is_file()) {
            return Place::Elsewhere(plain);
        }
        let depths = if has_git_prefix { 1 } else { parts.len() };
        let mut shortened = (0..depths).map(|depth| parts[depth..].join("/"));
        if let Some(path) = shortened.find(|path| is_inside(path) && exists(path)) {
            return Place::Found(path);
        }
        // A file that is gone was most likely where its outermost folder still is.
        let folder = split_path(&plain).0.split('/').next().unwrap_or_default();
        let outside = outside.filter(|_| {
            let at_top = self.outside(folder).is_some_and(|path| self.root.join(path).is_dir());
            at_top && !self.root.join(folder).is_dir()
        });
        Place::Missing(from_above.or(outside).unwrap_or(plain))
    }

    /// The path that a file had. Outside git's patches, another old name is only a backup such as `x.py.orig`.
    pub fn former_path(&self, old: &str, new: &str, path: &str) -> String {
        match (old.strip_prefix("a/"), new.strip_prefix("b/")) {
            (Some(from), Some(to)) if from != to => match self.locate(old, |_| false, |_| false) {
                Place::Missing(former) if !former.is_empty() && self.is_allowed(old, &former) => former,
                _ => path.to_owned(),
            },
            _ => path.to_owned(),
        }
    }
}
