//! The default ranking. Its stages, in order:
//!
//! 1. A mixed change is split into parts, and each part into edits.
//! 2. Every signal scores each edit. The scores are blended with the cold or the warm weights, spread, and summed
//!    over the edits. Weights are fitted through the same [`score_by_edits`].
//! 3. A test that the records cannot clear keeps the place that it would have without them (`recorded.rs`).
//! 4. The orders of the parts are merged.
//!
//! For a confidence level, each part's order is also cut, and safeguards then overrule the cuts (`confidence.rs`).

// The calibration is of all signals together.
#[cfg(all(feature = "trace", feature = "reach", feature = "bm25"))]
mod confidence;
#[cfg(feature = "trace")]
mod recorded;

use rtp_core::stages::{ask_all, score_by_edits, score_by_parts};
use rtp_core::{Edit, Prepare, Query, Result, Scorer, Scores, Weight};

use crate::{AutoWeights, Profile, ScorerOptions, SetupError};

/// What a test that failed last time gains, in log-odds, under weights that do not say.
const RECENT_FAILURE: f64 = 3.0;

/// The warm weights rank an edit for which one of these scores a test. They lean on coverage, so they are worse than
/// the cold ones for an edit that it knows nothing of.
pub(crate) const WARM_SIGNALS: [&str; 2] = ["ran-lines", "ran-function"];

/// The signals whose weights make up a profile of `auto`, for fitting those weights or blending anew.
pub fn signals(profile: Profile, options: &ScorerOptions) -> Vec<Box<dyn Scorer>> {
    let mut signals = match profile {
        #[cfg(feature = "trace")]
        Profile::Warm => recorded::coverage_signals(&options.records()),
        _ => Vec::new(),
    };
    #[cfg(feature = "reach")]
    signals.extend(rtp_reach::signals());
    #[cfg(feature = "bm25")]
    signals.extend(rtp_bm25::signals());
    signals.extend(options.models.signal());
    signals
}

pub(crate) struct Auto {
    /// Recorded signals go first, since what a test ran tells its chunk better than its words do.
    signals: Vec<Box<dyn Scorer>>,
    /// How many of the signals, at the end, need no records.
    cold_count: usize,
    weights: AutoWeights,
    #[cfg(feature = "trace")]
    records: rtp_trace::Records,
}

impl Auto {
    pub fn new(options: &ScorerOptions) -> Result<Self, SetupError> {
        let (weights, cold) = (options.weights()?, signals(Profile::Cold, options));
        let cold_count = cold.len();
        #[cfg(feature = "trace")]
        {
            let records = options.records();
            let mut signals = recorded::signals(&records);
            signals.extend(cold);
            Ok(Self { signals, cold_count, weights, records })
        }
        #[cfg(not(feature = "trace"))]
        Ok(Self { signals: cold, cold_count, weights })
    }

    fn score_without_records(&self, part: &Query<'_>) -> Result<Scores> {
        let cold = &self.signals[self.signals.len() - self.cold_count..];
        self.score_edits(part, &part.change().edits(part.snapshot()), cold)
    }

    fn score_edits(&self, part: &Query<'_>, edits: &[Edit], signals: &[Box<dyn Scorer>]) -> Result<Scores> {
        score_by_edits(part, edits, |_, edit| {
            let answers = ask_all(edit, signals)?;
            let mut deciding = signals.iter().zip(&answers).filter(|(signal, _)| WARM_SIGNALS.contains(&signal.name()));
            let profile = if deciding.any(|(_, scores)| scores.has_positive()) { Profile::Warm } else { Profile::Cold };
            let weights = signals.iter().map(|signal| self.weight(profile, signal.name()));
            Ok(answers.into_iter().zip(weights).collect())
        })
    }

    fn weight(&self, profile: Profile, signal: &str) -> Weight {
        let weights = self.weights.get(profile);
        if signal == "recent-failure" && weights.iter().all(|(name, _)| name != signal) {
            return Weight::new(RECENT_FAILURE, 0.0, 0.0);
        }
        weights.get(signal)
    }
}

impl Scorer for Auto {
    fn name(&self) -> &str {
        "auto"
    }

    fn prepare(&mut self, project: &Prepare<'_>) -> Result<()> {
        self.signals.iter_mut().try_for_each(|signal| signal.prepare(project))
    }

    fn score(&self, query: &Query<'_>) -> Result<Scores> {
        #[cfg(all(feature = "trace", feature = "reach", feature = "bm25"))]
        if query.wants_subset() {
            return self.score_with_cuts(query);
        }
        let score_part = cfg_select! {
            feature = "trace" => Self::score_with_records,
            _ => Self::score_without_records,
        };
        score_by_parts(query, |part| score_part(self, part))
    }
}
