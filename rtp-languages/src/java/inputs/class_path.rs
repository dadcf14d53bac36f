//! The classes of the project that a task's tests can load.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rayon::prelude::*;

use super::class::Class;
use crate::inputs::disk::{Disk, hash_of};
use crate::paths::{self, folder_of};

/// The most bytes that are read of one entry of a jar.
const MOST_BYTES: u64 = 256 << 20;

/// A folder of classes, or a jar that the project builds.
#[derive(Default)]
struct Root {
    stamp: u64,
    classes: Vec<(String, Arc<Class>)>,
    /// A hash of what counts for every test: the other files of a jar, and a module's descriptor.
    rest: u64,
}

/// What the tasks of a build share.
#[derive(Default)]
pub(in crate::java) struct Project {
    /// The paths of the source files, by their names.
    sources: HashMap<String, Vec<String>>,
    roots: Mutex<HashMap<PathBuf, Arc<Root>>>,
}

pub(super) struct ClassPath {
    /// Each with the number of the first root that has it.
    classes: BTreeMap<String, (Arc<Class>, usize)>,
    roots: Vec<(PathBuf, String, Arc<Root>)>,
    /// A hash of the libraries in their order, and of what else counts for every test.
    pub libraries: u64,
    project: Arc<Project>,
}

impl Project {
    pub fn new<'a>(sources: impl Iterator<Item = &'a str>) -> Self {
        let mut project = Self::default();
        sources.for_each(|path| project.sources.entry(paths::split(path).1.into()).or_default().push(path.into()));
        project
    }

    fn root(&self, path: &Path, disk: &mut Disk) -> io::Result<Arc<Root>> {
        let (files, stamp) = class_files(path, disk);
        let known = self.roots.lock().ok().and_then(|roots| roots.get(path).cloned());
        if let Some(root) = known.filter(|root| root.stamp == stamp) {
            return Ok(root);
        }
        let read = |file: &PathBuf| {
            let name = file.strip_prefix(path).unwrap_or(file).to_string_lossy().replace('\\', "/");
            Ok((name, fs::read(file)?))
        };
        let entries = if path.is_file() { entries_of(path) } else { files.par_iter().map(read).collect() }?;
        let (classes, rest): (Vec<_>, Vec<_>) = entries.into_iter().partition(|(name, _)| {
            name.ends_with(".class") && name != "module-info.class" && !name.starts_with("META-INF/")
        });
        let class = |(name, bytes): &(String, Vec<u8>)| (name.replace(".class", ""), Arc::new(Class::read(bytes)));
        let root = Arc::new(Root { stamp, classes: classes.par_iter().map(class).collect(), rest: hash_of(&rest) });
        self.roots.lock().into_iter().for_each(|mut roots| _ = roots.insert(path.to_owned(), root.clone()));
        Ok(root)
    }
}

impl ClassPath {
    pub fn read(entries: &[PathBuf], project: &Arc<Project>, disk: &mut Disk) -> io::Result<Self> {
        let (mut classes, mut roots, mut hashes) = (BTreeMap::new(), Vec::new(), Vec::new());
        for path in indexmap::IndexSet::<&PathBuf>::from_iter(entries) {
            let place = disk.portable(path);
            let is_built = !Path::new(&place).is_absolute() && place.split('/').any(super::is_build_folder);
            if path.is_file() && !is_built {
                hashes.push(disk.file(&place).0);
                continue;
            }
            let root = project.root(path, disk)?;
            for (name, class) in &root.classes {
                classes.entry(name.clone()).or_insert_with(|| (class.clone(), roots.len()));
            }
            hashes.push(hash_of(&(&place, root.rest)));
            roots.push((path.clone(), place, root));
        }
        Ok(Self { classes, roots, libraries: hash_of(&hashes), project: project.clone() })
    }

    pub fn get(&self, name: &str) -> Option<&Class> {
        self.classes.get(name).map(|(class, _)| &**class)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.classes.keys().map(String::as_str)
    }

    pub fn names_in<'a>(&'a self, folders: &'a [PathBuf]) -> impl Iterator<Item = &'a str> {
        let roots = self.roots.iter().filter(|(path, ..)| folders.contains(path));
        roots.flat_map(|(.., root)| &root.classes).map(|(name, _)| name.as_str())
    }

    /// Whether the project has a class in this very package.
    pub fn has_package(&self, package: &str) -> bool {
        let start = paths::join(package, "") + if package.is_empty() { "" } else { "/" };
        let below = self.classes.range(start.clone()..).take_while(|(name, _)| name.starts_with(&start));
        below.into_iter().any(|(name, _)| folder_of(name) == package)
    }

    /// The folder or the jar of the project's in which this path is.
    pub fn root_of(&self, path: &Path) -> Option<&Path> {
        self.roots.iter().map(|(root, ..)| root.as_path()).find(|root| path.starts_with(root))
    }

    /// The path of a class's source. Of several that fit, it is the nearest to the class.
    pub fn source_of(&self, name: &str) -> Option<&str> {
        let (class, root) = self.classes.get(name)?;
        let shared =
            |path: &str| path.split('/').zip(self.roots[*root].1.split('/')).take_while(|(a, b)| a == b).count();
        let named = self.project.sources.get(&class.source)?.iter();
        let fitting = named.filter(|path| folder_of(path).ends_with(folder_of(name)));
        fitting.max_by_key(|path| (shared(path), std::cmp::Reverse(path.len()))).map(String::as_str)
    }

    /// Whether no class has been compiled anew since it was read.
    pub fn is_as_read(&self, disk: &mut Disk) -> bool {
        self.roots.iter().all(|(path, _, root)| path.is_file() || class_files(path, disk).1 == root.stamp)
    }
}

/// Those of a folder, or else a jar itself, and a hash of their stamps.
fn class_files(root: &Path, disk: &mut Disk) -> (Vec<PathBuf>, u64) {
    let mut files = disk.files_in(root, "").0;
    files.retain(|(path, _)| path == root || path.extension().is_some_and(|it| it == "class"));
    let stamp = hash_of(&Vec::from_iter(files.iter().map(|(path, stamp)| (path, stamp.hash))));
    (files.into_iter().map(|(path, _)| path).collect(), stamp)
}

fn entries_of(jar: &Path) -> io::Result<Vec<(String, Vec<u8>)>> {
    let (mut archive, mut entries) = (zip::ZipArchive::new(io::BufReader::new(File::open(jar)?))?, Vec::new());
    for number in 0..archive.len() {
        let (entry, mut bytes) = (archive.by_index(number)?, Vec::new());
        let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
        if entry.is_file() && !name.starts_with("META-INF/maven/") {
            if entry.take(MOST_BYTES).read_to_end(&mut bytes)? as u64 == MOST_BYTES {
                return Err(io::Error::other(format!("{name} in {} is too large", jar.display())));
            }
            entries.push((name, bytes));
        }
    }
    entries.sort_unstable();
    Ok(entries)
}
