//! The examples of one step, and their contrastive loss.

use std::ops::Range;

use rtp_core::Result;
use rtp_nn::{Engine, Tensor};

use super::{Example, Pace};

/// Cosines are divided by this before the softmax.
const TEMPERATURE: f32 = 0.07;

/// Where one example's texts are among those of the step.
struct Places {
    edits: Range<usize>,
    noticing: Range<usize>,
    others: Range<usize>,
}

pub(super) struct Step<'a> {
    pub texts: Vec<&'a str>,
    examples: Vec<Places>,
}

impl<'a> Step<'a> {
    /// Step `number` of an epoch. It depends on nothing else, so that a training can go on from any step.
    pub fn draw(examples: &'a [Example], pace: Pace, seed: u64, epoch: usize, number: usize) -> Self {
        let mut random = fastrand::Rng::with_seed(fastrand::Rng::with_seed(seed).u64(..).wrapping_add(epoch as u64));
        let mut order: Vec<_> = examples.iter().map(|example| (example, random.u64(..))).collect();
        random.shuffle(&mut order);
        let mut texts = Vec::new();
        let places = order.into_iter().skip(number * pace.examples).take(pace.examples).map(|(example, seed)| {
            let mut add = |some: &mut dyn Iterator<Item = &'a std::sync::Arc<str>>| {
                let start = texts.len();
                texts.extend(some.map(|text| &**text));
                start..texts.len()
            };
            let (hard, rest) = example.others.split_at(pace.hard_negatives.min(example.others.len()));
            let drawn = fastrand::Rng::with_seed(seed).choose_multiple(rest.iter(), pace.random_negatives);
            Places {
                edits: add(&mut example.edits.iter()),
                noticing: add(&mut example.noticing.iter().take(pace.noticing)),
                others: add(&mut hard.iter().chain(drawn)),
            }
        });
        let examples = places.collect();
        Self { texts, examples }
    }

    /// The mean of `-ln p`, where `p` is the share of the softmax over an example's pairs of an edit and a test that falls
    /// on noticing tests. One failure is enough, so any of them may take it. `vectors` has a row for each text.
    pub fn loss(&self, engine: &Engine, vectors: Tensor<2>) -> Result<Tensor<1>> {
        let mask = |range: fn(&Places) -> &Range<usize>| {
            let row = |places| (0..self.texts.len()).map(move |text| f32::from(range(places).contains(&text)));
            let values = self.examples.iter().flat_map(row).collect();
            engine.tensor(values, [self.examples.len(), self.texts.len()]).map(Tensor::autodiff)
        };
        let units = vectors.clone() / ((vectors.clone() * vectors).sum_dim(1) + 1e-12).sqrt();
        let odds = (units.clone().matmul(units.transpose()) / TEMPERATURE).exp();
        let by_test = mask(|places| &places.edits)?.matmul(odds);
        let noticing = (by_test.clone() * mask(|places| &places.noticing)?).sum_dim(1);
        let others = (by_test * mask(|places| &places.others)?).sum_dim(1);
        Ok(((noticing.clone() + others).log() - noticing.log()).mean())
    }
}

#[test]
fn the_loss_is_that_of_a_softmax_over_one_examples_tests() {
    let engine = Engine::new(rtp_core::Device::Cpu).unwrap();
    let step = Step { texts: vec![""; 4], examples: vec![Places { edits: 0..1, noticing: 1..2, others: 2..3 }] };
    let vectors = engine.tensor(vec![2.0, 0.0, 3.0, 4.0, 8.0, 6.0, 1.0, 0.0], [4, 2]).unwrap().autodiff();
    let found = engine.read(step.loss(&engine, vectors).unwrap()).unwrap()[0];
    assert!((found - (1.0 + (0.2 / TEMPERATURE).exp()).ln()).abs() < 1e-4, "{found}");
}
