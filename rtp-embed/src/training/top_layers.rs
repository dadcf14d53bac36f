//! Trains the top layers of a transformer. Those below run as they do for ranking, with no gradients.

use rtp_core::{Cancel, Result};
use rtp_nn::burn::tensor::{Int, TensorData, activation};
use rtp_nn::{Engine, ModelFiles, Tensor, Weights};

use super::optimizer::{Parameter, to_safetensors};
use super::{Pace, Student};
use crate::network::Config;
use crate::transformer::Transformer;

/// A layer's parts, in the order in which [`TopLayers::layer`] takes them. Each has a weight and a bias.
const PARTS: [&str; 8] = [
    "attention.self.query",
    "attention.self.key",
    "attention.self.value",
    "attention.output.dense",
    "attention.output.LayerNorm",
    "intermediate.dense",
    "output.dense",
    "output.LayerNorm",
];
/// The files that say how a model's layers are used.
const SETTINGS: [&str; 3] = ["sentence_bert_config.json", "1_Pooling/config.json", "config.json"];
/// Texts of about one length are padded and run together.
const GROUP: usize = 8;

pub(super) struct TopLayers {
    transformer: Transformer,
    config: Config,
    weights: Weights,
    /// How many layers stay as they are.
    frozen: usize,
    settings: Vec<(&'static str, Vec<u8>)>,
}

impl TopLayers {
    pub fn new(files: &mut ModelFiles<'_>, engine: &Engine, layers: usize) -> Result<Self> {
        let config = Config::read(files)?;
        let all = usize::from(config.num_hidden_layers.get());
        let frozen = all.checked_sub(layers).ok_or_else(|| files.unsupported(format!("has only {all} layers")))?;
        let mut settings = Vec::new();
        for name in SETTINGS {
            let json = files.optional_json::<serde_json::Value>(name)?;
            settings.extend(json.map(|json| (name, format!("{json:#}\n").into_bytes())));
        }
        let (transformer, weights) = (Transformer::load(files, engine)?, Weights::open(files, engine)?);
        Ok(Self { transformer, config, weights, frozen, settings })
    }

    fn parameter(&self, name: &str) -> Result<Parameter> {
        let shape = self.weights.shapes().find(|(other, _)| *other == name).map(|(_, shape)| shape.to_vec());
        let shape = shape.unwrap_or_default();
        Ok(Parameter { name: name.to_owned(), values: self.weights.get(name, &shape)?, shape })
    }

    /// What the frozen layers make of each sequence, a row for each token.
    fn frozen_rows(&self, sequences: &[Vec<u32>]) -> Result<Vec<Vec<f32>>> {
        let network = &self.transformer.network;
        let batches = network.plan(sequences);
        let outputs =
            network.engine.run(&batches, &Cancel::new(), |batch| network.forward(batch, sequences, self.frozen))?;
        let mut by_sequence = vec![Vec::new(); sequences.len()];
        for (batch, output) in batches.iter().zip(outputs) {
            for (sequence, rows) in batch.members() {
                by_sequence[sequence] = output[rows.start * network.width..rows.end * network.width].to_vec();
            }
        }
        Ok(by_sequence)
    }

    /// A row for each text of a group, from its frozen rows. The longest comes first.
    fn embed_group(&self, parameters: &[Tensor<2>], group: &[&Vec<f32>]) -> Result<Tensor<2>> {
        let (engine, width) = (self.weights.engine(), self.transformer.network.width);
        let (count, length) = (group.len(), group[0].len() / width);
        let (mut input, mut hidden, mut shares) = (Vec::new(), Vec::new(), Vec::new());
        for rows in group {
            let tokens = rows.len() / width;
            let pooled = if self.transformer.pools_first { 1 } else { tokens };
            input.extend(rows.iter().copied().chain(std::iter::repeat(0.0)).take(length * width));
            hidden.extend((0..length).map(|at| if at < tokens { 0.0 } else { -1e9 }));
            shares.extend((0..length).map(|at| f32::from(at < pooled) / pooled as f32));
        }
        let hidden = engine.tensor(hidden, [count, 1, 1, length])?.autodiff();
        let input = engine.tensor(input, [count * length, width])?.autodiff();
        let rows = parameters.chunks_exact(2 * PARTS.len()).fold(input, |rows, layer| self.layer(layer, rows, &hidden));
        let shares = engine.tensor(shares, [count, 1, length])?.autodiff();
        Ok(shares.matmul(rows.reshape([count, length, width])).reshape([count, width]))
    }

    /// One layer, in steps that burn can differentiate. `hidden` is added to the scores of the padding.
    fn layer(&self, parameters: &[Tensor<2>], rows: Tensor<2>, hidden: &Tensor<4>) -> Tensor<2> {
        let [query, key, value, mix, attention_norm, up, down, last_norm] =
            std::array::from_fn(|part| (&parameters[2 * part], &parameters[2 * part + 1]));
        let dense = |(weight, bias): (&Tensor<2>, &Tensor<2>), rows: Tensor<2>| {
            rows.matmul(weight.clone().transpose()) + bias.clone()
        };
        let norm = |(gain, bias): (&Tensor<2>, &Tensor<2>), rows: Tensor<2>| {
            let centred = rows.clone() - rows.mean_dim(1);
            let deviation = ((centred.clone() * centred.clone()).mean_dim(1) + self.config.epsilon()).sqrt();
            centred / deviation * gain.clone() + bias.clone()
        };
        let ([count, _, _, length], [_, width]) = (hidden.dims(), rows.dims());
        let heads = usize::from(self.config.num_attention_heads.get());
        let split = |part| dense(part, rows.clone()).reshape([count, length, heads, width / heads]).swap_dims(1, 2);
        let scores = (split(query) / ((width / heads) as f32).sqrt()).matmul(split(key).swap_dims(2, 3));
        let gathered = activation::softmax(scores + hidden.clone(), 3).matmul(split(value));
        let rows = norm(attention_norm, dense(mix, gathered.swap_dims(1, 2).reshape([count * length, width])) + rows);
        norm(last_norm, dense(down, activation::gelu(dense(up, rows.clone()))) + rows)
    }
}

impl Student for TopLayers {
    fn pace(&self) -> Pace {
        Pace { examples: 4, noticing: 3, hard_negatives: 5, random_negatives: 2, learning_rate: 1e-4 }
    }

    fn parameters(&self) -> Result<Vec<Parameter>> {
        let layers = self.frozen..self.config.num_hidden_layers.get().into();
        let parts = layers.flat_map(|layer| PARTS.map(|part| format!("encoder.layer.{layer}.{part}")));
        parts.flat_map(|part| ["weight", "bias"].map(|kind| self.parameter(&format!("{part}.{kind}")))).collect()
    }

    /// Only a text's first window is read.
    fn embed(&self, parameters: &[Tensor<2>], texts: &[&str]) -> Result<Tensor<2>> {
        let first_window = |text: &&str| self.transformer.windows(text).map(|mut windows| windows.swap_remove(0));
        let rows = self.frozen_rows(&texts.iter().map(first_window).collect::<Result<Vec<_>>>()?)?;
        let mut order = Vec::from_iter(0..texts.len());
        order.sort_by_key(|text| std::cmp::Reverse(rows[*text].len()));
        let groups = order.chunks(GROUP).map(|group| group.iter().map(|text| &rows[*text]).collect::<Vec<_>>());
        let vectors = Tensor::cat(groups.map(|group| self.embed_group(parameters, &group)).collect::<Result<_>>()?, 0);
        let mut places = vec![0; texts.len()];
        (0_i32..).zip(&order).for_each(|(place, text)| places[*text] = place);
        let places = Tensor::<1, Int>::from_data(TensorData::new(places, [texts.len()]), &vectors.device());
        Ok(vectors.select(0, places))
    }

    fn files(&self, mut trained: Vec<Parameter>) -> Result<Vec<(&'static str, Vec<u8>)>> {
        // Some checkpoints also hold the integers from 0 to their last position.
        for (name, _) in self.weights.shapes().filter(|(name, _)| !name.ends_with("_ids")) {
            if trained.iter().all(|parameter| parameter.name != name) {
                trained.push(self.parameter(name)?);
            }
        }
        let tokenizer = self.transformer.tokenizer.to_json()?.into_bytes();
        let files = [("model.safetensors", to_safetensors(trained)?), ("tokenizer.json", tokenizer)];
        Ok(files.into_iter().chain(self.settings.iter().cloned()).collect())
    }
}

#[test]
fn the_layers_that_learn_compute_what_ranking_does() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/bert");
    let engine = Engine::new(rtp_core::Device::Cpu).unwrap();
    let student = TopLayers::new(&mut ModelFiles::open(folder, &[], &|_| {}).unwrap(), &engine, 1).unwrap();
    let upload = |Parameter { values, shape, .. }| {
        let (size, columns) = (Vec::len(&values), Vec::pop(&mut { shape }).unwrap());
        engine.tensor(values, [size / columns, columns]).unwrap().autodiff()
    };
    let parameters: Vec<_> = student.parameters().unwrap().into_iter().map(upload).collect();
    let texts = ["a", "def total(self): return 1", "", "cart = 2"];
    let found = engine.read(student.embed(&parameters, &texts).unwrap()).unwrap();
    let expected = student.transformer.embed(&texts, &Cancel::new()).unwrap().concat();
    assert_eq!(found.len(), expected.len());
    assert!(found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-4));
}
