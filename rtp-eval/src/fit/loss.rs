//! The loss that a blend is fitted to, and its minimiser.
//!
//! A softmax over a case's scores gives each test a chance of being drawn. A fault costs the negative logarithm of
//! the chance that the drawn test fails for it. One failing test near the top is therefore enough, however many fail.

use std::cell::RefCell;

use argmin::core::{CostFunction, Executor, Gradient};
use argmin::solver::linesearch::MoreThuenteLineSearch;
use argmin::solver::quasinewton::LBFGS;
use rayon::prelude::*;

use crate::{Case, Error, Result};

const MAX_STEPS: u64 = 400;
const HISTORY: usize = 20;
/// The fit ends when a step gains less than this.
const TOLERANCE: f64 = 1e-7;

/// One case, as the loss sees it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Example<'a> {
    pub(super) case: &'a Case,
    /// For each weight, what it is multiplied by for each test. An empty column is all zeros.
    pub(super) columns: &'a [Vec<f32>],
    /// What each of the case's faults counts for.
    pub(super) share: f64,
}

impl Example<'_> {
    fn scores(&self, weights: &[f64]) -> Vec<f64> {
        let mut scores = vec![0.0; self.case.tests().len()];
        for (column, weight) in self.columns.iter().zip(weights) {
            for (score, &feature) in scores.iter_mut().zip(column) {
                *score += weight * f64::from(feature);
            }
        }
        scores
    }

    /// The loss of each detected fault.
    pub(super) fn losses(&self, weights: &[f64]) -> Vec<f64> {
        let scores = self.scores(weights);
        let all = log_sum_exp(scores.iter().copied());
        self.case.detected().map(|fault| all - log_sum_exp(fault.failed().iter().map(|&test| scores[test]))).collect()
    }

    fn loss_and_gradient(&self, weights: &[f64]) -> (f64, Vec<f64>) {
        let scores = self.scores(weights);
        let all = log_sum_exp(scores.iter().copied());
        let faults = self.case.detected().count() as f64;
        let mut slopes: Vec<f64> = scores.iter().map(|score| faults * (score - all).exp()).collect();
        let mut loss = 0.0;
        for fault in self.case.detected() {
            let failing = log_sum_exp(fault.failed().iter().map(|&test| scores[test]));
            loss += all - failing;
            for &test in fault.failed() {
                slopes[test] -= (scores[test] - failing).exp();
            }
        }
        let along = |column: &Vec<f32>| {
            column.iter().zip(&slopes).map(|(&feature, slope)| f64::from(feature) * slope).sum::<f64>()
        };
        (self.share * loss, self.columns.iter().map(|column| self.share * along(column)).collect())
    }
}

fn log_sum_exp(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let largest = values.clone().fold(f64::NEG_INFINITY, f64::max);
    largest + values.map(|value| (value - largest).exp()).sum::<f64>().ln()
}

/// The loss of all the examples, plus `penalty / 2` times the squared distance from `start`.
struct Objective<'a> {
    examples: &'a [Example<'a>],
    start: &'a [f64],
    penalty: f64,
    /// The solver asks for the loss and the gradient of one point in two calls, and one pass gives both.
    last: RefCell<Option<Point>>,
}

#[derive(Clone)]
struct Point {
    weights: Vec<f64>,
    loss: f64,
    gradient: Vec<f64>,
}

impl Objective<'_> {
    fn at(&self, weights: &[f64]) -> Point {
        if let Some(last) = self.last.borrow().as_ref().filter(|last| last.weights == weights) {
            return last.clone();
        }
        let offsets = weights.iter().zip(self.start).map(|(weight, start)| weight - start);
        let mut point = Point {
            weights: weights.to_vec(),
            loss: offsets.clone().map(|offset| self.penalty * offset * offset / 2.0).sum(),
            gradient: offsets.map(|offset| self.penalty * offset).collect(),
        };
        // Summed in order afterwards, so that the number of threads cannot change the result.
        let parts: Vec<_> = self.examples.par_iter().map(|example| example.loss_and_gradient(weights)).collect();
        for (loss, gradient) in parts {
            point.loss += loss;
            point.gradient.iter_mut().zip(gradient).for_each(|(sum, part)| *sum += part);
        }
        self.last.replace(Some(point.clone()));
        point
    }
}

impl CostFunction for Objective<'_> {
    type Param = Vec<f64>;
    type Output = f64;

    fn cost(&self, weights: &Vec<f64>) -> Result<f64, argmin::core::Error> {
        Ok(self.at(weights).loss)
    }
}

impl Gradient for Objective<'_> {
    type Param = Vec<f64>;
    type Gradient = Vec<f64>;

    fn gradient(&self, weights: &Vec<f64>) -> Result<Vec<f64>, argmin::core::Error> {
        Ok(self.at(weights).gradient)
    }
}

/// The weights of least loss that L-BFGS reaches from `start`.
pub(super) fn minimise(examples: &[Example<'_>], start: &[f64], penalty: f64) -> Result<Vec<f64>> {
    let objective = Objective { examples, start, penalty, last: RefCell::new(None) };
    let solved = LBFGS::new(MoreThuenteLineSearch::new(), HISTORY)
        .with_tolerance_cost(TOLERANCE)
        .and_then(|solver| {
            Executor::new(objective, solver).configure(|state| state.param(start.to_vec()).max_iters(MAX_STEPS)).run()
        })
        .map_err(|error| Error::Fit { problem: error.to_string() })?;
    Ok(solved.state.best_param.unwrap_or_else(|| start.to_vec()))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::{Fault, Kind, Outcome};

    fn case(tests: usize, faults: &[&[usize]]) -> Case {
        Case::new(Kind::Mutation, "abcd")
            .with_tests((0..tests).map(|test| (test.to_string(), Duration::ZERO)))
            .with_faults(faults.iter().map(|failed| Fault::revert(Outcome::Killed, failed.iter().copied())))
    }

    #[test]
    fn the_gradient_is_the_slope_of_the_loss() {
        let mut random = fastrand::Rng::with_seed(1);
        let case = case(9, &[&[0, 4], &[], &[7]]);
        let mut columns: Vec<Vec<f32>> = (0..3).map(|_| (0..9).map(|_| random.f32()).collect()).collect();
        columns.push(Vec::new());
        let examples = [Example { case: &case, columns: &columns, share: 0.3 }];
        let objective =
            Objective { examples: &examples, start: &[1.0, 0.0, -1.0, 2.0], penalty: 0.2, last: RefCell::new(None) };
        let weights = [2.0, -3.0, 0.5, 1.0];
        for (index, slope) in objective.at(&weights).gradient.into_iter().enumerate() {
            let moved = |step: f64| {
                let mut weights = weights;
                weights[index] += step;
                objective.at(&weights).loss
            };
            assert!((slope - (moved(1e-5) - moved(-1e-5)) / 2e-5).abs() < 1e-7, "weight {index}");
        }
    }

    #[test]
    fn the_minimum_is_the_log_odds() {
        let case = case(2, &[&[0], &[0], &[0], &[1]]);
        let examples = [Example { case: &case, columns: &[vec![1.0, 0.0]], share: 0.25 }];
        let weights = minimise(&examples, &[0.0], 0.0).unwrap();
        assert!((weights[0] - 3_f64.ln()).abs() < 1e-3, "{weights:?}");
    }

    #[test]
    fn signals_that_say_nothing_keep_their_weights() {
        let case = case(2, &[&[0]]);
        let examples = [Example { case: &case, columns: &[Vec::new(), vec![1.0, 1.0]], share: 1.0 }];
        let weights = minimise(&examples, &[2.0, -1.0], 0.1).unwrap();
        assert!((weights[0] - 2.0).abs() + (weights[1] + 1.0).abs() < 1e-9, "{weights:?}");
    }

    #[test]
    fn huge_scores_do_not_overflow() {
        let case = case(2, &[&[1]]);
        let example = Example { case: &case, columns: &[vec![1.0, 0.0]], share: 1.0 };
        assert_eq!(example.loss_and_gradient(&[5000.0]), (5000.0, vec![1.0]));
    }
}
