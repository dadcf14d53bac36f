//! What is installed: each package by the content of its files, whatever a lock file says.

use std::collections::HashMap;
use std::path::Path;

use rayon::prelude::*;

use super::key::Place;
use crate::inputs::disk::{ABSENT, Cached, Disk, hash_of, hash_of_file, join};
use crate::javascript::packages::parse;

const FOLDER: &str = "node_modules";

#[derive(Clone, Default)]
pub(super) struct Package {
    pub hash: u64,
    pub is_edited: bool,
    /// The installed packages that it needs.
    pub dependencies: Vec<Place>,
}

pub(super) struct Installed {
    /// For each package a hash of its files' stamps, and the hash of the content that they had then.
    contents: Cached<HashMap<String, (u64, u64)>>,
    packages: HashMap<Place, Package>,
}

pub(super) fn is_installed(place: &str) -> bool {
    place.starts_with("<env>/") || place.split('/').any(|name| name == FOLDER)
}

/// The name of the package that is installed in a folder.
pub(super) fn name_of(place: &str) -> &str {
    place.rsplit("node_modules/").next().unwrap_or(place).trim_start_matches("<env>/")
}

/// Where Node.js finds the package `name` from a folder.
pub(super) fn resolve(folder: &str, name: &str, disk: &Disk) -> Option<Place> {
    let found = disk.absolute(folder).ancestors().find_map(|it| dunce::canonicalize(it.join(FOLDER).join(name)).ok());
    Some(disk.portable(&found?).into())
}

impl Installed {
    pub fn new(root: &Path) -> Self {
        Self { contents: Cached::read(root, "node-packages"), packages: HashMap::new() }
    }

    pub fn get(&mut self, place: &Place, disk: &mut Disk) -> &Package {
        if !self.packages.contains_key(place) {
            let package = self.read(place, disk);
            self.packages.insert(place.clone(), package);
        }
        &self.packages[place]
    }

    fn read(&mut self, place: &str, disk: &mut Disk) -> Package {
        let Ok(top) = dunce::canonicalize(disk.absolute(place)) else { return Package::default() };
        let (real, (files, stamp, is_edited)) = (disk.portable(&top), disk.files_in(&top, FOLDER));
        if self.contents.value.get(&real).is_none_or(|(known, _)| *known != stamp) {
            let named =
                files.par_iter().map(|(path, _)| (path.strip_prefix(&top).unwrap_or(path), hash_of_file(path).ok()));
            let content = hash_of(&named.collect::<Vec<_>>());
            self.contents.edit().insert(real.clone(), (if is_edited { ABSENT } else { stamp }, content));
        }
        let manifest = parse(disk.text(&join(&real, "package.json")).unwrap_or_default());
        let leads = |key: &str| {
            let names = manifest[key].as_object().into_iter().flat_map(|all| all.keys());
            Vec::from_iter(names.filter(|name| !name.starts_with("@types/")).map(|name| resolve(&real, name, disk)))
        };
        let (needed, peers) =
            ([leads("dependencies"), leads("optionalDependencies")].concat(), leads("peerDependencies"));
        let hash = hash_of(&(&real, self.contents.value[&real].1, &needed, peers));
        Package { hash, is_edited, dependencies: needed.into_iter().flatten().filter(|it| is_installed(it)).collect() }
    }

    pub fn save(&mut self) {
        self.contents.save();
    }
}
