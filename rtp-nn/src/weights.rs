//! A checkpoint's tensors by name, read through burn's importers.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use burn::store::burn_pack::Tensor as Stored;
use burn::store::{ModuleStore, PytorchStore, SafetensorsStore, bridge};
use burn::tensor::DType;
use rtp_core::{Error, ModelFault, Result};
use serde::Deserialize;

use crate::files::damaged;
use crate::{Engine, ModelFiles};

/// In the order of preference.
const CHECKPOINTS: [&str; 4] =
    ["model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json"];
/// A checkpoint with a task head has the body's tensors under one of these.
const PREFIXES: [&str; 3] = ["bert.", "roberta.", "model."];

#[derive(Deserialize)]
struct Index {
    weight_map: BTreeMap<String, String>,
}

/// The tensors of a model, each read when it is asked for.
pub struct Weights {
    model: String,
    engine: Engine,
    tensors: BTreeMap<String, (PathBuf, Stored)>,
}

impl Weights {
    /// Opens the checkpoint, and checks that the device has room for it.
    pub fn open(files: &mut ModelFiles<'_>, engine: &Engine) -> Result<Self> {
        let (name, path) = files.one_of(&CHECKPOINTS)?;
        let shards = if name.ends_with(".json") {
            let names: BTreeSet<_> = files.json::<Index>(name)?.weight_map.into_values().collect();
            names.iter().map(|name| Ok((name.ends_with(".bin"), files.require(name)?))).collect::<Result<_>>()?
        } else {
            vec![(name.ends_with(".bin"), path)]
        };
        let mut tensors = BTreeMap::new();
        for (is_pickle, path) in shards {
            for (name, tensor) in list(&path, is_pickle).map_err(|why| damaged(&path, why))? {
                tensors.insert(plain_name(&name), (path.clone(), tensor));
            }
        }
        // An embedding table is read a row at a time, and is always kept in 32 bits.
        let bytes = tensors.iter().map(|(name, (_, tensor))| {
            let is_half = engine.keeps_half(tensor.dtype) && !name.contains("embed");
            tensor.shape.num_elements() as u64 * if is_half { 2 } else { 4 }
        });
        engine.check_room(files.name(), bytes.sum())?;
        Ok(Self { model: files.name().to_owned(), engine: engine.clone(), tensors })
    }

    /// The device that the layers are loaded to.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// Whether there is such a tensor.
    pub fn has(&self, name: &str) -> bool {
        self.tensors.contains_key(name)
    }

    /// The type that the checkpoint has a tensor in.
    pub(crate) fn stored(&self, name: &str) -> DType {
        self.tensors.get(name).map_or(DType::F32, |(_, tensor)| tensor.dtype)
    }

    /// Each tensor's name and shape.
    pub fn shapes(&self) -> impl Iterator<Item = (&str, &[usize])> {
        self.tensors.iter().map(|(name, (_, tensor))| (name.as_str(), &tensor.shape[..]))
    }

    pub(crate) fn optional(&self, name: &str, shape: &[usize]) -> Result<Option<Vec<f32>>> {
        self.has(name).then(|| self.get(name, shape)).transpose()
    }

    /// A tensor's numbers. It must have this shape.
    pub fn get(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        let model = &self.model;
        let misfit = |what: String| {
            Error::model(
                ModelFault::Damaged,
                format!("{model} {what}; its weights and its config.json are not of one model"),
            )
        };
        let (path, tensor) = self.tensors.get(name).ok_or_else(|| misfit(format!("has no tensor `{name}`")))?;
        if !matches!(tensor.dtype, DType::F32 | DType::F16 | DType::BF16 | DType::F64) {
            let message =
                format!("{model} stores `{name}` as {:?}; use a checkpoint that is not quantised", tensor.dtype);
            return Err(Error::model(ModelFault::Unsupported, message));
        }
        if tensor.shape[..] != *shape {
            return Err(misfit(format!("has `{name}` in the shape {:?}, and not {shape:?}", &tensor.shape[..])));
        }
        let data = bridge::to_data(tensor).map_err(|why| damaged(path, why))?;
        data.try_into_vec_as().map_err(|why| damaged(path, why))
    }
}

fn list(path: &Path, is_pickle: bool) -> Result<BTreeMap<String, Stored>, String> {
    if is_pickle {
        let mut store = PytorchStore::from_file(path).map_indices_contiguous(false);
        store.get_all_tensors().cloned().map_err(|error| error.to_string())
    } else {
        SafetensorsStore::from_file(path).get_all_tensors().cloned().map_err(|error| error.to_string())
    }
}

/// Checkpoints that came from TensorFlow call a norm's weight and bias `gamma` and `beta`.
fn plain_name(name: &str) -> String {
    let name = PREFIXES.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    name.replace("LayerNorm.gamma", "LayerNorm.weight").replace("LayerNorm.beta", "LayerNorm.bias")
}
