//! BM25 alone. It prints the documents and queries, and then times all queries for each line of its input.

use rtp::bm25::Bm25;
use rtp::{Cancel, Change, Chunk, Prepare, Query, Ranking, Scorer, TestCase, Workspace};
use serde_json::json;

use crate::{Result, Site, timed};

pub fn run(project: &str, count: usize) -> Result<()> {
    let snapshot = Workspace::open(project).snapshot(&Cancel::new())?;
    let mut scorer = Bm25::new();
    scorer.prepare(&Prepare::new(&snapshot))?;
    let change = |site: &Site| Change::from_texts([(site.file.path(), Some(site.file.text()), Some(&*site.edited(0)))]);
    let changes: Vec<Change> = Site::draw(&snapshot, false, count)?.iter().map(change).collect();

    let documents: Vec<&str> = snapshot.suite().tests().map(TestCase::source).collect();
    let queries: Vec<String> = changes.iter().map(|change| change.chunks().iter().map(Chunk::text).collect()).collect();
    println!("{}", json!({ "documents": documents, "queries": queries }));

    let candidates = snapshot.candidates();
    let times = |answer: &dyn Fn(&Query<'_>) -> rtp::Result<usize>| -> Result<Vec<f64>> {
        let time = |change| {
            let (answered, time) = timed(|| Ok(answer(&Query::new(&snapshot, change, &candidates))?))?;
            assert_eq!(answered, documents.len());
            Ok(time)
        };
        changes.iter().map(time).collect()
    };
    for line in std::io::stdin().lines() {
        line?;
        let scored = times(&|query| Ok(scorer.score(query)?.len()))?;
        let sorted = times(&|query| Ok(Ranking::new(&scorer, query)?.entries().len()))?;
        println!("{}", json!({ "scored": scored, "sorted": sorted }));
    }
    Ok(())
}
