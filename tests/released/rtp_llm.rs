//! The released items of `rtp-llm`.

use std::fmt::Debug;
use std::sync::Arc;

use rtp::llm::{Decoder, Likelihood};
use rtp::{Cancel, Device, Event, Result, Scorer, StateDir};

implements!(Decoder: Send + Sync + Debug);
methods!(Decoder {
    fn load(model: &str, device: Device, listener: &(dyn Fn(Event<'_>) + Sync)) -> Result<Self>;
    fn log_probabilities(self: &Self, prompt: &str, texts: &[&str], cancel: &Cancel) -> Result<Vec<Vec<f32>>>;
});

implements!(Likelihood: Send + Sync + Debug + Scorer);
methods!(Likelihood {
    fn plain(decoder: impl Into<Arc<Decoder>>) -> Self;
    fn pmi(decoder: impl Into<Arc<Decoder>>) -> Self;
    fn with_cache(self: Self, state: StateDir) -> Self;
});
