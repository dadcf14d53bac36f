//! What a scorer is made from: the state folder, weights and models.

use std::path::PathBuf;

use rtp_core::{Device, StateDir};

use crate::models::Models;
use crate::{AutoWeights, SetupError};

/// What the scorers that [`scorer`](crate::scorer) makes may be told.
#[derive(Clone, Debug, Default)]
pub struct ScorerOptions {
    pub(crate) state: Option<StateDir>,
    pub(crate) seed: u64,
    pub(crate) weights: Option<PathBuf>,
    pub(crate) models: Models,
    pub(crate) rerank: usize,
    #[cfg(feature = "bm25")]
    pub(crate) bm25: rtp_bm25::Parameters,
}

impl ScorerOptions {
    /// No recorded runs, the shipped weights, and seed 0.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads recorded runs, and the weights that `rtp tune` saved, from this folder.
    pub fn with_state(self, state: StateDir) -> Self {
        Self { state: Some(state), ..self }
    }

    /// Seeds `random`.
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Gives `auto` the weights in this file.
    pub fn with_weights_file(self, path: impl Into<PathBuf>) -> Self {
        Self { weights: Some(path.into()), ..self }
    }

    /// Keeps what models compute in this folder. It holds no recorded run, so it may serve any commit.
    pub fn with_cache(self, state: StateDir) -> Self {
        Self { models: Models { cache: Some(state), ..self.models }, ..self }
    }

    /// Names the encoder: a preset, a hub's `owner/name[@revision]` or a folder. `auto` then blends it in.
    /// Without one, `embed` and `embed-whole` use `minilm`.
    pub fn with_embed_model(self, model: impl Into<String>) -> Self {
        Self { models: Models { embed: Some(model.into()), ..self.models }, ..self }
    }

    /// Names the language model in the same way. Without one, `llm`, `llm-pmi` and `gar` use `smollm`.
    pub fn with_llm_model(self, model: impl Into<String>) -> Self {
        Self { models: Models { llm: Some(model.into()), ..self.models }, ..self }
    }

    /// Has `gar` send the change to this endpoint for a draft, and so need no language model here.
    #[cfg(feature = "refine")]
    pub fn with_endpoint(self, endpoint: rtp_refine::Endpoint) -> Self {
        Self { models: Models { endpoint: Some(endpoint), ..self.models }, ..self }
    }

    /// Says where models compute.
    pub fn with_device(self, device: Device) -> Self {
        Self { models: Models { device, ..self.models }, ..self }
    }

    /// Gives the scorers that run a model only the first `top` tests of `auto`. With 0 they get every test.
    pub fn with_rerank(self, top: usize) -> Self {
        Self { rerank: top, ..self }
    }

    /// Sets the parameters of `bm25`.
    #[cfg(feature = "bm25")]
    pub fn with_bm25(self, parameters: rtp_bm25::Parameters) -> Self {
        Self { bm25: parameters, ..self }
    }

    /// The weights that `auto` will use: those given here, else those in the state folder, else the shipped ones.
    pub fn weights(&self) -> Result<AutoWeights, SetupError> {
        let tuned =
            self.state.as_ref().map(|state| state.path().join(AutoWeights::FILE_NAME)).filter(|path| path.exists());
        self.weights.as_ref().or(tuned.as_ref()).map_or_else(|| Ok(AutoWeights::shipped()), AutoWeights::read)
    }

    /// These options with the state of a past commit, or with none. The project's own state folder knows what came
    /// after every commit.
    #[cfg(feature = "eval")]
    pub(crate) fn with_past_state(&self, state: Option<&std::path::Path>) -> Self {
        Self { state: state.map(StateDir::at), ..self.clone() }
    }

    /// Whether an encoder is named, which `auto` then blends in.
    pub fn has_embed_model(&self) -> bool {
        self.models.embed.is_some()
    }

    #[cfg(feature = "trace")]
    pub(crate) fn records(&self) -> rtp_trace::Records {
        self.state.as_ref().map_or_else(rtp_trace::Records::none, |state| rtp_trace::Records::open(state.path()))
    }
}
