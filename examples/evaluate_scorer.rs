//! Measures a scorer of your own against BM25 and file order, on a dataset that `rtp study` wrote.
//!
//! ```text
//! cargo run --example evaluate_scorer -- DATASET.jsonl CLONE [REPORT.html]
//! ```

use std::error::Error;
use std::process::ExitCode;

use rtp::eval::{Dataset, Evaluation, Subject};
use rtp::{Candidate, Query, Scorer, ScorerOptions, Scores};

/// Counts how many of the changed functions and classes a test mentions by name.
struct Mentions;

impl Scorer for Mentions {
    fn name(&self) -> &str {
        "mentions"
    }

    fn score(&self, query: &Query<'_>) -> rtp::Result<Scores> {
        let definitions = query.change().chunks().iter().flat_map(|chunk| chunk.definitions());
        let names: Vec<&str> = definitions.map(|definition| definition.name()).collect();
        // A test whose source is unknown gets no score, which is not the same as zero.
        let mentions = |candidate: &Candidate| {
            let source = candidate.test()?.source();
            Some(names.iter().filter(|name| source.contains(**name)).count() as f64)
        };
        Ok(query.candidates().iter().map(mentions).collect())
    }
}

fn evaluate() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [dataset, clone, page @ ..] = &arguments[..] else {
        return Err("usage: evaluate_scorer DATASET.jsonl CLONE [REPORT.html]".into());
    };
    let subject = Subject::new(Dataset::read(dataset)?, clone)?;

    // The report subtracts each of the others from the first.
    let mut evaluation = Evaluation::new().with_scorer("mentions", || Ok(Mentions));
    for name in ["bm25", "file-order"] {
        evaluation =
            evaluation.with_scorer(name, move || rtp::scorer(name, &ScorerOptions::new()).map_err(rtp::Error::other));
    }
    let report = evaluation.run(&[subject])?;

    print!("{}", report.to_text());
    if let Some(page) = page.first() {
        std::fs::write(page, report.to_html())?;
    }
    Ok(())
}

fn main() -> ExitCode {
    evaluate().map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
