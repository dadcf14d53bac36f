//! What recorded runs add to the default ranking.

use rtp_core::{Query, Result, Scorer, Scores};
use rtp_trace::{BlindSpot, Records, Signal};

use super::Auto;

/// What is left of an edit's risk once the whole suite has passed with it.
const HAS_PASSED: f64 = 0.05;

/// The recorded signals whose weights are fitted to a dataset's records.
pub(super) fn coverage_signals(records: &Records) -> Vec<Box<dyn Scorer>> {
    let fitted = Signal::ALL
        .iter()
        .filter(|signal| !matches!(signal, Signal::Coverage | Signal::Fastest | Signal::RecentFailure));
    fitted.map(|&signal| Box::new(records.scorer(signal)) as _).collect()
}

pub(super) fn signals(records: &Records) -> Vec<Box<dyn Scorer>> {
    let mut signals = coverage_signals(records);
    signals.push(Box::new(records.scorer(Signal::RecentFailure)));
    signals
}

impl Auto {
    pub(super) fn score_with_records(&self, part: &Query<'_>) -> Result<Scores> {
        let mut edits = part.change().edits(part.snapshot());
        for edit in &mut edits {
            if edit.change.chunks().iter().all(|chunk| self.records.has_passed(chunk)) {
                edit.risk *= HAS_PASSED;
            }
        }
        let mut scores = self.score_edits(part, &edits, &self.signals)?;
        self.keep_places(part, &mut scores)?;
        Ok(scores)
    }

    /// Keeps records from pushing down a test that they cannot clear: it stays at least where it would be without them.
    fn keep_places(&self, part: &Query<'_>, scores: &mut Scores) -> Result<()> {
        // If every test kept its place, those that coverage does link to the change could not rise.
        let reach = self.signals.iter().find(|signal| signal.name() == "reach");
        let spots = self.records.blind_spots(part, reach.map(Box::as_ref))?;
        if spots.is_empty() {
            return Ok(());
        }
        let mut is_blind = vec![false; scores.len()];
        for &(index, spot) in &spots {
            is_blind[index] = true;
            if spot == BlindSpot::UntracedChild && part.wants_reasons() {
                scores.explain(index, "starts a process that could not be traced");
            }
        }
        let without_records = best_first(&self.score_without_records(part)?);
        let order = merge(&best_first(scores), &without_records, &is_blind);
        raise_into_order(scores, &order);
        Ok(())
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
