//! A scorer of your own, blended with BM25. The scorer itself needs only `rtp-core`.
//!
//! `cargo run --example custom_scorer`

use rtp::bm25::Bm25;
use rtp::{Blend, Cancel, Change, Prepare, Query, Ranking, Result, Scorer, Scores, Weight, Workspace};

/// Favours `test_cart.py` when `cart.py` changed.
struct Namesake;

impl Scorer for Namesake {
    fn name(&self) -> &str {
        "namesake"
    }

    fn score(&self, query: &Query<'_>) -> Result<Scores> {
        let changed: Vec<_> = query.change().files().iter().filter_map(|file| file.path().rsplit('/').next()).collect();
        let mut scores = Scores::absent(query.candidates().len());
        for (index, candidate) in query.candidates().iter().enumerate() {
            // Without its source we cannot tell, so the score stays absent.
            let Some(test) = candidate.test() else { continue };
            let namesake = changed.iter().find(|name| test.path().ends_with(&format!("test_{name}")));
            scores.set(index, f64::from(namesake.is_some()));
            if let Some(name) = namesake {
                scores.explain(index, format!("named after {name}"));
            }
        }
        Ok(scores)
    }
}

fn main() -> Result<()> {
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/bookshop");
    let snapshot = Workspace::open(root).snapshot(&Cancel::new())?;
    let change = Change::from_patch(include_bytes!("bookshop/change.patch"), root)?;

    let mut scorer =
        Blend::new("mine").with(Namesake, Weight::new(1.0, 0.0, 0.5)).with(Bm25::new(), Weight::new(2.0, 0.0, 0.0));
    scorer.prepare(&Prepare::new(&snapshot))?;
    let ranking = Ranking::new(&scorer, &Query::new(&snapshot, &change, &snapshot.candidates()).with_reasons())?;
    for entry in ranking.entries().iter().take(5) {
        println!("{}  {}", entry.id(), entry.reasons().join("; "));
    }
    Ok(())
}
