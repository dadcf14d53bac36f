//! Answers a runner that has found its tests: which of them are to run, and in what order.

use std::collections::HashSet;
use std::time::Duration;

use rtp_core::{Result, TestId};

use crate::batch::Purpose;
use crate::order::{self, Costs, OrderLimits};
use crate::share::Share;
use crate::{Batch, Collection, Order, Subset, shard};

/// A lead takes at most this many cases for each of its functions, on average.
const CASES_IN_A_LEAD: usize = 2;
const LEAST_CASES_IN_A_LEAD: usize = 64;

impl Batch<'_> {
    /// Chooses among the tests that the runner found, and orders them.
    pub fn order(&mut self, collection: &Collection) -> Result<Order> {
        collection.check()?;
        let options = &mut self.run.plan.options;
        options.max_failures = options.max_failures.or(collection.max_failures);
        options.workers = options.workers.or(collection.workers);
        self.lane.keep = self.lane.keep.or(collection.keep);
        match self.purpose {
            Purpose::Lead(_) => self.order_lead(collection),
            Purpose::Retry(_) => Ok(self.order_retry(collection)),
            Purpose::Main(_) | Purpose::Rest => self.order_main(collection),
        }
    }

    /// The best cases of the lead's functions, less those whose shared fixtures are too costly to set up twice.
    fn order_lead(&mut self, collection: &Collection) -> Result<Order> {
        let mut asked = self.asked_of(collection);
        if let Some(affected) = &self.lane.carrying.affected {
            affected.take_carried(collection, &mut asked);
        }
        self.note_collection(collection, &asked);
        let Purpose::Lead(lead) = &self.purpose else { return Ok(Order::default()) };
        let (plan, costs) = (&self.run.plan, Costs::recorded(collection, &self.session.records));
        // A fixture that was never timed is shared for a reason.
        let is_costly = |&fixture: &usize| costs.fixtures[fixture].map_or(!plan.is_urgent(), |cost| cost > lead.time);
        let functions: HashSet<&str> = lead.tests.iter().map(String::as_str).collect();
        let is_fit = |&index: &usize| {
            let test = &collection.tests[index];
            functions.contains(TestId::new(&test.id).without_case().as_str())
                && !self.lane.led.contains_key(&test.id)
                && !test.fixtures.iter().any(is_costly)
        };
        let mut chosen = self.best_first(collection, asked.into_iter().filter(is_fit).collect())?;
        let most = (functions.len() * CASES_IN_A_LEAD).max(LEAST_CASES_IN_A_LEAD);
        chosen.truncate(most.min(plan.options.top.unwrap_or(usize::MAX)));
        let limits = OrderLimits { keep: self.lane.keep, ..OrderLimits::default() };
        order::order(collection, &order::with_prerequisites(collection, &chosen, |_| true), &costs, limits)
    }

    /// Each failure of the lead behind all that the runner puts before it in its file.
    fn order_retry(&self, collection: &Collection) -> Order {
        let failed: HashSet<&str> =
            self.lane.suspects.iter().map(|id| TestId::new(id).without_case().as_str()).collect();
        let (mut files, mut tests) = (HashSet::new(), Vec::new());
        for (index, test) in collection.tests.iter().enumerate().rev() {
            let id = TestId::new(&test.id);
            if failed.contains(id.without_case().as_str()) {
                files.insert(id.path());
            }
            if files.contains(id.path()) {
                tests.push(index);
            }
        }
        tests.reverse();
        Order::of(tests)
    }

    fn order_main(&mut self, collection: &Collection) -> Result<Order> {
        let collection = &*collection.with_places_kept(&self.run.plan.order_dependent);
        if collection.is_whole_suite {
            self.look_everywhere();
        }
        let share = self.share_of(collection)?;
        let mut ours = self.asked_of(collection);
        ours.retain(|&test| share.as_ref().is_none_or(|share| share.is_ours[test]));
        let carried = self.take_carried(collection, &mut ours);
        self.note_collection(collection, &ours);

        let id_of = |test: usize| collection.tests[test].id.as_str();
        // A list from the source still has the tests of a file that has ended the runner's process.
        let is_waiting =
            |id: &str| self.run.progress.is_waiting(id) && !self.run.crashed.contains(TestId::new(id).path());
        let (waiting, done): (Vec<usize>, Vec<usize>) = ours.iter().partition(|&&test| is_waiting(id_of(test)));
        let mut order = if self.should_stop() {
            Order::default()
        } else if self.lane.neighbours.is_some() && !self.run.is_ranked {
            Order::of(waiting.clone())
        } else {
            self.order_by_rank(collection, &waiting, share)?
        };
        let chosen: HashSet<usize> = order.tests.iter().copied().collect();
        for &test in &waiting {
            let id = id_of(test).to_owned();
            self.decided.insert(TestId::new(&id).without_case().to_string());
            if !chosen.contains(&test) {
                self.run.left_out.insert(id);
                continue;
            }
            self.turns += usize::from(!collection.is_unread_file(test));
            self.run.left_out.remove(&id);
            if !collection.is_from_source {
                self.lane.promised.insert(id);
            }
        }
        // A command may run the same tests again, as under another interpreter.
        if matches!(self.purpose, Purpose::Rest) {
            ours = waiting;
        } else {
            done.into_iter().filter(|test| !chosen.contains(test)).for_each(|test| order.push(test));
        }
        if self.lane.neighbours.is_some() && !self.run.is_ranked {
            order.tests.sort_unstable();
        }
        let is_ours: HashSet<usize> = ours.into_iter().chain(carried).collect();
        order.not_asked = (0..collection.tests.len()).filter(|test| !is_ours.contains(test)).collect();
        Ok(order)
    }

    /// The best of the `waiting` tests that the limits have room for.
    fn order_by_rank(&self, collection: &Collection, waiting: &[usize], share: Option<Share>) -> Result<Order> {
        let (plan, costs) = (&self.run.plan, Costs::recorded(collection, &self.session.records));
        // Nothing is known of the tests in such a file, so no limit may leave them out.
        let (unread, known): (Vec<usize>, Vec<usize>) =
            waiting.iter().partition(|&&test| collection.is_unread_file(test));
        let best_first = match share {
            Some(share) => {
                let known: HashSet<usize> = known.into_iter().collect();
                share.best_first.into_iter().filter(|test| known.contains(test)).collect()
            }
            None => self.best_first(collection, known)?,
        };
        let can_run = |test: usize| !self.run.crashed.contains(&collection.tests[test].id);
        let limits = OrderLimits {
            top: plan.options.top.map(|top| self.room(top, collection)),
            budget: self.time_left().filter(|_| self.run.is_ranked),
            workers: self.workers().unwrap_or(1),
            keep: self.lane.keep,
            adds_spares: self.files().is_none(),
        };
        let mut order =
            order::order(collection, &order::with_prerequisites(collection, &best_first, can_run), &costs, limits)?;
        // When nothing fits, the schedule still picks one test, which is right only for a run that has had none.
        let is_too_slow = |&test: &usize| costs.tests[test].zip(limits.budget).is_some_and(|(cost, left)| cost > left);
        if limits.top == Some(0) || (self.turns > 0 && order.tests.first().is_some_and(is_too_slow)) {
            order = Order::default();
        }
        unread.into_iter().for_each(|test| order.push(test));
        Ok(order)
    }

    /// How many tests of the collection may run under a limit of `top`. Better ones elsewhere keep their places.
    fn room(&self, top: usize, collection: &Collection) -> usize {
        let here: HashSet<&str> = collection.ids().map(|id| TestId::new(id).without_case().as_str()).collect();
        let room = top.saturating_sub(self.turns);
        let is_open = |id: &&str| here.contains(id) || !(self.decided.contains(*id) || self.run.left_out.contains(*id));
        room - self.run.progress.upcoming().filter(is_open).take(room).filter(|id| !here.contains(id)).count()
    }

    /// The collection's shard and subset, in a run that has either.
    fn share_of(&mut self, collection: &Collection) -> Result<Option<Share>> {
        let plan = &self.run.plan;
        if !plan.options.needs_whole_collection() {
            return Ok(None);
        }
        let mut share = plan.share(collection, self.session, self.lane.carrying.affected.as_ref(), self.cancel)?;
        if !matches!(self.purpose, Purpose::Rest) {
            self.run.subset = self.run.subset.take().into_iter().chain(share.subset.take()).reduce(Subset::join);
            self.run.shard = self.run.shard.take().into_iter().chain(share.shard.take()).reduce(shard::join);
        }
        Ok(Some(share))
    }

    /// The indices of the tests that the user has asked for.
    fn asked_of(&self, collection: &Collection) -> Vec<usize> {
        // A mutant's tests are named as their outcomes were. The source may spell them otherwise, so it goes by files.
        let is_by_files = collection.is_from_source && self.run.plan.options.limits_in_copy.is_some();
        let is_asked = |id: &str| self.run.plan.is_asked(if is_by_files { TestId::new(id).path() } else { id });
        collection.ids().enumerate().filter(|(_, id)| is_asked(id)).map(|(index, _)| index).collect()
    }

    /// Counts `ours` as waiting, and no longer the tests of the source that the runner has passed over.
    fn note_collection(&mut self, collection: &Collection, ours: &[usize]) {
        let files: Option<HashSet<String>> = self.files().map(|files| files.iter().cloned().collect());
        let functions: HashSet<&str> = collection.ids().map(|id| TestId::new(id).without_case().as_str()).collect();
        let is_out_of_scope = |id: TestId<'_>| {
            collection.scope.as_ref().is_some_and(|scope| !scope.iter().any(|place| TestId::new(place).contains(id)))
        };
        let has_looked_at = |id: TestId<'_>| {
            if collection.is_part {
                return functions.contains(id.as_str());
            }
            files.as_ref().is_none_or(|files| files.contains(id.path())) || is_out_of_scope(id)
        };
        let counted = ours.iter().filter(|&&test| !collection.is_unread_file(test));
        let ids = counted.map(|&test| collection.tests[test].id.as_str());
        self.run.progress.collected(self.lane.number, ids, has_looked_at);
        self.run.progress.is_estimate |= collection.is_from_source;
        self.lane.has_collected_all |= !collection.is_part && self.looks_everywhere() && self.lead().is_none();
    }

    fn best_first(&self, collection: &Collection, mut tests: Vec<usize>) -> Result<Vec<usize>> {
        let (plan, id_of) = (&self.run.plan, |test: usize| collection.tests[test].id.as_str());
        let ids = Vec::from_iter(tests.iter().map(|&test| id_of(test)));
        // The plan has ranked the functions in the source, but neither their cases nor what only the runner knows of.
        let is_unranked = |id: &&str| TestId::new(id).case().is_some() || plan.snapshot.suite().find(id).is_none();
        if let Some(only) = &plan.options.only {
            tests.sort_by_cached_key(|&test| only.place(id_of(test)).or(only.place(TestId::new(id_of(test)).path())));
        } else if !plan.has_preference() || ids.iter().any(is_unranked) {
            return Ok(plan
                .rank_cases(&ids, &self.session.scorer, self.cancel)?
                .into_iter()
                .map(|at| tests[at])
                .collect());
        } else {
            tests.sort_by_cached_key(|&test| self.run.progress.place(id_of(test)));
        }
        Ok(tests)
    }
}

impl Order {
    /// These tests, in this order.
    fn of(tests: Vec<usize>) -> Self {
        Self { time_needed: vec![Duration::ZERO; tests.len()], tests, not_asked: Vec::new() }
    }

    fn push(&mut self, test: usize) {
        self.tests.push(test);
        self.time_needed.push(Duration::ZERO);
    }
}
