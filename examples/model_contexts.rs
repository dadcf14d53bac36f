//! Measures what an encoder should read beside the changed lines, for `datasets/model_figures.py`.
//!
//! Its arguments are `MODEL DATASET CLONE`, and it prints the report as JSON.

use std::collections::{BTreeSet, HashMap};
use std::error::Error;
use std::sync::{Arc, Mutex, PoisonError};

use rtp::embed::{Embedder, Encoder};
use rtp::eval::{Dataset, Evaluation, Subject};
use rtp::{Cancel, Chunk, ChunkKind, Definition, Device, Query, Scorer, Scores, Snapshot};

/// A comment this many lines from an edit is near it.
const NEAR: usize = 10;
const MAX_USED_DEFINITIONS: usize = 4;
const LINES_OF_A_USED_DEFINITION: usize = 8;

type Context = fn(&Chunk, &Snapshot) -> String;

const CONTEXTS: [(&str, Context); 5] = [
    ("blocks", |chunk, _| chunk.text().to_owned()),
    ("nothing", |chunk, _| [chunk.removed(), chunk.added()].concat()),
    ("definition", with_definition),
    ("comments", with_comments),
    ("used", with_used_definitions),
];

fn with_definition(chunk: &Chunk, _: &Snapshot) -> String {
    let inner = chunk.definitions().iter().find(|definition| definition.parent().is_some());
    [chunk.text(), inner.map_or("", Definition::source)].concat()
}

/// The Python comments near the edit, and the docstring of its definition.
fn with_comments(chunk: &Chunk, snapshot: &Snapshot) -> String {
    let (text, lines) = (snapshot.file(chunk.path()).map_or("", |file| file.text()), chunk.new_lines());
    let near = text.lines().take(lines.end as usize + NEAR - 1).skip((lines.start as usize - 1).saturating_sub(NEAR));
    let comments = near.filter(|line| line.trim_start().starts_with('#'));
    let docstring = chunk.definitions().first().and_then(|definition| definition.source().split("\"\"\"").nth(1));
    [chunk.text()].into_iter().chain(comments).chain(docstring).collect::<Vec<_>>().join("\n")
}

/// The start of each definition that the added lines name.
fn with_used_definitions(chunk: &Chunk, snapshot: &Snapshot) -> String {
    let mut seen = BTreeSet::new();
    let names = chunk.added().split(|c: char| !c.is_alphanumeric() && c != '_').filter(|name| seen.insert(*name));
    let find = |name| {
        let file = snapshot.file(chunk.path())?;
        let found = snapshot.resolve(file, name).or_else(|| file.definitions_named(name).next())?;
        (found.parent().is_some() && !chunk.definitions().contains(&found)).then_some(found)
    };
    let used: Vec<_> = names.filter_map(find).take(MAX_USED_DEFINITIONS).collect();
    let starts = used.iter().flat_map(|definition| definition.source().lines().take(LINES_OF_A_USED_DEFINITION));
    [chunk.text()].into_iter().chain(starts).collect::<Vec<_>>().join("\n")
}

/// An encoder that embeds each text once, to a vector of length one.
struct Vectors(Encoder, Mutex<HashMap<String, Arc<[f32]>>>);

impl Vectors {
    fn of(&self, texts: &[&str]) -> rtp::Result<Vec<Arc<[f32]>>> {
        let mut known = self.1.lock().unwrap_or_else(PoisonError::into_inner);
        let new =
            Vec::from_iter(texts.iter().copied().filter(|text| !known.contains_key(*text)).collect::<BTreeSet<_>>());
        for (text, vector) in new.iter().zip(self.0.embed(&new, &Cancel::new())?) {
            let length = dot(&vector, &vector).sqrt();
            known.insert((*text).to_owned(), vector.iter().map(|value| value / length).collect());
        }
        Ok(texts.iter().map(|text| known[*text].clone()).collect())
    }
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The scorer `embed`, with another text for each chunk.
struct InContext(Arc<Vectors>, Context);

impl Scorer for InContext {
    fn name(&self) -> &str {
        "embed"
    }

    fn score(&self, query: &Query<'_>) -> rtp::Result<Scores> {
        let (code, others): (Vec<_>, _) =
            query.change().chunks().iter().partition(|chunk| chunk.kind() == ChunkKind::Code);
        let chunks = if code.is_empty() { others } else { code };
        let edits: Vec<_> = chunks.iter().map(|chunk| self.1(chunk, query.snapshot())).collect();
        let edits = self.0.of(&edits.iter().map(String::as_str).collect::<Vec<_>>())?;
        let sources =
            query.candidates().iter().map(|candidate| candidate.test().map_or(candidate.id(), |test| test.source()));
        let closest = |test: &Arc<[f32]>| edits.iter().map(|edit| dot(edit, test)).fold(-1.0, f32::max);
        Ok(self.0.of(&sources.collect::<Vec<_>>())?.iter().map(closest).map(f64::from).collect())
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [model, dataset, clone] = &arguments[..] else {
        return Err("usage: model_contexts MODEL DATASET CLONE".into());
    };
    let vectors = &Arc::new(Vectors(Encoder::load(model, Device::Auto, &|_| {})?, Mutex::default()));
    let evaluation = CONTEXTS.into_iter().fold(Evaluation::new(), |evaluation, (name, context)| {
        evaluation.with_scorer(name, move || Ok(InContext(vectors.clone(), context)))
    });
    print!("{}", evaluation.run(&[Subject::new(Dataset::read(dataset)?, clone)?])?.to_json());
    Ok(())
}
