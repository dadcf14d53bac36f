//! Lexical signals: one field of the tests against one part of the change.

use std::sync::{Arc, PoisonError, RwLock};

use rayon::prelude::*;
use rtp_core::{Candidate, Chunk, Prepare, Query, Result, Scorer, Scores, Snapshot};

use crate::Parameters;
use crate::fields::Field;
use crate::ids::{Documents, IdsCache, case_of};
use crate::index::Index;
use crate::jargon::{Jargon, JargonCache};
use crate::parts::Part;
use crate::search::{Search, check_prepared};
use crate::size::{Length, ManyCases, PlainCase};
use crate::terms::Analysis;

/// An edit with more chunks than this is searched in as many runs of neighbouring chunks.
const MAX_SEARCHES: usize = 32;
/// The edits of a change with more chunks than this share [`SHARED_SEARCHES`] evenly, since each search visits
/// much of the suite.
const SWEEPING: usize = 2_000;
const SHARED_SEARCHES: usize = 128;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    /// All chunks make one query.
    Together,
    /// Each chunk is a query whose best test scores 1, and a test gets its best chunk's score.
    /// So a small chunk is not drowned out by a large one.
    BestChunk,
    /// All chunks make one query, against [what tells the candidate from its siblings](case_of).
    Parameters,
}

/// The lexical signals of rtp's default ranking. They share their indexes, so preparing the first prepares them all.
///
/// | Signal | Matches the test's | Against |
/// |---|---|---|
/// | `body-chunk` | source | Each chunk in its context; the best one counts |
/// | `body-lines` | source | The added and removed lines |
/// | `body-strings` | source | The quoted text in those lines |
/// | `body-file` | source | The changed file's path |
/// | `body-intent` | source | The edits to tests, comments and documentation |
/// | `body-function` | source | The whole of the edited functions |
/// | `body-owner` | source | The names of the edited definitions and of their classes |
/// | `case-lines` | parameters | The added and removed lines |
/// | `case-definition` | parameters | The names of the edited definitions and of their classes |
/// | `case-intent` | parameters | The lines added to tests, and the paths of their changed data |
/// | `name-context` | name and class | All chunks in their context |
/// | `name-definition` | name and class | The edited definition's name |
/// | `path-file` | path | The changed file's path |
/// | `path-definition` | path | The names of the edited definitions and of their classes |
/// | `support-context` | fixtures and helpers | All chunks in their context |
///
/// For a test that has no source, such as one that a plugin makes from a data file, its whole id stands for its
/// parameters. `length`, `plain-case` and `many-cases` follow these, and score a test by its size alone.
pub fn signals() -> Vec<Box<dyn Scorer>> {
    let indexes = Arc::new(RwLock::new(Field::ALL.map(|field| Index::new(field, Analysis::Stemmed))));
    let table = [
        ("body-chunk", Field::Body, Part::Surroundings, Mode::BestChunk),
        ("body-lines", Field::Body, Part::Lines, Mode::Together),
        ("body-strings", Field::Body, Part::Strings, Mode::Together),
        ("body-file", Field::Body, Part::File, Mode::BestChunk),
        ("body-intent", Field::Body, Part::Intent, Mode::Together),
        ("case-lines", Field::Body, Part::Lines, Mode::Parameters),
        ("case-definition", Field::Body, Part::QualifiedNames, Mode::Parameters),
        ("case-intent", Field::Body, Part::NewCases, Mode::Parameters),
        ("body-function", Field::Body, Part::Functions, Mode::Together),
        ("body-owner", Field::Body, Part::QualifiedNames, Mode::Together),
        ("path-definition", Field::Path, Part::QualifiedNames, Mode::Together),
        ("name-context", Field::Name, Part::Context, Mode::Together),
        ("name-definition", Field::Name, Part::Names, Mode::BestChunk),
        ("path-file", Field::Path, Part::File, Mode::Together),
        ("support-context", Field::Support, Part::Context, Mode::Together),
    ];
    let (jargon, ids) = (Arc::new(JargonCache::default()), Arc::new(IdsCache::default()));
    let matches = table.map(|(name, field, part, mode)| {
        Box::new(Signal { name, indexes: indexes.clone(), jargon: jargon.clone(), ids: ids.clone(), field, part, mode })
            as _
    });
    matches
        .into_iter()
        .chain([Box::new(Length::default()) as _, Box::new(PlainCase) as _, Box::new(ManyCases) as _])
        .collect()
}

struct Signal {
    name: &'static str,
    indexes: Arc<RwLock<[Index; Field::ALL.len()]>>,
    jargon: Arc<JargonCache>,
    ids: Arc<IdsCache>,
    field: Field,
    part: Part,
    mode: Mode,
}

impl Signal {
    fn search<'a>(
        &self,
        index: &'a Index,
        chunks: &[(usize, &'a Chunk)],
        jargon: Option<&Jargon>,
        cases: Option<&Documents>,
        snapshot: &Snapshot,
    ) -> Search<'a> {
        let mut texts: Vec<&str> = chunks.iter().flat_map(|(_, chunk)| self.part.texts(chunk, snapshot)).collect();
        // Several chunks of one function or file would each repeat its name.
        texts.sort_unstable();
        texts.dedup();
        if let Some(cases) = cases {
            return Search::among(cases, index, texts);
        }
        Search::new(index, Parameters::FIELDS, texts).weighted(|term| jargon.map_or(1.0, |jargon| jargon.worth(term)))
    }

    /// How a reason begins, and the words that it lists.
    fn reason<'a>(
        &self,
        search: &Search<'a>,
        candidate: &Candidate,
        snapshot: &Snapshot,
    ) -> Option<(&'static str, Vec<&'a str>)> {
        if self.mode == Mode::Parameters {
            let phrase = if candidate.test().is_some() { "its parameters have" } else { "its name has" };
            return Some((phrase, search.best_words(&case_of(candidate)?)?));
        }
        let phrase = match self.field {
            Field::Body => "mentions",
            Field::Name => "its name has",
            Field::Path => "its path has",
            Field::Support => "its fixtures or helpers mention",
        };
        Some((phrase, search.best_words(&self.field.of_candidate(candidate, snapshot))?))
    }

    fn matches(&self, query: &Query<'_>) -> Result<Scores> {
        let indexes = self.indexes.read().unwrap_or_else(PoisonError::into_inner);
        let index = &indexes[self.field as usize];
        check_prepared(index, query, self.name)?;
        let (candidates, chunks) = (query.candidates(), self.part.chunks(query));
        let mut scores = Scores::zeros(candidates.len());
        let ids = self.ids.of(query);
        let cases = ids.as_ref().filter(|_| self.mode == Mode::Parameters).map(|ids| &ids.cases);
        if self.mode == Mode::Parameters && cases.is_none_or(|cases| cases.len() == 0) {
            return Ok(scores);
        }
        let by_chunk = self.mode == Mode::BestChunk;
        let reads_code =
            matches!(self.part, Part::Lines | Part::Surroundings | Part::Functions) && self.mode != Mode::Parameters;
        let jargon = reads_code.then(|| self.jargon.of(chunks.iter().map(|(_, chunk)| *chunk)));
        let most = if by_chunk { most_searches(query) } else { 1 };
        let groups: Vec<_> = chunks.chunks(chunks.len().div_ceil(most).max(1)).collect();
        let searches: Vec<_> =
            groups.iter().map(|group| self.search(index, group, jargon.as_deref(), cases, query.snapshot())).collect();

        let hits = searches.iter().map(|search| {
            let (mut hits, top) = match cases {
                Some(cases) => (search.hits_in(cases, vec![0.0; candidates.len()]), 1.0),
                None => search.hits(query, ids.as_ref().map(|ids| &ids.unindexed[self.field as usize])),
            };
            if by_chunk && top > 0.0 {
                hits.iter_mut().for_each(|(_, score)| *score /= top);
            }
            hits
        });
        for (candidate, score, at) in best_hits(hits, candidates.len()) {
            scores.set(candidate, score);
            let (position, chunk) = groups[at][0];
            let tells_chunk = self.part == Part::Surroundings;
            if tells_chunk {
                scores.set_chunk(candidate, position);
            }
            if query.wants_reasons_for(candidate)
                && let Some((phrase, words)) = self.reason(&searches[at], &candidates[candidate], query.snapshot())
            {
                let names_place = tells_chunk && groups.len() > 1;
                let place = names_place.then(|| format!("{}:{}", chunk.path(), chunk.new_lines().start));
                scores.explain_with_words(candidate, phrase, &words, place);
            }
        }
        Ok(scores)
    }
}

fn most_searches(query: &Query<'_>) -> usize {
    let is_sweeping = query.whole_change().chunks().len() > SWEEPING;
    if is_sweeping { (SHARED_SEARCHES / query.edit_count()).clamp(1, MAX_SEARCHES) } else { MAX_SEARCHES }
}

/// The candidates that any of the `searches` found, in order, each with its best score and the first search to give it.
fn best_hits(
    searches: impl ExactSizeIterator<Item = Vec<(usize, f64)>>,
    candidates: usize,
) -> Vec<(usize, f64, usize)> {
    if searches.len() <= 1 {
        return searches.flatten().map(|(candidate, score)| (candidate, score, 0)).collect();
    }
    let mut best = vec![(0.0, 0); candidates];
    for (at, hits) in searches.enumerate() {
        for (candidate, score) in hits {
            if score > best[candidate].0 {
                best[candidate] = (score, at);
            }
        }
    }
    let found = best.into_iter().enumerate().filter(|(_, (score, _))| *score > 0.0);
    found.map(|(candidate, (score, at))| (candidate, score, at)).collect()
}

impl Scorer for Signal {
    fn name(&self) -> &str {
        self.name
    }

    fn prepare(&mut self, project: &Prepare<'_>) -> Result<()> {
        let mut indexes = self.indexes.write().unwrap_or_else(PoisonError::into_inner);
        if indexes.iter().all(|index| index.version == project.snapshot().version()) {
            return Ok(());
        }
        let together = if indexes[0].is_close_to(project.snapshot().suite()) { indexes.len() } else { 1 };
        indexes.par_iter_mut().with_min_len(together).try_for_each(|index| index.prepare(project))
    }

    fn score(&self, query: &Query<'_>) -> Result<Scores> {
        if !matches!(self.part, Part::Intent | Part::NewCases) {
            return self.matches(query);
        }
        query.once_for_all_edits(self.name, || Ok(self.matches(query)?.with_strength(query.strength_of_intent())))
    }
}
