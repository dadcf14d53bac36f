//! What the subsets of confidence levels caught, and how much of the suite's time they took.

use rtp_core::{Ranked, Ranking};
use serde::Serialize;

use super::Group;
use super::trial::{SubsetOutcome, Trial};
use crate::metrics::mean;
use crate::{Case, Estimate};

/// For each detected fault, its outcome at each of `levels`.
pub(crate) fn subset_outcomes(case: &Case, ranking: &Ranking, levels: &[f64]) -> Vec<Vec<SubsetOutcome>> {
    let (ms, ran_everything) = (case.milliseconds(), ranking.doubt().is_some());
    let total: f64 = ms.iter().sum();
    let mut outcomes = vec![Vec::new(); case.detected().count()];
    for &confidence in levels {
        let mut is_chosen = vec![false; ms.len()];
        let chosen = ranking.entries().iter().filter(|entry| entry.is_before_cut(confidence)).map(Ranked::index);
        chosen.for_each(|test| is_chosen[test] = true);
        let share = |(is_chosen, ms): (&bool, &f64)| {
            f64::from(*is_chosen) * if total > 0.0 { ms / total } else { 1.0 / case.tests().len() as f64 }
        };
        let cut_time = is_chosen.iter().zip(ms).map(share).sum();
        for (fault, outcomes) in case.detected().zip(&mut outcomes) {
            let cut_caught = fault.failed().iter().any(|&test| is_chosen[test]);
            let (caught, time) = if ran_everything { (true, 1.0) } else { (cut_caught, cut_time) };
            outcomes.push(SubsetOutcome { confidence, caught, time, ran_everything, cut_caught, cut_time });
        }
    }
    outcomes
}

/// One scorer's subsets at one level, over a group.
#[derive(Serialize)]
pub(super) struct SubsetFigures {
    pub confidence: f64,
    pub caught: Estimate,
    pub time: Estimate,
    pub ran_everything: f64,
}

impl Group {
    pub(super) fn subsets(&self, scorer: usize) -> Vec<SubsetFigures> {
        let first = self.trials[0].first().and_then(|trial| trial.attempts[scorer].subsets.first());
        let figures = |(level, first): (usize, &SubsetOutcome)| {
            let outcome = |trial: &Trial, fault: usize| trial.attempts[scorer].subsets[fault][level];
            let whole = |trials: &[Trial]| mean(trials.iter().map(|trial| f64::from(outcome(trial, 0).ran_everything)));
            SubsetFigures {
                confidence: first.confidence,
                caught: self.resample(|trial, fault| f64::from(outcome(trial, fault).caught)),
                time: self.resample(|trial, fault| outcome(trial, fault).time),
                ran_everything: mean(self.trials.iter().map(|trials| whole(trials))),
            }
        };
        first.into_iter().flatten().enumerate().map(figures).collect()
    }
}
