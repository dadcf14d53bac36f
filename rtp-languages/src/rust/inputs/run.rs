//! Links each test of a run to what it ran and read.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use indexmap::IndexMap;
use rtp_core::TestId;
use rtp_trace::passes::Verdict;

use super::key::Key;
use super::log::{Activity, Process};
use super::meanings::Place;
use super::probes::number_of;
use super::source::Piece;
use super::things::{Thing, Things};
use super::{Example, Outcomes, kept};
use crate::inputs::graph::Graph;
use crate::inputs::world::{Fact, Read};

/// The variables that differ in each run by Cargo's or nextest's doing, or alter only how results are shown.
const OF_THE_RUNNER: [&str; 5] = ["NEXTEST_", "NO_COLOR", "RUST_TEST_", "TERM", "TMPDIR"];

/// A test, or what the tests of a process share.
pub(super) struct Traced {
    /// It leads to all that it depends on.
    pub node: usize,
    /// It leads to what it has read and started.
    pub reads: usize,
    /// The probes that it has passed, each with its number in its item. Those of the programs that it started are among them.
    pub probes: Vec<(Place, usize)>,
}

pub(super) struct Run<'a> {
    pub things: &'a Things<'a>,
    pub graph: Graph<Thing>,
    pub tests: IndexMap<String, Traced>,
    /// Each with the number of its crate.
    processes: &'a [(Process, Option<usize>)],
    by_number: HashMap<u64, Vec<usize>>,
    /// For the number of a probe: its place in each crate that has it, and its number in its item.
    probes: HashMap<u64, (Vec<Place>, usize)>,
    of_all: usize,
}

impl<'a> Run<'a> {
    /// `of_all` is what every result depends on.
    pub fn new(things: &'a Things<'a>, processes: &'a [(Process, Option<usize>)], of_all: Vec<Key>) -> Self {
        let (meanings, mut graph) = (things.meanings, Graph::new());
        let (mut by_number, mut probes) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, (Vec<_>, _)>::new());
        processes.iter().zip(0..).for_each(|((process, _), at)| by_number.entry(process.number).or_default().push(at));
        for place in (0..meanings.crates.len()).flat_map(|within| meanings.items_of(within)) {
            let (path, name) = meanings.name(place);
            for probe in 0..meanings.item(place).probes.len() {
                probes.entry(number_of(path, name, probe)).or_insert((Vec::new(), probe)).0.push(place);
            }
        }
        let of_all = graph.group(of_all.into_iter().map(Thing::Input), []);
        Self { things, graph, tests: IndexMap::new(), processes, by_number, probes, of_all }
    }

    /// `id_of` gives the id of a test from its crate and its name. The name is `None` for a binary without a harness.
    pub fn add_tests(&mut self, outcomes: &Outcomes, id_of: &dyn Fn(usize, Option<&str>) -> Option<String>) {
        let started: HashSet<u64> = self
            .processes
            .iter()
            .flat_map(|(it, _)| activities(it))
            .flat_map(|it| &it.children)
            .map(|it| it.0)
            .collect();
        for (process, within) in self
            .processes
            .iter()
            .filter(|(it, _)| !started.contains(&it.number) && !outcomes.broken.contains(&it.program))
        {
            let Some(within) = within.filter(|&within| self.things.meanings.crates[within].is_test) else { continue };
            if let Some(id) = id_of(within, None) {
                let traced = self.trace(Some(process), activities(process), Some(within), 0);
                self.add(id, traced);
                continue;
            }
            // A thread that is no test may work for any.
            let is_test = |name: &str| {
                id_of(within, Some(name)).filter(|id| outcomes.tests.contains_key(id) || name.contains("::"))
            };
            let (tests, others): (Vec<_>, Vec<_>) =
                process.tests.iter().map(|(name, it)| (is_test(name), it)).partition(|(id, _)| id.is_some());
            let shared = self.trace(
                Some(process),
                others.into_iter().map(|(_, it)| it).chain([&process.shared]),
                Some(within),
                0,
            );
            let mut traced =
                Vec::from_iter(tests.iter().map(|(_, activity)| self.trace(None, [*activity], Some(within), 0)));
            for test in &mut traced {
                self.graph.link(test.node, shared.node);
                test.probes.extend(&shared.probes);
            }
            if traced.len() > 1 {
                self.graph.follow(|thing| self.things.behind(thing));
                kept::link(self.things, &mut self.graph, within, &traced);
            }
            tests.into_iter().filter_map(|(id, _)| id).zip(traced).for_each(|(id, traced)| self.add(id, traced));
        }
    }

    /// The examples of the documentation.
    pub fn add_examples(&mut self, examples: &[Example]) {
        let (meanings, is_example) = (self.things.meanings, |it: &&Process| it.program.ends_with("rust_out"));
        let processes = Vec::from_iter(self.processes.iter().map(|(process, _)| process).filter(is_example));
        let is_library = |&within: &usize| {
            !meanings.crates[within].is_test && !self.things.builds[within].name.starts_with("build_script_")
        };
        let libraries = Vec::from_iter((0..meanings.crates.len()).filter(is_library));
        let symbols: HashSet<&str> = examples.iter().map(|example| &*example.symbol).collect();
        let mut known = HashMap::<&str, Vec<&Process>>::new();
        for &process in &processes {
            // After the file and the line comes a number, and perhaps a hash.
            let mut starts = process.example.match_indices('_').map(|(at, _)| &process.example[..at]).rev();
            known.entry(starts.find(|start| symbols.contains(start)).unwrap_or_default()).or_default().push(process);
        }
        let trace = |run: &mut Self, processes: &[&Process]| {
            let all =
                Vec::from_iter(processes.iter().map(|process| run.trace(Some(process), activities(process), None, 0)));
            let node = run.graph.group([], all.iter().map(|it| it.node).chain([run.of_all]));
            Traced { node, reads: node, probes: all.into_iter().flat_map(|it| it.probes).collect() }
        };
        // An example with a `main` of its own cannot be told from the others of its kind.
        let unnamed = trace(self, &known.remove("").unwrap_or_default());
        for example in examples.iter().filter(|_| !processes.is_empty()) {
            let has_file = |within: &usize| meanings.crates[*within].files.contains(&example.path);
            let is_around =
                |place: &Place| meanings.item(*place).documented_lines.iter().any(|it| it.contains(&example.line));
            let places =
                libraries.iter().copied().filter(has_file).flat_map(|within| meanings.items_in(within, &example.path));
            let places = Vec::from_iter(places.filter(is_around));
            let mut things = Vec::from_iter(places.iter().map(|&place| Thing::Piece(place, Piece::Documentation)));
            for (library, build) in libraries.iter().map(|&it| (it, &self.things.builds[it])) {
                if has_file(&library)
                    || places.iter().any(|it| meanings.item(*it).documentation.uses.contains(&build.name))
                {
                    things.push(if build.is_macro { Thing::Whole(library) } else { Thing::Linked(library) });
                }
            }
            things.extend(libraries.iter().copied().filter(|_| places.is_empty()).map(Thing::Whole));
            // The examples of a module are numbered across its items.
            things.extend(
                (TestId::new(&example.id).names().count() < 2).then(|| Fact::File(example.path.clone()).into()),
            );
            let own = known.get(&*example.symbol).map(|processes| trace(self, processes));
            let ran = own.as_ref().unwrap_or(&unnamed);
            let node = self.graph.group(things, [ran.node]);
            self.add(example.id.clone(), Traced { node, reads: node, probes: ran.probes.clone() });
        }
    }

    /// Adds a result that holds for as long as these things stay as they are.
    pub fn add_result(&mut self, id: String, verdict: Verdict, things: Vec<Thing>) {
        let node = self.graph.group(things, [self.of_all]);
        self.graph.add_result(id, verdict, node);
    }

    /// A test may run twice, as when nextest tries it again.
    fn add(&mut self, id: String, mut traced: Traced) {
        if let Some(known) = self.tests.swap_remove(&id) {
            self.graph.link(traced.node, known.node);
            traced.probes.extend(known.probes);
        }
        self.tests.insert(id, traced);
    }

    /// With a `process` it also takes what counts for all of that. `depth` says how many processes are above.
    fn trace<'b>(
        &mut self,
        process: Option<&Process>,
        all: impl IntoIterator<Item = &'b Activity>,
        within: Option<usize>,
        depth: usize,
    ) -> Traced {
        let (mut code, mut reads, mut children, mut probes) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for activity in all {
            for number in &activity.probes {
                let Some((places, probe)) = self.probes.get(number) else {
                    code.push(Fact::Tree.into());
                    continue;
                };
                let is_linked = |place: &&Place| match within {
                    Some(within) => self.things.meanings.linked(within).any(|it| it == place.within),
                    None => !self.things.meanings.crates[place.within].is_test,
                };
                let linked = Vec::from_iter(places.iter().filter(is_linked));
                code.extend(linked.is_empty().then(|| Fact::Tree.into()));
                probes.extend(linked.into_iter().map(|&place| (place, *probe)));
            }
            reads.extend(activity.reads.iter().cloned().map(Thing::Read));
            for (number, program) in &activity.children {
                match self.child(*number, program, depth) {
                    Some(child) => {
                        children.push(child.node);
                        probes.extend(child.probes);
                    }
                    None => reads.push(Thing::Read(Read::Program(program.clone()))),
                }
            }
        }
        code.extend(probes.iter().map(|&(place, _)| Thing::Piece(place, Piece::Body)));
        if let Some(process) = process {
            let variables =
                process.variables.iter().filter(|name| !OF_THE_RUNNER.iter().any(|it| name.starts_with(it)));
            code.extend(
                variables.map(|name| Key::of_variable(name)).map(Thing::Input).chain(within.map(Thing::Linked)),
            );
        }
        let reads = self.graph.group(reads, children);
        Traced { node: self.graph.group(code, [reads, self.of_all]), reads, probes }
    }

    /// `None` unless the program is one of the project's, and has been recorded.
    fn child(&mut self, number: u64, program: &Path, depth: usize) -> Option<Traced> {
        let mut processes = self.by_number.get(&number)?.iter().map(|&at| &self.processes[at]);
        let (process, within) =
            processes.next().filter(|(it, _)| it.program.file_name() == program.file_name() && depth < 16)?;
        // The system has given its number to another process too, or it has turned into another program.
        processes.next().is_none().then_some(())?;
        Some(self.trace(Some(process), activities(process), Some((*within)?), depth + 1))
    }
}

fn activities(process: &Process) -> impl Iterator<Item = &Activity> {
    process.tests.iter().map(|(_, activity)| activity).chain([&process.shared])
}
