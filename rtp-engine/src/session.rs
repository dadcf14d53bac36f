//! One project for as long as a front end lives: its workspace, scorer, records and runner.

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Instant;

use rtp_core::{
    Cancel, Change, Comparison, Error, Event, Prepare, Query, Ranking, Repository, Result, Scorer, Snapshot, StateDir,
    TestId, Workspace,
};
use rtp_trace::passes::{Inputs, Passes};
use rtp_trace::{Records, RunNotes};

use crate::affected::EarlyCheck;
use crate::carrying::RecordedSession;
use crate::order::{self, Costs, OrderLimits};
use crate::order_dependent::OrderDependent;
use crate::recording::{self, Recording, Recordings};
use crate::share::Terms;
use crate::{
    Affected, Collection, Durations, Order, Plan, RunOptions, Runner, Share, UnclearedTests, runner, unrelated,
};

/// The files that a scorer is made from.
const SETTINGS: [&str; 2] = ["rtp.toml", "pyproject.toml"];

type MakeScorer = dyn Fn(&Workspace) -> Result<Box<dyn Scorer>> + Send + Sync;
type ScorerListener = dyn Fn(Event<'_>) + Send + Sync;

/// A project's workspace, scorer and records. It ranks, plans, runs, and keeps the outcomes.
///
/// Keep one for as long as you follow the project, and tell it of each save: it redoes only what that touched.
pub struct Session {
    root: PathBuf,
    pub(crate) state: StateDir,
    workspace: Workspace,
    latest: Option<Snapshot>,
    comparison: Comparison,
    make_scorer: Box<MakeScorer>,
    scorer_listener: Option<Box<ScorerListener>>,
    pub(crate) runners: Vec<Box<dyn Runner>>,
    pub(crate) left_out_languages: Vec<String>,
    pub(crate) scorer: Box<dyn Scorer>,
    pub(crate) records: Records,
    pub(crate) passes: Passes,
    pub(crate) always_run: Vec<String>,
    /// For each runner, if the next run has begun to check its passes.
    pub(crate) early_checks: Vec<Option<EarlyCheck>>,
    pub(crate) recordings: Recordings,
    /// The test functions that the runner passed over when it last looked, so that they are not counted as waiting.
    pub(crate) excluded: HashSet<String>,
    /// Why the change is unknown, if it is.
    missing_change: Option<String>,
    new_warnings: Vec<String>,
    all_warnings: HashSet<String>,
}

impl Session {
    /// The project in the folder `root`, which `workspace` follows. `make_scorer` is called now, and again whenever
    /// `rtp.toml` or `pyproject.toml` is saved.
    pub fn new(
        root: impl Into<PathBuf>,
        workspace: Workspace,
        make_scorer: impl Fn(&Workspace) -> Result<Box<dyn Scorer>> + Send + Sync + 'static,
    ) -> Result<Self> {
        let root = root.into();
        let state = StateDir::locate(&root);
        Ok(Self {
            scorer: make_scorer(&workspace)?,
            records: Records::open(state.path()),
            passes: Passes::of_project(&root),
            always_run: Vec::new(),
            early_checks: Vec::new(),
            root,
            state,
            workspace,
            latest: None,
            comparison: Comparison::new(),
            make_scorer: Box::new(make_scorer),
            scorer_listener: None,
            runners: Vec::new(),
            left_out_languages: Vec::new(),
            recordings: Recordings::default(),
            excluded: HashSet::new(),
            missing_change: None,
            new_warnings: Vec::new(),
            all_warnings: HashSet::new(),
        })
    }

    /// Runs tests with `runner`, in place of any other.
    pub fn with_runner(mut self, runner: impl Runner + 'static) -> Self {
        self.runners.clear();
        self.with_further_runner(runner)
    }

    /// Runs tests with these, in place of any others, as if each were a [further one](Self::with_further_runner).
    pub fn with_runners(mut self, runners: Vec<Box<dyn Runner>>) -> Self {
        self.runners = runners;
        self
    }

    /// Whether the runner of this test keeps to an order of its own, and can run a lead at little cost.
    pub fn has_lead_for(&self, id: &str) -> bool {
        let runner = runner::owner(&self.runners, id).map(|number| &self.runners[number]);
        runner.is_some_and(|runner| runner.lead().is_some() && runner.cost_of_a_lead().is_zero())
    }

    /// Adds a runner for the tests that it [owns](Runner::owns). A run is one plan across all runners, and the one with
    /// the best test starts. Of two that own a test, the later one runs it.
    pub fn with_further_runner(mut self, runner: impl Runner + 'static) -> Self {
        self.runners.push(Box::new(runner));
        self
    }

    /// Makes every summary say that the project's tests in these languages did not run.
    pub fn with_left_out_languages(mut self, names: Vec<String>) -> Self {
        self.left_out_languages = names;
        self
    }

    /// Names the tests, classes, files and folders whose results never carry over. `*` stands for any text.
    pub fn with_always_run(mut self, names: Vec<String>) -> Self {
        self.always_run = names;
        self
    }

    /// Says what [`change`](Self::change) compares.
    pub fn with_comparison(mut self, comparison: Comparison) -> Self {
        self.comparison = comparison;
        self
    }

    /// Sends a scorer's notes and progress, such as that of a model's download, to `listener`.
    pub fn with_scorer_listener(mut self, listener: impl Fn(Event<'_>) + Send + Sync + 'static) -> Self {
        self.scorer_listener = Some(Box::new(listener));
        self
    }

    /// The project's folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The project's files, for setting an editor's buffers or reading one.
    pub fn workspace(&mut self) -> &mut Workspace {
        &mut self.workspace
    }

    /// The scorer, prepared for the last [`snapshot`](Self::snapshot).
    pub fn scorer(&self) -> &dyn Scorer {
        &self.scorer
    }

    /// The project's recorded runs.
    pub fn records(&self) -> &Records {
        &self.records
    }

    /// Both at once, for a search that adds files to the workspace and prepares the scorer for them.
    pub fn workspace_and_scorer(&mut self) -> (&mut Workspace, &mut Box<dyn Scorer>) {
        (&mut self.workspace, &mut self.scorer)
    }

    /// Notes that these files were saved, added or removed. `are_edits` says that each was there before and still is.
    pub fn files_changed(&mut self, paths: &[String], are_edits: bool) {
        self.early_checks.clear();
        paths.iter().for_each(|path| self.workspace.file_changed(path));
        self.runners.iter_mut().for_each(|runner| runner.files_changed(paths, are_edits));
        // An edit can make a test of a function, and a file that is no source may hold the runner's settings.
        let is_source = |path: &String| self.latest.as_ref().is_some_and(|snapshot| snapshot.file(path).is_some());
        let are_source_edits = are_edits && paths.iter().all(is_source);
        self.excluded.retain(|id| are_source_edits && !paths.iter().any(|path| path == TestId::new(id).path()));
        if paths.iter().any(|path| SETTINGS.contains(&path.as_str())) {
            self.reload_settings();
        }
    }

    /// Notes that any file may have changed.
    pub fn refresh(&mut self) {
        self.workspace.refresh();
        self.files_changed(&[], false);
        self.reload_settings();
    }

    fn reload_settings(&mut self) {
        match (self.make_scorer)(&self.workspace) {
            Ok(scorer) => self.scorer = scorer,
            Err(error) => self.new_warnings.push(format!("{error}\nthe earlier settings stay in use")),
        }
    }

    /// The project as it is now, with the scorer prepared for it.
    pub fn snapshot(&mut self, cancel: &Cancel) -> Result<Snapshot> {
        let snapshot = self.workspace.snapshot(cancel)?;
        let warnings = Mutex::new(snapshot.warnings().to_vec());
        let listener = |event: Event<'_>| match (event, warnings.lock()) {
            (Event::Warning(warning), Ok(mut warnings)) => warnings.push(warning),
            (event, _) => {
                if let Some(listener) = &self.scorer_listener {
                    listener(event);
                }
            }
        };
        self.scorer.prepare(&Prepare::new(&snapshot).with_cancel(cancel).with_listener(&listener))?;
        warnings.into_inner().into_iter().flatten().for_each(|warning| self.warn(warning));
        Ok(self.latest.insert(snapshot).clone())
    }

    /// The saved work, as `rtp rank` reads it from git. Outside git, or in a repository that cannot be read, it is
    /// empty, with a warning: the tests can run all the same.
    pub fn change(&mut self) -> Result<Change> {
        match Repository::discover(&self.root).and_then(|git| git.change(&self.comparison)) {
            Ok(change) => {
                self.missing_change = None;
                let change = self.workspace.outline_change(change);
                change.warnings().iter().for_each(|warning| self.warn(warning));
                Ok(change)
            }
            Err(error @ (Error::NoRepository { .. } | Error::Git(_))) => {
                self.warn(format!("{error}, so only the latest edits count as the change"));
                let place = if matches!(error, Error::Git(_)) { "in this" } else { "outside a" };
                self.missing_change = Some(format!("rtp cannot tell what has changed {place} git repository"));
                Ok(Change::default())
            }
            Err(error) => Err(error),
        }
    }

    /// Every test function that the source or a run has shown, best first.
    pub fn rank(&mut self, change: &Change, cancel: &Cancel) -> Result<Ranking> {
        let snapshot = self.snapshot(cancel)?;
        let change = snapshot.outline_change(change.clone());
        self.ranking(&Query::new(&snapshot, &change, &self.candidates(&snapshot)).with_cancel(cancel))
    }

    /// The candidates of a query about the latest [`snapshot`](Self::snapshot), best first.
    pub fn ranking(&mut self, query: &Query<'_>) -> Result<Ranking> {
        let ranking = match &self.scorer_listener {
            Some(listener) => Ranking::new(&self.scorer, &query.clone().with_listener(&**listener))?,
            None => Ranking::new(&self.scorer, query)?,
        };
        self.warn_if_unscored(&ranking);
        Ok(ranking)
    }

    /// A scorer may have nothing to go by, as `coverage` has without records.
    fn warn_if_unscored(&mut self, ranking: &Ranking) {
        if !ranking.entries().is_empty() && ranking.entries().iter().all(|entry| entry.score().is_none()) {
            let scorer = self.scorer.name();
            self.warn(format!(
                "`{scorer}` knows none of these tests, so they keep their order; record a run with `rtp test --record`"
            ));
        }
    }

    /// Those of a query's candidates that the shard and the confidence level of `options` take, given their ranking.
    /// With `affected`, it takes none whose result carries over.
    pub fn share(
        &self,
        query: &Query<'_>,
        ranking: &Ranking,
        options: &RunOptions,
        affected: Option<&Affected>,
    ) -> Result<Share> {
        let collection = Collection::of(query.candidates().iter().map(|candidate| candidate.id()));
        let (durations, changes) = (&self.durations_for(options)?, std::slice::from_ref(query.change()));
        let is_spared = |id: &str| affected.is_some_and(|affected| affected.spares(id));
        let best_first = ranking.entries().iter().filter(|it| !is_spared(it.id())).map(|it| it.index()).collect();
        let (snapshot, affected) = (query.snapshot(), affected.map(|affected| (affected, changes)));
        let terms = Terms { options, durations, snapshot, records: &self.records, affected };
        Ok(Share::new(&collection, best_first, std::slice::from_ref(ranking), &terms))
    }

    fn durations_for(&self, options: &RunOptions) -> Result<Durations> {
        if options.shard.is_some() { Durations::read(&self.root) } else { Ok(Durations::default()) }
    }

    /// Lets the runner start its processes, so that they are ready by the time that the plan is.
    pub fn start_early(&mut self, options: &RunOptions) -> Result<()> {
        // There may turn out to be nothing to run.
        if self.with_implied(options.clone()).carries() {
            return Ok(());
        }
        let is_lead_likely = options.max_failures.is_some() && options.top.is_none() && !options.is_share();
        for runner in &mut self.runners {
            if is_lead_likely && runner.lead().is_some() {
                runner.start_lead_early()?;
            } else {
                runner.start_early(options.workers.unwrap_or(1))?;
            }
        }
        Ok(())
    }

    /// Ranks the tests for `change`. A budget counts from this call.
    pub fn plan(&mut self, change: Change, options: RunOptions, cancel: &Cancel) -> Result<Plan> {
        let started = Instant::now();
        let change = self.workspace.outline_change(change);
        change.warnings().iter().for_each(|warning| self.warn(warning));
        let mut plan = Plan::new(started, self.snapshot(cancel)?, self.with_implied(options));
        plan.order_dependent = OrderDependent::read(&self.state);
        plan.excluded_folders = self.workspace.excluded_folders().map(str::to_owned).collect();
        plan.durations = self.durations_for(&plan.options)?;
        let change = if self.has_nothing_to_run() { Change::default() } else { change };
        plan.add_change(change, &self.scorer, cancel)?;
        if plan.options.only.is_none() {
            self.warn_if_unscored(&plan.rankings[0]);
        }
        Ok(plan)
    }

    /// Like [`plan`](Self::plan), for the latest save. After the first lead, its ranking takes turns with that of the
    /// whole [`change`](Self::change).
    pub fn plan_for_save(&mut self, save: Change, options: RunOptions, cancel: &Cancel) -> Result<Plan> {
        let has_save = !save.is_empty();
        let first =
            if has_save { save } else { self.change().inspect_err(|error| self.warn(error)).unwrap_or_default() };
        let mut plan = self.plan(first, options, cancel)?;
        plan.awaits_whole_change = has_save;
        plan.is_for_save = true;
        Ok(plan)
    }

    /// Orders a whole suite that a framework has collected by itself, as the pytest plugin needs.
    /// Returns the order, and the plan and the share that it came from.
    pub fn order(
        &mut self,
        change: Change,
        collection: &Collection,
        options: RunOptions,
        affected: Option<&Affected>,
    ) -> Result<(Order, Plan, Share)> {
        collection.check()?;
        let (cancel, ids) = (Cancel::new(), Vec::from_iter(collection.ids()));
        self.workspace.expect_tests(&ids);
        let plan = self.plan(change, options, &cancel)?;
        let collection = &*collection.with_places_kept(&plan.order_dependent);
        let limits = OrderLimits {
            top: plan.options.top,
            budget: plan.options.budget,
            workers: plan.options.workers.unwrap_or(1),
            keep: plan.options.keep.or(collection.keep),
            adds_spares: true,
        };
        let share = plan.share(collection, self, affected, &cancel)?;
        let order = order::order(collection, &share.best_first, &Costs::recorded(collection, &self.records), limits)?;
        Ok((order, plan, share))
    }

    /// What to store with a run of the plan in which the tests `ids` ran, if all of them passed.
    pub fn notes<'a>(&self, plan: &Plan, ids: impl Iterator<Item = &'a str>) -> RunNotes {
        // Without the change, an edit to a data file would pass for no edit.
        if self.missing_change.is_some() { RunNotes::default() } else { plan.notes(ids) }
    }

    /// The plan's changed files that rtp cannot relate to any test.
    pub fn unrelated_files(&self, plan: &Plan) -> Vec<String> {
        unrelated::unrelated_files(&plan.changes, &plan.snapshot, &self.records)
    }

    /// Those of these tests that recorded runs cannot clear of the plan's change.
    pub fn uncleared_tests(&self, plan: &Plan, ids: &[&str]) -> Vec<UnclearedTests> {
        unrelated::uncleared_tests(&plan.changes, &plan.snapshot, &self.records, ids)
    }

    /// What a run with these options would have to do without.
    pub fn fallbacks_for(&self, options: &RunOptions) -> Vec<String> {
        let mut fallbacks = Vec::from_iter(self.missing_change.clone());
        if let Some(problem) = self.records.problem() {
            fallbacks.push(format!("the recorded runs could not be read: {problem}"));
        } else if options.budget.is_some() && !options.expects_to_fit && !self.records.has_runs() {
            let state = self.state.path().display();
            fallbacks.push(format!("{state} has no recorded runs, so the budget was kept by the clock alone"));
        }
        if options.shard.is_some() && !self.root.join(Durations::FILE_NAME).exists() {
            fallbacks.push(Durations::missing());
        }
        fallbacks
    }

    /// Adds a run that a recorder has spooled into a folder. Returns how many tests got a record of their coverage.
    pub fn store_spool(&mut self, spool: &Path, notes: &RunNotes) -> Result<usize> {
        let ingested = recording::ingest(&self.state, spool, notes, &self.workspace)?;
        if let Some(path) = ingested.set_aside() {
            self.warn(format!("the damaged store was moved to {}, and a new one started", path.display()));
        }
        self.records = Records::open(self.state.path());
        Ok(ingested.covered())
    }

    /// Keeps the results that a runner's recorder has spooled with their inputs.
    pub fn keep_passes(&mut self, spool: &Path, inputs: Box<dyn Inputs>) {
        self.keep_sessions(spool, vec![RecordedSession { inputs, collection: None }]);
    }

    fn keep_sessions(&mut self, spool: &Path, sessions: Vec<RecordedSession>) {
        let run = std::time::SystemTime::now();
        for RecordedSession { mut inputs, collection } in sessions {
            let kept = inputs.recorded(spool).map_err(Error::other).and_then(|ledger| {
                let Some(mut ledger) = ledger else { return Ok(()) };
                if let Some((ids, details)) = collection {
                    ledger.set_collection(ids, details);
                }
                self.passes.add_to_run(ledger, run).map_err(Error::other)
            });
            if let Err(error) = kept {
                self.warn(format!("the results of this run will not carry over: {error}"));
            }
        }
    }

    pub(crate) fn remember_order_dependent(&mut self, ids: &[String]) {
        if !ids.is_empty()
            && let Err(error) = OrderDependent::add(&self.state, ids)
        {
            self.warn(format!("the tests that depend on their order were not noted: {error}"));
        }
    }

    pub(crate) fn store_recordings(&mut self) {
        for Recording { spool, notes, sessions } in self.recordings.take() {
            // The failures go in first, so that being killed in between makes no test be left out.
            if let Err(error) = self.store_spool(spool.path(), &notes) {
                self.warn(format!("this run was not recorded: {error}"));
            }
            self.keep_sessions(spool.path(), sessions);
        }
    }

    /// Queues a warning, unless it was given before.
    pub fn warn(&mut self, warning: impl ToString) {
        if self.all_warnings.insert(warning.to_string()) {
            self.new_warnings.push(warning.to_string());
        }
    }

    /// What was skipped or worked around since the last call. A run sends these as events instead.
    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.new_warnings)
    }
}

impl Drop for Session {
    /// Stores a run that was cancelled, once its processes have ended.
    fn drop(&mut self) {
        self.runners.clear();
        self.store_recordings();
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Session").field("root", &self.root).finish_non_exhaustive()
    }
}
