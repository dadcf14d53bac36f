//! Makes training examples of datasets, and measures a trained model on the commits that were held out.
//!
//! This serves `rtp train`, and may change in any release.

use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::Arc;

use rtp_core::{Candidate, Chunk, ChunkKind, Query};
pub use rtp_embed::training::{Example, OccupiedFolder, Plan, train};
pub use rtp_eval::replaying::hold_out_newest;
use rtp_eval::replaying::{Replayed, visit};
use rtp_eval::{Evaluation, Event, Fault, Report, Subject};

use crate::models::Models;
use crate::{ScorerOptions, measuring};

/// A fault that could be in more chunks than this teaches too little about any.
const MAX_CHUNKS: usize = 4;

/// An example for each fault, and for each edit that a recorded test ran. Faults of more than four chunks are left out.
pub fn examples(
    subjects: &[Subject],
    options: &ScorerOptions,
    listener: &(dyn Fn(Event) + Sync),
) -> Result<Vec<Example>, measuring::Error> {
    let cold = ScorerOptions { models: Models::default(), ..options.with_past_state(None) };
    crate::scorer("auto", &cold)?;
    let auto = || crate::scorer("auto", &cold).map_err(rtp_core::Error::other);
    let texts = Texts::default();
    let of_case = |replayed: Replayed<'_>| {
        let of_fault = |fault: &Fault| texts.example(&replayed, &chunks_with(fault, replayed.query), fault.failed());
        let examples = replayed.case.detected().filter_map(of_fault);
        #[cfg(feature = "trace")]
        let examples = examples.chain(of_recorded_run(&replayed, &texts)?);
        Ok(examples.collect::<Vec<_>>())
    };
    Ok(visit(subjects, auto, of_case, listener)?.concat())
}

fn edits_product(chunk: &Chunk, query: &Query<'_>) -> bool {
    chunk.kind() == ChunkKind::Code && !query.snapshot().edits_test_code(chunk)
}

/// The chunk that holds a mutant, or else every chunk of the product's code.
fn chunks_with<'a>(fault: &Fault, query: &Query<'a>) -> Vec<&'a Chunk> {
    let holds = |chunk: &Chunk| {
        fault.site().is_none_or(|site| site.file() == chunk.path() && chunk.new_lines().contains(&site.line()))
    };
    query.change().chunks().iter().filter(|chunk| edits_product(chunk, query) && holds(chunk)).collect()
}

/// For each edit, the tests that ran its lines against those that did not. A failed test is never among the latter.
#[cfg(feature = "trace")]
fn of_recorded_run(replayed: &Replayed<'_>, texts: &Texts) -> rtp_core::Result<Vec<Example>> {
    use rtp_core::{Prepare, Scorer};
    let (Some(state), query) = (replayed.state, replayed.query) else { return Ok(Vec::new()) };
    let mut ran_lines = rtp_trace::Records::open(state).scorer(rtp_trace::Signal::ChangedLines);
    ran_lines.prepare(&Prepare::new(query.snapshot()))?;
    let failed: HashSet<_> = replayed.case.detected().flat_map(Fault::failed).collect();
    let mut examples = Vec::new();
    let edits = query.change().edits(query.snapshot());
    // A change that is one edit is not cut.
    for edit in edits.iter().map(|edit| &edit.change).chain(edits.is_empty().then_some(query.change())) {
        let scores = Query::new(query.snapshot(), edit, query.candidates()).ask(&ran_lines)?;
        let ran: Vec<_> = (0..scores.len()).filter(|test| scores.get(*test) > Some(0.0)).collect();
        let order: Vec<_> = replayed
            .order
            .iter()
            .copied()
            .filter(|test| ran.binary_search(test).is_ok() || !failed.contains(test))
            .collect();
        let chunks: Vec<_> = edit.chunks().iter().filter(|chunk| edits_product(chunk, query)).collect();
        examples.extend(texts.example(&Replayed { order: &order, ..*replayed }, &chunks, &ran));
    }
    Ok(examples)
}

/// Keeps each text once, since most tests are the same in every commit.
#[derive(Default)]
struct Texts(RefCell<HashSet<Arc<str>>>);

impl Texts {
    fn share(&self, text: &str) -> Arc<str> {
        let mut known = self.0.borrow_mut();
        let text = known.get(text).cloned().unwrap_or_else(|| text.into());
        known.insert(text.clone());
        text
    }

    /// The cases of a parametrized test share one source, which notices if any of them does.
    fn example(&self, replayed: &Replayed<'_>, chunks: &[&Chunk], noticing: &[usize]) -> Option<Example> {
        let source =
            |test: &usize| replayed.query.candidates().get(*test).and_then(Candidate::test).map(|test| test.source());
        let (noticing, mut seen): (HashSet<_>, _) = (noticing.iter().filter_map(source).collect(), HashSet::new());
        let sources = replayed.order.iter().filter_map(source).filter(|source| seen.insert(*source));
        let (noticing, others): (Vec<_>, Vec<_>) =
            sources.map(|source| self.share(source)).partition(|source| noticing.contains(&**source));
        let is_telling = (1..=MAX_CHUNKS).contains(&chunks.len()) && !noticing.is_empty() && !others.is_empty();
        is_telling.then(|| Example {
            edits: chunks.iter().map(|chunk| self.share(chunk.text())).collect(),
            noticing,
            others,
        })
    }
}

/// Compares the model in `folder` with the one that it started from and with BM25, and `auto` with and without it.
pub fn gain(
    held_out: &[Subject],
    options: &ScorerOptions,
    [start, folder]: [&str; 2],
    listener: &(dyn Fn(Event) + Sync),
) -> Result<[Report; 2], measuring::Error> {
    let cold = options.with_past_state(None).with_rerank(0);
    let compare = |scorers: &[(&str, &'static str, Option<&str>)]| {
        let mut evaluation = Evaluation::new().with_listener(listener);
        for &(label, name, model) in scorers {
            let options = ScorerOptions {
                models: Models { embed: model.map(str::to_owned), ..cold.models.clone() },
                ..cold.clone()
            };
            evaluation =
                evaluation.with_scorer(label, move || crate::scorer(name, &options).map_err(rtp_core::Error::other));
        }
        evaluation.run(held_out)
    };
    Ok([
        compare(&[("trained", "embed", Some(folder)), ("untrained", "embed", Some(start)), ("bm25", "bm25", None)])?,
        compare(&[("auto + trained", "auto", Some(folder)), ("auto", "auto", None)])?,
    ])
}
