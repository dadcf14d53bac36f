//! Links the tests of a task to what they ran and read, in all its JVMs.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use indexmap::IndexMap;
use rtp_core::TestId;

use super::kept;
use super::key::Key;
use super::log::{Activity, Log, Owner};
use super::things::{self, Thing};
use super::today::Today;
use crate::inputs::graph::Graph;
use crate::inputs::world::{Fact, Read};
use crate::paths::folder_of;

/// The variables that the JVM reads before any class.
const OF_THE_JVM: &str =
    "JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS _JAVA_OPTIONS LANG LC_ALL LC_CTYPE LC_MESSAGES LD_LIBRARY_PATH TZ";

pub(super) struct Run {
    pub graph: Graph<Thing>,
    /// For each test function and each file that has run, a node that leads to all that it depends on.
    pub tests: IndexMap<String, usize>,
    /// For each file whose tests have all ended, one that leads to those of all of them.
    pub files: HashMap<String, usize>,
    /// It leads to what every result depends on.
    pub of_all: usize,
}

impl Run {
    pub fn new(logs: &[Log], today: &mut Today, of_all: Vec<Key>) -> Self {
        let mut graph = Graph::new();
        let variables = OF_THE_JVM.split(' ').map(|name| Fact::Variable(name.to_owned()).into());
        let of_all = graph.group(of_all.into_iter().map(Thing::Input).chain(variables), []);
        let mut run = Self { graph, tests: IndexMap::new(), files: HashMap::new(), of_all };
        logs.iter().for_each(|log| run.add(log, today));
        for id in logs.iter().flat_map(|log| log.open.keys()) {
            run.files.remove(TestId::new(id).path());
        }
        run
    }

    /// Links each thing to what is behind it. It comes last.
    pub fn follow(&mut self, logs: &[Log], today: &mut Today) {
        let (reflected, disk) = (HashSet::from_iter(logs.iter().flat_map(|it| &it.reflected)), &mut today.world.disk);
        self.graph
            .follow(|thing| things::behind(thing, &today.task.classes, &reflected, &mut |path| disk.file(path).0));
    }

    fn add(&mut self, log: &Log, today: &mut Today) {
        let (task, graph) = (today.task.clone(), &mut self.graph);
        let mut of_all = Vec::from_iter(log.unseen.iter().map(|name| match task.classes.get(name) {
            Some(_) => Thing::Whole(name.clone()),
            None => Fact::Network.into(),
        }));
        let variables = log.variables.iter().filter(|name| !name.starts_with("RTP_"));
        of_all.extend(variables.map(|name| Fact::Variable(name.clone()).into()));
        let packages: HashSet<&str> =
            log.activities.values().flat_map(|it| &it.named).map(|it| folder_of(it)).collect();
        let (own, others): (HashSet<&str>, _) = packages.into_iter().partition(|it| task.classes.has_package(it));
        of_all.extend(others.into_iter().map(|package| Key::Package(package.to_owned()).into()));

        let mut nodes = Vec::new();
        for (owner, activity) in &log.activities {
            let ran = activity.ran.iter().map(|&number| log.methods[number].clone());
            // The runner loads every class of tests before any of them runs.
            let named = activity.named.iter().filter(|name| *owner != Owner::All && own.contains(folder_of(name)));
            let code = ran.map(|(class, name)| Key::Method(class, name).into()).chain(named.cloned().map(Thing::Class));
            nodes.push(graph.group(code.chain(reads_of(activity, log, today)), []));
        }
        kept::link(log, &task.classes, &nodes, graph);
        let of_all = graph.group(of_all, [nodes[0]]);
        graph.link(self.of_all, of_all);

        for ((owner, activity), node) in log.activities.iter().zip(nodes) {
            match owner {
                Owner::Initialiser(class) => {
                    let class = self.graph.node(Thing::Class(class.clone()));
                    self.graph.link(class, node);
                }
                Owner::Test(id) => {
                    let (test, around) = (self.node_of(id), activity.around.iter().map(String::as_str));
                    let around = Vec::from_iter(around.chain([TestId::new(id).path()]).map(|path| self.node_of(path)));
                    around.into_iter().chain([node]).for_each(|other| self.graph.link(test, other));
                }
                Owner::All => {}
            }
        }
    }

    /// That of a test function, or of what happens around the tests of a file.
    pub fn node_of(&mut self, id: &str) -> usize {
        if let Some(&node) = self.tests.get(id) {
            return node;
        }
        let node = self.graph.group([], [self.of_all]);
        let file = *self.files.entry(TestId::new(id).path().to_owned()).or_insert_with(|| self.graph.group([], []));
        self.graph.link(file, node);
        self.tests.insert(id.to_owned(), node);
        node
    }
}

fn reads_of(activity: &Activity, log: &Log, today: &mut Today) -> Vec<Thing> {
    let (task, world, mut things) = (&today.task, &mut today.world, Vec::new());
    let scanned = activity.scanned.iter().filter(|jar| task.classes.root_of(jar).is_some());
    things.extend(scanned.map(|jar| Fact::File(world.disk.portable(jar)).into()));
    for read in &activity.reads {
        let (Read::Opened(path) | Read::Seen(path) | Read::Absent(path)) = read else {
            things.extend(world.facts_of(read).into_iter().map(Thing::from));
            continue;
        };
        let root = task.classes.root_of(path);
        let class = root.and_then(|root| path.strip_prefix(root).ok()?.to_str()?.strip_suffix(".class"));
        let is_in = |folder: &Path| path.starts_with(folder);
        let is_of_jdk = log.home.as_deref().is_some_and(is_in) && !path.ends_with("release");
        let is_on_class_path =
            task.about.class_path.contains(path) && !(matches!(read, Read::Opened(_)) && path.is_dir());
        // The build's folder holds what the tests leave, beside what the build has made for them.
        let is_left = root.is_none()
            && is_in(&task.about.build)
            && (world.disk.was_altered(&world.disk.portable(path)) || !path.exists());
        if let Some(name) = class {
            things.push(Thing::Whole(name.replace('\\', "/")));
            things.push(Thing::Class(name.replace('\\', "/")));
        } else if !is_of_jdk && !is_left && !is_on_class_path && !log.scratch.contains(path) {
            things.extend(world.facts_of(read).into_iter().map(Thing::from));
        }
    }
    things
}
