//! Scores the parts of a mixed change apart, and merges their orders.

use crate::change::{Part, PartKind};
use crate::{Change, Query, Result, Scores, TestCase};

/// When another part leads, a part gets one place in this many. The two intervals have no common
/// factor, so the parts seldom ask for the same place.
fn interval(kind: PartKind) -> usize {
    match kind {
        PartKind::NewTests | PartKind::Uncommitted | PartKind::Whole => 6,
        PartKind::Unrelated => 13,
    }
}

/// What is added to the reasons of a test that a later part put in its place.
fn origin(kind: PartKind) -> &'static str {
    match kind {
        PartKind::NewTests | PartKind::Uncommitted | PartKind::Whole => " (with the commits)",
        PartKind::Unrelated => " (for files that the project does not name)",
    }
}

/// Lets uncommitted edits lead the rest of a branch, and the project's own edits lead unrelated ones.
///
/// Each part of the change is scored alone. The first part fills most places of the order, and each
/// later one gets a place at fixed intervals. A change that has one part is scored as it is.
pub fn score_by_parts(query: &Query<'_>, score: impl Fn(&Query<'_>) -> Result<Scores>) -> Result<Scores> {
    let parts = query.change().parts(query.snapshot());
    if parts.is_empty() {
        return score(query);
    }
    let ask = |part: &Part| score(&query.clone().with_change(&part.change));
    let mut answers = parts.iter().map(ask).collect::<Result<Vec<_>>>()?;
    let orders: Vec<Vec<u32>> = answers.iter_mut().map(Scores::order).collect();
    let chunk_positions: Vec<_> = parts.iter().map(|part| positions_in(query.change(), &part.change)).collect();

    let mut scores = Scores::absent(query.candidates().len());
    let mut previous = f64::INFINITY;
    for (place, (index, part)) in merge(query, &parts, &orders).into_iter().enumerate() {
        // Scores of different parts cannot be compared, so each place keeps the score that it had for the
        // leading part. No two are equal, since a tie would be ordered anew.
        if let Some(score) = answers[0].get(orders[0][place] as usize) {
            previous = if parts.len() == 1 { score } else { score.min(previous.next_down()) };
            scores.set(index, previous);
        }
        let suffix = if part == 0 { "" } else { origin(parts[part].kind) };
        for reason in answers[part].reasons(index) {
            scores.explain(index, format!("{reason}{suffix}"));
        }
        if let Some(chunk) = answers[part].chunk(index).and_then(|chunk| chunk_positions[part].get(chunk)) {
            scores.set_chunk(index, *chunk);
        }
        if query.wants_subset() {
            // The fault may be in any part.
            scores.set_optional_up_to(
                index,
                answers.iter().map(|answer| answer.optional_up_to(index)).fold(1.0, f64::min),
            );
        }
        if let Some(duration) = answers[0].duration(index) {
            scores.set_duration(index, duration);
        }
        if let Some(behaviour) = answers[part].behaviour(index) {
            scores.set_behaviour(index, behaviour);
        }
    }
    scores.anchors = answers.into_iter().flat_map(|answer| answer.anchors).collect();
    Ok(scores)
}

/// Every candidate once, each with the part that chose it.
fn merge(query: &Query<'_>, parts: &[Part], orders: &[Vec<u32>]) -> Vec<(usize, usize)> {
    let count = query.candidates().len();
    let mut queues: Vec<_> = orders.iter().map(|order| order.iter().map(|&index| index as usize)).collect();
    let may_choose = |part: &Part, index: usize| {
        let path = query.candidates()[index].test().map(TestCase::path);
        part.kind != PartKind::NewTests || part.change.files().iter().any(|file| Some(file.path()) == path)
    };
    let mut is_placed = vec![false; count];
    let mut merged = Vec::with_capacity(count);
    for place in 1..=count {
        let due = (1..parts.len()).find(|&part| place % interval(parts[part].kind) == 0);
        // A part with no candidate left passes its places on. New tests are followed by the whole change,
        // which can choose any candidate.
        for part in due.into_iter().chain(0..parts.len()) {
            if let Some(index) = queues[part].find(|&index| !is_placed[index] && may_choose(&parts[part], index)) {
                is_placed[index] = true;
                merged.push((index, part));
                break;
            }
        }
    }
    merged
}

/// For each chunk of `part`, the position of the chunk of `whole` that covers it or is nearest before it.
fn positions_in(whole: &Change, part: &Change) -> Vec<usize> {
    let position = |chunk: &crate::Chunk| {
        let start = (chunk.path(), chunk.new_lines().start);
        whole.chunks().partition_point(|other| (other.path(), other.new_lines().start) <= start).saturating_sub(1)
    };
    part.chunks().iter().map(position).collect()
}
