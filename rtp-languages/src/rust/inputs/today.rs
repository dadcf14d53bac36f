//! The value that each kind of input has now.

use std::collections::HashMap;

use rtp_trace::passes::Ledger;
use toml::{Table, Value};

use super::Start;
use super::key::Key;
use super::meanings::{Crate, Meanings, Place};
use super::sources::Sources;
use crate::inputs::disk::{ABSENT, Disk, hash_of, is_output};
use crate::inputs::world::{Fact, Habits, World};
use crate::paths::inside;

const HABITS: Habits = Habits { rules: 1, is_litter };
/// What a manifest may say without altering any code. Code that asks for one of them depends on the whole manifest.
const DESCRIPTIVE: &str = "authors badges bench categories description docs documentation example exclude homepage include keywords \
    license license-file lints publish readme repository rust-version version";

pub(super) struct Today {
    pub world: World,
    pub meanings: Meanings,
    start: Start,
    sources: Sources,
    /// The values that hold for these crates.
    known: HashMap<Key, u64>,
}

impl Today {
    pub fn new(start: &Start) -> Self {
        let world = World::new(Disk::without_environment(&start.root, start.time), HABITS, start.settings.clone());
        let meanings = Meanings::new(Vec::new(), |_| Default::default());
        Self { world, meanings, start: start.clone(), sources: Sources::new(&start.root), known: HashMap::new() }
    }

    /// Takes these for the crates that keys speak of.
    pub fn turn_to(&mut self, crates: Vec<Crate>) {
        if crates != self.meanings.crates {
            self.sources.read(crates.iter().flat_map(|it| &it.files), &mut self.world.disk);
            self.meanings = Meanings::new(crates, |path| self.sources.parsed(path));
            self.known.retain(|key, _| matches!(key, Key::Below(_) | Key::Packages | Key::Manifests));
        }
    }

    /// The value that a ledger keeps for the run that has just ended.
    pub fn value_in_run(&mut self, key: &Key) -> u64 {
        match key {
            Key::World(fact) => self.world.value_in_run(fact),
            _ => self.value(key),
        }
    }

    pub fn value(&mut self, key: &Key) -> u64 {
        if let Some(&value) = self.known.get(key) {
            return value;
        }
        let meanings = &self.meanings;
        let of_names = |places: Vec<Place>| {
            let mut names = Vec::from_iter(places.into_iter().map(|place| meanings.name(place)));
            names.sort_unstable();
            names.dedup();
            hash_of(&names)
        };
        let value = match key {
            Key::World(fact) => return self.world.value(fact).0,
            Key::Code(path, name, piece) => {
                return meanings.find(0, path, name).map_or(ABSENT, |it| meanings.item(it).part(*piece).hash >> 2 | 2);
            }
            Key::Names(within, path, name, piece) => {
                meanings.find(*within, path, name).map_or(ABSENT, |it| of_names(meanings.used_by(it, *piece)))
            }
            Key::OfWholeCrate(within) => of_names(meanings.of_whole_crate(*within)),
            Key::ShownBodies(within) => of_names(meanings.shown_bodies(*within)),
            Key::Below(path) => self.below(path),
            Key::Packages => self.packages(),
            Key::Selection => hash_of(&self.world.disk.mask(&self.start.selection)),
            Key::Manifests => {
                let disk = &mut self.world.disk;
                let paths = Vec::from_iter(self.start.manifests.iter().map(|path| disk.portable(path)));
                let (manifests, is_edited) = disk.files(paths.iter().map(String::as_str).collect());
                if is_edited { Ledger::UNKNOWN } else { manifests }
            }
        };
        self.known.insert(key.clone(), value);
        value
    }

    fn below(&mut self, top: &str) -> u64 {
        let disk = &mut self.world.disk;
        let mut paths = disk.unignored_paths(is_litter);
        paths.retain(|path| inside(top, path).is_some() && crate::paths::split(path).1 != "Cargo.lock");
        if paths.is_empty() {
            let (files, ..) = disk.files_in(&disk.absolute(top), "target");
            paths.extend(
                files
                    .iter()
                    .map(|(path, _)| disk.portable(path))
                    .filter(|path| !path.split('/').any(|it| it == ".git")),
            );
        }
        let (hash, is_edited) = disk.files(paths.iter().map(String::as_str).collect());
        if is_edited { Ledger::UNKNOWN } else { hash }
    }

    fn packages(&mut self) -> u64 {
        let table = |path: &std::path::Path| std::fs::read_to_string(path).ok()?.parse::<Table>().ok();
        let mut manifests = Vec::new();
        for path in &self.start.manifests {
            let mut manifest = table(path).unwrap_or_default();
            drop_descriptions(&mut manifest, "");
            manifests.push(manifest.to_string());
            if self.world.value(&Fact::File(self.world.disk.portable(path))).1 {
                return Ledger::UNKNOWN;
            }
        }
        // Cargo may have written it during the run, and then went by what it wrote.
        let lock = table(&self.start.workspace.join("Cargo.lock")).unwrap_or_default();
        let packages = lock.get("package").and_then(Value::as_array).into_iter().flatten();
        hash_of(&(manifests, Vec::from_iter(packages.filter(|it| it.get("source").is_some()).map(Value::to_string))))
    }
}

/// `name` is the key that the table has in the one above.
fn drop_descriptions(table: &mut Table, name: &str) {
    let is_described = matches!(name, "" | "metadata" | "package") || table.contains_key("path");
    table.retain(|key, _| !is_described || !DESCRIPTIVE.split_whitespace().any(|it| it == key));
    for (key, value) in table {
        value.as_table_mut().into_iter().for_each(|inner| drop_descriptions(inner, key));
    }
}

/// Whether a file or folder is of a kind that running the tests leaves behind.
fn is_litter(name: &str) -> bool {
    (is_output(name) && !name.ends_with(".rs")) || name == "target" || name.ends_with(".profraw")
}
