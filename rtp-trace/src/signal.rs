//! The scorers on recorded runs, and the reasons that they give.

use rtp_core::{Candidate, Prepare, Query, Result, Scorer, Scores, TestId};

use crate::Records;
use crate::findings::{Evidence, Hit};
use crate::history::{Match, MatchKind, TestRow};
use crate::probe::Role;
use crate::records::Answers;

/// The worth of what the other cases of a function ran, for a case that has no record.
const SIBLING: f64 = 0.8;
/// A blend scales each signal to its highest score, so an old failure has to reach zero.
const FAILURE_MEMORY: u32 = 3;
/// Below this, a difference in duration is the runner's own overhead.
const OVERHEAD_SECONDS: f64 = 0.001;

/// One thing that recorded runs say about a test. Each abstains where there is no record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Signal {
    /// A ranking by itself: changed lines, then changed functions, rarer ones counting more.
    Coverage,
    /// Takes little time.
    Fastest,
    /// 1 if it failed last time, halving with each of three later runs. 0 if it never passes, or is flaky.
    RecentFailure,
    /// Ran changed lines, the lines beside an insertion, or lines that use a changed constant.
    ChangedLines,
    /// Ran changed lines that few tests run.
    RareChangedLines,
    /// Ran changed functions, rarer ones counting more.
    ChangedFunctions,
    /// Ran lines of changed functions that few tests run.
    RareFunctionLines,
    /// Ran the class or file around changed code that no test is known to run.
    Nearby,
    /// Has no record, although most tests have.
    New,
    /// Runs few lines in all.
    FewLines,
}

impl Signal {
    /// Every signal.
    pub const ALL: &'static [Self] = &[
        Self::Coverage,
        Self::Fastest,
        Self::RecentFailure,
        Self::ChangedLines,
        Self::RareChangedLines,
        Self::ChangedFunctions,
        Self::RareFunctionLines,
        Self::Nearby,
        Self::New,
        Self::FewLines,
    ];

    /// The name of its scorer.
    pub fn name(self) -> &'static str {
        match self {
            Self::Coverage => "coverage",
            Self::Fastest => "fastest",
            Self::RecentFailure => "recent-failure",
            Self::ChangedLines => "ran-lines",
            Self::RareChangedLines => "ran-rare-lines",
            Self::ChangedFunctions => "ran-function",
            Self::RareFunctionLines => "ran-rare-branch",
            Self::Nearby => "ran-nearby",
            Self::New => "new-test",
            Self::FewLines => "few-lines",
        }
    }

    fn reads_change(self) -> bool {
        !matches!(self, Self::Fastest | Self::RecentFailure | Self::New | Self::FewLines)
    }

    fn of_row(self, test: &TestRow, ran: &Evidence) -> Option<f64> {
        let below_one = |value: f32| value / (1.0 + value);
        let value = match self {
            Self::RecentFailure => {
                let bonus = test
                    .outcomes
                    .runs_since_failure()
                    .filter(|&runs| runs <= FAILURE_MEMORY && !test.is_flaky)
                    .map_or(0.0, |runs| 0.5f64.powi(runs.cast_signed()));
                return (test.outcomes.0 != 0).then_some(bonus);
            }
            Self::Fastest | Self::New => return None,
            Self::Coverage if ran.lines + ran.own_lines > 0.0 => {
                2.0 + below_one(ran.own_lines + ran.rare_changed_lines + 0.1 * ran.rare_function_lines)
            }
            Self::Coverage if ran.functions > 0.0 => 1.0 + below_one(ran.functions + ran.rare_function_lines),
            Self::Coverage => below_one(ran.nearby),
            Self::ChangedLines => ran.lines,
            Self::RareChangedLines => ran.rare_changed_lines,
            Self::ChangedFunctions => ran.functions,
            Self::RareFunctionLines => ran.rare_function_lines,
            Self::Nearby => ran.nearby,
            Self::FewLines => 1.0 / (2.0 + test.lines as f32).ln(),
        };
        // That nothing was seen proves nothing where part of the test could not be seen.
        let is_unknown = test.untraced && ran.best.is_none() && value == 0.0;
        (test.has_coverage && !is_unknown).then_some(f64::from(value))
    }
}

/// The scorer of one [`Signal`], from [`Records::scorer`]. It also tells each test's duration, and
/// what it ran of the change as its behaviour.
#[derive(Clone, Debug)]
pub struct SignalScorer {
    records: Records,
    signal: Signal,
}

impl Records {
    /// The scorer for one signal.
    pub fn scorer(&self, signal: Signal) -> SignalScorer {
        SignalScorer { records: self.clone(), signal }
    }

    /// The signals by which a test is known to run or open a changed file.
    pub fn relating_signals(&self) -> Vec<Box<dyn Scorer>> {
        let signals = [Signal::ChangedLines, Signal::ChangedFunctions, Signal::Nearby];
        signals.into_iter().filter(|_| self.has_coverage()).map(|signal| Box::new(self.scorer(signal)) as _).collect()
    }
}

impl Scorer for SignalScorer {
    fn name(&self) -> &str {
        self.signal.name()
    }

    fn prepare(&mut self, project: &Prepare<'_>) -> Result<()> {
        self.records.refresh(self.signal.name(), project);
        Ok(())
    }

    fn score(&self, query: &Query<'_>) -> Result<Scores> {
        let mut scores = Scores::absent(query.candidates().len());
        if !self.records.has_runs() {
            return Ok(scores);
        }
        let answers = self.records.answers(query, self.signal.reads_change());
        let mut scoring = Scoring { signal: self.signal, query, answers: &answers, scores: &mut scores };
        for (index, (candidate, found)) in query.candidates().iter().zip(answers.matches.iter()).enumerate() {
            scoring.fill(index, candidate, found);
        }
        Ok(scores)
    }
}

struct Scoring<'a> {
    signal: Signal,
    query: &'a Query<'a>,
    answers: &'a Answers,
    scores: &'a mut Scores,
}

impl Scoring<'_> {
    fn fill(&mut self, index: usize, candidate: &Candidate, found: &Match) {
        let history = &self.answers.history;
        let duration = history.duration(found);
        if let Some(duration) = duration {
            self.scores.set_duration(index, duration);
        }
        match self.signal {
            Signal::Fastest => {
                let Some(duration) = duration else { return };
                self.set(index, OVERHEAD_SECONDS / (OVERHEAD_SECONDS + duration.as_secs_f64()), || {
                    Some(format!("takes {duration:.1?}"))
                });
            }
            Signal::New => {
                let Some(novelty) = self.novelty(candidate, found) else { return };
                self.set(index, novelty, || Some("has no recorded run".to_owned()));
            }
            Signal::RecentFailure if found.kind == MatchKind::Unseen => {}
            signal => {
                let nothing = Evidence::default();
                let rows = found.rows.clone().filter_map(|row| {
                    let (test, ran) = (&history.tests[row], self.answers.findings.tests.get(row).unwrap_or(&nothing));
                    Some((signal.of_row(test, ran)?, test, ran))
                });
                let Some((value, test, ran)) = rows.max_by(|a, b| a.0.total_cmp(&b.0)) else { return };
                let is_sibling = found.kind == MatchKind::Unseen;
                if ran.behaviour != 0 && !is_sibling {
                    self.scores.set_behaviour(index, ran.behaviour);
                }
                if let Some(hit) = ran.best.filter(|hit| hit.role != Role::InTest) {
                    self.scores.set_chunk(index, hit.chunk);
                }
                let (query, names) = (self.query, &self.answers.findings.names);
                self.set(index, if is_sibling { value * SIBLING } else { value }, || {
                    let reason = reason(signal, query, names, test, ran)?;
                    Some(if is_sibling { format!("another case {reason}") } else { reason })
                });
            }
        }
    }

    fn set(&mut self, index: usize, value: f64, reason: impl FnOnce() -> Option<String>) {
        self.scores.set(index, value);
        if value > 0.0
            && self.query.wants_reasons()
            && let Some(reason) = reason()
        {
            self.scores.explain(index, reason);
        }
    }

    /// After a run of only part of the suite, a missing record does not mean a new test.
    fn novelty(&self, candidate: &Candidate, found: &Match) -> Option<f64> {
        let Answers { history, seen_share, .. } = self.answers;
        if *seen_share < 0.5 {
            return None;
        }
        if found.kind != MatchKind::Unseen {
            // It has run since, but not while coverage was recorded.
            let rows = &history.tests[found.rows.clone()];
            let uncovered = rows.iter().all(|test| !test.has_coverage && test.outcomes.0 != 0);
            return Some(if uncovered && history.by_record.len() * 2 > history.tests.len() { 0.5 } else { 0.0 });
        }
        let path = TestId::new(candidate.id()).path();
        let is_changed = || self.query.whole_change().files().iter().any(|file| file.path() == path);
        (*seen_share > 0.9 || !history.starting_with(&format!("{path}::")).is_empty() || is_changed()).then_some(1.0)
    }
}

fn reason(signal: Signal, query: &Query<'_>, names: &[String], test: &TestRow, ran: &Evidence) -> Option<String> {
    let name = |index: u32| names.get(index as usize);
    let lines = |hit: Hit| {
        let chunk = query.change().chunks().get(hit.chunk)?;
        let place = format!("{}:{}", chunk.path(), chunk.new_lines().start);
        Some(match hit.role {
            Role::Opened => format!("opened {}", chunk.path()),
            Role::User => format!("ran code that uses {place}"),
            Role::ImportUser => format!("ran code that uses what {place} computes at import"),
            _ if !test.exact => format!("ran the function around {place}"),
            _ if hit.is_beside => format!("ran code beside {place}"),
            _ if hit.stale => format!("ran an earlier version of {place}"),
            // The test may have run any of the chunk's lines, and not its first.
            _ if chunk.new_lines().len().max(chunk.old_lines().len()) > 1 => format!("ran part of the edit at {place}"),
            _ => format!("ran {place}"),
        })
    };
    match signal {
        Signal::RecentFailure => Some(match test.outcomes.runs_since_failure()? {
            0 => "failed last time".to_owned(),
            runs => format!("failed {} runs ago", runs + 1),
        }),
        Signal::FewLines => Some(format!("runs {} lines in all", test.lines)),
        Signal::Coverage if ran.best.is_some() => lines(ran.best?),
        Signal::ChangedLines | Signal::RareChangedLines => lines(ran.best?),
        Signal::Coverage | Signal::ChangedFunctions | Signal::RareFunctionLines if ran.functions > 0.0 => {
            let rare = signal == Signal::RareFunctionLines && ran.rare_function_lines >= 0.25;
            Some(format!("ran {}{}", if rare { "a rare branch of " } else { "" }, name(ran.function)?))
        }
        _ => Some(format!("ran other code of {}", name(ran.surroundings)?)),
    }
}
