//! The scorers `embed`, `embed-whole` and `gar`.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use rtp_core::{Cancel, Error, Event, Prepare, Query, Result, Scorer, Scores, StateDir};
use rtp_nn::{Cache, change_text, telling_chunks, test_text};
use rustc_hash::FxHashMap;

use crate::Embedder;
use crate::transformer::add;

/// Tests are embedded and stored this many at a time, which is the most that an interruption loses.
const GROUP: usize = 96;

type Vector = Arc<[f32]>;

/// Writes a test for the text of a change.
pub type Drafter = Box<dyn Fn(&str, &Cancel) -> Result<String> + Send + Sync>;

/// What the tests are compared with.
enum Target {
    ClosestChunk,
    WholeChange,
    /// The last change is kept with its draft, since the reasons are asked for apart.
    Draft(Drafter, Mutex<Option<(String, String)>>),
}

/// Scores a test by the cosine between its source and the change.
///
/// `prepare` embeds the tests that it has not met. A query embeds the chunks that edit code, or all if none does.
pub struct Similarity {
    embedder: Box<dyn Embedder>,
    target: Target,
    cache: Cache,
    /// The vectors of the last query that are no test's: its chunks, and ids without a source.
    recent: Mutex<FxHashMap<u128, Vector>>,
}

impl Similarity {
    /// `embed`: the cosine with the closest chunk.
    pub fn closest_chunk(embedder: impl Embedder + 'static) -> Self {
        Self {
            embedder: Box::new(embedder),
            target: Target::ClosestChunk,
            cache: Cache::default(),
            recent: Mutex::default(),
        }
    }

    /// `embed-whole`: the cosine with the mean of the chunks.
    pub fn whole_change(embedder: impl Embedder + 'static) -> Self {
        Self { target: Target::WholeChange, ..Self::closest_chunk(embedder) }
    }

    /// `gar`: the cosine with a test that `drafter` writes for the change. That test is never run.
    pub fn nearest_to_draft(embedder: impl Embedder + 'static, drafter: Drafter) -> Self {
        Self { target: Target::Draft(drafter, Mutex::default()), ..Self::closest_chunk(embedder) }
    }

    fn draft(&self, query: &Query<'_>) -> Result<Option<String>> {
        let Target::Draft(drafter, last) = &self.target else { return Ok(None) };
        let (change, lock) = (change_text(query.change()), || last.lock().unwrap_or_else(PoisonError::into_inner));
        let known = lock().clone().filter(|(known, _)| *known == change);
        let draft = known.map_or_else(|| drafter(&change, query.cancel()), |(_, draft)| Ok(draft))?;
        *lock() = Some((change, draft.clone()));
        Ok(Some(draft))
    }

    /// Keeps the tests' vectors on disk, by model and content.
    pub fn with_cache(self, state: StateDir) -> Self {
        Self { cache: Cache::new(Some(&state), self.embedder.id()), ..self }
    }

    /// Vectors of length one, by the keys of their texts.
    fn embed(&self, texts: &[(u128, &str)], cancel: &Cancel) -> Result<Vec<(u128, Vector)>> {
        cancel.check()?;
        let (keys, texts): (Vec<_>, Vec<_>) = texts.iter().copied().unzip();
        let vectors = self.embedder.embed(&texts, cancel)?;
        if vectors.len() != texts.len() {
            return Err(self.misbehaved(format!("gave {} vectors for {} texts", vectors.len(), texts.len())));
        }
        if !vectors.iter().flatten().all(|value| value.is_finite()) {
            return Err(self.misbehaved("gave a number that is not finite".to_owned()));
        }
        Ok(keys.into_iter().zip(vectors.iter().map(|vector| unit(vector))).collect())
    }

    fn misbehaved(&self, how: String) -> Error {
        Error::other(format!("the embedder `{}` {how}", self.embedder.id()))
    }

    fn vectors(&self, texts: &[&str], cancel: &Cancel) -> Result<Vec<Vector>> {
        let keyed: Vec<_> = texts.iter().map(|text| (Cache::key(text), *text)).collect();
        let lock = || self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut others, mut missing) = (FxHashMap::default(), Vec::new());
        for &(key, text) in keyed.iter().filter(|(key, _)| self.cache.get(*key).is_none()) {
            match lock().get(&key) {
                Some(vector) => others.extend([(key, vector.clone())]),
                None => missing.push((key, text)),
            }
        }
        if !missing.is_empty() {
            others.extend(self.embed(&missing, cancel)?);
            lock().clone_from(&others);
        }
        let vectors: Vec<_> =
            keyed.iter().filter_map(|(key, _)| self.cache.get(*key).or(others.get(key)).cloned()).collect();
        if vectors.windows(2).any(|pair| pair[0].len() != pair[1].len()) {
            return Err(self.misbehaved("gave vectors of different widths".to_owned()));
        }
        Ok(vectors)
    }
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    // Several sums at once, so that the compiler can vectorise.
    let ((whole_a, rest_a), (whole_b, rest_b)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let lanes =
        whole_a.iter().zip(whole_b).fold([0.0; 8], |sums, (a, b)| std::array::from_fn(|at| sums[at] + a[at] * b[at]));
    lanes.into_iter().chain(rest_a.iter().zip(rest_b).map(|(a, b)| a * b)).sum()
}

fn unit(vector: &[f32]) -> Vector {
    let length = dot(vector, vector).sqrt().max(f32::MIN_POSITIVE);
    vector.iter().map(|value| value / length).collect()
}

impl Scorer for Similarity {
    fn name(&self) -> &str {
        match self.target {
            Target::ClosestChunk => "embed",
            Target::WholeChange => "embed-whole",
            Target::Draft(..) => "gar",
        }
    }

    fn prepare(&mut self, project: &Prepare<'_>) -> Result<()> {
        let listener = |event: Event<'_>| project.report(event);
        let mut missing: Vec<_> =
            project.snapshot().suite().tests().map(|test| (Cache::key(test.source()), test.source())).collect();
        let in_use: Vec<_> = missing.iter().map(|(key, _)| *key).collect();
        self.cache.refresh(&listener);
        missing.retain(|(key, _)| self.cache.get(*key).is_none());
        // Texts of one length batch well on a GPU.
        missing.sort_unstable_by_key(|(key, text)| (text.len(), *key));
        missing.dedup_by_key(|(key, _)| *key);
        for (number, group) in missing.chunks(GROUP).enumerate() {
            listener(Event::progress("embedding tests", number * GROUP, missing.len()));
            let vectors = self.embed(group, project.cancel())?;
            self.cache.add(vectors, &listener);
        }
        if !missing.is_empty() {
            listener(Event::progress("embedding tests", missing.len(), missing.len()));
            self.cache.tidy(&in_use, &listener);
        }
        Ok(())
    }

    fn score(&self, query: &Query<'_>) -> Result<Scores> {
        let chunks = telling_chunks(query.change());
        if chunks.is_empty() {
            return Ok(Scores::zeros(query.candidates().len()));
        }
        let (draft, is_by_chunk) = (self.draft(query)?, matches!(self.target, Target::ClosestChunk));
        let mut texts = match &draft {
            Some(draft) => vec![draft.as_str()],
            None => chunks.iter().map(|(_, chunk)| chunk.text()).collect(),
        };
        texts.extend(query.candidates().iter().map(test_text));
        let vectors = self.vectors(&texts, query.cancel())?;
        let (edits, tests) = vectors.split_at(texts.len() - query.candidates().len());
        let mut sum = vec![0.0; edits[0].len()];
        edits.iter().for_each(|edit| add(&mut sum, edit));
        let whole = [unit(&sum)];
        let targets = if is_by_chunk { edits } else { &whole };

        let mut scores = Scores::zeros(tests.len());
        for (at, test) in tests.iter().enumerate() {
            let cosines = targets.iter().map(|target| dot(target, test)).zip(&chunks);
            let Some((cosine, (position, chunk))) = cosines.min_by(|a, b| b.0.total_cmp(&a.0)) else { continue };
            scores.set(at, cosine.into());
            if is_by_chunk {
                scores.set_chunk(at, *position);
            }
            if query.wants_reasons() {
                let target = match &draft {
                    Some(draft) => format!("the draft {:?}", draft.trim().lines().next().unwrap_or_default()),
                    None if is_by_chunk => format!("the edit at {}:{}", chunk.path(), chunk.new_lines().start),
                    None => "the change".to_owned(),
                };
                scores.explain(at, format!("resembles {target} ({cosine:.2})"));
            }
        }
        Ok(scores)
    }
}

impl fmt::Debug for Similarity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Similarity").field("name", &self.name()).field("embedder", &self.embedder.id()).finish()
    }
}
