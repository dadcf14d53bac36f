//! The released items of `rtp-embed`.

use std::fmt::Debug;
use std::sync::Arc;

use rtp::embed::{Embedder, Encoder, Similarity};
use rtp::{Cancel, Device, Event, Result, Scorer, StateDir};

implementable!(Embedder {
    fn id(&self) -> &str;
    fn embed(&self, _: &[&str], _: &Cancel) -> Result<Vec<Vec<f32>>>;
});
implements!(Arc<dyn Embedder>: Send + Sync + Embedder);

implements!(Encoder: Send + Sync + Debug + Embedder);
methods!(Encoder { fn load(model: &str, device: Device, listener: &(dyn Fn(Event<'_>) + Sync)) -> Result<Self>; });

implements!(Similarity: Send + Sync + Debug + Scorer);
methods!(Similarity {
    fn closest_chunk(embedder: impl Embedder + 'static) -> Self;
    fn whole_change(embedder: impl Embedder + 'static) -> Self;
    fn with_cache(self: Self, state: StateDir) -> Self;
});
