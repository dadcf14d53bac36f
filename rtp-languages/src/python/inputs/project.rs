//! The project's Python files as they are now, each read when it is first needed.

use std::collections::HashMap;
use std::fs;
use std::sync::Arc;

use rayon::prelude::*;

use super::effects::Effects;
use super::names::Names;
use super::packages::is_compiled_module;
use super::source::{Function, Kind, Module};
use crate::inputs::disk::{ABSENT, Cached, Disk, PRESENT, hash_of, hash_of_bytes, join};
use crate::paths::folder_of;

/// A larger file is one input as a whole.
const MOST_BYTES: u64 = 16 << 20;

/// A file's place among those that have been read.
pub(super) type FileId = usize;

pub(super) struct SourceFile {
    pub path: String,
    /// The hash of its bytes, or [`ABSENT`].
    pub hash: u64,
    pub module: Module,
    /// The statements that bind each name at import. `*` stands for those that import all of a module.
    pub binders: HashMap<String, Vec<usize>>,
    functions: HashMap<String, Vec<usize>>,
    /// Whether it was saved since the start, so that what it held then is not known.
    pub is_unknown: bool,
}

pub(super) struct Project {
    pub disk: Disk,
    /// The folders of the project that are on the search path.
    pub roots: Vec<String>,
    /// What files held when a run imported them, if they have been saved since.
    pub earlier_texts: HashMap<String, String>,
    pub names: Names,
    pub effects: Effects,
    files: Vec<Arc<SourceFile>>,
    ids: HashMap<String, FileId>,
    /// The folders that modules were looked for in.
    folders: HashMap<String, u64>,
    /// Parsed files, by the hash of their content. It is read when the first is needed.
    parsed: Option<Cached<HashMap<u64, Vec<u8>>>>,
}

impl Project {
    pub fn new(disk: Disk) -> Self {
        let (roots, earlier_texts, names, effects, files, ids, folders) = Default::default();
        Self { disk, roots, earlier_texts, names, effects, files, ids, folders, parsed: None }
    }

    pub fn set_roots(&mut self, roots: &[String]) {
        if self.roots != roots {
            (self.roots, self.names, self.effects) = (roots.to_vec(), Names::default(), Effects::default());
        }
    }

    pub fn file(&self, id: FileId) -> Arc<SourceFile> {
        self.files[id].clone()
    }

    /// A file that is not there reads as an empty one.
    pub fn load(&mut self, path: &str) -> FileId {
        if !self.ids.contains_key(path) {
            self.load_all(&[path]);
        }
        self.ids[path]
    }

    /// Reads several files at once.
    pub fn load_all(&mut self, paths: &[&str]) {
        let mut wanted = Vec::new();
        for &path in paths {
            if !self.ids.contains_key(path) {
                self.ids.insert(path.to_owned(), self.files.len() + wanted.len());
                wanted.push((path, self.disk.file(path)));
            }
        }
        if wanted.is_empty() {
            return;
        }
        let parsed = self.parsed.get_or_insert_with(|| Cached::read(&self.disk.root, "sources"));
        let read = |&(path, (hash, is_edited)): &(&str, (u64, bool))| {
            let earlier = self.earlier_texts.get(path).filter(|_| is_edited || hash == ABSENT);
            let cached = parsed.value.get(&hash).filter(|_| earlier.is_none());
            let absolute = self.disk.absolute(path);
            let is_readable =
                || path.ends_with(".py") && fs::metadata(&absolute).is_ok_and(|it| it.len() <= MOST_BYTES);
            let (hash, module, is_new) = match (cached.and_then(|bytes| postcard::from_bytes(bytes).ok()), earlier) {
                (Some(module), _) => (hash, module, false),
                (None, None) if hash <= PRESENT => (ABSENT, Module::default(), false),
                (None, None) if !is_readable() => (hash, Module::opaque(hash), false),
                (None, _) => {
                    let bytes =
                        earlier.map_or_else(|| fs::read(&absolute).unwrap_or_default(), |it| it.clone().into_bytes());
                    let hash = hash_of_bytes(&bytes);
                    (hash, Module::parse(&bytes, hash), true)
                }
            };
            let for_cache = is_new.then(|| postcard::to_stdvec(&module).ok()).flatten();
            (SourceFile::new(path, hash, module, is_edited && earlier.is_none()), for_cache)
        };
        let files: Vec<_> = wanted.par_iter().with_min_len(2).map(read).collect();
        for (file, for_cache) in files {
            if let Some(bytes) = for_cache {
                parsed.edit().insert(file.hash, bytes);
            }
            self.files.push(Arc::new(file));
        }
    }

    /// The files that `name` may stand for in a folder. A package without `__init__.py` has an absent one.
    pub fn modules_in(&mut self, folder: &str, name: &str) -> Vec<FileId> {
        if name.is_empty() {
            return Vec::new();
        }
        let listing = self.disk.listing(folder);
        if !self.folders.contains_key(folder) {
            self.folders.insert(folder.to_owned(), importable_entries(&mut self.disk, folder));
        }
        let first = listing.partition_point(|(entry, _)| entry.as_str() < name);
        let mut found = Vec::new();
        for (entry, is_folder) in listing[first..].iter().take_while(|(entry, _)| entry.starts_with(name)) {
            if *is_folder && entry == name {
                found.push(self.load(&join(&join(folder, entry), "__init__.py")));
            } else if &entry[name.len()..] == ".py" || is_compiled_module(entry, name) {
                found.push(self.load(&join(folder, entry)));
            }
        }
        found
    }

    /// The `__init__.py` of each package around a file, the outermost first.
    pub fn packages_around(&mut self, id: FileId) -> Vec<FileId> {
        let (file, mut packages) = (self.file(id), Vec::new());
        let mut folder = folder_of(&file.path);
        loop {
            let package = self.load(&join(folder, "__init__.py"));
            if self.files[package].hash == ABSENT && package != id {
                return packages;
            }
            packages.splice(..0, (package != id).then_some(package));
            if folder.is_empty() {
                return packages;
            }
            folder = folder_of(folder);
        }
    }

    /// Every file and folder that has been looked at, with its value. While those stay, so does all that follows from them.
    pub fn looked_at(&self) -> [Vec<(String, u64)>; 2] {
        let files = self.files.iter().map(|file| (file.path.clone(), file.hash));
        [files.collect(), self.folders.clone().into_iter().collect()]
    }

    pub fn save(&mut self) {
        if let Some(parsed) = &mut self.parsed {
            if parsed.value.len() > 2 * self.files.len() + 1000 {
                let used = std::collections::HashSet::<u64>::from_iter(self.files.iter().map(|file| file.hash));
                parsed.edit().retain(|hash, _| used.contains(hash));
            }
            parsed.save();
        }
        self.disk.save();
    }
}

/// A hash of the entries of a folder that an import could find.
pub(super) fn importable_entries(disk: &mut Disk, folder: &str) -> u64 {
    let is_importable = |(name, is_folder): &&(String, bool)| match is_folder {
        true => !name.contains('.') && name != "__pycache__",
        false => [".py", ".so", ".pyd"].iter().any(|ending| name.ends_with(ending)),
    };
    hash_of(&Vec::from_iter(disk.listing(folder).iter().filter(is_importable)))
}

impl SourceFile {
    fn new(path: &str, hash: u64, module: Module, is_unknown: bool) -> Self {
        let mut binders: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, statement) in module.statements.iter().enumerate().filter(|(_, it)| it.kind != Kind::Unreached) {
            for name in &statement.binds {
                binders.entry(name.clone()).or_default().push(index);
            }
        }
        let mut functions: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, function) in module.functions.iter().enumerate() {
            functions.entry(function.name.clone()).or_default().push(index);
        }
        Self { path: path.to_owned(), hash, module, binders, functions, is_unknown }
    }

    /// A property's getter and setter have one name.
    pub fn functions_named(&self, name: &str) -> impl Iterator<Item = &Function> {
        self.functions.get(name).into_iter().flatten().map(|&index| &self.module.functions[index])
    }

    pub fn binders_of(&self, name: &str) -> &[usize] {
        self.binders.get(name).map_or(&[], Vec::as_slice)
    }

    /// Its folder, if it stands for a package.
    pub fn package_folder(&self) -> Option<&str> {
        (self.path.rsplit('/').next() == Some("__init__.py")).then(|| folder_of(&self.path))
    }
}
