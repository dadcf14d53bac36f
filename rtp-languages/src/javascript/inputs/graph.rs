//! Makes the ledger of one runner's process: each test leads to the inputs of its file.

use std::collections::{BTreeSet, HashMap, HashSet};

use rtp_core::TestId;
use rtp_trace::passes::{Ledger, Node, Verdict};

use super::key::{Key, Place};
use super::packages::{is_installed, name_of, resolve};
use super::reach::{self, Resolver};
use super::record::{Activity, Read, Recording};
use super::today::{Today, is_lasting, is_setting};
use crate::inputs::disk::ABSENT;
use crate::javascript::modules::{Modules, package_name};
use crate::javascript::stem_of;
use crate::paths::{folder_of, folders_around, join, split};

/// They fail a test for an error in its types.
const TYPE_CHECKERS: [&str; 3] = ["jest-preset-angular", "ts-jest", "ts-node"];

struct Graph<'a> {
    today: &'a mut Today,
    resolver: Resolver,
    ledger: Ledger,
    inputs: HashMap<Key, Node>,
    /// For each module, a node for all that decides whether and how it loads.
    surroundings: HashMap<Place, Node>,
    packages: HashMap<Place, Node>,
}

pub(super) fn ledger(recording: &Recording<'_>, today: &mut Today) -> Ledger {
    let loaded: BTreeSet<&Place> = recording.files.iter().flat_map(|(.., it)| it.modules.keys()).collect();
    let scope = today.begin(loaded.iter().map(|&it| it.clone()).filter(|it| stem_of(it).is_some()).collect());
    let ledger = Ledger::new(serde_json::to_string(scope).unwrap_or_default());
    let (paths, root) = (today.paths(), today.disk.root.clone());
    let sources =
        paths.iter().map(String::as_str).chain(loaded.iter().map(|it| &***it)).filter(|it| stem_of(it).is_some());
    let modules =
        Modules::read(&Vec::from_iter(sources), &|path| rtp_core::decode(&std::fs::read(root.join(path)).ok()?));
    let (inputs, surroundings, packages, known) = Default::default();
    let mut graph = Graph { today, resolver: Resolver { modules, known }, ledger, inputs, surroundings, packages };

    let reads = recording.files.iter().flat_map(|(.., activity)| &activity.reads);
    let packages = reads.filter_map(|read| if let Read::Package(place) = read { Some(place) } else { None });
    let of_all = graph.of_runner(&recording.runner, &loaded.iter().copied().chain(packages).collect());
    for (_, file, activity) in &recording.files {
        let keys = reach::keys(&activity.modules, graph.today, &mut graph.resolver);
        let mut nodes = Vec::from_iter(keys.into_iter().map(|key| graph.input(key)));
        nodes.extend(activity.modules.keys().map(|place| graph.surroundings_of(place)));
        nodes.extend(activity.reads.iter().flat_map(|read| graph.of_read(read)));
        nodes.extend(graph.of_types(activity, &recording.runner));
        let group = graph.group(nodes);
        let verdict = if file.has_failed { Verdict::Failed } else { Verdict::Passed };
        // A title with a bracket reads as if it had a case.
        for id in BTreeSet::from_iter(file.ids.iter().map(|id| TestId::new(id).without_case().as_str())) {
            graph.ledger.add_test(id.to_owned(), verdict, vec![of_all, group]);
        }
    }
    graph.ledger
}

impl Graph<'_> {
    fn input(&mut self, key: Key) -> Node {
        *self.inputs.entry(key).or_insert_with_key(|key| {
            let (value, is_edited) = self.today.value(key);
            self.ledger.add_input(key.spell(), if is_edited { Ledger::UNKNOWN } else { value })
        })
    }

    fn group(&mut self, nodes: Vec<Node>) -> Node {
        let group = self.ledger.add_group();
        nodes.into_iter().for_each(|node| self.ledger.link(group, node));
        group
    }

    /// What counts for every test. The runner also reads the modules that it compiles, which count for those that load them.
    fn of_runner(&mut self, runner: &Activity, loaded: &BTreeSet<&Place>) -> Node {
        let mut keys = vec![Key::Rules, Key::Arguments, Key::Command, Key::VariableNames, Key::Mocks];
        keys.extend(
            self.today.variables.keys().filter(|name| is_lasting(name)).map(|name| Key::Variable(name.as_str().into())),
        );
        let manifest = self.today.disk.absolute(&join(&self.today.scope.folder, "package.json"));
        let folders = manifest.ancestors().skip(1).map(|folder| self.today.disk.portable(folder));
        keys.extend(
            folders
                .filter(|folder| std::path::Path::new(folder).is_relative())
                .map(|folder| Key::Settings(folder.into())),
        );
        // Vite writes the settings to a file that is gone by now.
        let modules = Vec::from_iter(runner.modules.keys().filter(|place| self.today.disk.absolute(place).is_file()));
        keys.extend(modules.iter().map(|&place| Key::File(place.clone())));
        let mut nodes = Vec::from_iter(modules.into_iter().map(|place| self.surroundings_of(place)));
        for read in &runner.reads {
            match read {
                Read::File(place) | Read::Absent(place) if is_setting(split(place).1) => {
                    keys.push(Key::Settings(folder_of(place).into()))
                }
                Read::File(place) | Read::InPackage(place) if loaded.contains(place) => {}
                // A source map only shapes the report.
                Read::File(place) | Read::Absent(place) if place.ends_with(".map") => {}
                _ => nodes.extend(self.of_read(read)),
            }
        }
        nodes.extend(keys.into_iter().map(|key| self.input(key)));
        self.group(nodes)
    }

    fn of_read(&mut self, read: &Read) -> Vec<Node> {
        let keys = match read {
            Read::Package(place) | Read::InPackage(place) => return Vec::from_iter(self.of_package(place)),
            Read::Absent(place) => return vec![self.ledger.add_input(Key::File(place.clone()).spell(), ABSENT)],
            Read::File(place) if self.today.disk.file(place).0 == ABSENT => return vec![self.unknown(place)],
            Read::File(place) => vec![Key::File(place.clone())],
            Read::Folder(place) => vec![Key::Folder(place.clone())],
            Read::Below(place) => vec![Key::Below(place.clone())],
            Read::Tree => vec![Key::Tree, Key::Variable("PATH".into())],
            Read::Network(host) => vec![Key::Outside(host.as_str().into())],
        };
        keys.into_iter().map(|key| self.input(key)).collect()
    }

    /// A file that was there for the test, and is gone.
    fn unknown(&mut self, place: &Place) -> Node {
        self.ledger.add_input(Key::File(place.clone()).spell(), Ledger::UNKNOWN)
    }

    /// A package with all that it needs. A folder such as `node_modules/.vite` is a cache.
    fn of_package(&mut self, place: &Place) -> Option<Node> {
        if split(place).1.starts_with('.') || !is_installed(place) {
            return None;
        } else if let Some(&node) = self.packages.get(place) {
            return Some(node);
        }
        let node = self.ledger.add_group();
        self.packages.insert(place.clone(), node);
        let name = name_of(place);
        let keys = [Key::Package(place.clone()), Key::Resolves(self.today.scope.folder.as_str().into(), name.into())];
        let mut nodes = Vec::from(keys.map(|key| self.input(key)));
        let needed = self.today.installed.get(place, &mut self.today.disk).dependencies.clone();
        nodes.extend(needed.iter().filter_map(|other| self.of_package(other)));
        nodes.into_iter().for_each(|other| self.ledger.link(node, other));
        Some(node)
    }

    fn surroundings_of(&mut self, place: &Place) -> Node {
        if let Some(&node) = self.surroundings.get(place) {
            return node;
        }
        let folder: Place = folder_of(place).into();
        let mut keys = Vec::from_iter(folders_around(place).map(|folder| Key::Settings(folder.into())));
        let (mut targets, mut packages) = (vec![place.to_string()], Vec::new());
        targets.extend(split(place).1.starts_with("index.").then(|| folder.to_string()));
        for name in self.today.module(place).iter().flat_map(|module| module.requests.iter().chain(&module.loads)) {
            if name.starts_with('.') && !place.starts_with('/') {
                targets.extend([join(&folder, name), join(&join(&folder, name), "index")]);
            } else if !name.contains(':') {
                keys.push(Key::Resolves(folder.clone(), package_name(name).into()));
                // Vite may load a copy of it that it has bundled.
                packages.extend(resolve(&folder, package_name(name), &self.today.disk));
            }
        }
        for (folder, name) in targets.iter().map(|target| split(target)).filter(|(_, name)| !name.is_empty()) {
            keys.push(Key::Candidates(
                crate::inputs::disk::join(folder, name.split('.').next().unwrap_or(name)).into(),
            ));
        }
        let text = self.today.disk.text(place).filter(|_| stem_of(place).is_some()).unwrap_or_default();
        let words: HashSet<&str> = text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').collect();
        let is_named_variable = |word: &&str| word.len() > 2 && !word.starts_with('_') && !is_lasting(word);
        keys.extend(words.into_iter().filter(is_named_variable).map(|name| Key::Variable(name.into())));

        let mut nodes = Vec::from_iter(keys.into_iter().map(|key| self.input(key)));
        nodes.extend(packages.iter().filter_map(|package| self.of_package(package)));
        // A module that a plugin makes up has no file either, but its folder has not changed.
        if self.today.disk.file(place).0 == ABSENT && !place.starts_with('/') && self.today.disk.was_altered(&folder) {
            nodes.push(self.unknown(place));
        }
        let node = self.group(nodes);
        self.surroundings.insert(place.clone(), node);
        node
    }

    /// Types count where they are checked, and where a component's compiler makes code of them.
    fn of_types(&mut self, activity: &Activity, runner: &Activity) -> Vec<Node> {
        let is_checker = |read: &Read| matches!(read, Read::Package(place) if TYPE_CHECKERS.contains(&split(place).1));
        let mut keys = Vec::new();
        if activity.modules.keys().any(|place| place.ends_with(".vue")) {
            let files =
                runner.reads.iter().filter_map(|read| if let Read::File(place) = read { Some(place) } else { None });
            keys.extend(files.filter(|place| place.ends_with(".ts")).map(|place| Key::Types(place.clone())));
        }
        if activity.reads.iter().any(is_checker) {
            let (mut waiting, mut seen) = (Vec::from_iter(activity.modules.keys().cloned()), HashSet::new());
            while let Some(place) = waiting.pop() {
                if seen.insert(place.clone()) {
                    let module = self.today.module(&place);
                    waiting.extend(
                        module
                            .iter()
                            .flat_map(|it| &it.requests)
                            .filter_map(|name| self.resolver.resolve(&place, name)),
                    );
                }
            }
            keys.extend(seen.into_iter().map(Key::File).chain([Key::Declarations]));
            let types = self.today.disk.listing("<env>/@types");
            keys.push(Key::Folder("<env>/@types".into()));
            keys.extend(types.iter().map(|(name, _)| Key::Package(format!("<env>/@types/{name}").into())));
        }
        keys.into_iter().map(|key| self.input(key)).collect()
    }
}
