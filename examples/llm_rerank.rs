//! Lets a language model reorder BM25's five best tests of the sample project, and shows which tokens decided:
//! `cargo run --release --features llm --example llm_rerank [MODEL]`.

use rtp::bm25::Bm25;
use rtp::llm::{Decoder, Likelihood};
use rtp::{Cancel, Change, Device, Prepare, Query, Ranking, Rerank, Result, Scorer, Workspace};

const TOP: usize = 5;

fn main() -> Result<()> {
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/bookshop");
    let snapshot = Workspace::open(root).snapshot(&Cancel::new())?;
    let change = Change::from_patch(include_bytes!("bookshop/change.patch"), root)?;

    let decoder = Decoder::load(std::env::args().nth(1).as_deref().unwrap_or("smollm"), Device::Auto, &|_| {})?;
    let mut scorer = Rerank::new(Bm25::new(), Likelihood::pmi(decoder), TOP);
    scorer.prepare(&Prepare::new(&snapshot))?;
    let ranking = Ranking::new(&scorer, &Query::new(&snapshot, &change, &snapshot.candidates()).with_reasons())?;
    for entry in ranking.entries().iter().take(TOP) {
        println!("{}\n    {}", entry.id(), entry.reasons().join("\n    "));
    }
    Ok(())
}
