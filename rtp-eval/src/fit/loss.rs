//! The loss that a blend is fitted to, and its minimiser.
//!
//! A softmax over the scores for the edit that holds a fault gives each test a chance of being drawn. A fault costs the negative logarithm of
//! the chance that the drawn test fails for it. One failing test near the top is therefore enough, however many fail.

use std::cell::RefCell;

use argmin::core::{CostFunction, Executor, Gradient};
use argmin::solver::linesearch::MoreThuenteLineSearch;
use argmin::solver::quasinewton::LBFGS;
use rayon::prelude::*;

use super::example::Example;
use crate::{Error, Result};

const MAX_STEPS: u64 = 400;
const HISTORY: usize = 20;
/// The fit ends when a step gains less than this.
const TOLERANCE: f64 = 1e-6;

impl Example {
    /// For each row, the logarithm of the chance that it is drawn from its edit's rows.
    fn chances(&self, weights: &[f64]) -> Vec<f64> {
        let mut scores = self.offsets.clone();
        for (column, weight) in self.columns.iter().zip(weights) {
            for (score, &feature) in scores.iter_mut().zip(column) {
                *score += weight * f64::from(feature);
            }
        }
        for rows in &self.edits {
            let all = log_sum_exp(scores[rows.clone()].iter().copied());
            scores[rows.clone()].iter_mut().for_each(|score| *score -= all);
        }
        scores
    }

    /// The loss of each fault.
    pub(super) fn losses(&self, weights: &[f64]) -> Vec<f64> {
        let chances = self.chances(weights);
        self.faults.iter().map(|rows| fault_loss(rows, &chances)).collect()
    }

    fn loss_and_gradient(&self, weights: &[f64], share: f64) -> (f64, Vec<f64>) {
        let chances = self.chances(weights);
        let (mut loss, mut slopes) = (0.0, vec![0.0; chances.len()]);
        for rows in &self.faults {
            let own = fault_loss(rows, &chances);
            loss += own;
            rows.iter().for_each(|&(row, edit)| slopes[row] -= (chances[row] + edit + own).exp());
        }
        for rows in &self.edits {
            let faults = -slopes[rows.clone()].iter().sum::<f64>();
            rows.clone().for_each(|row| slopes[row] += faults * chances[row].exp());
        }
        let along = |column: &Vec<f32>| {
            column.iter().zip(&slopes).map(|(&feature, slope)| f64::from(feature) * slope).sum::<f64>()
        };
        (share * loss, self.columns.iter().map(|column| share * along(column)).collect())
    }
}

fn fault_loss(rows: &[(usize, f64)], chances: &[f64]) -> f64 {
    -log_sum_exp(rows.iter().map(|&(row, edit)| chances[row] + edit))
}

fn log_sum_exp(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let largest = values.clone().fold(f64::NEG_INFINITY, f64::max);
    largest + values.map(|value| (value - largest).exp()).sum::<f64>().ln()
}

/// The loss of all the examples, plus `penalty / 2` times the squared distance from `start`.
struct Objective<'a> {
    /// Each with what one of its faults counts for.
    examples: &'a [(&'a Example, f64)],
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
        let parts: Vec<_> =
            self.examples.par_iter().map(|(example, share)| example.loss_and_gradient(weights, *share)).collect();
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
pub(super) fn minimise(examples: &[(&Example, f64)], start: &[f64], penalty: f64) -> Result<Vec<f64>> {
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
    use super::*;

    /// One edit, in which each fault has these failing rows.
    fn example(columns: &[Vec<f32>], faults: &[&[usize]]) -> Example {
        let rows = columns.iter().map(Vec::len).max().unwrap();
        Example {
            columns: columns.to_vec(),
            offsets: vec![0.0; rows],
            edits: Vec::from_iter(Some(0..rows)),
            faults: faults.iter().map(|failed| failed.iter().map(|&row| (row, 0.0)).collect()).collect(),
        }
    }

    #[test]
    fn the_gradient_is_the_slope_of_the_loss() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut columns: Vec<Vec<f32>> = (0..3).map(|_| (0..9).map(|_| random.f32()).collect()).collect();
        columns.push(Vec::new());
        let mut example = Example { edits: vec![0..3, 3..9], ..example(&columns, &[&[0, 4], &[7]]) };
        (example.offsets[5], example.faults[0][1].1) = (2.0, -1.0);
        let examples = [(&example, 0.3)];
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
        let example = example(&[vec![1.0, 0.0]], &[&[0], &[0], &[0], &[1]]);
        let weights = minimise(&[(&example, 0.25)], &[0.0], 0.0).unwrap();
        assert!((weights[0] - 3_f64.ln()).abs() < 1e-3, "{weights:?}");
    }

    #[test]
    fn signals_that_say_nothing_keep_their_weights() {
        let example = example(&[Vec::new(), vec![1.0, 1.0]], &[&[0]]);
        let weights = minimise(&[(&example, 1.0)], &[2.0, -1.0], 0.1).unwrap();
        assert!((weights[0] - 2.0).abs() + (weights[1] + 1.0).abs() < 1e-9, "{weights:?}");
    }

    #[test]
    fn huge_scores_do_not_overflow() {
        let example = example(&[vec![1.0, 0.0]], &[&[1]]);
        assert_eq!(example.loss_and_gradient(&[5000.0], 1.0), (5000.0, vec![1.0]));
    }
}
