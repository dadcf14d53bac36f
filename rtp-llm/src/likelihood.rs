//! The scorers `llm` and `llm-pmi`.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rtp_core::{Event, Query, Result, Scorer, Scores, StateDir};
use rtp_nn::{Cache, change_text, test_text};
use rustc_hash::FxHashMap;

use crate::Decoder;

/// The last line of the paper's prompt.
pub(crate) const REQUEST: &str = "# A test validating this change:\n";
/// Tests are scored and stored this many at a time, which is the most that an interruption loses.
const GROUP: usize = 32;
/// How many tokens a reason names.
const NAMED_TOKENS: usize = 5;

/// Scores a test by the mean log-probability of its tokens after the change.
///
/// The prompt is the chunks that edit code, or all if none does, and a line that asks for a test. The work is done in
/// `score`, which reports its progress to the query's listener.
pub struct Likelihood {
    decoder: Arc<Decoder>,
    is_pmi: bool,
    cache: Mutex<Cache>,
}

impl Likelihood {
    /// `llm`: the mean itself, which also rewards a test for being predictable.
    pub fn plain(decoder: impl Into<Arc<Decoder>>) -> Self {
        Self { decoder: decoder.into(), is_pmi: false, cache: Mutex::default() }
    }

    /// `llm-pmi`: what the change adds to the mean that the test has without it.
    pub fn pmi(decoder: impl Into<Arc<Decoder>>) -> Self {
        Self { is_pmi: true, ..Self::plain(decoder) }
    }

    /// Keeps the log-probabilities on disk, by model, prompt and test.
    pub fn with_cache(self, state: StateDir) -> Self {
        Self { cache: Mutex::new(Cache::new(Some(&state), &self.decoder.id)), ..self }
    }

    /// It is never held while the model runs, since a waiting thread may take up another query.
    fn cache(&self) -> MutexGuard<'_, Cache> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Each text's log-probabilities after `change`, with its key in the cache.
    fn after(&self, change: &str, texts: &[String], query: &Query<'_>) -> Result<Vec<(u128, Arc<[f32]>)>> {
        let listener = |event: Event<'_>| query.report(event);
        let task = if change.is_empty() { "scoring tests without the change" } else { "scoring tests" };
        let keys: Vec<_> = texts.iter().map(|text| Cache::key(change).rotate_left(1) ^ Cache::key(text)).collect();
        let mut known: FxHashMap<_, _> = {
            let mut cache = self.cache();
            cache.refresh(&listener);
            keys.iter().filter_map(|key| Some((*key, cache.get(*key)?.clone()))).collect()
        };
        let mut missing: Vec<_> = keys.iter().copied().zip(texts).filter(|(key, _)| !known.contains_key(key)).collect();
        // Texts of one length batch well on a GPU. The cases of a parametrized test share one text.
        missing.sort_unstable_by_key(|(key, text)| (text.len(), *key));
        missing.dedup_by_key(|(key, _)| *key);
        if !missing.is_empty() {
            listener(Event::progress(task, 0, missing.len()));
            let context = self.decoder.read(&self.decoder.prompt(change, REQUEST)?, query.cancel())?;
            for (number, group) in missing.chunks(GROUP).enumerate() {
                let texts: Vec<_> = group.iter().map(|(_, text)| text.as_str()).collect();
                let values = self.decoder.follow(&context, &texts, query.cancel())?;
                let entries: Vec<_> =
                    group.iter().map(|(key, _)| *key).zip(values.into_iter().map(Arc::from)).collect();
                known.extend(entries.iter().cloned());
                self.cache().add(entries, &listener);
                listener(Event::progress(task, number * GROUP + group.len(), missing.len()));
            }
        }
        Ok(keys.into_iter().map(|key| (key, known.get(&key).cloned().unwrap_or_default())).collect())
    }

    fn explain(&self, text: &str, shares: &[f32]) -> Result<Vec<String>> {
        let mut tokens: Vec<_> = self.decoder.tokens(text)?.into_iter().zip(shares.iter().copied()).collect();
        tokens.sort_by(|a, b| b.1.total_cmp(&a.1));
        let list = |tokens: &mut dyn Iterator<Item = &(u32, f32)>| {
            let named = tokens.map(|(token, share)| format!("{:?} {share:+.1}", self.decoder.token_text(*token)));
            named.take(NAMED_TOKENS).collect::<Vec<_>>().join(", ")
        };
        let (gains, losses) = (
            list(&mut tokens.iter().filter(|token| token.1 > 0.0)),
            list(&mut tokens.iter().rev().filter(|token| token.1 < 0.0)),
        );
        let overall = format!("{:+.2} a token over {}", mean(shares), shares.len());
        let reasons = match self.is_pmi {
            true => vec![
                ("tokens made likelier:", gains),
                ("tokens made less likely:", losses),
                ("log-probability gained:", overall),
            ],
            false => vec![("log-probability:", overall), ("least expected:", losses)],
        };
        Ok(reasons
            .into_iter()
            .filter(|(_, list)| !list.is_empty())
            .map(|(label, list)| format!("{label} {list}"))
            .collect())
    }
}

fn mean(values: &[f32]) -> f64 {
    values.iter().copied().map(f64::from).sum::<f64>() / values.len() as f64
}

/// A method as if it stood at the top of a file, where the prompt leaves off.
fn dedented(source: &str) -> String {
    let indent = &source[..source.len() - source.trim_start_matches([' ', '\t']).len()];
    source.split_inclusive('\n').map(|line| line.strip_prefix(indent).unwrap_or(line)).collect()
}

impl Scorer for Likelihood {
    fn name(&self) -> &str {
        if self.is_pmi { "llm-pmi" } else { "llm" }
    }

    fn score(&self, query: &Query<'_>) -> Result<Scores> {
        let mut scores = Scores::zeros(query.candidates().len());
        let change = change_text(query.change());
        if change.is_empty() {
            return Ok(scores);
        }
        let texts: Vec<_> = query.candidates().iter().map(|candidate| dedented(test_text(candidate))).collect();
        let with = self.after(&change, &texts, query)?;
        let without = if self.is_pmi { self.after("", &texts, query)? } else { Vec::new() };
        let in_use: Vec<_> = with.iter().chain(&without).map(|(key, _)| *key).collect();
        self.cache().tidy(&in_use, &|event| query.report(event));

        for (at, (_, values)) in with.iter().enumerate() {
            let mut shares = values.to_vec();
            shares
                .iter_mut()
                .zip(without.get(at).map_or(&[][..], |(_, base)| base))
                .for_each(|(share, base)| *share -= base);
            scores.set(at, mean(&shares));
            if query.wants_reasons() {
                for reason in self.explain(&texts[at], &shares)? {
                    scores.explain(at, reason);
                }
            }
        }
        Ok(scores)
    }
}

impl fmt::Debug for Likelihood {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Likelihood").field("name", &self.name()).field("decoder", &self.decoder).finish()
    }
}
