//! Paths as ids spell them, and the folders of a repository that are projects.

use std::collections::BTreeSet;

/// A manifest in one of these belongs to a sample, a fixture or someone else's code, and is no project to test.
const ASIDE: [&str; 16] = [
    "__fixtures__",
    "__tests__",
    "_vendor",
    "doc",
    "docs",
    "example",
    "examples",
    "fixture",
    "fixtures",
    "samples",
    "templates",
    "test",
    "testdata",
    "tests",
    "third_party",
    "vendor",
];

/// The folder of `path`, which is empty at the root, and its last name.
pub(crate) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

pub(crate) fn folder_of(path: &str) -> &str {
    split(path).0
}

/// The folders around `path`, from its own out to the root.
pub(crate) fn folders_around(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder_of(path)), |folder| (!folder.is_empty()).then(|| folder_of(folder)))
}

/// `path` from `folder` on, if it is inside.
pub(crate) fn inside<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    if folder.is_empty() { Some(path) } else { path.strip_prefix(folder)?.strip_prefix('/') }
}

/// Where `relative` leads from `folder`, without `.` and `..`. It begins with `..` if it leaves the root.
pub(crate) fn join(folder: &str, relative: &str) -> String {
    let mut names: Vec<&str> = Vec::new();
    for name in folder.split('/').chain(relative.split(['/', '\\'])) {
        match name {
            "" | "." => {}
            ".." if names.last().is_some_and(|last| *last != "..") => drop(names.pop()),
            _ => names.push(name),
        }
    }
    names.join("/")
}

pub(crate) fn is_aside(folder: &str) -> bool {
    folder.split('/').any(|name| ASIDE.contains(&name))
}

/// Every folder that has one of `paths` in it or below it, parents first.
pub(crate) fn all_folders<'a>(paths: impl IntoIterator<Item = &'a str>) -> BTreeSet<&'a str> {
    let mut folders = BTreeSet::new();
    for path in paths {
        for folder in folders_around(path) {
            if !folders.insert(folder) {
                break;
            }
        }
    }
    folders
}

/// Whether a project with one of these manifests has a file that `is_wanted`, which gets the path inside the project.
pub(crate) fn has_project(paths: &[&str], manifests: &[&str], is_wanted: impl Fn(&str) -> bool) -> bool {
    let is_manifest = |path: &&&str| manifests.iter().any(|name| path.ends_with(name) && split(path).1 == *name);
    let mut projects = paths.iter().filter(is_manifest).map(|path| folder_of(path)).filter(|folder| !is_aside(folder));
    projects.any(|project| paths.iter().filter_map(|path| inside(project, path)).any(&is_wanted))
}
