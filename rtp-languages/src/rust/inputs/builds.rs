//! What each crate was built from, by the notes of `reporters/rust/wrapper.rs` and the compiler's lists of what it read.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use super::copies::Copies;
use super::key::Key;
use super::meanings::Crate;
use crate::inputs::disk::{Disk, Stamp};
use crate::inputs::world::Fact;
use crate::paths::join;

#[derive(Default)]
pub(super) struct Build {
    pub name: String,
    pub root: String,
    pub manifest: String,
    pub is_macro: bool,
    /// Its files of Rust that the compiler has read without probes.
    pub unprobed: BTreeSet<String>,
    /// Those that are no modules, such as what `include_str!` names.
    pub other_files: Vec<String>,
    pub has_generated_code: bool,
    /// The crates that ran to make it: procedural macros, and its build script.
    pub tools: Vec<usize>,
    /// The variables that it has read, and what its build script says that it watches.
    pub keys: Vec<Key>,
}

/// Each crate has the same number in both lists.
pub(super) struct Builds<'a> {
    pub crates: Vec<Crate>,
    pub details: Vec<Build>,
    copies: &'a Copies,
    workspace: &'a Path,
    disk: &'a Disk,
    by_note: HashMap<PathBuf, usize>,
    /// For each folder that was looked in, the notes of its products by their stamps.
    by_stamp: HashMap<PathBuf, HashMap<u64, PathBuf>>,
}

impl<'a> Builds<'a> {
    pub fn new(copies: &'a Copies, workspace: &'a Path, disk: &'a Disk) -> Self {
        let (crates, details, by_note, by_stamp) = Default::default();
        Self { crates, details, copies, workspace, disk, by_note, by_stamp }
    }

    /// The crate of a binary or a library, if it was built with probes.
    pub fn of(&mut self, product: &Path) -> Option<usize> {
        let folder = product.parent().filter(|folder| folder.starts_with(&self.copies.folder))?;
        let (stem, is_library) = (product.file_stem()?.to_str()?, product.extension().is_some());
        let note = folder.join(format!("{}.rtp", stem.strip_prefix("lib").filter(|_| is_library).unwrap_or(stem)));
        if note.is_file() {
            return self.read(&note);
        }
        // Cargo links a program to a plain name.
        let stamp = Stamp::of(&product.metadata().ok()?).hash;
        let note = [folder.join("deps"), folder.to_owned()].into_iter().find_map(|folder| {
            let stamp_of = |note: PathBuf| Some((Stamp::of(&note.with_extension("").metadata().ok()?).hash, note));
            let notes = self
                .by_stamp
                .entry(folder)
                .or_insert_with_key(|it| with_ending(it, "rtp").filter_map(stamp_of).collect());
            notes.get(&stamp).cloned()
        });
        self.read(&note?)
    }

    fn read(&mut self, note: &Path) -> Option<usize> {
        if let Some(&number) = self.by_note.get(note) {
            return Some(number);
        }
        let (text, listing) = (fs::read_to_string(note).ok()?, fs::read_to_string(note.with_extension("d")).ok()?);
        let [kind, crate_and_root, package, generated, libraries @ ..] = &Vec::from_iter(text.split('\n'))[..] else {
            return None;
        };
        let ((name, root), package) = (crate_and_root.split_once(' ')?, Path::new(package));
        let (root, manifest) = (self.disk.portable(Path::new(root)), self.disk.portable(&package.join("Cargo.toml")));
        let mut build = Build { name: name.to_owned(), root, manifest, is_macro: *kind == "macro", ..Build::default() };
        let mut built = Crate { is_test: *kind == "test", ..Crate::default() };
        self.add_files(&listing, &mut built, &mut build);
        for library in Vec::from_iter(libraries.iter().filter_map(|path| self.of(Path::new(path)))) {
            if self.details[library].is_macro {
                build.tools.push(library);
            } else {
                built.libraries.extend(self.crates[library].libraries.iter().chain([&library]));
            }
        }
        built.libraries.sort_unstable();
        built.libraries.dedup();
        if !generated.is_empty() && !name.starts_with("build_script_") {
            self.add_build_script(package, Path::new(generated), &mut build);
        }
        self.by_note.insert(note.to_owned(), self.crates.len());
        self.crates.push(built);
        self.details.push(build);
        Some(self.crates.len() - 1)
    }

    fn add_files(&self, listing: &str, built: &mut Crate, build: &mut Build) {
        for file in files_in(listing) {
            let file = Path::new("/").join(join("", &self.workspace.join(file).to_string_lossy()));
            let copied = file.strip_prefix(self.copies.top()).map(|path| Path::new("/").join(path));
            let (path, is_rust) =
                (self.disk.portable(copied.as_ref().unwrap_or(&file)), file.extension().is_some_and(|it| it == "rs"));
            if copied.is_err() && file.starts_with(&self.copies.folder) {
                build.has_generated_code = true;
            } else if copied.is_ok() && self.copies.hashes.contains_key(&path) {
                built.files.push(path);
            } else if is_rust {
                built.files.push(path.clone());
                build.other_files.push(path.clone());
                build.unprobed.insert(path);
            } else {
                build.other_files.push(path);
            }
        }
        built.files.sort_unstable();
        built.files.dedup();
        let variables = listing.lines().filter_map(|line| line.strip_prefix("# env-dep:")?.split('=').next());
        build.keys.extend(variables.map(Key::of_variable));
    }

    /// Its inputs are those for which Cargo would run it again.
    fn add_build_script(&mut self, package: &Path, generated: &Path, build: &mut Build) {
        let output = fs::read(generated.with_file_name("output")).unwrap_or_default();
        let output = String::from_utf8_lossy(&output);
        let named = |key: &'static str| {
            output
                .lines()
                .filter_map(move |line| line.strip_prefix("cargo:")?.trim_start_matches(':').strip_prefix(key))
        };
        let watched = Vec::from_iter(named("rerun-if-changed=").map(|path| package.join(path)));
        let watched = if watched.is_empty() && named("rerun-if-env-changed=").next().is_none() {
            vec![package.to_owned()]
        } else {
            watched
        };
        let watched = watched.iter().filter(|path| !path.starts_with(&self.copies.folder));
        build.keys.extend(watched.map(|path| Key::Below(self.disk.portable(path))));
        build.keys.extend(named("rerun-if-env-changed=").map(Key::of_variable));
        build.keys.push(Key::Manifests);

        let folder = generated.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        let start = folder.rsplit_once('-').map_or("", |(name, _)| name);
        let siblings =
            generated.ancestors().nth(2).into_iter().flat_map(|all| all.read_dir().into_iter().flatten().flatten());
        let siblings = siblings.filter(|entry| entry.file_name().to_string_lossy().starts_with(start));
        for note in siblings.flat_map(|entry| with_ending(&entry.path(), "rtp")) {
            let script = self.read(&note).filter(|&script| self.details[script].manifest == build.manifest);
            build.tools.extend(script);
        }
        build.keys.extend(build.tools.is_empty().then_some(Key::World(Fact::Tree)));
    }

    /// The folders of the packages that come from a path and were built without probes, since they are no members.
    pub fn other_packages(&self) -> BTreeSet<String> {
        let folders = BTreeSet::from_iter(self.by_note.keys().filter_map(|note| note.parent()));
        let listings =
            folders.into_iter().flat_map(|it| with_ending(it, "d")).filter(|it| !it.with_extension("rtp").exists());
        let roots = listings.filter_map(|listing| files_in(&fs::read_to_string(listing).ok()?).next());
        let roots = roots.filter(|root| !root.contains("/registry/src/") && !root.contains("/git/checkouts/"));
        let package_of = |root: PathBuf| {
            root.ancestors().find(|it| it.join("Cargo.toml").is_file()).map(|it| self.disk.portable(it))
        };
        roots
            .map(|root| self.workspace.join(root))
            .filter(|root| !root.starts_with(&self.copies.folder))
            .filter_map(package_of)
            .collect()
    }
}

/// The files in the compiler's list, its root first.
fn files_in(listing: &str) -> impl Iterator<Item = String> {
    listing
        .lines()
        .filter(|line| !line.starts_with("# "))
        .filter_map(|line| Some(line.strip_suffix(':')?.replace("\\ ", " ")))
}

fn with_ending(folder: &Path, ending: &'static str) -> impl Iterator<Item = PathBuf> + use<> {
    let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(move |path| path.extension().is_some_and(|it| it == ending))
}
