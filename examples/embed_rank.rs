//! Ranks the sample project by embeddings: `cargo run --release --features embed --example embed_rank [MODEL]`.

use rtp::embed::{Encoder, Similarity};
use rtp::{Cancel, Change, Device, Event, Prepare, Query, Ranking, Result, Scorer, Workspace};

fn main() -> Result<()> {
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/bookshop");
    let snapshot = Workspace::open(root).snapshot(&Cancel::new())?;
    let change = Change::from_patch(include_bytes!("bookshop/change.patch"), root)?;

    let model = std::env::args().nth(1).unwrap_or("minilm".to_owned());
    let encoder = Encoder::load(&model, Device::Auto, &|event| {
        if let Event::Note(note) = event {
            eprintln!("{note}");
        }
    })?;
    let mut scorer = Similarity::closest_chunk(encoder);
    scorer.prepare(&Prepare::new(&snapshot))?;
    let ranking = Ranking::new(&scorer, &Query::new(&snapshot, &change, &snapshot.candidates()).with_reasons())?;
    for entry in ranking.entries().iter().take(5) {
        println!("{}  {}", entry.id(), entry.reasons().join("; "));
    }
    Ok(())
}
