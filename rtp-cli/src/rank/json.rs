//! A ranking as JSON. These types are the wire format: they may gain fields, and nothing else.

use rtp::{Change, Ranked, Subset};
use serde::Serialize;

use crate::Failure;

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    scorer: &'a str,
    change: ChangeSummary<'a>,
    /// How many tests were ranked, before `--top`.
    total: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    subset: Option<Subset>,
    tests: Vec<Test<'a>>,
}

#[derive(Serialize)]
struct ChangeSummary<'a> {
    description: &'a str,
    chunks: Vec<Chunk<'a>>,
}

#[derive(Serialize)]
struct Chunk<'a> {
    path: &'a str,
    line: u32,
    added: usize,
    removed: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<&'a str>,
}

#[derive(Serialize)]
struct Test<'a> {
    rank: usize,
    id: &'a str,
    path: Option<&'a str>,
    line: Option<u32>,
    score: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasons: Option<&'a [String]>,
}

pub fn render<'a>(
    change: &'a Change,
    scorer: &str,
    entries: &'a [Ranked],
    total: usize,
    subset: Option<Subset>,
    explain: bool,
) -> Result<String, Failure> {
    let chunk = |chunk: &'a rtp::Chunk| Chunk {
        path: chunk.path(),
        line: chunk.new_lines().start,
        added: chunk.new_lines().len(),
        removed: chunk.old_lines().len(),
        text: explain.then(|| chunk.text()),
    };
    let test = |(rank, entry): (usize, &'a Ranked)| Test {
        rank,
        id: entry.id(),
        path: entry.test().map(|test| test.path()),
        line: entry.test().map(|test| *test.lines().start()),
        score: entry.score(),
        reasons: explain.then(|| entry.reasons()),
    };
    let change =
        ChangeSummary { description: change.description(), chunks: change.chunks().iter().map(chunk).collect() };
    let document = Document {
        version: FORMAT_VERSION,
        scorer,
        change,
        total,
        subset,
        tests: (1..).zip(entries).map(test).collect(),
    };
    serde_json::to_string_pretty(&document).map(|text| text + "\n").map_err(Failure::environment)
}
