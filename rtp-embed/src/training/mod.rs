//! Contrastive training: an edit is pulled toward the tests that noticed it, and pushed from those that did not.
//!
//! This serves `rtp train`, and may change in any release. The folders that it writes stay loadable.

mod folder;
mod loss;
mod optimizer;
mod static_student;
mod top_layers;

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rtp_core::{Cancel, Device, Error, Event, Result};
use rtp_nn::{Engine, Listener, ModelFiles, Tensor};
use serde::Serialize;

use self::folder::Folder;
pub use self::folder::OccupiedFolder;
use self::loss::Step;
use self::optimizer::{Optimizer, Parameter};
use self::static_student::StaticStudent;
use self::top_layers::TopLayers;
use crate::encoder::PRESETS;

/// The most work that a kill loses.
const SAVE_EVERY: Duration = Duration::from_secs(20);

/// What to learn from one fault, or from one edit of a recorded run. No list may be empty.
#[derive(Clone, Debug, Serialize)]
pub struct Example {
    /// The texts of the chunks, any one of which may hold the fault.
    pub edits: Vec<Arc<str>>,
    /// The sources of tests that failed for it or ran it, the likeliest first.
    pub noticing: Vec<Arc<str>>,
    /// Those of tests that did not, in the order of `auto`. The first are the hard negatives.
    pub others: Vec<Arc<str>>,
}

/// What is trained, and for how long.
#[derive(Clone, Debug, Serialize)]
pub struct Plan {
    /// The transformer to start from, as [`Encoder::load`](crate::Encoder::load) names it.
    pub model: String,
    /// How many of its top layers are trained. With none, a static model is made from its tokens' vectors.
    pub layers: usize,
    /// How often each example is seen.
    pub epochs: usize,
    /// Seeds the order of the examples, and the choice of negatives.
    pub seed: u64,
}

/// How much a student takes in one step, and how fast it learns.
#[derive(Clone, Copy)]
struct Pace {
    examples: usize,
    noticing: usize,
    hard_negatives: usize,
    random_negatives: usize,
    learning_rate: f64,
}

/// A model that is being trained.
trait Student {
    fn pace(&self) -> Pace;

    /// The trained numbers, as they are at the start.
    fn parameters(&self) -> Result<Vec<Parameter>>;

    /// A row for each text, computed from `parameters` so that gradients reach them.
    fn embed(&self, parameters: &[Tensor<2>], texts: &[&str]) -> Result<Tensor<2>>;

    /// The files of the model that has these parameters, each with its name. `config.json` comes last.
    fn files(&self, trained: Vec<Parameter>) -> Result<Vec<(&'static str, Vec<u8>)>>;
}

/// Trains a model into `folder`, going on from where the same training stopped there.
///
/// A folder that holds anything else is refused with an [`OccupiedFolder`] inside [`Error::Other`].
pub fn train(
    plan: &Plan,
    examples: &[Example],
    folder: &Path,
    device: Device,
    cancel: &Cancel,
    listener: Listener<'_>,
) -> Result<()> {
    let is_whole =
        |example: &Example| [&example.edits, &example.noticing, &example.others].iter().all(|list| !list.is_empty());
    if examples.is_empty() || !examples.iter().all(is_whole) {
        return Err(Error::other(
            "training needs examples, each with an edit, a test that noticed it and one that did not",
        ));
    }
    let (engine, mut files) = (Engine::new(device)?, ModelFiles::open(&plan.model, &PRESETS, listener)?);
    let student: Box<dyn Student> = match plan.layers {
        0 => Box::new(StaticStudent::new(&mut files, &engine, examples)?),
        layers => Box::new(TopLayers::new(&mut files, &engine, layers)?),
    };
    let folder = Folder::claim(folder, plan, &files.fingerprint()?, examples)?;
    if folder.is_finished() {
        listener(Event::Note("this training has already finished there"));
        return Ok(());
    }

    let pace = student.pace();
    let steps_an_epoch = examples.len().div_ceil(pace.examples);
    let total = plan.epochs.saturating_mul(steps_an_epoch);
    let mut optimizer =
        engine.guard(|| Optimizer::new(&engine, student.parameters()?, folder.checkpoint()?.as_deref()))?;
    listener(Event::Note(&match optimizer.steps() {
        0 if examples.len() == 1 => format!("training on 1 example, in {total} steps on {engine}"),
        0 => format!("training on {} examples, in {total} steps on {engine}", examples.len()),
        done => format!("going on after step {done} of {total}, on {engine}"),
    }));
    let (mut saved, mut losses) = (Instant::now(), Vec::new());
    while optimizer.steps() < total {
        let (epoch, number) = (optimizer.steps() / steps_an_epoch, optimizer.steps() % steps_an_epoch);
        listener(Event::progress("training", optimizer.steps(), total));
        if cancel.is_cancelled() || saved.elapsed() >= SAVE_EVERY {
            folder.save_checkpoint(&engine.guard(|| optimizer.to_bytes())?)?;
            saved = Instant::now();
            cancel.check()?;
        }
        let step = Step::draw(examples, pace, plan.seed, epoch, number);
        let loss = |parameters: &[Tensor<2>]| step.loss(&engine, student.embed(parameters, &step.texts)?);
        losses.push(engine.guard(|| optimizer.step(pace.learning_rate, loss))?);
        if number + 1 == steps_an_epoch {
            let mean = losses.iter().sum::<f32>() / losses.len() as f32;
            listener(Event::Note(&format!("epoch {} of {}: loss {mean:.3}", epoch + 1, plan.epochs)));
            losses.clear();
        }
    }
    listener(Event::progress("training", total, total));
    folder.finish(&student.files(engine.guard(|| optimizer.parameters())?)?)
}
