//! Times one scorer that runs a model on a checkout's tests, for `benches/compare/model_speed.py`.
//!
//! Its arguments are `PROJECT SCORER MODEL cpu|gpu TESTS`. It prints the seconds without loading, and the texts, as JSON.

use std::error::Error;
use std::sync::Arc;
use std::time::Instant;

use rtp::embed::{Embedder, Encoder, Similarity};
use rtp::llm::{Decoder, Likelihood, Writer};
use rtp::{Cancel, Comparison, Device, Query, Ranking, Repository, Scorer, Workspace};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [project, name, model, device, tests] = &arguments[..] else {
        return Err("usage: model_speed PROJECT SCORER MODEL cpu|gpu TESTS".into());
    };
    let (device, cancel) = (if device == "gpu" { Device::Gpu } else { Device::Cpu }, Cancel::new());
    let change = Repository::discover(project)?.change(&Comparison::new())?;
    let snapshot = Workspace::open(project).snapshot(&cancel)?;
    let mut candidates = snapshot.candidates();
    // Tests from all over the suite, and no methods, so that every scorer reads their sources as they are.
    candidates.retain(|candidate| candidate.test().is_some_and(|test| !test.source().starts_with([' ', '\t'])));
    let step = candidates.len().div_ceil(tests.parse::<std::num::NonZeroUsize>()?.get()).max(1);
    let candidates: Vec<_> = candidates.into_iter().step_by(step).collect();
    let sources: Vec<_> = candidates.iter().filter_map(|candidate| Some(candidate.test()?.source())).collect();

    let encoder = |model: &str| Encoder::load(model, device, &|_| {}).map(Arc::new);
    let decoder = || Decoder::load(model, device, &|_| {}).map(Arc::new);
    let make: Box<dyn Fn() -> Box<dyn Scorer>> = match name.as_str() {
        "embed" | "embed-whole" => {
            let make = if name == "embed" { Similarity::closest_chunk } else { Similarity::whole_change };
            let encoder = encoder(model)?;
            Box::new(move || Box::new(make(encoder.clone())))
        }
        "llm" | "llm-pmi" => {
            let (make, decoder) = (if name == "llm" { Likelihood::plain } else { Likelihood::pmi }, decoder()?);
            Box::new(move || Box::new(make(decoder.clone())))
        }
        "gar" => {
            let (encoder, decoder) = (encoder("minilm")?, decoder()?);
            Box::new(move || {
                let writer = Writer::new(decoder.clone());
                let drafter = Box::new(move |change: &str, cancel: &Cancel| writer.draft_test(change, cancel));
                Box::new(Similarity::nearest_to_draft(encoder.clone(), drafter))
            })
        }
        _ => return Err(format!("`{name}` runs no model").into()),
    };
    // A GPU compiles kernels for each shape that it meets, so it gets the same work once before.
    let warm_up = if device == Device::Gpu { &candidates[..] } else { &candidates[..candidates.len().min(2)] };
    Ranking::new(make().as_ref(), &Query::new(&snapshot, &change, warm_up))?;
    let (scorer, start) = (make(), Instant::now());
    Ranking::new(scorer.as_ref(), &Query::new(&snapshot, &change, &candidates))?;
    let seconds = start.elapsed().as_secs_f64();

    let vectors = if name == "embed" { encoder(model)?.embed(&sources, &cancel)? } else { Vec::new() };
    let chunks: Vec<_> = change.chunks().iter().map(|chunk| chunk.text()).collect();
    println!("{}", serde_json::json!({ "seconds": seconds, "chunks": chunks, "tests": sources, "vectors": vectors }));
    Ok(())
}
