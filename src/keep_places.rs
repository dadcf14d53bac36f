//! Keeps records from pushing down a test that they cannot clear: it stays at least where it would be without them.

use std::sync::{Arc, PoisonError, RwLock};

use rtp_core::{Blend, Prepare, Query, Result, Scorer, Scores, Spread, Weights};
use rtp_trace::{BlindSpot, Records};

use crate::auto::ByEdits;

/// A signal that two blends use and one of them prepares, so that its index is built once.
#[derive(Clone)]
struct Shared {
    name: String,
    signal: Arc<RwLock<Box<dyn Scorer>>>,
}

impl Scorer for Shared {
    fn name(&self) -> &str {
        &self.name
    }

    fn prepare(&mut self, project: &Prepare<'_>) -> Result<()> {
        self.signal.write().unwrap_or_else(PoisonError::into_inner).prepare(project)
    }

    fn score(&self, query: &Query<'_>) -> Result<Scores> {
        self.signal.read().unwrap_or_else(PoisonError::into_inner).score(query)
    }
}

/// What `auto` would be in a project with no recorded run.
pub(crate) struct WithoutRecords {
    scorer: ByEdits<Spread<Blend>>,
    reach: Option<Shared>,
}

impl WithoutRecords {
    /// Blends `signals`, and hands them back for the blend that prepares them.
    pub fn sharing(signals: Vec<Box<dyn Scorer>>, weights: &Weights) -> (Vec<Box<dyn Scorer>>, Self) {
        let share =
            |signal: Box<dyn Scorer>| Shared { name: signal.name().to_owned(), signal: Arc::new(signal.into()) };
        let shared: Vec<Shared> = signals.into_iter().map(share).collect();
        let mut blend = Blend::new("auto");
        for signal in &shared {
            blend = blend.with(signal.clone(), weights.get(signal.name()));
        }
        let reach = shared.iter().find(|signal| signal.name() == "reach").cloned();
        (
            shared.into_iter().map(|signal| Box::new(signal) as _).collect(),
            Self { scorer: ByEdits::new(Spread::new(blend)), reach },
        )
    }
}

/// A scorer that uses records, corrected for their blind spots.
pub(crate) struct KeepPlaces<S> {
    with_records: S,
    without_records: WithoutRecords,
    records: Records,
}

impl<S> KeepPlaces<S> {
    pub fn new(with_records: S, without_records: WithoutRecords, records: Records) -> Self {
        Self { with_records, without_records, records }
    }

    #[cfg(all(feature = "reach", feature = "bm25"))]
    pub fn without_records(&self) -> &dyn Scorer {
        &self.without_records.scorer
    }
}

impl<S: Scorer> Scorer for KeepPlaces<S> {
    fn name(&self) -> &str {
        self.with_records.name()
    }

    fn prepare(&mut self, project: &Prepare<'_>) -> Result<()> {
        self.with_records.prepare(project)
    }

    fn score(&self, query: &Query<'_>) -> Result<Scores> {
        let mut scores = query.ask(&self.with_records)?;
        // If every test kept its place, those that coverage does link to the change could not rise.
        let reach = self.without_records.reach.as_ref().map(|reach| reach as &dyn Scorer);
        let spots = self.records.blind_spots(query, reach)?;
        if spots.is_empty() {
            return Ok(scores);
        }
        let mut is_blind = vec![false; scores.len()];
        for &(index, spot) in &spots {
            is_blind[index] = true;
            if spot == BlindSpot::UntracedChild && query.wants_reasons() {
                scores.explain(index, "starts a process that could not be traced");
            }
        }
        let without_records = best_first(&query.ask(&self.without_records.scorer)?);
        let order = merge(&best_first(&scores), &without_records, &is_blind);
        raise_into_order(&mut scores, &order);
        Ok(scores)
    }
}

fn best_first(scores: &Scores) -> Vec<usize> {
    let values: Vec<f64> = scores.iter().map(|score| score.unwrap_or(0.0)).collect();
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    order
}

/// The order `preferred`, in which no blind test comes later than it does in `fallback`.
fn merge(preferred: &[usize], fallback: &[usize], is_blind: &[bool]) -> Vec<usize> {
    let mut is_placed = vec![false; preferred.len()];
    let mut preferred = preferred.iter().copied();
    let mut order = Vec::new();
    for &due in fallback {
        let next = if is_blind[due] && !is_placed[due] { Some(due) } else { preferred.find(|&test| !is_placed[test]) };
        let Some(next) = next else { break };
        is_placed[next] = true;
        order.push(next);
    }
    order
}

/// Raises as few scores as it takes for them to sort into `order`, where ties go by index.
fn raise_into_order(scores: &mut Scores, order: &[usize]) {
    /// Small beside any difference that means something, and large enough to outlast rounding.
    const STEP: f64 = 1e-6;
    for pair in order.windows(2).rev() {
        let (Some(earlier), Some(later)) = (scores.get(pair[0]), scores.get(pair[1])) else { continue };
        if earlier < later || (earlier == later && pair[0] > pair[1]) {
            scores.set(pair[0], later + STEP);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_blind_test_loses_its_place_and_the_others_keep_their_order() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let count = random.usize(0..12);
            let mut draw = || (0..count).map(|_| f64::from(random.u8(0..5))).collect::<Scores>();
            let (mut scores, fallback) = (draw(), best_first(&draw()));
            let is_blind: Vec<bool> = (0..count).map(|_| random.bool()).collect();
            let preferred = best_first(&scores);

            raise_into_order(&mut scores, &merge(&preferred, &fallback, &is_blind));
            let order = best_first(&scores);
            let place = |order: &[usize], test| order.iter().position(|&each| each == test);
            assert!((0..count).all(|test| !is_blind[test] || place(&order, test) <= place(&fallback, test)));
            let others = |order: &[usize]| Vec::from_iter(order.iter().copied().filter(|&test| !is_blind[test]));
            assert_eq!(others(&order), others(&preferred));
        }
    }
}
