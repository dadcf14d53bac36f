//! The [`Scorer`] trait, and what a scorer is given.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;

use crate::suite::Paths;
use crate::{Cancel, Candidate, Change, Edit, Error, Result, Scores, Snapshot, Warning};

/// Says how likely each test is to notice a change.
///
/// ```
/// use rtp_core::{Query, Result, Scorer, Scores};
///
/// /// Short tests first.
/// struct Shortest;
///
/// impl Scorer for Shortest {
///     fn name(&self) -> &str {
///         "shortest"
///     }
///
///     fn score(&self, query: &Query<'_>) -> Result<Scores> {
///         let lengths = query.candidates().iter().map(|candidate| candidate.test().map(|test| test.source().len()));
///         Ok(lengths.map(|length| Some(1.0 / length? as f64)).collect())
///     }
/// }
/// ```
pub trait Scorer: Send + Sync {
    /// A short name, for flags, reports and a blend's weights.
    fn name(&self) -> &str;

    /// Catches up with the project. Work should be proportional to what changed since the last call.
    fn prepare(&mut self, project: &Prepare<'_>) -> Result<()> {
        let _ = project;
        Ok(())
    }

    /// One score for each of the query's candidates; higher runs sooner.
    fn score(&self, query: &Query<'_>) -> Result<Scores>;
}

impl<S: Scorer + ?Sized> Scorer for Box<S> {
    fn name(&self) -> &str {
        (**self).name()
    }

    fn prepare(&mut self, project: &Prepare<'_>) -> Result<()> {
        (**self).prepare(project)
    }

    fn score(&self, query: &Query<'_>) -> Result<Scores> {
        (**self).score(query)
    }
}

/// Scores that are known already, as a scorer that always gives them.
impl Scorer for Scores {
    fn name(&self) -> &str {
        "fixed"
    }

    fn score(&self, _: &Query<'_>) -> Result<Scores> {
        Ok(self.clone())
    }
}

/// What a scorer has to tell while it works.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// Part of a long task is done.
    #[non_exhaustive]
    Progress {
        /// What is being done, such as "embedding tests".
        task: &'a str,
        /// How many steps are done.
        done: usize,
        /// How many there are.
        total: usize,
    },
    /// Something was skipped or worked around.
    Warning(Warning),
    /// One line that the user should see, such as which device a model runs on.
    Note(&'a str),
}

impl<'a> Event<'a> {
    /// `done` of `total` steps of `task` are done.
    pub fn progress(task: &'a str, done: usize, total: usize) -> Self {
        Self::Progress { task, done, total }
    }
}

/// What [`Scorer::prepare`] is given.
///
/// ```
/// # use rtp_core::{Cancel, Event, Prepare, Warning, Workspace};
/// # let snapshot = Workspace::in_memory().snapshot(&Cancel::new())?;
/// let (sender, warnings) = std::sync::mpsc::channel();
/// let listener = |event: Event<'_>| {
///     if let Event::Warning(warning) = event {
///         sender.send(warning).unwrap();
///     }
/// };
/// let project = Prepare::new(&snapshot).with_listener(&listener);
/// // Inside `Scorer::prepare`:
/// project.warn(Warning::new("index.bin", "damaged, and rebuilt"));
/// assert_eq!(warnings.recv().unwrap().to_string(), "index.bin: damaged, and rebuilt");
/// # Ok::<(), rtp_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Prepare<'a> {
    snapshot: &'a Snapshot,
    cancel: Cancel,
    listener: Option<&'a (dyn Fn(Event<'_>) + Sync)>,
}

impl<'a> Prepare<'a> {
    /// Asks scorers to catch up with `snapshot`.
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self { snapshot, cancel: Cancel::new(), listener: None }
    }

    /// Lets `cancel` stop the work.
    pub fn with_cancel(self, cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..self }
    }

    /// Sends progress and warnings to `listener`.
    pub fn with_listener(self, listener: &'a (dyn Fn(Event<'_>) + Sync)) -> Self {
        Self { listener: Some(listener), ..self }
    }

    /// The project.
    pub fn snapshot(&self) -> &'a Snapshot {
        self.snapshot
    }

    /// The token that long work should check.
    pub fn cancel(&self) -> &Cancel {
        &self.cancel
    }

    /// Tells the listener, if there is one.
    pub fn report(&self, event: Event<'_>) {
        if let Some(listener) = self.listener {
            listener(event);
        }
    }

    /// Reports something that the scorer worked around.
    pub fn warn(&self, warning: Warning) {
        self.report(Event::Warning(warning));
    }
}

impl fmt::Debug for Prepare<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Prepare").field("snapshot", self.snapshot).finish_non_exhaustive()
    }
}

/// What [`Scorer::score`] is given.
#[derive(Clone)]
pub struct Query<'a> {
    snapshot: &'a Snapshot,
    change: &'a Change,
    whole_change: &'a Change,
    edit_count: usize,
    /// The answers that hold for all edits of the change, by the name of their scorer.
    shared_answers: Option<Arc<Mutex<FxHashMap<String, Scores>>>>,
    candidates: &'a [Candidate],
    covers_suite: bool,
    wants_reasons: bool,
    /// Whose reasons will be read, if not everyone's.
    shown: Option<&'a [bool]>,
    wants_subset: bool,
    cancel: Cancel,
    listener: Option<&'a (dyn Fn(Event<'_>) + Sync)>,
}

impl fmt::Debug for Query<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Query")
            .field("change", self.change)
            .field("candidates", &self.candidates)
            .finish_non_exhaustive()
    }
}

impl<'a> Query<'a> {
    /// Asks how likely `candidates`, which came from `snapshot`, are to notice `change`.
    pub fn new(snapshot: &'a Snapshot, change: &'a Change, candidates: &'a [Candidate]) -> Self {
        let covers_suite = Candidate::are_all_of(candidates, snapshot.shared_suite());
        Self {
            snapshot,
            change,
            whole_change: change,
            edit_count: 1,
            shared_answers: None,
            candidates,
            covers_suite,
            wants_reasons: false,
            shown: None,
            wants_subset: false,
            cancel: Cancel::new(),
            listener: None,
        }
    }

    /// Asks for a reason with every score. [`Ranking::explain`](crate::Ranking::explain) is cheaper when only the top
    /// is shown.
    pub fn with_reasons(self) -> Self {
        Self { wants_reasons: true, shown: None, shared_answers: None, ..self }
    }

    /// Asks for the reasons of the candidates that are `shown`.
    pub(super) fn with_reasons_for(self, shown: &'a [bool]) -> Self {
        Self { shown: Some(shown), ..self.with_reasons() }
    }

    /// Asks which tests each confidence level needs, for [`Ranked::is_needed_at`](crate::Ranked::is_needed_at).
    /// Only `auto` can tell, and only if the candidates are the whole suite.
    pub fn with_subset(self) -> Self {
        Self { wants_subset: true, ..self }
    }

    /// Lets `cancel` stop the work.
    pub fn with_cancel(self, cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..self }
    }

    /// Sends the progress and warnings of a slow scorer to `listener`.
    pub fn with_listener(self, listener: &'a (dyn Fn(Event<'_>) + Sync)) -> Self {
        Self { listener: Some(listener), ..self }
    }

    /// Tells the listener, if there is one.
    pub fn report(&self, event: Event<'_>) {
        if let Some(listener) = self.listener {
            listener(event);
        }
    }

    pub(super) fn without_subset(self) -> Self {
        Self { wants_subset: false, ..self }
    }

    /// The same question about other candidates.
    pub fn with_candidates(self, candidates: &'a [Candidate]) -> Self {
        let covers_suite = Candidate::are_all_of(candidates, self.snapshot.shared_suite());
        Self { candidates, covers_suite, shown: None, shared_answers: None, ..self }
    }

    /// The same question about another change.
    pub(super) fn with_change(self, change: &'a Change) -> Self {
        Self { change, whole_change: change, shared_answers: None, ..self }
    }

    /// The same question about each of the change's `edits`.
    pub fn for_edits(&self, edits: &'a [Edit]) -> impl Iterator<Item = Self> {
        let whole = Self { edit_count: edits.len(), shared_answers: Some(Arc::default()), ..self.clone() };
        edits.iter().map(move |edit| Self { change: &edit.change, ..whole.clone() })
    }

    /// How many edits of the [whole change](Self::whole_change) are asked about, one after the other.
    pub fn edit_count(&self) -> usize {
        self.edit_count
    }

    /// Calls `answer` only for the first edit, for a `scorer` that reads nothing but the whole change.
    pub fn once_for_all_edits(&self, scorer: &str, answer: impl FnOnce() -> Result<Scores>) -> Result<Scores> {
        let Some(shared) = &self.shared_answers else { return answer() };
        let answers = || shared.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = answers().get(scorer) {
            return Ok(known.clone());
        }
        let scores = answer()?;
        answers().insert(scorer.to_owned(), scores.clone());
        Ok(scores)
    }

    /// The [strength](Scores::with_strength) of what only the whole change tells. The more edits it has, the less an
    /// edited test or comment says about any one of them.
    pub fn strength_of_intent(&self) -> f64 {
        (self.edit_count as f64).sqrt().recip()
    }

    /// The project after the change.
    pub fn snapshot(&self) -> &'a Snapshot {
        self.snapshot
    }

    /// The change.
    pub fn change(&self) -> &'a Change {
        self.change
    }

    /// The whole change, of which [`change`](Self::change) may be one edit. `auto` asks its signals about each edit
    /// alone, and only the whole has the edits to tests, comments and documentation.
    pub fn whole_change(&self) -> &'a Change {
        self.whole_change
    }

    /// What is to be scored.
    pub fn candidates(&self) -> &'a [Candidate] {
        self.candidates
    }

    /// Whether the candidates are those of [`Snapshot::candidates`]. Then each one's index is its
    /// [position](Candidate::position) and none has parameters, so an index can answer without visiting them.
    pub fn covers_suite(&self) -> bool {
        self.covers_suite
    }

    /// The candidates whose source, fixtures or helpers may be in one of the files at `paths`, each
    /// with its index, in order. It may give others too, but in a large suite it skips most.
    pub fn candidates_in<'p>(
        &self,
        paths: impl IntoIterator<Item = &'p str>,
    ) -> impl Iterator<Item = (usize, &'a Candidate)> {
        let (suite, candidates, mut ranges) = (self.snapshot.suite(), self.candidates, Vec::new());
        if self.covers_suite {
            let paths: Paths = paths.into_iter().collect();
            let near = suite.files().iter().zip(suite.positions()).filter(|(file, _)| file.depends_on(&paths));
            ranges.extend(near.map(|(_, positions)| positions));
        } else {
            ranges.push(0..candidates.len());
        }
        ranges.into_iter().flatten().map(move |index| (index, &candidates[index]))
    }

    /// Whether anyone will read reasons, so that a scorer can skip writing them.
    pub fn wants_reasons(&self) -> bool {
        self.wants_reasons
    }

    /// The same for one candidate, for a scorer whose reasons cost much.
    pub fn wants_reasons_for(&self, index: usize) -> bool {
        self.wants_reasons && self.shown.is_none_or(|shown| shown.get(index) == Some(&true))
    }

    /// Whether [`with_subset`](Self::with_subset) was called.
    pub fn wants_subset(&self) -> bool {
        self.wants_subset
    }

    /// The token that long work should check.
    pub fn cancel(&self) -> &Cancel {
        &self.cancel
    }

    /// Asks `scorer`, and checks that it returned one score for each candidate.
    pub fn ask(&self, scorer: &(impl Scorer + ?Sized)) -> Result<Scores> {
        self.cancel.check()?;
        let scores = scorer.score(self)?;
        if scores.len() != self.candidates.len() {
            return Err(Error::ScoreCount {
                scorer: scorer.name().to_owned(),
                expected: self.candidates.len(),
                found: scores.len(),
            });
        }
        Ok(scores)
    }
}
