//! The project's packages as they are at the start of a run, and what each name in them means.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::sync::Arc;

use rayon::prelude::*;

use super::build::{Build, Package};
use super::libraries::Library;
use super::source::{Declaration, Kind, Place, Source, Step};
use crate::inputs::disk::{ABSENT, Cached, Disk, hash_of, hash_of_bytes};

/// A larger file counts only as a whole.
const LARGEST_SOURCE: usize = 16 << 20;
/// Importing one of these registers something, or sets something up.
const STANDARD_WITH_EFFECTS: [&str; 6] = ["crypto/", "expvar", "image/", "net/http/pprof", "time/tzdata", "testing/"];
/// Calling a function of one of these may alter the process.
const STANDARD_WITH_STATE: &str = "crypto database/sql encoding/gob expvar flag image log log/slog math/rand mime net/http os \
    os/signal runtime runtime/debug syscall testing";
const BUILT_IN: &str = "append bool byte cap complex float32 float64 int int16 int32 int64 int8 len make max min new rune string \
    uint uint16 uint32 uint64 uint8 uintptr";

/// A file's number, and that of a declaration in it.
pub(super) type Id = (usize, usize);

pub(super) struct SourceFile {
    pub path: String,
    pub package: usize,
    pub hash: u64,
    pub source: Arc<Source>,
    /// The import path that each name stands for. All with a dot for their name are under that.
    imported: HashMap<String, Vec<String>>,
}

/// What is known of a package beyond what Go lists.
#[derive(Default)]
pub(super) struct Details {
    /// A hash of all its files.
    pub content: u64,
    /// The numbers of its source files, if it is the project's own.
    pub files: Vec<usize>,
    /// Whether nothing less than its content tells what it does.
    pub is_opaque: bool,
    pub library: Library,
}

pub(in crate::go) struct Project {
    pub(super) build: Build,
    pub(super) details: Vec<Details>,
    pub(super) files: Vec<SourceFile>,
    /// The files that are part of the build and that no copy stands for, with their hashes.
    pub(super) read_by_go: Vec<(String, u64)>,
    /// For each scope, the declarations of each name, and those of the methods of each type.
    names: HashMap<String, HashMap<String, Vec<Id>>>,
    methods: HashMap<(String, String), Vec<Id>>,
    /// The names of all methods that an interface has, each with whether that is a library's.
    demanded: HashMap<String, bool>,
}

type Parsed = HashMap<String, (u64, Option<Arc<Source>>)>;

impl Project {
    pub(super) fn new(build: Build, disk: &mut Disk) -> Self {
        let (details, files, read_by_go, names, methods, demanded) = Default::default();
        let mut project = Self { build, details, files, read_by_go, names, methods, demanded };
        let own = project.read_packages(disk);
        let mut parsed: Cached<Parsed> = Cached::read(&disk.root, "go-sources");
        parse_changed(&own, &mut parsed, disk);
        for (package, path, hash) in own {
            let source = parsed.value.get(&path).filter(|(known, _)| *known == hash).and_then(|(_, it)| it.clone());
            if source.as_ref().is_none_or(|source| source.probes.is_empty()) {
                project.read_by_go.push((path.clone(), hash));
            }
            match source {
                Some(source) => project.add_file(SourceFile { path, package, hash, source, imported: HashMap::new() }),
                None => project.details[package].is_opaque = true,
            }
        }
        parsed.save();
        project
    }

    /// Returns the project's own Go files, each with its package and its hash.
    fn read_packages(&mut self, disk: &mut Disk) -> Vec<(usize, String, u64)> {
        let mut own = Vec::new();
        for (number, package) in self.build.packages.values().enumerate() {
            let Package { go_files, foreign_files, embedded_files, unused_files, .. } = package;
            let (folder, is_fixed) = (disk.portable(&package.folder), self.build.is_fixed(package));
            let is_outside =
                !package.folder.starts_with(&disk.root) && (folder.starts_with('/') || folder.starts_with(".."));
            let is_own = !is_fixed && !is_outside && !folder.split('/').any(|name| name == "vendor");
            let mut hashes = Vec::new();
            for name in [go_files, foreign_files, embedded_files, unused_files].into_iter().flatten() {
                let path = crate::inputs::disk::join(&folder, name);
                let hash = if is_fixed { ABSENT } else { disk.file(&path).0 };
                hashes.push((name, hash));
                if is_own && hashes.len() <= go_files.len() {
                    own.push((number, path, hash));
                } else if !is_fixed {
                    self.read_by_go.push((path, hash));
                }
            }
            // The place of a module in the cache holds its version.
            let version =
                package.folder.strip_prefix(self.build.setting("GOMODCACHE")).ok().filter(|_| !package.is_standard);
            let settings =
                (version.filter(|_| is_fixed), &package.module.go_version, &package.debug_settings, package.has_error);
            let is_opaque = !is_own || foreign_files.iter().any(|name| name.ends_with(".go") || name.contains(".swig"));
            self.details.push(Details { content: hash_of(&(hashes, settings)), is_opaque, ..Details::default() });
        }
        self.read_libraries(disk);
        own
    }

    fn read_libraries(&mut self, disk: &Disk) {
        let mut known: Cached<HashMap<u64, Library>> = Cached::read(&disk.root, "go-libraries");
        let version = self.build.setting("GOVERSION");
        let packages = self.build.packages.values().zip(&mut self.details).filter(|(_, details)| details.is_opaque);
        let libraries = Vec::from_iter(
            packages.map(|(it, details)| (hash_of(&(&it.scope, details.content, version)), it, details)),
        );
        let new = libraries.par_iter().filter(|(key, ..)| !known.value.contains_key(key)).map(|(key, package, _)| {
            let mut library = Library::default();
            for name in package.go_files.iter().chain(&package.foreign_files).filter(|name| name.ends_with(".go")) {
                library.add(&String::from_utf8_lossy(&fs::read(package.folder.join(name)).unwrap_or_default()));
            }
            (*key, library)
        });
        let new: Vec<_> = new.collect();
        if !new.is_empty() {
            let used: HashSet<u64> = libraries.iter().map(|(key, ..)| *key).collect();
            let is_crowded = known.value.len() > 4 * used.len() + 10_000;
            known.edit().retain(|key, _| !is_crowded || used.contains(key));
            known.edit().extend(new);
        }
        for (key, _, details) in libraries {
            details.library = known.value[&key].clone();
            self.demanded.extend(std::mem::take(&mut details.library.methods).into_iter().map(|name| (name, true)));
        }
        known.save();
    }

    fn add_file(&mut self, mut file: SourceFile) {
        let (number, scope) = (self.files.len(), &self.build.packages[file.package].scope);
        for (given, path) in &file.source.imports {
            let name =
                self.build.packages.get(path).filter(|_| given.is_empty()).map_or(given, |package| &package.name);
            file.imported.entry(name.clone()).or_default().push(path.clone());
        }
        let names = self.names.entry(scope.clone()).or_default();
        for (index, declaration) in file.source.declarations.iter().enumerate() {
            declaration.names.iter().for_each(|name| names.entry(name.clone()).or_default().push((number, index)));
            if let Some((owner, _)) = declaration.name().split_once('.') {
                self.methods.entry((scope.clone(), owner.to_owned())).or_default().push((number, index));
            }
            for step in declaration.steps() {
                if let Step::Demands(method) = step {
                    self.demanded.entry(file.source.word(method).to_owned()).or_default();
                }
            }
        }
        self.details[file.package].is_opaque |= file.source.has_links;
        self.details[file.package].files.push(number);
        self.files.push(file);
    }

    pub(super) fn declaration(&self, (file, index): Id) -> &Declaration {
        &self.files[file].source.declarations[index]
    }

    pub(super) fn declarations_in(&self, package: usize) -> impl Iterator<Item = Id> {
        let of_file = |&file: &usize| (0..self.files[file].source.declarations.len()).map(move |index| (file, index));
        self.details[package].files.iter().flat_map(of_file)
    }

    pub(super) fn package_of(&self, file: usize) -> &Package {
        &self.build.packages[self.files[file].package]
    }

    pub(super) fn declared(&self, scope: &str, name: &str) -> &[Id] {
        self.names.get(scope).and_then(|names| names.get(name)).map_or(&[], Vec::as_slice)
    }

    /// The methods of a type, or the literals in the value of a variable.
    pub(super) fn members(&self, scope: &str, owner: &str) -> &[Id] {
        self.methods.get(&(scope.to_owned(), owner.to_owned())).map_or(&[], Vec::as_slice)
    }

    /// `None` unless an interface has this method, and else whether one of a library does.
    pub(super) fn demand_for(&self, method: Id) -> Option<bool> {
        self.demanded.get(self.declaration(method).name().split_once('.')?.1).copied()
    }

    /// The import paths that a name of a file stands for.
    pub(super) fn imported(&self, file: usize, name: &str) -> &[String] {
        self.files[file].imported.get(name).map_or(&[], Vec::as_slice)
    }

    /// The scopes of the project in which a place is looked up, each with the name.
    pub(super) fn lookups(&self, file: usize, place: Place) -> Vec<(&str, &str)> {
        let source = &self.files[file].source;
        let (scopes, own, name) = match place {
            Place::Global(name) | Place::Local(name) | Place::Captured(name) => {
                (self.imported(file, "."), Some(&self.package_of(file).scope), name)
            }
            Place::Qualified(owner, name) => (self.imported(file, source.word(owner)), None, name),
            Place::Member(_) => return Vec::new(),
        };
        let scopes = scopes.iter().chain(own).filter(|scope| self.names.contains_key(*scope));
        scopes.map(|scope| (scope.as_str(), source.word(name))).collect()
    }

    /// The declarations that a place may mean, unless it is local.
    pub(super) fn meant_by(&self, file: usize, place: Place) -> Vec<Id> {
        let lookups =
            self.lookups(file, place).into_iter().filter(|_| !matches!(place, Place::Local(_) | Place::Captured(_)));
        lookups.flat_map(|(scope, name)| self.declared(scope, name)).copied().collect()
    }

    /// A hash of a declaration's head, or of all of it, with what its imports mean.
    pub(super) fn hash(&self, id: Id, with_body: bool) -> u64 {
        let (declaration, source) = (self.declaration(id), &self.files[id.0].source);
        let body = with_body.then_some(&declaration.body);
        let mut imports = Vec::from_iter(self.imported(id.0, "."));
        for step in declaration.head.steps.iter().chain(body.iter().flat_map(|body| &body.steps)) {
            if let Step::Uses(Place::Qualified(owner, _)) = step {
                imports.extend(self.imported(id.0, source.word(*owner)));
            }
        }
        hash_of(&(declaration.head.hash, body.map(|body| body.hash), imports, source.directives))
    }

    /// Whether it may alter anything at the start of a process beyond its own value.
    pub(super) fn has_effects(&self, id: Id) -> bool {
        let (declaration, source) = (self.declaration(id), &self.files[id.0].source);
        let is_among = |names: &str, name: &str| names.split_whitespace().any(|known| known == name);
        let is_pure = |place: Place| match (place, &self.meant_by(id.0, place)[..]) {
            (_, [meant]) => self.declaration(*meant).kind == Kind::Type,
            (Place::Global(name), _) => is_among(BUILT_IN, source.word(name)),
            (Place::Qualified(owner, _), _) => self.imported(id.0, source.word(owner)).first().is_some_and(|path| {
                self.build.packages.get(path).is_some_and(|it| it.is_standard) && !is_among(STANDARD_WITH_STATE, path)
            }),
            _ => false,
        };
        let has_effect = |step: Step| matches!(step, Step::Calls(place) if !is_pure(place)) || step == Step::Once;
        matches!(declaration.name(), "init" | "TestMain")
            || (declaration.is_variable() && declaration.steps().any(has_effect))
    }

    /// Whether linking a package may alter a binary that uses nothing of it.
    pub(super) fn is_noticed(&self, package: usize) -> bool {
        let Package { is_standard, scope, .. } = &self.build.packages[package];
        if *is_standard {
            return STANDARD_WITH_EFFECTS.iter().any(|start| scope.starts_with(start));
        }
        self.details[package].is_opaque || self.declarations_in(package).any(|id| self.has_effects(id))
    }
}

/// The text of a source file, unless it is no longer the one with this hash.
pub(super) fn text_of(root: &std::path::Path, path: &str, hash: u64) -> Option<String> {
    String::from_utf8(fs::read(root.join(path)).ok().filter(|bytes| hash_of_bytes(bytes) == hash)?).ok()
}

fn parse_changed(own: &[(usize, String, u64)], parsed: &mut Cached<Parsed>, disk: &Disk) {
    let is_new =
        |(_, path, hash): &&(usize, String, u64)| parsed.value.get(path).is_none_or(|(known, _)| known != hash);
    let parse = |(_, path, hash): &(usize, String, u64)| {
        let text = text_of(&disk.root, path, *hash)?;
        let source = (text.len() <= LARGEST_SOURCE).then(|| Source::parse(path, &text)).flatten();
        Some((path.clone(), (*hash, source.map(Arc::new))))
    };
    let new: Vec<_> = own.par_iter().filter(is_new).filter_map(parse).collect();
    if !new.is_empty() {
        parsed.edit().retain(|path, _| disk.root.join(path).exists());
        parsed.edit().extend(new);
    }
}
