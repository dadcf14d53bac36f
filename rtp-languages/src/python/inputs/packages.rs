//! What is installed: each package by the content of its files, whatever a lock file or its metadata says.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::inputs::disk::{ABSENT, Cached, Disk, Stamp, hash_of, hash_of_bytes, hash_of_file, join};

/// setuptools names the finder of an editable install after the project's version.
pub(super) const EDITABLE: &str = "__editable__";

/// A top-level module or package in one folder of the search path.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Package {
    stamp: u64,
    pub hash: u64,
    /// The top-level modules that its files may import.
    pub imports: BTreeSet<String>,
    pub is_compiled: bool,
}

pub(super) struct Packages {
    known: Cached<HashMap<String, Package>>,
    /// For each path that was looked at, whether it was edited since the start.
    checked: HashMap<String, bool>,
}

/// Whether an entry of a folder is a compiled module with this name.
pub(super) fn is_compiled_module(entry: &str, name: &str) -> bool {
    entry.strip_prefix(name).is_some_and(|rest| rest.starts_with('.')) && is_compiled(entry)
}

fn is_compiled(entry: &str) -> bool {
    entry.ends_with(".so") || entry.ends_with(".pyd")
}

impl Packages {
    pub fn new(root: &Path) -> Self {
        Self { known: Cached::read(root, "packages"), checked: HashMap::new() }
    }

    /// All that `libraries` have under a top-level name, and whether any of it was edited since the start.
    pub fn find(&mut self, name: &str, libraries: &[String], disk: &mut Disk) -> (Package, bool) {
        let (mut all, mut is_edited) = (Package { hash: ABSENT, ..Package::default() }, false);
        for folder in libraries {
            let listing = disk.listing(folder);
            let first = listing.partition_point(|(entry, _)| entry.as_str() < name);
            for (entry, is_folder) in listing[first..].iter().take_while(|(entry, _)| entry.starts_with(name)) {
                let is_module = &entry[name.len()..] == ".py" || is_compiled_module(entry, name);
                if (*is_folder && entry == name) || is_module {
                    let path = join(folder, entry);
                    is_edited |= self.check(&path, disk);
                    let package = &self.known.value[&path];
                    all.hash = hash_of(&(all.hash, package.hash));
                    all.imports.extend(package.imports.iter().cloned());
                    all.is_compiled |= package.is_compiled;
                }
            }
        }
        (all, is_edited)
    }

    fn check(&mut self, path: &str, disk: &mut Disk) -> bool {
        if let Some(&is_edited) = self.checked.get(path) {
            return is_edited;
        }
        let top = disk.absolute(path);
        let (files, stamp, is_edited) = disk.files_in(&top, "__pycache__");
        if self.known.value.get(path).is_none_or(|known| known.stamp != stamp) {
            let package = Package { stamp: if is_edited { ABSENT } else { stamp }, ..read(&top, &files) };
            self.known.edit().insert(path.to_owned(), package);
        }
        self.checked.insert(path.to_owned(), is_edited);
        is_edited
    }

    pub fn save(&mut self) {
        self.known.save();
    }
}

fn read(top: &Path, files: &[(PathBuf, Stamp)]) -> Package {
    let read_one = |(path, _): &(PathBuf, Stamp)| {
        let name = path.strip_prefix(top).unwrap_or(path).to_string_lossy().into_owned();
        if path.extension().is_none_or(|extension| extension != "py") {
            return (name, hash_of_file(path).unwrap_or(ABSENT), BTreeSet::new());
        }
        let bytes = fs::read(path).unwrap_or_default();
        (name, hash_of_bytes(&bytes), imports_in(&String::from_utf8_lossy(&bytes)))
    };
    let files: Vec<_> = files.par_iter().map(read_one).collect();
    Package {
        stamp: ABSENT,
        hash: hash_of(&Vec::from_iter(files.iter().map(|(name, hash, _)| (name, hash)))),
        is_compiled: is_compiled(&top.to_string_lossy()) || files.iter().any(|(name, ..)| is_compiled(name)),
        imports: files.into_iter().flat_map(|(.., imports)| imports).collect(),
    }
}

fn imports_in(text: &str) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for line in text.lines().map(str::trim_start) {
        let modules = match (line.strip_prefix("import "), line.strip_prefix("from ")) {
            (Some(modules), _) => modules,
            (_, Some(rest)) => rest.split_once(" import").map_or("", |(module, _)| module),
            _ => continue,
        };
        let first_words = modules.split(',').filter_map(|module| module.trim().split([' ', '.', ';']).next());
        names.extend(first_words.filter(|name| !name.is_empty()).map(str::to_owned));
    }
    names
}

/// A hash of what the environment loads or offers without anyone naming it: paths, and entry points but for scripts.
pub(super) fn plugins(libraries: &[String], disk: &mut Disk) -> u64 {
    let mut lines = BTreeSet::new();
    for folder in libraries {
        for (entry, _) in disk.listing(folder).iter() {
            let path = disk.absolute(&join(folder, entry));
            if entry.ends_with(".pth") || entry.ends_with(".egg-link") {
                let text = fs::read_to_string(path).unwrap_or_default();
                lines.extend(text.lines().filter(|line| !line.contains(EDITABLE)).map(|line| disk.mask(line)));
            } else if entry.starts_with(EDITABLE) {
                let text = fs::read_to_string(path).unwrap_or_default();
                lines.extend(text.lines().filter(|line| line.starts_with("MAPPING")).map(|line| disk.mask(line)));
            } else if entry.ends_with("-info") {
                let (text, mut group) = (fs::read_to_string(path.join("entry_points.txt")).unwrap_or_default(), "");
                for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
                    if line.starts_with('[') {
                        group = line;
                    } else if !group.ends_with("_scripts]") {
                        lines.insert(format!("{group}{}", line.replace(' ', "")));
                    }
                }
            }
        }
    }
    hash_of(&lines)
}
