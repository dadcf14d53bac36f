//! The arithmetic of the default ranking, whatever its signals are. Ranking and the fitting of weights both call it.

mod by_edits;
mod by_parts;
mod calibration;

pub use super::blend::ask_all;
pub use by_edits::score_by_edits;
pub use by_parts::score_by_parts;
pub use calibration::{Calibration, PastFault, tails};
