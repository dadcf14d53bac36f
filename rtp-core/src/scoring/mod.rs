//! The [`Scorer`] trait, the scorers that combine others, and the [`Ranking`] that comes of them.

mod baselines;
mod blend;
mod order;
mod ranking;
mod reasons;
mod rerank;
mod scorer;
mod scores;
mod spread;
pub mod stages;
mod values;

pub use baselines::{FileOrder, Random};
pub use blend::{Blend, Weight, Weights};
pub use ranking::{Ranked, Ranking};
pub use rerank::Rerank;
pub use scorer::{Event, Prepare, Query, Scorer};
pub use scores::Scores;
pub use spread::Spread;
