//! The released items of `rtp`.

use std::fmt::Debug;
use std::path::{Path, PathBuf};

use rtp::bm25::Parameters;
use rtp::refine::Options;
use rtp::trace::calls::Secrets;
use rtp::{
    AutoWeights, Device, Profile, SCORERS, Scorer, ScorerOptions, Settings, SetupError, StateDir, Weights, Workspace,
    scorer, signals,
};
use serde::de::DeserializeOwned;

implements!(Profile: Send + Sync + Copy + Debug + Eq);
variants!(Profile { Cold, Warm });

implements!(SetupError: Send + Sync + std::error::Error);
variants!(SetupError {
    UnknownScorer { name: String, .. }, FeatureOff { name: String, feature: &'static str, .. },
    File { path: PathBuf, reason: String, .. },
});

implements!(ScorerOptions: Send + Sync + Clone + Debug + Default);
methods!(ScorerOptions {
    fn new() -> Self;
    fn with_state(self: Self, state: StateDir) -> Self;
    fn with_seed(self: Self, seed: u64) -> Self;
    fn with_weights_file(self: Self, path: impl Into<PathBuf>) -> Self;
    fn with_cache(self: Self, state: StateDir) -> Self;
    fn with_embed_model(self: Self, model: impl Into<String>) -> Self;
    fn with_llm_model(self: Self, model: impl Into<String>) -> Self;
    fn with_device(self: Self, device: Device) -> Self;
    fn with_rerank(self: Self, top: usize) -> Self;
    fn with_bm25(self: Self, parameters: Parameters) -> Self;
    fn weights(self: &Self) -> Result<AutoWeights, SetupError>;
});

implements!(Settings: Send + Sync + Clone + Debug + Default + DeserializeOwned);
methods!(Settings {
    fn load(workspace: &Workspace) -> Result<Self, SetupError>;
    fn scorer(self: &Self) -> &str;
    fn base(self: &Self) -> Option<&str>;
    fn example_folders(self: &Self) -> &[PathBuf];
    fn max_changed_lines(self: &Self) -> Option<usize>;
    fn secrets(self: &Self) -> Result<Secrets, rtp::trace::calls::Error>;
    fn refine_options(self: &Self) -> Options;
    fn refine_endpoint(self: &Self) -> Option<&str>;
    fn refine_model(self: &Self) -> Option<&str>;
    fn scorer_options(self: &Self, root: impl AsRef<Path>) -> ScorerOptions;
});

implements!(AutoWeights: Send + Sync + Clone + Debug + Default + PartialEq);
const _: &str = AutoWeights::FILE_NAME;
methods!(AutoWeights {
    fn shipped() -> Self;
    fn read(path: impl AsRef<Path>) -> Result<Self, SetupError>;
    fn get(self: &Self, profile: Profile) -> &Weights;
    fn set(self: &mut Self, profile: Profile, weights: Weights);
    fn to_toml(self: &Self, comment: &str) -> String;
});

function!(fn signals(profile: Profile, options: &ScorerOptions) -> Vec<Box<dyn Scorer>>);
const _: &[&str] = SCORERS;
function!(fn scorer(name: &str, options: &ScorerOptions) -> Result<Box<dyn Scorer>, SetupError>);
