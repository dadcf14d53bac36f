//! The value that each kind of input has now.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::SystemTime;

use rtp_core::{Workspace, is_prose};
use rtp_trace::passes::Ledger;
use serde::{Deserialize, Serialize};

use super::key::{Key, Kind};
use super::packages::{self, Package, Packages};
use super::project::Project;
use super::surroundings::{self, PytestStart};
use super::values::KnownValues;
use crate::inputs::disk::{ABSENT, Cached, Disk, PRESENT, hash_of, is_output};
use crate::inputs::variables;

/// Raised whenever a test comes to depend on something that earlier versions did not record.
const RULES: u64 = 1;
/// It prints the paths that compile without a warning. The parser that rtp has accepts more than Python does.
const COMPILER: &str = "import sys
for path in sys.stdin.buffer.read().split(b'\\0'):
    try: compile(open(path, 'rb').read(), 'file', 'exec', dont_inherit=True)
    except Exception: continue
    sys.stdout.buffer.write(path + b'\\0')";

/// The folders that a run's modules came from.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Scope {
    /// Those of the project.
    pub roots: Vec<String>,
    /// Those of installed packages.
    pub libraries: Vec<String>,
}

pub(super) struct Today {
    pub project: Project,
    pub start: PytestStart,
    scope: Scope,
    scope_hashes: (u64, u64),
    packages: Packages,
    variables: OnceCell<BTreeMap<String, String>>,
    /// The values of source files, kept from process to process.
    known: Cached<KnownValues>,
    /// The other values, by a hash of the key and the libraries, with whether they were edited since the start.
    others: HashMap<u64, (u64, bool)>,
    /// For each version of a file that was seen, whether it compiles.
    compiles: HashMap<u64, bool>,
    compiled_packages: HashMap<String, bool>,
}

impl Today {
    pub fn new(root: &Path, start: &PytestStart, started: SystemTime) -> Self {
        let (mut disk, mut known) =
            (Disk::new(root, &start.environment(), started), Cached::<KnownValues>::read(root, "values"));
        if !known.value.still_hold(&mut disk) {
            *known.edit() = KnownValues::default();
        }
        let (scope, scope_hashes, variables, others, compiles, compiled_packages) = Default::default();
        let (project, packages) = (Project::new(disk), Packages::new(root));
        Self {
            project,
            start: start.clone(),
            scope,
            scope_hashes,
            packages,
            variables,
            known,
            others,
            compiles,
            compiled_packages,
        }
    }

    pub fn set_scope(&mut self, scope: Scope) {
        self.project.set_roots(&scope.roots);
        self.scope_hashes = (hash_of(&scope.roots), hash_of(&scope.libraries));
        self.scope = scope;
    }

    pub fn values(&mut self, keys: &[&str]) -> Vec<u64> {
        let is_known = |text: &str| self.known.value.values.contains_key(&self.number_of(text));
        let unknown = keys.iter().filter(|text| !is_known(text)).filter_map(|text| Key::parse(text));
        let unknown = Vec::from_iter(unknown.filter(Key::is_of_source));
        self.project.load_all(&Vec::from_iter(HashSet::<&str>::from_iter(unknown.iter().map(|key| key.path))));
        self.compile(&Vec::from_iter(unknown.into_iter().filter(|key| key.kind == Kind::Compiles)));
        keys.iter().map(|text| self.value(text).0).collect()
    }

    fn number_of(&self, text: &str) -> u64 {
        xxhash_rust::xxh3::xxh3_64_with_seed(text.as_bytes(), self.scope_hashes.0)
    }

    /// The value of a key, and whether what it comes from was edited since the start.
    pub fn value(&mut self, text: &str) -> (u64, bool) {
        let Some(key) = Key::parse(text) else { return (Ledger::UNKNOWN, false) };
        if key.is_of_source() {
            let number = self.number_of(text);
            if !self.known.value.values.contains_key(&number) {
                let value =
                    if key.kind == Kind::Compiles { self.compiles(key).into() } else { self.project.value(key) };
                self.known.edit().values.insert(number, value);
            }
            return (self.known.value.values[&number], false);
        }
        let number = hash_of(&(text, self.scope_hashes.1));
        if !self.others.contains_key(&number) {
            let value = self.other_value(key);
            self.others.insert(number, value);
        }
        self.others[&number]
    }

    /// Goes by the texts that a run has imported, wherever files have been saved since.
    pub fn go_by(&mut self, texts: HashMap<String, String>) {
        let disk = &mut self.project.disk;
        self.project.earlier_texts =
            texts.into_iter().filter(|(path, _)| matches!(disk.file(path), (ABSENT, _) | (_, true))).collect();
        if !self.project.earlier_texts.is_empty() {
            *self.known.edit() = KnownValues::default();
        }
    }

    pub fn package(&mut self, name: &str) -> Package {
        self.packages.find(name, &self.scope.libraries, &mut self.project.disk).0
    }

    pub fn is_compiled(&mut self, name: &str) -> bool {
        if !self.compiled_packages.contains_key(name) {
            let is_compiled = self.package(name).is_compiled;
            self.compiled_packages.insert(name.to_owned(), is_compiled);
        }
        self.compiled_packages[name]
    }

    /// The key's name is the hash of a version that has compiled.
    fn compiles(&mut self, key: Key<'_>) -> bool {
        let id = self.project.load(key.path);
        let hash = self.project.file(id).hash;
        key.name.parse() == Ok(hash) || self.compiles.get(&hash) == Some(&true)
    }

    fn compile(&mut self, keys: &[Key<'_>]) {
        self.compiles.extend(keys.iter().filter_map(|key| Some((key.name.parse::<u64>().ok()?, true))));
        let files = keys.iter().map(|key| {
            let id = self.project.load(key.path);
            (self.project.file(id).hash, self.project.disk.absolute(key.path).to_string_lossy().into_owned())
        });
        let mut files = Vec::from_iter(files);
        files.retain(|(hash, _)| *hash != ABSENT && !self.compiles.contains_key(hash));
        if !files.is_empty() {
            let paths = Vec::from_iter(files.iter().map(|(_, path)| path.as_str()));
            let compiled = compiled(&self.start.python, &paths).unwrap_or_default();
            let compiled: HashSet<&str> = compiled.split('\0').collect();
            self.compiles.extend(files.iter().map(|(hash, path)| (*hash, compiled.contains(path.as_str()))));
        }
    }

    fn other_value(&mut self, Key { kind, path, name }: Key<'_>) -> (u64, bool) {
        let disk = &mut self.project.disk;
        let salted = |is_wanted: &dyn Fn(&str) -> bool| {
            variables::salted(self.variables.get_or_init(|| self.start.portable_variables(disk)), path, is_wanted)
        };
        let value = match kind {
            Kind::File => return disk.file_with_mode(path),
            Kind::Settings => return surroundings::settings(path, disk),
            Kind::Tree | Kind::Data => return tree(disk, kind == Kind::Data),
            Kind::Package => {
                let (package, is_edited) = self.packages.find(name, &self.scope.libraries, disk);
                return (package.hash, is_edited);
            }
            Kind::InstalledCopy => {
                let (original, copy) = (disk.file(path), disk.file(name));
                return (if original.0 == copy.0 { PRESENT } else { copy.0 }, original.1 || copy.1);
            }
            Kind::Presence => disk.absolute(path).exists().into(),
            Kind::Folder | Kind::SearchedFolder => {
                folder(kind, disk.listing(path).iter().map(|(name, _)| name.as_str()))
            }
            Kind::Variable => salted(&|other| other == name),
            Kind::AllVariables => salted(&variables::is_lasting),
            Kind::StartVariables => salted(&surroundings::is_read_at_the_start),
            Kind::Plugins => packages::plugins(&self.scope.libraries, disk),
            Kind::Interpreter => self.start.interpreter(disk),
            Kind::Arguments | Kind::Selection => self.start.arguments(kind == Kind::Selection, disk),
            Kind::Rules => RULES,
            _ => ABSENT,
        };
        (value, false)
    }
}

impl Drop for Today {
    fn drop(&mut self) {
        let [files, folders] = self.project.looked_at();
        if !files.is_empty() {
            self.known.edit().files.extend(files);
            self.known.edit().folders.extend(folders);
        }
        self.known.save();
        self.project.save();
        self.packages.save();
    }
}

/// Those of the paths that compile, each followed by a zero.
fn compiled(python: &Path, paths: &[&str]) -> std::io::Result<String> {
    let mut command = Command::new(python);
    command.args(["-I", "-S", "-W", "error", "-c", COMPILER]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    child.stdin.take().map_or(Ok(()), |mut input| input.write_all(paths.join("\0").as_bytes()))?;
    Ok(String::from_utf8_lossy(&child.wait_with_output()?.stdout).into_owned())
}

/// The value of a folder with these entries.
pub(super) fn folder<'a>(kind: Kind, names: impl Iterator<Item = &'a str>) -> u64 {
    let counts = |name: &&str| !(is_output(name) || (kind == Kind::SearchedFolder && name.starts_with('.')));
    let mut names = Vec::from_iter(names.filter(counts));
    names.sort_unstable();
    hash_of(&names)
}

/// A hash of all the files that git does not ignore, or only of those that may be data.
fn tree(disk: &mut Disk, is_only_data: bool) -> (u64, bool) {
    let is_for_tools = |path: &str| {
        let starts = [".", "AUTHORS", "LICENSE", "MANIFEST", "Makefile", "doc/", "requirements"];
        let is_at_root = !path.contains('/') && [".toml", ".lock", ".cfg", ".ini"].iter().any(|it| path.ends_with(it));
        is_at_root || starts.iter().any(|start| path.starts_with(start))
    };
    let is_data =
        |path: &str| !(path.ends_with(".py") || path.ends_with(".pyi") || is_prose(path) || is_for_tools(path));
    let mut workspace = Workspace::open(&disk.root);
    let Ok(mut paths) = workspace.paths() else { return (Ledger::UNKNOWN, false) };
    paths.retain(|path| !path.split('/').any(is_output) && (!is_only_data || is_data(path)));
    disk.files(paths)
}
