//! The languages whose calls can be recorded.

use serde::{Deserialize, Serialize};

/// The language of a recorded program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Language {
    /// Recorded by `rtp record`.
    Python,
    /// Imported from a log.
    Java,
}
