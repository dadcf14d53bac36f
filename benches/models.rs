//! Each scorer that runs a model, on the CPU and on a GPU if there is one. It downloads `minilm` and `smollm`.

#[path = "scorers/project.rs"]
mod project;

use std::sync::Arc;

use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use rtp::embed::{Encoder, Similarity};
use rtp::llm::{Decoder, Likelihood};
use rtp::{Cancel, Change, Device, Prepare, Query, Ranking, Scorer, Workspace};

const TESTS: usize = 25;
/// A language model is meant for the first few tests of a cheap scorer.
const RERANKED: usize = 8;

fn models(criterion: &mut Criterion) {
    let files = project::files(TESTS);
    let mut workspace = Workspace::in_memory();
    files.iter().for_each(|(path, text)| workspace.set_buffer(path, text));
    let snapshot = workspace.snapshot(&Cancel::new()).unwrap();
    let candidates = snapshot.candidates();
    // Each round has another change, since the scorers remember the last.
    let mut round = 0;
    let mut rank = |scorer: &dyn Scorer, tests: usize| {
        round += 1;
        let (path, before) = &files[0];
        let change = Change::from_texts([(&**path, Some(&**before), Some(&*project::edited(before, round)))]);
        Ranking::new(scorer, &Query::new(&snapshot, &change, &candidates[..tests])).unwrap()
    };

    for (device, name) in [(Device::Cpu, "cpu"), (Device::Gpu, "gpu")] {
        let encoder = match Encoder::load("minilm", device, &|event| eprintln!("{event:?}")) {
            Ok(encoder) => Arc::new(encoder),
            Err(error) => {
                eprintln!("{name} is skipped: {error}");
                continue;
            }
        };
        let mut group = criterion.benchmark_group(name);
        group.sample_size(10).sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(TESTS as u64));
        for make in [Similarity::closest_chunk, Similarity::whole_change] {
            let prepared = || {
                let mut scorer = make(encoder.clone());
                scorer.prepare(&Prepare::new(&snapshot)).unwrap();
                scorer
            };
            let scorer = prepared();
            group.bench_function(BenchmarkId::new("index", scorer.name()), |bencher| bencher.iter(prepared));
            group.bench_function(BenchmarkId::new("score", scorer.name()), |bencher| {
                bencher.iter(|| rank(&scorer, TESTS))
            });
        }
        let decoder = Arc::new(Decoder::load("smollm", device, &|_| {}).unwrap());
        group.throughput(Throughput::Elements(RERANKED as u64));
        for scorer in [Likelihood::plain(decoder.clone()), Likelihood::pmi(decoder)] {
            group.bench_function(BenchmarkId::new("score", scorer.name()), |bencher| {
                bencher.iter(|| rank(&scorer, RERANKED))
            });
        }
    }
}

criterion_group!(benches, models);
criterion_main!(benches);
