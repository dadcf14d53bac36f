//! Turns a recording into a ledger: from what each test ran and read to all that it depends on.

mod code;
mod reads;

use std::collections::{BTreeSet, HashMap, HashSet};

use rtp_core::TestId;
use rtp_trace::passes::{Ledger, Node};

use super::caches::Caches;
use super::key::{Key, Kind};
use super::names::{FunctionId, StatementId};
use super::project::FileId;
use super::recording::{Activity, Recording};
use super::source::first_name;
use super::today::{Scope, Today};
use crate::inputs::disk::join;
use crate::paths::folder_of;

/// Something that a test can depend on. Each becomes one node.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Item {
    /// An input that depends on nothing further, by its key.
    Input(String),
    Function(FunctionId),
    /// The function, and all that it may have done for a result that was kept.
    KeptWork(FunctionId),
    /// A function that has had a part in such work, and those that it calls by name.
    Helper {
        function: FunctionId,
        /// Whether the part was that of one of its inner functions.
        is_inner: bool,
    },
    Statement(StatementId),
    Name(FileId, String),
    /// The docstrings and annotations of a function or class by its name, and of one function.
    NameNotes(FileId, String),
    FunctionNotes(FunctionId),
    /// Those of all methods with a name, and their parameters.
    NotesOfMethods(String),
    SignaturesOfMethods(String),
    AllNotes,
    /// The statements with effects, in a file and in all that it imports.
    Effects(FileId),
    /// Those, and which files have them.
    Imports(FileId),
    /// That a file can be imported at all.
    Import(FileId),
    /// All that a module offers, and that all modules do.
    Module(FileId),
    AllModules,
    /// An index into the recording's reads.
    Read(u32),
    Package(String),
    /// A name in code that was made at run time.
    Word(String),
    /// What every test depends on, every test of a file, and one of its fixtures.
    Session,
    TestFile(String),
    FixtureName(String, String),
    SharedFixture((usize, u64)),
}

struct Graph<'a> {
    today: &'a mut Today,
    recording: &'a Recording,
    ledger: Ledger,
    nodes: HashMap<Item, Node>,
    /// The items whose links are still to be found.
    waiting: Vec<(Item, Node)>,
    /// For each of the recording's files, its id.
    files: Vec<FileId>,
    /// For each file that ran, its place in the recording.
    loaded: HashMap<FileId, usize>,
    test_files: HashSet<FileId>,
    /// For each of the recording's bodies, the function that holds it, and its node once that is known.
    functions: Vec<Option<FunctionId>>,
    body_nodes: Vec<Option<Node>>,
    /// What each statement did when it ran.
    statements: HashMap<StatementId, Vec<&'a Activity>>,
    /// The methods in the files that ran, by their own names.
    methods: HashMap<String, Vec<FunctionId>>,
    caches: Caches,
    salt: String,
}

pub(super) fn ledger(today: &mut Today, mut recording: Recording) -> Ledger {
    let disk = &mut today.project.disk;
    disk.restored = recording.restored.iter().map(|path| disk.portable(path.as_ref())).collect();
    today.go_by(std::mem::take(&mut recording.texts));
    let (mut scope, disk) = (Scope::default(), &today.project.disk);
    for place in BTreeSet::from_iter(recording.places.iter().map(|place| disk.portable(place))) {
        let is_library =
            place.starts_with('<') || place.contains("-packages") || disk.absolute(&place).as_os_str() == &*place;
        if is_library { &mut scope.libraries } else { &mut scope.roots }.push(place);
    }
    let ledger = Ledger::new(serde_json::to_string(&scope).unwrap_or_default());
    today.set_scope(scope);

    let mut graph = Graph::new(today, &recording, ledger);
    graph.add_tests();
    graph.add_collection();
    while let Some((item, node)) = graph.waiting.pop() {
        for other in graph.links_of(item) {
            graph.ledger.link(node, other);
        }
    }
    graph.ledger
}

impl<'a> Graph<'a> {
    fn new(today: &'a mut Today, recording: &'a Recording, ledger: Ledger) -> Self {
        let project = &mut today.project;
        project.load_all(&Vec::from_iter(recording.files.iter().map(String::as_str)));
        let files = Vec::from_iter(recording.files.iter().map(|path| project.load(path)));
        let is_test_file = |path: &&String| {
            let name = path.rsplit('/').next().unwrap_or_default();
            let is_collected = recording.collecting.contains_key(*path) && name.contains("test");
            is_collected || name == "conftest.py"
        };
        let test_files = recording.files.iter().filter(is_test_file).map(|path| project.load(path)).collect();
        let function_of =
            |&(file, line): &(usize, u32)| Some((files[file], project.file(files[file]).module.function_at(line)?));
        let functions = Vec::from_iter(recording.bodies.iter().map(function_of));

        let mut statements: HashMap<StatementId, Vec<&Activity>> = HashMap::new();
        for (&(file, line), activity) in &recording.statements {
            let module = &project.file(files[file]).module;
            let mut indices = Vec::from_iter(module.statements_at(line));
            if indices.is_empty() {
                indices.extend(0..module.statements.len());
            }
            indices.into_iter().for_each(|index| statements.entry((files[file], index)).or_default().push(activity));
        }
        let mut methods: HashMap<String, Vec<FunctionId>> = HashMap::new();
        for &id in &files {
            for (index, method) in project.file(id).module.functions.iter().enumerate().filter(|(_, it)| it.is_method())
            {
                methods.entry(method.own_name().to_owned()).or_default().push((id, index));
            }
        }
        Self {
            caches: Caches::find(project, recording, &functions),
            today,
            recording,
            ledger,
            nodes: HashMap::new(),
            waiting: Vec::new(),
            loaded: files.iter().copied().zip(0..).collect(),
            files,
            test_files,
            body_nodes: vec![None; functions.len()],
            functions,
            statements,
            methods,
            salt: crate::inputs::variables::new_salt(),
        }
    }

    fn add_tests(&mut self) {
        for test in &self.recording.tests {
            let (id, mut nodes) = (TestId::new(&test.id), self.nodes_of(&test.activity, true));
            let path = id.path().to_owned();
            let mut items = vec![Item::TestFile(path.clone())];
            // A test that was skipped has not run its function.
            let own_name = id.names().next().map(|name| first_name(name).0.to_owned());
            let names = own_name.into_iter().chain(test.fixture_names.iter().cloned());
            items.extend(names.map(|name| Item::FixtureName(path.clone(), name)));
            items.extend(test.fixtures.iter().map(|&instance| Item::SharedFixture(instance)));
            nodes.extend(self.all(items));
            self.ledger.add_test(test.id.clone(), test.verdict, nodes);
            if let Some(family) = test.family {
                self.ledger.set_family(family);
            }
        }
    }

    fn add_collection(&mut self) {
        let recording = self.recording;
        let Some(searched) = &recording.searched else { return };
        let mut items = vec![Item::Session, input(Kind::Selection, "", "")];
        items.extend(recording.imported_early.iter().map(|&file| Item::Import(self.files[file])));
        let mut nodes = self.all(items);
        nodes.extend(searched.read.iter().filter_map(|&read| self.searched_node(read)));
        for activity in recording.collecting.values() {
            nodes.extend(self.nodes_of(activity, false));
        }
        self.ledger.set_collection_inputs(nodes);
    }

    fn all(&mut self, items: Vec<Item>) -> Vec<Node> {
        items.into_iter().map(|item| self.node(item)).collect()
    }

    fn node(&mut self, item: Item) -> Node {
        if let Some(&node) = self.nodes.get(&item) {
            return node;
        }
        let node = match self.key_of(&item) {
            Some(key) => {
                let value = self.value_of(&key);
                self.ledger.add_input(key, value)
            }
            None => self.ledger.add_group(),
        };
        self.nodes.insert(item.clone(), node);
        self.waiting.push((item, node));
        node
    }

    fn key_of(&self, item: &Item) -> Option<String> {
        let project = &self.today.project;
        let of_name = |kind, id, name: &str| Some(Key { kind, path: &project.file(id).path, name }.spell());
        let of_function =
            |kind, (id, index): FunctionId| of_name(kind, id, &project.file(id).module.functions[index].name);
        match item {
            Item::Input(key) => Some(key.clone()),
            Item::Function(function) => of_function(Kind::Code, *function),
            Item::FunctionNotes(function) => of_function(Kind::FunctionNotes, *function),
            Item::Name(id, name) => of_name(Kind::Name, *id, name),
            Item::NameNotes(id, name) => of_name(Kind::NameNotes, *id, name),
            Item::Effects(id) => of_name(Kind::Effects, *id, ""),
            Item::Imports(id) => of_name(Kind::Imports, *id, ""),
            Item::Package(name) => Some(Key { kind: Kind::Package, path: "", name }.spell()),
            _ => None,
        }
    }

    /// The value that an input had during the run.
    fn value_of(&mut self, text: &str) -> u64 {
        let is_unknown = match Key::parse(text) {
            Some(Key { kind: Kind::Outside, .. }) => return Ledger::NEVER,
            Some(key) if key.is_of_source() => {
                let id = self.today.project.load(key.path);
                self.today.project.file(id).is_unknown
            }
            other => other.is_none_or(|key| key.kind == Kind::Edited),
        };
        match self.today.value(text) {
            (value, false) if !is_unknown => value,
            _ => Ledger::UNKNOWN,
        }
    }

    /// `is_in_test` says that the modules which it imported are loaded for it, and not for the whole session.
    fn nodes_of(&mut self, activity: &Activity, is_in_test: bool) -> Vec<Node> {
        let mut nodes = Vec::with_capacity(activity.ran.len() + 16);
        for &body in &activity.ran {
            if let Some(node) = self.body_nodes[body as usize] {
                nodes.push(node);
                continue;
            }
            let (file, line) = self.recording.bodies[body as usize];
            let id = self.files[file];
            let items = match self.functions[body as usize] {
                Some(function) => {
                    self.body_nodes[body as usize] = Some(self.node(Item::Function(function)));
                    vec![Item::Function(function)]
                }
                None if line == 0 && is_in_test => vec![Item::Import(id), Item::Imports(id)],
                // It is the body of a module, of a class, or of a lambda outside every function.
                None => {
                    let module = &self.today.project.file(id).module;
                    module
                        .statements_at(line)
                        .map(|index| Item::Statement((id, index)))
                        .chain([Item::Effects(id)])
                        .collect()
                }
            };
            nodes.extend(self.all(items));
        }
        nodes.extend(activity.read.iter().map(|&read| self.node(Item::Read(read))));
        if activity.has_lost_a_file {
            nodes.push(self.node(input(Kind::Edited, "", "")));
        }
        nodes
    }

    fn links_of(&mut self, item: Item) -> Vec<Node> {
        let recording = self.recording;
        let (items, activities, is_in_test) = match item {
            Item::Read(read) => return self.links_of_read(read),
            Item::Package(name) => return self.links_of_package(&name),
            Item::Session => (self.session_items(), vec![&recording.session], false),
            Item::TestFile(path) => {
                let imports = self.files_with_fixtures(&path).into_iter().map(Item::Imports);
                let items = imports.chain([Item::Session]).collect();
                (items, Vec::from_iter(recording.collecting.get(&path)), false)
            }
            Item::FixtureName(path, name) => {
                let files = self.files_with_fixtures(&path);
                let found = Vec::from_iter(files.into_iter().map(|id| self.today.project.resolve(id, &name, &[])));
                (
                    found
                        .iter()
                        .flat_map(|found| &found.trail)
                        .map(|(id, name)| Item::Name(*id, name.clone()))
                        .collect(),
                    vec![],
                    false,
                )
            }
            Item::SharedFixture(instance) => (vec![], Vec::from_iter(recording.fixtures.get(&instance)), true),
            Item::Statement(statement) => (
                self.items_of_statement(statement),
                self.statements.get(&statement).cloned().unwrap_or_default(),
                false,
            ),
            other => (self.items_of_code(other), vec![], false),
        };
        let mut nodes = self.all(items);
        for activity in activities {
            nodes.extend(self.nodes_of(activity, is_in_test));
        }
        nodes
    }

    /// A test file, the plugins, and the `conftest.py` of each folder above it, whether or not there is one.
    fn files_with_fixtures(&mut self, test_file: &str) -> Vec<FileId> {
        let mut paths = Vec::from_iter(folders_around(test_file).map(|folder| join(folder, "conftest.py")));
        paths.extend(test_file.ends_with(".py").then(|| test_file.to_owned()));
        paths.iter().chain(&self.recording.plugins).map(|path| self.today.project.load(path)).collect()
    }

    fn session_items(&mut self) -> Vec<Item> {
        let (recording, disk) = (self.recording, &self.today.project.disk);
        let kinds = [Kind::Rules, Kind::Interpreter, Kind::Arguments, Kind::Plugins];
        let mut items = Vec::from_iter(kinds.map(|kind| input(kind, "", "")));
        items.push(input(Kind::StartVariables, &self.salt, ""));
        items
            .extend(recording.copies.iter().map(|(path, copy)| input(Kind::InstalledCopy, path, &disk.portable(copy))));

        // pytest looks for its settings from the folder that holds all its arguments.
        let start = join(&disk.portable(&self.today.start.folder), "");
        let first = recording.collecting.keys().min().map_or("", String::as_str);
        let holds_all =
            |folder: &&str| recording.collecting.keys().all(|it| TestId::new(folder).contains(TestId::new(it)));
        let folders: BTreeSet<&str> = folders_around(first).filter(holds_all).chain(folders_around(&start)).collect();
        items.extend(folders.iter().map(|folder| input(Kind::Settings, folder, "")));
        if let Some(path) = recording.settings_file.as_ref().map(|path| disk.portable(path)) {
            let name = path.rsplit('/').next().unwrap_or_default();
            let is_usual = ["pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini"].contains(&name);
            items.push(if is_usual {
                input(Kind::Settings, folder_of(&path), "")
            } else {
                input(Kind::File, &path, "")
            });
        }
        items
    }
}

fn input(kind: Kind, path: &str, name: &str) -> Item {
    Item::Input(Key { kind, path, name }.spell())
}

/// From a file's own folder to the project's root.
fn folders_around(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder_of(path)), |folder| (!folder.is_empty()).then(|| folder_of(folder)))
}
