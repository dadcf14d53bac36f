//! Makes the ledger of a run: from what each test ran and read to all that it depends on.

use std::collections::HashMap;

use rtp_trace::passes::{Ledger, Node, Verdict};

use super::build::binary_of;
use super::key::Key;
use super::project::{Id, Project};
use super::recording::is_itself;
use super::source::{Kind, Place, Step};
use super::today::Today;
use super::{Binary, id_of_package};
use crate::inputs::world::{Fact, Read};

/// The variables that the runtime reads without telling the recorder.
const OF_THE_RUNTIME: [&str; 8] =
    ["GODEBUG", "GOGC", "GOMAXPROCS", "GOMEMLIMIT", "GORACE", "GOTRACEBACK", "TZ", "ZONEINFO"];

/// Something that a test can depend on. Each becomes one node.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Item {
    Input(Key),
    /// All files of a package and of those that it imports.
    Whole(usize),
    /// What a package and those that it imports do when a process starts.
    Start(usize),
    Read(Read),
}

struct Graph<'a> {
    project: &'a Project,
    today: &'a mut Today,
    ledger: Ledger,
    nodes: HashMap<Item, Node>,
    /// The items whose links are still to be found.
    waiting: Vec<(Item, Node)>,
}

/// `passed` are the import paths of the packages for which `go test` has found no fault.
pub(super) fn ledger<'a>(
    today: &mut Today,
    scope: String,
    binaries: &[Binary],
    passed: impl Iterator<Item = &'a String>,
) -> Ledger {
    let project = today.project.clone();
    let mut graph =
        Graph { project: &project, today, ledger: Ledger::new(scope), nodes: HashMap::new(), waiting: Vec::new() };
    let facts = [Fact::Rules, Fact::Command].into_iter().chain(OF_THE_RUNTIME.map(|name| Fact::Variable(name.into())));
    let of_all = graph.group(facts.map(Key::World).map(Item::Input), []);
    let shared: HashMap<usize, Node> =
        binaries.iter().map(|binary| (binary.package, graph.add_tests(binary, of_all))).collect();
    for path in passed {
        if let Some(package) = project.build.packages.get_index_of(&binary_of(path)) {
            let inputs = vec![graph.node(Item::Whole(package)), shared.get(&package).copied().unwrap_or(of_all)];
            graph.ledger.add_test(id_of_package(path), Verdict::Passed, inputs);
        }
    }
    while let Some((item, node)) = graph.waiting.pop() {
        for other in graph.links_of(item) {
            let other = graph.node(other);
            graph.ledger.link(node, other);
        }
    }
    graph.ledger
}

fn item_of(read: &Read, binary: &Binary) -> Item {
    if is_itself(read) { Item::Whole(binary.package) } else { Item::Read(read.clone()) }
}

impl Graph<'_> {
    /// Returns the node of what all its tests share.
    fn add_tests(&mut self, binary: &Binary, of_all: Node) -> Node {
        let (project, recording) = (self.project, &binary.recording);
        let segments = Vec::from_iter(recording.segments.iter().map(|_| self.ledger.add_group()));
        let mut functions = HashMap::new();
        for (number, &node) in segments.iter().enumerate() {
            for id in recording.functions_in(number, project) {
                let function = *functions.entry(id).or_insert_with(|| self.function(id, binary, &segments));
                self.ledger.link(node, function);
            }
            let segment = &recording.segments[number];
            let whole = binary.sees_everything(&segment.probes, project).then_some(Item::Whole(binary.package));
            let others = self.group(segment.reads.iter().map(|read| item_of(read, binary)).chain(whole), []);
            self.ledger.link(node, others);
        }

        let name = project.build.packages[binary.package].scope.clone();
        let mut items = vec![Item::Start(binary.package), Item::Input(Key::Linked(name))];
        // Go sets `PWD` to the package's folder.
        let variables = recording.variables.iter().filter(|it| *it != "PWD").cloned();
        items.extend(variables.map(Fact::Variable).map(Key::World).map(Item::Input));
        let mut nodes = Vec::from_iter(recording.shared.iter().map(|&segment| segments[segment]).chain([of_all]));
        for &variable in binary.kept.keys().filter(|&&id| project.declaration(id).is_variable()) {
            nodes.push(self.function(variable, binary, &segments));
        }
        let shared = self.group(items, nodes);
        for (id, result) in &binary.results {
            let own =
                recording.tests.get(id).into_iter().flat_map(|test| &test.segments).map(|&segment| segments[segment]);
            self.ledger.add_test(id.clone(), result.verdict, own.chain([shared]).collect());
        }
        shared
    }

    /// A function as it counts in one binary, with the work that it keeps there.
    fn function(&mut self, id: Id, binary: &Binary, segments: &[Node]) -> Node {
        let (project, work) = (self.project, binary.kept.get(&id));
        let mut items = Vec::new();
        for &other in work.iter().flat_map(|work| &work.functions).chain([&id]) {
            let name = project.declaration(other).name().to_owned();
            items.push(Item::Input(Key::Code(project.package_of(other.0).scope.clone(), name)));
            let reads = binary.recording.read_under.get(&other).filter(|_| work.is_some());
            items.extend(reads.into_iter().flatten().map(|read| item_of(read, binary)));
        }
        match &items[..] {
            [only] if work.is_none() => self.node(only.clone()),
            _ => self.group(items, work.iter().flat_map(|work| &work.segments).map(|&segment| segments[segment])),
        }
    }

    fn group(&mut self, items: impl IntoIterator<Item = Item>, nodes: impl IntoIterator<Item = Node>) -> Node {
        let group = self.ledger.add_group();
        let others = Vec::from_iter(items.into_iter().map(|item| self.node(item)).chain(nodes));
        others.into_iter().for_each(|other| self.ledger.link(group, other));
        group
    }

    fn node(&mut self, item: Item) -> Node {
        if let Some(&node) = self.nodes.get(&item) {
            return node;
        }
        let node = match &item {
            Item::Input(key @ Key::World(fact)) => {
                self.ledger.add_input(key.spell(), self.today.world.value_in_run(fact))
            }
            Item::Input(key) => self.ledger.add_input(key.spell(), self.today.value(key)),
            _ => self.ledger.add_group(),
        };
        self.nodes.insert(item.clone(), node);
        self.waiting.push((item, node));
        node
    }

    fn links_of(&self, item: Item) -> Vec<Item> {
        let (project, build) = (self.project, &self.project.build);
        let name_of = |package| build.packages.get_index(package).map(|(name, _)| name.clone()).unwrap_or_default();
        let imports = |package| build.imported_by(package).filter(|&other| !build.packages[other].is_standard);
        match item {
            Item::Whole(package) => {
                imports(package).map(Item::Whole).chain([Item::Input(Key::Content(name_of(package)))]).collect()
            }
            Item::Start(package) => {
                let (details, mut keys) = (&project.details[package], vec![Key::Effects(name_of(package))]);
                keys.extend(details.library.variables.iter().cloned().map(Fact::Variable).map(Key::World));
                keys.extend(details.library.takes_all_variables.then_some(Key::World(Fact::AllVariables)));
                let effects = project.declarations_in(package).filter(|&id| project.has_effects(id));
                keys.extend(effects.flat_map(|id| self.keys_of(id, true)));
                let whole = details.is_opaque.then_some(Item::Whole(package));
                keys.into_iter().map(Item::Input).chain(whole).chain(imports(package).map(Item::Start)).collect()
            }
            Item::Input(key) => self.keys_behind(&key).into_iter().map(Item::Input).collect(),
            Item::Read(read) => self.today.world.facts_of(&read).into_iter().map(Key::World).map(Item::Input).collect(),
        }
    }

    fn keys_behind(&self, key: &Key) -> Vec<Key> {
        let (Key::Code(scope, name) | Key::Name(scope, name)) = key else { return Vec::new() };
        self.project
            .declared(scope, name)
            .iter()
            .flat_map(|&id| self.keys_of(id, matches!(key, Key::Code(..))))
            .collect()
    }

    /// What the head of a declaration depends on, or all of it.
    fn keys_of(&self, id: Id, with_body: bool) -> Vec<Key> {
        let (project, declaration) = (self.project, self.project.declaration(id));
        let (package, scope) = (project.files[id.0].package, &project.package_of(id.0).scope);
        let package_name =
            || project.build.packages.get_index(package).map(|(name, _)| name.clone()).unwrap_or_default();
        let (source, mut keys) = (&project.files[id.0].source, Vec::new());
        for step in declaration.head.steps.iter().chain(declaration.body.steps.iter().filter(|_| with_body)) {
            let Step::Uses(place) = *step else { continue };
            // A name that only the function declares needs no watching.
            let is_local = matches!(place, Place::Local(_) | Place::Captured(_));
            let lookups = project.lookups(id.0, place).into_iter();
            let lookups = lookups.filter(|(scope, name)| !is_local || !project.declared(scope, name).is_empty());
            keys.extend(lookups.map(|(scope, name)| Key::Name(scope.to_owned(), name.to_owned())));
            if let Place::Qualified(owner, name) = place {
                keys.extend(unseen_read(source.word(owner), source.word(name)).map(Key::World));
            }
        }
        match declaration.kind {
            Kind::Type => keys.push(Key::Methods(scope.clone(), declaration.name().to_owned())),
            Kind::Embedded => keys.push(Key::Embedded(package_name())),
            // Assembly may use any constant, type or variable of its package.
            Kind::Bodiless => {
                let others = project.declarations_in(package).map(|other| project.declaration(other));
                let names = others.filter(|other| other.kind != Kind::Function).flat_map(|other| &other.names);
                keys.extend(
                    names.map(|name| Key::Name(scope.clone(), name.clone())).chain([Key::Foreign(package_name())]),
                );
            }
            _ => {}
        }
        keys
    }
}

/// What a function of the standard library may read without the recorder's hearing of it.
fn unseen_read(package: &str, function: &str) -> Option<Fact> {
    match (package, function) {
        ("os" | "syscall" | "unix", "Environ") | ("syscall" | "unix", "Getenv") => Some(Fact::AllVariables),
        ("os", "Link" | "Readlink" | "Symlink") | ("syscall" | "unix", "Exec" | "ForkExec" | "Open" | "Openat") => {
            Some(Fact::Tree)
        }
        _ => None,
    }
}
