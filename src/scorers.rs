//! Scorers by name.

use rtp_core::{FileOrder, Random, Rerank, Scorer};

use crate::auto::Auto;
use crate::models::Models;
use crate::{SCORERS, ScorerOptions, SetupError};

/// Makes one of the [`SCORERS`]. A model is loaded, and downloaded if need be, by the first `prepare`.
pub fn scorer(name: &str, options: &ScorerOptions) -> Result<Box<dyn Scorer>, SetupError> {
    Ok(match name {
        "auto" => Box::new(Auto::new(options)?),
        "embed" | "embed-whole" | "llm" | "llm-pmi" | "gar" => match (options.models.scorer(name)?, options.rerank) {
            (costly, 0) => Box::new(costly),
            (costly, top) => Box::new(Rerank::new(
                Auto::new(&ScorerOptions { models: Models::default(), ..options.clone() })?,
                costly,
                top,
            )),
        },
        "random" => Box::new(Random::new(options.seed)),
        "file-order" => Box::new(FileOrder::new()),
        #[cfg(feature = "bm25")]
        "bm25" => Box::new(rtp_bm25::Bm25::with_parameters(options.bm25)),
        #[cfg(feature = "trace")]
        "coverage" => Box::new(options.records().scorer(rtp_trace::Signal::Coverage)),
        #[cfg(feature = "trace")]
        "fastest" => Box::new(options.records().scorer(rtp_trace::Signal::Fastest)),
        _ if SCORERS.contains(&name) => {
            return Err(SetupError::FeatureOff {
                name: name.to_owned(),
                feature: if name == "bm25" { "bm25" } else { "trace" },
            });
        }
        _ => return Err(SetupError::UnknownScorer { name: name.to_owned() }),
    })
}
