//! Ranks every case of some datasets with some scorers.

use std::fmt;
use std::path::Path;
use std::time::Instant;

use rtp_core::{Ranking, Scorer};

use crate::report::{Attempt, subset_outcomes};
use crate::subject::{CaseInputs, Listener, distinct_names, replay};
use crate::{Case, Error, Event, Report, Result, Subject};

type Factory<'a> = Box<dyn Fn(Option<&Path>) -> rtp_core::Result<Box<dyn Scorer>> + 'a>;

struct NamedScorer<'a> {
    name: String,
    is_warm: bool,
    make: Factory<'a>,
}

/// A comparison of scorers. The first is the one that the others are subtracted from.
///
/// A scorer is given the real change, the project after it and the ids of the tests. It never sees a mutant, an
/// outcome, a duration of the study's runs or a commit message.
///
/// ```no_run
/// use rtp_core::{FileOrder, Random};
/// use rtp_eval::{Dataset, Evaluation, Subject};
///
/// let subject = Subject::new(Dataset::read("study.jsonl")?, "path/to/clone")?;
/// let report = Evaluation::new()
///     .with_scorer("random", || Ok(Random::new(0)))
///     .with_scorer("file-order", || Ok(FileOrder::new()))
///     .run(&[subject])?;
/// print!("{}", report.to_text());
/// # Ok::<(), rtp_eval::Error>(())
/// ```
pub struct Evaluation<'a> {
    scorers: Vec<NamedScorer<'a>>,
    listener: Listener<'a>,
    levels: Vec<f64>,
}

impl<'a> Evaluation<'a> {
    /// A comparison with no scorers yet.
    pub fn new() -> Self {
        Self { scorers: Vec::new(), listener: &|_| {}, levels: Vec::new() }
    }

    /// Adds a scorer that has no recorded runs. It is made once a dataset, and prepared for each commit, oldest first.
    #[must_use]
    pub fn with_scorer<S: Scorer + 'static>(
        self,
        name: impl Into<String>,
        make: impl Fn() -> rtp_core::Result<S> + 'a,
    ) -> Self {
        self.with(name.into(), false, Box::new(move |_| Ok(Box::new(make()?))))
    }

    /// Adds a scorer that is made anew for each commit, from that commit's folder of [`Subject::with_states`].
    /// It is given `None` where that folder is missing.
    #[must_use]
    pub fn with_warm_scorer<S: Scorer + 'static>(
        self,
        name: impl Into<String>,
        make: impl Fn(Option<&Path>) -> rtp_core::Result<S> + 'a,
    ) -> Self {
        self.with(name.into(), true, Box::new(move |state| Ok(Box::new(make(state)?))))
    }

    fn with(mut self, name: String, is_warm: bool, make: Factory<'a>) -> Self {
        self.scorers.push(NamedScorer { name, is_warm, make });
        self
    }

    /// Also measures what the subsets of these confidence levels catch, and how much of the suite's time they take.
    #[must_use]
    pub fn with_confidence_levels(self, levels: Vec<f64>) -> Self {
        Self { levels, ..self }
    }

    /// Sends progress and warnings to `listener`.
    #[must_use]
    pub fn with_listener(self, listener: &'a (dyn Fn(Event) + Sync)) -> Self {
        Self { listener, ..self }
    }

    /// Ranks every case that has a failing test. One scorer works at a time, so that each can be timed.
    ///
    /// # Errors
    ///
    /// If a scorer fails, a commit cannot be read, two scorers or datasets have one name, or a scorer is warm and a
    /// subject has no states.
    pub fn run(&self, subjects: &[Subject]) -> Result<Report> {
        distinct_names("scorer", self.scorers.iter().map(|named| named.name.as_str()))?;
        if let Some(warm) = self.scorers.iter().find(|named| named.is_warm)
            && let Some(cold) = subjects.iter().find(|subject| !subject.has_states())
        {
            return Err(Error::request(format!("`{}` needs recorded runs, and {} has none", warm.name, cold.name())));
        }
        let trials = replay(subjects, self.listener, |subject| {
            let mut kept: Vec<Option<Box<dyn Scorer>>> = self.scorers.iter().map(|_| None).collect();
            move |case: &Case, inputs: CaseInputs| {
                let state = subject.state(case);
                let attempts = self.scorers.iter().zip(&mut kept).map(|(named, kept)| {
                    let start = Instant::now();
                    let ranking = self.rank(named, kept, state.as_deref(), &inputs).map_err(subject.failure(case))?;
                    let order = Vec::from_iter(ranking.entries().iter().map(|entry| entry.index()));
                    let attempt = inputs.attempt(case, &order, start.elapsed())?;
                    Ok(Attempt { subsets: subset_outcomes(case, &ranking, &self.levels), ..attempt })
                });
                Ok(inputs.trial(case, attempts.collect::<Result<_>>()?))
            }
        })?;
        let names = self.scorers.iter().map(|named| named.name.clone()).collect();
        let datasets: Vec<_> = subjects.iter().map(|subject| subject.name().to_owned()).zip(trials).collect();
        Ok(Report::new(names, &datasets))
    }

    fn rank(
        &self,
        named: &NamedScorer<'_>,
        kept: &mut Option<Box<dyn Scorer>>,
        state: Option<&Path>,
        inputs: &CaseInputs,
    ) -> rtp_core::Result<Ranking> {
        let scorer = match kept {
            Some(scorer) if !named.is_warm => scorer,
            _ => kept.insert((named.make)(state.filter(|_| named.is_warm))?),
        };
        inputs.prepare(scorer.as_mut(), self.listener)?;
        let query = inputs.query();
        Ranking::new(scorer.as_ref(), &if self.levels.is_empty() { query } else { query.with_subset() })
    }
}

impl Default for Evaluation<'_> {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Evaluation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.scorers.iter().map(|named| &named.name)).finish()
    }
}
