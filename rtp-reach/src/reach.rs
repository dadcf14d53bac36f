//! Scores tests by how directly they lead to the changed code.

use std::collections::BinaryHeap;

use rtp_core::{Chunk, ChunkKind, Definition, DefinitionKind, Query, Result, Scorer, Scores, Snapshot, TestCase};
use rustc_hash::FxHashMap;

use crate::users::{hinting_at, mentioning, users};

/// What is left of a path's weight after each step.
const DECAY: f64 = 0.7;
/// What is left when a fixture, and not the test itself, leads to the change.
const THROUGH_FIXTURE: f64 = 0.5;
/// The search asks for the users of at most this many definitions, the most promising first.
const MAX_EXPANSIONS: usize = 200;
/// It also ends once this many definitions lead to the change, since more would single out no test.
const MAX_STEPS: usize = 5_000;

/// Static reach: follows imports, calls and fixtures backwards from the changed definitions.
///
/// A path counts for less the longer it is and the less certain its steps are. A changed template
/// or data file is reached by the code that names it.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Reach;

impl Reach {
    /// The scorer `reach`.
    pub fn new() -> Self {
        Self
    }
}

/// The best path found from a definition to the change.
struct Step {
    definition: Definition,
    weight: f64,
    /// The step nearer to the change.
    next: Option<usize>,
    /// The chunk that the path ends in.
    chunk: usize,
}

/// How a test leads to the change.
pub(crate) struct Route<'a> {
    pub weight: f64,
    first: &'a Step,
    /// Whether the first step is worth naming, as it is unless it is the test itself.
    names_first: bool,
}

#[derive(Default)]
pub(crate) struct Paths {
    steps: Vec<Step>,
    positions: FxHashMap<Definition, usize>,
    /// Positive floats are ordered like their bits.
    pending: BinaryHeap<(u64, usize)>,
}

impl Paths {
    fn offer(&mut self, snapshot: &Snapshot, step: Step) {
        let at = *self.positions.entry(step.definition.clone()).or_insert(self.steps.len());
        if self.steps.get(at).is_some_and(|known| known.weight >= step.weight) {
            return;
        }
        if !snapshot.is_test(&step.definition) {
            self.pending.push((step.weight.to_bits(), at));
        }
        match self.steps.get_mut(at) {
            Some(known) => *known = step,
            None => self.steps.push(step),
        }
    }

    fn of(&self, definition: &Definition) -> Option<&Step> {
        self.positions.get(definition).map(|&at| &self.steps[at])
    }

    /// The files that hold a step.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().map(|step| step.definition.file().path())
    }

    pub fn best_route(&self, test: &TestCase) -> Option<Route<'_>> {
        let own = self.of(test.definition()).map(|first| Route {
            weight: first.weight,
            first,
            names_first: test.is_doctest(),
        });
        let support = test.fixtures().iter().chain(test.helpers()).filter_map(|support| self.of(support));
        let routes = support.map(|first| Route { weight: first.weight * THROUGH_FIXTURE, first, names_first: true });
        routes.chain(own).max_by(|a, b| a.weight.total_cmp(&b.weight))
    }

    pub fn scores(&self, query: &Query<'_>) -> Scores {
        let mut scores = Scores::zeros(query.candidates().len());
        for (at, candidate) in query.candidates_in(self.files()) {
            let Some(route) = candidate.test().and_then(|test| self.best_route(test)) else { continue };
            scores.set(at, route.weight);
            if query.wants_reasons() {
                scores.explain(at, self.describe(query, route.first, route.names_first));
            }
        }
        scores
    }

    /// Such as "reaches Cart.total through checkout, invoice".
    fn describe(&self, query: &Query<'_>, from: &Step, include_first: bool) -> String {
        let path: Vec<&Step> =
            std::iter::successors(Some(from), |step| Some(&self.steps[step.next?])).take(self.steps.len()).collect();
        let chunk = &query.change().chunks()[from.chunk];
        let mut names: Vec<String> =
            path.iter().skip(usize::from(!include_first)).map(|step| step.definition.qualified_name()).collect();
        let target = if chunk.definitions().is_empty() { None } else { names.pop().filter(|name| !name.is_empty()) };
        let target = target.unwrap_or_else(|| chunk.path().to_owned());
        names.retain(|name| !name.is_empty());
        if names.is_empty() {
            format!("uses {target}")
        } else {
            format!("reaches {target} through {}", names.join(", "))
        }
    }

    pub fn search(query: &Query<'_>) -> Result<Self> {
        let (snapshot, mut paths) = (query.snapshot(), Paths::default());
        let is_product = |edit: &Chunk| edit.kind() == ChunkKind::Code && !snapshot.edits_test_code(edit);
        let edits_product = query.change().chunks().iter().any(is_product);
        let mut previous_file = "";
        for (chunk, edit) in query.change().chunks().iter().enumerate() {
            let is_data = matches!(edit.kind(), ChunkKind::Text | ChunkKind::File) && edit.definitions().is_empty();
            let seeds = if is_data {
                // All chunks of one data file lead to the same code.
                if previous_file == edit.path() {
                    continue;
                }
                previous_file = edit.path();
                let named = mentioning(snapshot, edit.path());
                // A guess is better than nothing, but would only blur what edited code says.
                if named.is_empty() && !edits_product { hinting_at(snapshot, edit.path()) } else { named }
            } else if edits_product && snapshot.edits_test_code(edit) {
                // A fault is far likelier in the product than in the fixtures that were edited with it.
                continue;
            } else {
                edit.definitions().iter().filter(|edited| !snapshot.is_test(edited)).cloned().collect()
            };
            for seed in seeds {
                let definition = seed.outermost_function().unwrap_or(seed);
                paths.offer(snapshot, Step { definition, weight: 1.0, next: None, chunk });
            }
        }
        let mut expansions = 0;
        while let Some((weight, at)) =
            paths.pending.pop().filter(|_| expansions < MAX_EXPANSIONS && paths.steps.len() < MAX_STEPS)
        {
            // A better path to the same definition has been offered since.
            if weight != paths.steps[at].weight.to_bits() {
                continue;
            }
            query.cancel().check()?;
            expansions += 1;
            let (share, chunk) = (paths.steps[at].weight * DECAY, paths.steps[at].chunk);
            for (definition, certainty) in users(snapshot, &paths.steps[at].definition) {
                // Every test of a file would be as near as any other through the file's top level.
                if definition.kind() != DefinitionKind::Module {
                    paths.offer(snapshot, Step { definition, weight: share * certainty, next: Some(at), chunk });
                }
            }
        }
        Ok(paths)
    }
}

impl Scorer for Reach {
    fn name(&self) -> &str {
        "reach"
    }

    fn score(&self, query: &Query<'_>) -> Result<Scores> {
        Ok(Paths::search(query)?.scores(query))
    }
}
