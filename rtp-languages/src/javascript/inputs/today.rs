//! The value that each kind of input has now.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rayon::prelude::*;
use rtp_trace::passes::Ledger;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Start;
use super::key::{Key, Place};
use super::module::{Export, Module, STACK_BYTES};
use super::packages::{self, Installed};
use crate::inputs::disk::{ABSENT, Disk, hash_of, is_output, join};
use crate::inputs::variables;
use crate::javascript::stem_of;
use crate::paths::split;
use crate::toolchain::Setup;

/// Raised whenever a test comes to depend on something that earlier versions did not record.
const RULES: u64 = 1;
/// How the names of the files begin that runners and compilers read their settings from, some of them in native code.
const SETTINGS: &str = ".babelrc .browserslistrc .env .npmrc .pnp. .postcssrc .swcrc babel.config. jest.config. jsconfig. \
    node.config. package.json postcss.config. tsconfig. vite.config. vitest.config. vitest.workspace.";
/// What a manifest says of packages is no input, since what is installed is one.
const OF_INSTALLING: [&str; 8] = [
    "dependencies",
    "devDependencies",
    "optionalDependencies",
    "overrides",
    "packageManager",
    "peerDependencies",
    "pnpm",
    "resolutions",
];
/// In these files the package managers note what they have installed.
const INSTALLATIONS: [&str; 4] = [".package-lock.json", ".pnpm/lock.yaml", ".yarn-integrity", ".yarn-state.yml"];
/// How the names of the variables begin that rtp, a shell or a package manager sets for a script.
const OF_SCRIPTS: [&str; 14] = [
    "BERRY_",
    "COLOR",
    "COREPACK_",
    "INIT_CWD",
    "OLDPWD",
    "PATH",
    "PNPM_",
    "PROJECT_CWD",
    "PWD",
    "RTP_",
    "SHLVL",
    "_",
    "npm_",
    "pnpm_",
];

/// What a ledger's keys are read with.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Scope {
    /// Where the runner was started.
    pub folder: String,
    salt: String,
    /// The value of [`Key::Command`].
    command: u64,
    /// The source files that its tests have loaded.
    pub modules: Vec<Place>,
}

pub(super) struct Today {
    pub disk: Disk,
    pub installed: Installed,
    /// Where the runner starts, and its words and the variables that the command has set for it.
    folder: Option<String>,
    command: Option<BTreeMap<String, String>>,
    /// Those of rtp itself, as they would read in any checkout.
    pub variables: BTreeMap<String, String>,
    arguments: u64,
    pub scope: Scope,
    exporters: HashMap<Arc<str>, Vec<Place>>,
    modules: HashMap<Place, Option<Arc<Module>>>,
    paths: Option<Arc<Vec<String>>>,
    /// The values that no scope alters.
    known: HashMap<Key, (u64, bool)>,
}

/// Whether a variable counts for every test. The others count where the project's code names them.
pub(super) fn is_lasting(variable: &str) -> bool {
    variables::is_lasting(variable) && variable != "PATH" && !variable.starts_with("npm_")
}

pub(super) fn is_setting(name: &str) -> bool {
    SETTINGS.split_whitespace().any(|start| name.starts_with(start)) && !name.contains(".timestamp-")
}

impl Today {
    /// Without a `start`, the runner is taken to start as it did when each ledger was made.
    pub fn new(setup: &Setup, start: Option<&Start>) -> Self {
        let started =
            start.map_or_else(SystemTime::now, |it| SystemTime::UNIX_EPOCH + Duration::from_millis(it.time as u64));
        let disk = Disk::new(&setup.root, &setup.root.join("node_modules"), started);
        let variables = variables::ours(&disk);
        let command = start.map(|start| {
            let is_own = |name: &str| OF_SCRIPTS.iter().any(|start| name.starts_with(start));
            let set = start
                .variables
                .iter()
                .filter(|(name, value)| variables.get(*name) != Some(&disk.mask(value)) && !is_own(name));
            let mut command = BTreeMap::from_iter(set.map(|(name, value)| (name.clone(), value.clone())));
            if let Some((options, own)) = command.get_mut("NODE_OPTIONS").zip(start.variables.get("RTP_NODE_OPTION")) {
                *options = options.replace(own, "");
            }
            command.insert(String::new(), start.words.join("\0"));
            command.values_mut().for_each(|value| *value = disk.mask(value));
            command
        });
        let arguments = hash_of(&disk.mask(&format!("{:?}", (&setup.command, &setup.arguments))));
        let (scope, exporters, modules, paths, known) = Default::default();
        let (folder, installed) = (start.map(|it| disk.portable(&it.folder)), Installed::new(&setup.root));
        Self { disk, installed, folder, variables, command, arguments, scope, exporters, modules, paths, known }
    }

    /// The scope of a new ledger, which keys are read with from now on.
    pub fn begin(&mut self, modules: Vec<Place>) -> &Scope {
        let (folder, salt) = (self.folder.clone().unwrap_or_default(), variables::new_salt());
        self.enter(Scope { folder, salt, command: ABSENT, modules });
        self.scope.command = self.value(&Key::Command).0;
        &self.scope
    }

    /// Reads keys with this scope from now on, unless it is that of a runner in another folder.
    pub fn enter(&mut self, scope: Scope) -> bool {
        if self.folder.as_ref().is_some_and(|folder| *folder != scope.folder) {
            return false;
        }
        self.parse_all(scope.modules.iter().cloned());
        self.exporters.clear();
        for place in &scope.modules {
            for name in self.module(place).iter().flat_map(|module| module.exports.keys()) {
                self.exporters.entry(name.clone()).or_default().push(place.clone());
            }
        }
        self.scope = scope;
        true
    }

    pub fn parse_all(&mut self, places: impl Iterator<Item = Place>) {
        let mut texts = HashMap::new();
        for place in places.filter(|place| !self.modules.contains_key(place)) {
            texts.entry(place).or_insert_with_key(|place| stem_of(place).and_then(|_| self.disk.text(place)));
        }
        self.modules.extend(texts.keys().map(|place| (place.clone(), None)));
        texts.retain(|_, text| text.is_some());
        if !texts.is_empty()
            && let Ok(threads) = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build()
        {
            let parse = |(place, text): (Place, Option<String>)| {
                (place.clone(), text.and_then(|it| Module::parse(&place, &it)).map(Arc::new))
            };
            self.modules.extend(threads.install(|| texts.into_par_iter().map(parse).collect::<Vec<_>>()));
        }
    }

    /// `None` for a file that counts only as a whole.
    pub fn module(&mut self, place: &Place) -> Option<Arc<Module>> {
        if !self.modules.contains_key(place) {
            self.parse_all([place.clone()].into_iter());
        }
        self.modules[place].clone()
    }

    /// The modules of the scope that export a name, in its order, which is sorted.
    pub fn exporters_of(&self, name: &str) -> &[Place] {
        self.exporters.get(name).map_or(&[], Vec::as_slice)
    }

    /// The files that git does not ignore.
    pub fn paths(&mut self) -> Arc<Vec<String>> {
        self.paths.get_or_insert_with(|| Arc::new(self.disk.unignored_paths(is_litter))).clone()
    }

    /// The value of a key, and whether what it comes from was edited since the start.
    pub fn value(&mut self, key: &Key) -> (u64, bool) {
        let mut of_module = |place: &Place, value: &dyn Fn(&Module) -> u64| {
            (self.module(place).map_or(ABSENT, |module| value(&module)), self.disk.file(place).1)
        };
        match key {
            Key::Code(place, name) => {
                of_module(place, &|it| hash_of(&it.functions.get(name).map(|&part| it.parts[part].hash)))
            }
            Key::Name(place, name) => of_module(place, &|it| it.hash_of_name(name)),
            Key::Top(place) => of_module(place, &|it| it.parts[super::parts::TOP].hash),
            Key::Types(place) => of_module(place, &|it| it.types),
            Key::Exports(place) => of_module(place, &|it| hash_of(&it.exports)),
            Key::Links(place) => of_module(place, &|it| {
                let passed = it.exports.values().filter(|export| matches!(export, Export::Passed(_)));
                hash_of(&(&it.imports, Vec::from_iter(passed)))
            }),
            Key::Export(place, name) => of_module(place, &|it| hash_of(&it.exports.get(name))),
            Key::NewExporters(name, known) => {
                let new = self.exporters_of(name).iter().filter(|place| known.binary_search(place).is_err());
                (hash_of(&Vec::from_iter(new)), false)
            }
            Key::File(place) => self.disk.file_with_mode(place),
            Key::Variable(name) => {
                (variables::salted(&self.variables, &self.scope.salt, |other| other == &**name), false)
            }
            Key::Command => {
                let today = self.command.as_ref().map(|all| variables::salted(all, &self.scope.salt, |_| true));
                (today.unwrap_or(self.scope.command), false)
            }
            _ => self.known.get(key).copied().unwrap_or_else(|| {
                let value = self.costly_value(key);
                self.known.insert(key.clone(), value);
                value
            }),
        }
    }

    fn costly_value(&mut self, key: &Key) -> (u64, bool) {
        let value = match key {
            Key::Folder(place) => return self.disk.folder(place, is_litter),
            Key::Below(place) => {
                let paths = self.files_below(place);
                return self
                    .disk
                    .files(paths.iter().map(String::as_str).filter(|it| !it.split('/').any(is_litter)).collect());
            }
            Key::Candidates(place) => return self.candidates(place),
            Key::Settings(folder) => return self.settings(folder),
            Key::Package(place) => {
                let package = self.installed.get(place, &mut self.disk);
                return (package.hash, package.is_edited);
            }
            Key::Tree => return self.tree(),
            Key::Declarations => {
                let paths = self.paths();
                return self.disk.files(paths.iter().map(String::as_str).filter(|it| it.ends_with(".d.ts")).collect());
            }
            Key::Resolves(folder, name) => hash_of(&packages::resolve(folder, name, &self.disk)),
            Key::Paths => hash_of(&self.paths()),
            Key::Mocks => hash_of(&Vec::from_iter(self.paths().iter().filter(|path| path.contains("__mocks__/")))),
            Key::VariableNames => hash_of(&Vec::from_iter(self.variables.keys().filter(|name| is_lasting(name)))),
            Key::Arguments => self.arguments,
            Key::Rules => RULES,
            _ => Ledger::NEVER,
        };
        (value, false)
    }

    fn candidates(&mut self, place: &str) -> (u64, bool) {
        let (folder, stem) = split(place);
        let entries = self.disk.listing(folder);
        let from = entries.partition_point(|(name, _)| name.as_str() < stem);
        let names = entries[from..].iter().map(|(name, _)| name).take_while(|name| name.starts_with(stem));
        let is_aside =
            |name: &str| name.split('.').skip(1).any(|it| ["d", "map", "md", "spec", "stories", "test"].contains(&it));
        let names = Vec::from_iter(
            names.filter(|name| name.split('.').next() == Some(stem) && !is_aside(name) && !name.ends_with('~')),
        );
        // Of two files with one stem, the second may have come while the tests ran.
        (hash_of(&names), names.len() > 1 && names.iter().any(|name| self.disk.file(&join(folder, name)).1))
    }

    fn settings(&mut self, folder: &str) -> (u64, bool) {
        let (mut all, mut is_edited) = (Vec::new(), false);
        for (name, _) in self.disk.listing(folder).iter().filter(|(name, is_folder)| is_setting(name) && !is_folder) {
            let path = join(folder, name);
            let (mut hash, was_edited) = self.disk.file(&path);
            let text = (name == "package.json").then(|| self.disk.text(&path)).flatten().unwrap_or_default();
            // The values stay text, since the order of the conditions in `exports` matters.
            if let Ok(manifest) = serde_json::from_str::<BTreeMap<&str, &RawValue>>(&text) {
                let telling = manifest.iter().filter(|(key, _)| !OF_INSTALLING.contains(key));
                hash = hash_of(&Vec::from_iter(telling.map(|(key, value)| (key, value.get()))));
            }
            all.push((name.clone(), hash));
            is_edited |= was_edited;
        }
        (hash_of(&all), is_edited)
    }

    fn files_below(&mut self, place: &str) -> Vec<String> {
        let (files, ..) = self.disk.files_in(&self.disk.absolute(place), "node_modules");
        files.iter().map(|(path, _)| self.disk.portable(path)).collect()
    }

    /// Another program may also run what the project has built, which git ignores, and any package.
    fn tree(&mut self) -> (u64, bool) {
        let mut paths = Vec::from_iter(self.paths().iter().cloned());
        let manifests =
            Vec::from_iter(paths.iter().filter_map(|path| path.strip_suffix("package.json")).map(str::to_owned));
        for folder in manifests {
            paths.extend(INSTALLATIONS.map(|name| format!("{folder}node_modules/{name}")));
            for built in ["bin", "build", "cjs", "dist", "esm", "lib", "out"] {
                paths.extend(self.files_below(&format!("{folder}{built}")));
            }
        }
        self.disk.files(paths.iter().map(String::as_str).collect())
    }
}

/// Whether a file or folder is of a kind that running the tests leaves behind.
fn is_litter(name: &str) -> bool {
    name == "node_modules" || name == "coverage" || (is_output(name) && stem_of(name).is_none())
}

impl Drop for Today {
    fn drop(&mut self) {
        self.disk.save();
        self.installed.save();
    }
}
