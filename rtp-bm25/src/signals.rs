//! Lexical signals: one field of the tests against one part of the change.

use std::sync::{Arc, PoisonError, RwLock};

use rtp_core::{Candidate, Chunk, Prepare, Query, Result, Scorer, Scores};

use crate::Parameters;
use crate::fields::Field;
use crate::index::Index;
use crate::parts::Part;
use crate::search::{Search, check_prepared};
use crate::terms::Analysis;

/// A change with more chunks than this is searched in as many runs of neighbouring chunks.
const MAX_SEARCHES: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Mode {
    /// All chunks make one query.
    Together,
    /// Each chunk is a query whose best test scores 1, and a test gets its best chunk's score.
    /// So a small chunk is not drowned out by a large one.
    BestChunk,
    Mean,
    /// All chunks make one query, against what the candidate's brackets hold.
    Cases,
}

/// The lexical signals of rtp's default ranking. Those on the same field share one index.
pub fn signals() -> Vec<Box<dyn Scorer>> {
    let mut all: Vec<Box<dyn Scorer>> = Vec::new();
    for field in [Field::Body, Field::Name, Field::Path, Field::Support] {
        let index = Arc::new(RwLock::new(Index::new(field, Analysis::Stemmed)));
        for part in [
            Part::Lines,
            Part::Context,
            Part::Names,
            Part::Owners,
            Part::Definitions,
            Part::File,
            Part::Strings,
            Part::Prose,
        ] {
            for mode in [Mode::Together, Mode::BestChunk, Mode::Mean, Mode::Cases] {
                if mode == Mode::Cases && field != Field::Body {
                    continue;
                }
                let name = format!("{field:?}-{part:?}-{mode:?}").to_lowercase();
                all.push(Box::new(Signal { name, index: index.clone(), part, mode }));
            }
        }
    }
    all.push(Box::new(Length));
    all
}

struct Signal {
    name: String,
    index: Arc<RwLock<Index>>,
    part: Part,
    mode: Mode,
}

impl Signal {
    fn search<'a>(&self, index: &'a Index, chunks: &[(usize, &'a Chunk)]) -> Search<'a> {
        let mut texts: Vec<&str> = chunks.iter().flat_map(|(_, chunk)| self.part.texts(chunk)).collect();
        // Several chunks of one function or file would each repeat its name.
        texts.sort_unstable();
        texts.dedup();
        Search::new(index, Parameters::FIELDS, texts)
    }

    fn document<'a>(&self, index: &Index, candidate: &'a Candidate) -> Vec<&'a str> {
        if self.mode == Mode::Cases {
            candidate.parameters().into_iter().collect()
        } else {
            index.field.of_candidate(candidate)
        }
    }

    fn reason(&self, field: Field, words: &str) -> String {
        match field {
            _ if self.mode == Mode::Cases => format!("its parameters have {words}"),
            Field::Body => format!("mentions {words}"),
            Field::Name => format!("its name has {words}"),
            Field::Path => format!("its path has {words}"),
            Field::Support => format!("its fixtures or helpers mention {words}"),
        }
    }
}

impl Scorer for Signal {
    fn name(&self) -> &str {
        &self.name
    }

    fn prepare(&mut self, project: &Prepare<'_>) -> Result<()> {
        self.index.write().unwrap_or_else(PoisonError::into_inner).prepare(project)
    }

    fn score(&self, query: &Query<'_>) -> Result<Scores> {
        let index = self.index.read().unwrap_or_else(PoisonError::into_inner);
        check_prepared(&index, query, &self.name)?;
        let (candidates, chunks) = (query.candidates(), self.part.chunks(query));
        let by_chunk = matches!(self.mode, Mode::BestChunk | Mode::Mean);
        let groups: Vec<_> =
            chunks.chunks(chunks.len().div_ceil(if by_chunk { MAX_SEARCHES } else { 1 }).max(1)).collect();
        let searches: Vec<_> = groups.iter().map(|group| self.search(&index, group)).collect();
        let mut best = vec![(0.0, 0); candidates.len()];
        for (group, search) in searches.iter().enumerate() {
            let found: Vec<f64> = match self.mode {
                Mode::Cases => candidates
                    .iter()
                    .map(|candidate| candidate.parameters().map_or(0.0, |case| search.score_of(&[case])))
                    .collect(),
                _ => search.scores(candidates).collect(),
            };
            let scale = if by_chunk { found.iter().copied().fold(f64::MIN_POSITIVE, f64::max) } else { 1.0 };
            for (best, score) in best.iter_mut().zip(found) {
                if self.mode == Mode::Mean {
                    best.0 += score / scale;
                } else if score / scale > best.0 {
                    *best = (score / scale, group);
                }
            }
        }
        let mut scores: Scores = best.iter().map(|(score, _)| *score).collect();
        for (at, &(_, group)) in best.iter().enumerate().filter(|(_, (score, _))| *score > 0.0) {
            let (position, chunk) = groups[group][0];
            if self.mode == Mode::BestChunk {
                scores.set_chunk(at, position);
            }
            if query.wants_reasons()
                && let Some(words) = searches[group].best_words(&self.document(&index, &candidates[at]))
            {
                let place = if groups.len() > 1 {
                    format!(" ({}:{})", chunk.path(), chunk.new_lines().start)
                } else {
                    String::new()
                };
                scores.explain(at, self.reason(index.field, &words) + &place);
            }
        }
        Ok(scores)
    }
}

/// A long test matches many words by chance, and runs much code; a blend decides which weighs more.
struct Length;

impl Scorer for Length {
    fn name(&self) -> &str {
        "length"
    }

    fn score(&self, query: &Query<'_>) -> Result<Scores> {
        let length = |candidate: &Candidate| Some((candidate.test()?.source().len() as f64 / 100.0).ln_1p());
        Ok(query.candidates().iter().map(length).collect())
    }
}
