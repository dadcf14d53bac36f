//! Ranks the tests of a git checkout for the work in progress.
//!
//! `cargo run --example rank_checkout -- path/to/project`

use rtp::{Cancel, Comparison, Prepare, Query, Ranking, Repository, Settings, StateDir, Workspace};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let root = std::env::args().nth(1).ok_or("usage: rank_checkout PROJECT")?;

    let change = Repository::discover(&root)?.change(&Comparison::new())?;
    let mut workspace = Workspace::open(&root).with_cache(StateDir::locate(&root));
    let snapshot = workspace.snapshot(&Cancel::new())?;

    let settings = Settings::load(&workspace)?;
    let mut scorer = rtp::scorer(settings.scorer(), &settings.scorer_options(&root))?;
    scorer.prepare(&Prepare::new(&snapshot))?;

    let candidates = snapshot.candidates();
    let query = Query::new(&snapshot, &change, &candidates);
    let mut ranking = Ranking::new(&scorer, &query)?;
    ranking.explain(&scorer, &query, 10)?;

    println!("For {}:", change.description());
    for entry in ranking.entries().iter().take(10) {
        println!("{}  {}", entry.id(), entry.reasons().join("; "));
    }
    Ok(())
}
