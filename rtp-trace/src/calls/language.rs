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

/// How a language writes the values that are not written alike in all.
pub(super) struct Spelling {
    pub null: &'static str,
    pub truths: [&'static str; 2],
    pub empty_set: &'static str,
}

impl Language {
    pub(super) fn spelling(self) -> Spelling {
        match self {
            Self::Python => Spelling { null: "None", truths: ["False", "True"], empty_set: "set()" },
            Self::Java => Spelling { null: "null", truths: ["false", "true"], empty_set: "{}" },
        }
    }
}
