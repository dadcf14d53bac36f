//! Orders the tests so that each edit of a change is tested early.

use crate::change::Edit;
use crate::scoring::blend::weighted_sum;
use crate::scoring::spread::spread;
use crate::{Query, Result, Scores, Weight};

/// How fast an edit's later tests lose ground: the one after `n` others loses `rate * ln(1 + n)`.
/// Once its best tests have passed, the edit is less likely to be the fault.
const SAME_EDIT: f64 = 0.3;

/// The chance that each test is the one to find a fault, as its logarithm, given that one of `edits` holds the fault.
///
/// `answers` gives each signal's scores and weight for one edit, which is named by its index. They are
/// [blended](crate::Blend) into log-odds and [spread](crate::Spread). Those become chances that add up to the edit's
/// risk, and each test's chances are summed. So no edit fills the top merely by being large.
/// A test's reasons are those for the edit that it owes most to. Without edits, the whole change is edit 0.
pub fn score_by_edits(
    query: &Query<'_>,
    edits: &[Edit],
    answers: impl Fn(usize, &Query<'_>) -> Result<Vec<(Scores, Weight)>>,
) -> Result<Scores> {
    let score = |edit, query: &Query<'_>| Ok(spread(query, weighted_sum(query, answers(edit, query)?)));
    if edits.is_empty() {
        return score(0, query);
    }
    let count = query.candidates().len();
    let total_risk: f64 = edits.iter().map(|edit| edit.risk).sum();
    let decay: Vec<f64> = (1..=count).map(|place| (place as f64).powf(-SAME_EDIT)).collect();
    let (mut chances, mut largest) = (vec![0.0; count], vec![0.0; count]);
    let mut scores = Scores::absent(count);
    for (index, (edit, query)) in edits.iter().zip(query.for_edits(edits)).enumerate() {
        let mut answer = score(index, &query)?;
        let order = answer.order();
        let odds = answer.values.dense();
        let best = order.first().map_or(0.0, |&best| odds[best as usize]);
        let mut sum = 0.0;
        for (&candidate, decay) in order.iter().zip(&decay) {
            let odds = &mut odds[candidate as usize];
            *odds = (*odds - best).exp() * decay;
            sum += *odds;
        }
        let scale = edit.risk / total_risk / sum;
        for candidate in 0..count {
            let chance = answer.values.get(candidate).unwrap_or_default() * scale;
            chances[candidate] += chance;
            if chance > largest[candidate] {
                largest[candidate] = chance;
                let chunk = answer.chunk(candidate).and_then(|chunk| edit.positions.get(chunk));
                scores.set_chunk(candidate, *chunk.unwrap_or(&edit.positions[0]));
                scores.replace_reasons(candidate, &answer);
            }
        }
        scores.learn_from(answer);
    }
    for (candidate, chance) in chances.iter().enumerate() {
        scores.set(candidate, chance.max(f64::MIN_POSITIVE).ln());
    }
    Ok(scores)
}
