//! The [`Scorer`] trait, the scorers that combine others, and the [`Ranking`] that comes of them.

mod baselines;
mod blend;
mod by_edits;
mod by_parts;
mod calibration;
mod order;
mod ranking;
mod reasons;
mod rerank;
mod scorer;
mod scores;
mod spread;
mod values;

pub use baselines::{FileOrder, Random};
pub use blend::{Blend, Weight, Weights};
pub use by_edits::score_by_edits;
pub use by_parts::ByParts;
pub use calibration::{Calibration, PastFault};
pub use ranking::{Ranked, Ranking};
pub use rerank::Rerank;
pub use scorer::{Event, Prepare, Query, Scorer};
pub use scores::Scores;
pub use spread::Spread;
