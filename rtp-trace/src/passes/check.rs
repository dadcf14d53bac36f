//! Compares the kept results with today's inputs.

use std::sync::Arc;
use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};

use super::ledger::{self, Body, Family, Header, Ledger, Verdict};
use super::{Cause, Inputs, Passes};

/// A test that has both failed and passed on the same inputs runs every time, until they change or for this long.
const FAILURE_MEMORY: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// Which kept results hold today. Its ids are [those under which tests are kept](Inputs::kept_id).
#[derive(Debug, Default)]
pub struct Kept {
    tests: FxHashMap<String, Standing>,
    collection: Option<KeptCollection>,
    latest_ids: Option<Vec<String>>,
    /// The names of the families of which every case has passed in one lineup.
    whole_families: FxHashSet<u64>,
}

/// The tests that a runner would find today.
#[derive(Debug)]
pub struct KeptCollection {
    /// Their ids, in the runner's order.
    pub ids: Vec<String>,
    /// What was [stored](Ledger::set_collection) with them.
    pub details: String,
}

#[derive(Debug)]
enum Standing {
    /// With the number of the run that it comes from.
    Carried(Verdict, u64, Option<Family>),
    /// An earlier run may still have a pass that holds, unless this is final. The cause is from the run with the
    /// least `distance`, which counts the inputs that differ.
    Affected { cause: Arc<Cause>, is_final: bool, distance: usize },
}

impl Standing {
    fn distance(&self) -> usize {
        match self {
            Self::Carried(..) => 0,
            Self::Affected { distance, .. } => *distance,
        }
    }
}

impl Kept {
    /// The result that a test would have again, unless it is affected.
    pub fn carried(&self, id: &str) -> Option<Verdict> {
        match self.tests.get(id)? {
            Standing::Carried(verdict, ..) => Some(*verdict),
            Standing::Affected { .. } => None,
        }
    }

    /// Whether the result of a case may be that of other parameters, given the family that it has today.
    pub fn has_moved(&self, id: &str, today: Option<Family>) -> bool {
        match self.tests.get(id) {
            Some(Standing::Carried(_, _, Some(then))) => {
                today != Some(*then) && !self.whole_families.contains(&then.name)
            }
            _ => false,
        }
    }

    /// The tests that are not affected, each with a number for the run that its result comes from.
    pub fn carried_runs(&self) -> impl Iterator<Item = (&str, u64)> {
        self.tests.iter().filter_map(|(id, standing)| match standing {
            Standing::Carried(_, run, _) => Some((id.as_str(), *run)),
            Standing::Affected { .. } => None,
        })
    }

    /// What has changed since a test last ran. `None` if it is not affected, or was never recorded.
    pub fn cause(&self, id: &str) -> Option<&Cause> {
        match self.tests.get(id)? {
            Standing::Carried(..) => None,
            Standing::Affected { cause, .. } => Some(cause),
        }
    }

    /// The runner's tests, if nothing has changed that could alter them or keep them from loading.
    pub fn collection(&self) -> Option<&KeptCollection> {
        self.collection.as_ref()
    }

    /// The tests that the runner had when it last looked, in no particular order.
    pub fn latest_ids(&self) -> Vec<&str> {
        match self.collection.as_ref().map(|collection| &collection.ids).or(self.latest_ids.as_ref()) {
            Some(ids) => ids.iter().map(String::as_str).collect(),
            None => self.tests.keys().map(String::as_str).collect(),
        }
    }

    /// Makes each carried test affected for which `cause_for` has a cause.
    pub fn overrule(&mut self, cause_for: impl Fn(&str) -> Option<Cause>) {
        self.make_affected(|id, _| cause_for(id));
        self.check_families();
    }

    fn make_affected(&mut self, cause_for: impl Fn(&str, Option<Family>) -> Option<Cause>) {
        for (id, standing) in &mut self.tests {
            if let Standing::Carried(_, _, family) = standing
                && let Some(cause) = cause_for(id, *family)
            {
                *standing = Standing::Affected { cause: Arc::new(cause), is_final: true, distance: 0 };
            }
        }
    }

    /// Passes from different lineups may all be of the same parameters, so they do not add up.
    fn check_families(&mut self) {
        let mut carried: FxHashMap<Family, usize> = FxHashMap::default();
        for standing in self.tests.values() {
            if let Standing::Carried(_, _, Some(family)) = standing {
                *carried.entry(*family).or_default() += 1;
            }
        }
        let mut lineups: FxHashMap<u64, usize> = FxHashMap::default();
        self.whole_families.clear();
        for (family, count) in carried {
            *lineups.entry(family.name).or_default() += 1;
            if count == family.size {
                self.whole_families.insert(family.name);
            }
        }
        lineups.retain(|name, count| *count > 1 && !self.whole_families.contains(name));
        if !lineups.is_empty() {
            let is_mixed = |family: Option<Family>| family.is_some_and(|it| lineups.contains_key(&it.name));
            self.make_affected(|_, family| is_mixed(family).then(Cause::of_moved_case));
        }
    }

    /// Whether a result that an earlier run had for this test could still alter its standing.
    fn is_open(&self, id: &str, verdict: Verdict, age: Duration) -> bool {
        match (self.tests.get(id), verdict) {
            (Some(Standing::Affected { is_final: true, .. }), _) => false,
            (_, Verdict::Failed) => age < FAILURE_MEMORY,
            (standing, _) => !matches!(standing, Some(Standing::Carried(..))),
        }
    }
}

impl Passes {
    /// Whether any run that has left passes had collected the whole suite.
    pub fn have_a_collection(&self) -> bool {
        self.ledgers().any(|stored| ledger::unseal::<Header<'_>>(&stored.header).is_some_and(|it| it.has_collection))
    }

    /// Finds the results whose inputs are all as they were.
    pub fn check(&self, inputs: &mut dyn Inputs) -> Kept {
        let mut kept = Kept::default();
        let failed = Arc::new(Cause::new("a failure", "it has failed with the very same inputs"));
        for stored in self.ledgers() {
            let Some(header) = ledger::unseal::<Header<'_>>(&stored.header) else { continue };
            let is_open = |(_, (id, verdict)): &(usize, &(&str, Verdict))| kept.is_open(id, *verdict, stored.age);
            let open = Vec::from_iter(header.tests.iter().enumerate().filter(is_open));
            let seeks_collection = header.has_collection && kept.collection.is_none();
            if open.is_empty() && !seeks_collection {
                continue;
            }
            let Some(bytes) = stored.body() else { continue };
            let Some(body) = ledger::unseal::<Body<'_>>(&bytes) else { continue };
            let Some(changes) = Changes::of(&body, inputs) else { continue };
            let (distance, mut is_of_use) = (changes.causes.len(), false);

            if let Some((nodes, details)) = body.collection.filter(|_| seeks_collection) {
                let ids = || body.collected_ids.iter().map(|&id| id.to_owned()).collect();
                if changes.first_among(nodes).is_none() {
                    (kept.collection, is_of_use) = (Some(KeptCollection { ids: ids(), details: details.into() }), true);
                } else if kept.latest_ids.is_none() {
                    kept.latest_ids = Some(ids());
                }
            }
            for (test, &(id, verdict)) in open {
                let Some(nodes) = body.tests.get(test) else { continue };
                let family = body.families.binary_search_by_key(&test, |it| it.0).ok().map(|at| body.families[at].1);
                let standing = match (changes.first_among(nodes), verdict) {
                    (None, Verdict::Failed) => Standing::Affected { cause: failed.clone(), is_final: true, distance },
                    (None, _) => Standing::Carried(verdict, stored.run, family),
                    (Some(_), _) if kept.tests.get(id).is_some_and(|it| it.distance() <= distance) => continue,
                    (Some((_, true)), _) if kept.tests.contains_key(id) => continue,
                    (Some((cause, is_final)), _) => {
                        Standing::Affected { cause: cause.clone(), is_final: *is_final, distance }
                    }
                };
                is_of_use |= matches!(standing, Standing::Carried(..));
                kept.tests.insert(id.to_owned(), standing);
            }
            if is_of_use {
                stored.mark_as_used();
            }
        }
        let missed = self.missed();
        let cause = || Cause::new("an earlier miss", "it once failed although it was not affected");
        kept.overrule(|id| missed.contains(id).then(cause));
        kept
    }
}

/// The inputs of one ledger that differ today, and the nodes that depend on them.
struct Changes {
    /// Each cause, and whether it is final. Those come first of which a ranking knows least.
    causes: Vec<(Arc<Cause>, bool)>,
    /// For each node, the first of the causes that it depends on.
    cause_of: Vec<u32>,
}

impl Changes {
    const NONE: u32 = u32::MAX;

    /// `None` if the ledger is another runner's.
    fn of(body: &Body<'_>, inputs: &mut dyn Inputs) -> Option<Self> {
        let today = inputs.values(body.scope, &Vec::from_iter(body.inputs.iter().map(|(_, key, _)| *key)));
        if today.len() != body.inputs.len() {
            return None;
        }
        let mut changed = Vec::new();
        for (place, &(node, key, value)) in body.inputs.iter().enumerate() {
            if value >= Ledger::UNKNOWN || today[place] != value {
                changed.push((node as usize, inputs.cause(key), value == Ledger::NEVER));
            }
        }
        changed.sort_by_key(|(_, cause, is_final)| (!is_final, cause.path.is_some()));
        let mut changes = Self { causes: Vec::new(), cause_of: Vec::new() };
        if changed.is_empty() {
            return Some(changes);
        }

        let mut dependents = vec![Vec::new(); body.links.len()];
        for (from, links) in body.links.iter().enumerate() {
            for to in ledger::unpack(links).filter(|&to| to < body.links.len()) {
                dependents[to].push(from);
            }
        }
        changes.cause_of = vec![Self::NONE; body.links.len()];
        for (node, cause, is_final) in changed {
            let mut waiting = vec![node];
            while let Some(node) = waiting.pop() {
                if let Some(slot) = changes.cause_of.get_mut(node).filter(|slot| **slot == Self::NONE) {
                    *slot = changes.causes.len() as u32;
                    waiting.extend(&dependents[node]);
                }
            }
            changes.causes.push((Arc::new(cause), is_final));
        }
        Some(changes)
    }

    fn first_among(&self, packed_nodes: &[u8]) -> Option<&(Arc<Cause>, bool)> {
        if self.causes.is_empty() {
            return None;
        }
        let first = ledger::unpack(packed_nodes).filter_map(|node| self.cause_of.get(node)).min()?;
        self.causes.get(*first as usize)
    }
}
