//! Parsing, indexing, scoring and edit-to-ranking, on synthetic projects of three sizes.
//!
//! To measure a scorer of your own, add it to [`scorers`].

mod project;

use criterion::{BatchSize, BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use rtp::{Cancel, Change, Prepare, Query, Ranking, Scorer, ScorerOptions, Snapshot, SourceFile, Workspace};

const SIZES: [usize; 3] = [500, 5_000, 50_000];

fn scorers() -> Vec<fn() -> Box<dyn Scorer>> {
    vec![|| Box::new(rtp::bm25::Bm25::new()), || rtp::scorer("auto", &ScorerOptions::new()).unwrap()]
}

fn parse(files: &[(String, String)]) -> (Workspace, Snapshot) {
    let mut workspace = Workspace::in_memory();
    files.iter().for_each(|(path, text)| workspace.set_buffer(path, text));
    let snapshot = workspace.snapshot(&Cancel::new()).unwrap();
    (workspace, snapshot)
}

fn rank(scorer: &dyn Scorer, snapshot: &Snapshot, change: &Change) -> Ranking {
    Ranking::new(scorer, &Query::new(snapshot, change, &snapshot.candidates())).unwrap()
}

/// The scanner beside the parser that it stands in for.
fn outlining(criterion: &mut Criterion) {
    let text: String = project::files(SIZES[0]).into_iter().map(|(_, text)| text).collect();
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&tree_sitter_python::LANGUAGE.into()).unwrap();
    let mut group = criterion.benchmark_group("outlining");
    group.sample_size(20).throughput(Throughput::Bytes(text.len() as u64));
    group.bench_function("rtp", |bencher| bencher.iter(|| SourceFile::new("all.py", &text)));
    group.bench_function("tree-sitter", |bencher| bencher.iter(|| parser.parse(&text, None)));
}

fn ranking(criterion: &mut Criterion) {
    for size in SIZES {
        let files = project::files(size);
        let mut group = criterion.benchmark_group(format!("{size} tests"));
        group.sample_size(10).sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(size as u64));
        group.bench_function("parse", |bencher| bencher.iter_with_large_drop(|| parse(&files)));

        let (mut workspace, snapshot) = parse(&files);
        assert_eq!(snapshot.suite().len(), size);
        // One edit to the code, and one to its tests.
        let edit = |round: usize| [0, 1].map(|at| (files[at].0.as_str(), project::edited(&files[at].1, round)));
        let change_of = |edits: &[(&str, String)]| {
            Change::from_texts(
                edits.iter().zip(&files).map(|((path, after), (_, before))| (*path, Some(&**before), Some(&**after))),
            )
        };
        for make in scorers() {
            let mut scorer = make();
            let name = scorer.name().to_owned();
            let prepared =
                |mut scorer: Box<dyn Scorer>| scorer.prepare(&Prepare::new(&snapshot)).map(|()| scorer).unwrap();
            group.bench_function(BenchmarkId::new("index", &name), |bencher| {
                bencher.iter_batched(make, prepared, BatchSize::PerIteration)
            });

            let mut round = 0;
            let mut next_edit = |scorer: &mut dyn Scorer| {
                round += 1;
                let edits = edit(round);
                edits.iter().for_each(|(path, text)| workspace.set_buffer(path, text));
                let snapshot = workspace.snapshot(&Cancel::new()).unwrap();
                scorer.prepare(&Prepare::new(&snapshot)).unwrap();
                (snapshot, change_of(&edits))
            };
            let (current, change) = next_edit(&mut scorer);
            group.bench_function(BenchmarkId::new("score", &name), |bencher| {
                bencher.iter(|| rank(&scorer, &current, &change))
            });
            group.bench_function(BenchmarkId::new("edit to ranking", &name), |bencher| {
                bencher.iter(|| {
                    let (snapshot, change) = next_edit(&mut scorer);
                    rank(&scorer, &snapshot, &change)
                });
            });
        }
    }
}

criterion_group!(benches, outlining, ranking);
criterion_main!(benches);
