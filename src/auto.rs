//! The default ranking: every signal in this build, blended and then spread.

use rtp_core::{Blend, Prepare, Query, Result, Scorer, Scores, Spread, Weight};
#[cfg(feature = "trace")]
use rtp_trace::{Records, Signal};

use crate::{AutoWeights, ScorerOptions, SetupError};

/// What a test that failed last time gains, in log-odds. A dataset of faults has no history of
/// failures to fit this on. It is about what a good lexical match is worth, so that it cannot bury one.
#[cfg(feature = "trace")]
const RECENT_FAILURE: f64 = 3.0;

/// Which set of weights `auto` uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Profile {
    /// No coverage was recorded.
    Cold,
    /// Coverage was recorded.
    Warm,
}

/// The signals whose weights make up a profile of `auto`, for fitting those weights or blending anew.
pub fn signals(profile: Profile, options: &ScorerOptions) -> Vec<Box<dyn Scorer>> {
    let recorded = match profile {
        #[cfg(feature = "trace")]
        Profile::Warm => coverage_signals(&options.records()),
        _ => Vec::new(),
    };
    #[cfg(not(feature = "trace"))]
    let _ = options;
    recorded.into_iter().chain(static_signals()).collect()
}

fn static_signals() -> Vec<Box<dyn Scorer>> {
    let crates: [Vec<Box<dyn Scorer>>; _] = [
        #[cfg(feature = "reach")]
        rtp_reach::signals(),
        #[cfg(feature = "bm25")]
        rtp_bm25::signals(),
    ];
    crates.into_iter().flatten().collect()
}

#[cfg(feature = "trace")]
fn coverage_signals(records: &Records) -> Vec<Box<dyn Scorer>> {
    let fitted = Signal::ALL
        .iter()
        .filter(|signal| !matches!(signal, Signal::Coverage | Signal::Fastest | Signal::RecentFailure));
    fitted.map(|&signal| Box::new(records.scorer(signal)) as _).collect()
}

pub(crate) struct Auto {
    blend: Spread<Blend>,
    weights: AutoWeights,
    #[cfg(feature = "trace")]
    records: Records,
}

impl Auto {
    pub fn new(options: &ScorerOptions) -> Result<Self, SetupError> {
        let add = |blend: Blend, signal| blend.with(signal, Weight::default());
        let blend = Blend::new("auto");
        // Recorded signals go first, since what a test ran tells its chunk better than its words do.
        #[cfg(feature = "trace")]
        let records = options.records();
        #[cfg(feature = "trace")]
        let blend = add(
            coverage_signals(&records).into_iter().fold(blend, add),
            Box::new(records.scorer(Signal::RecentFailure)),
        );
        Ok(Self {
            blend: Spread::new(static_signals().into_iter().fold(blend, add)),
            weights: options.weights()?,
            #[cfg(feature = "trace")]
            records,
        })
    }
}

impl Scorer for Auto {
    fn name(&self) -> &str {
        self.blend.name()
    }

    fn prepare(&mut self, project: &Prepare<'_>) -> Result<()> {
        self.blend.prepare(project)?;
        #[cfg(feature = "trace")]
        let weights = &{
            let mut weights =
                self.weights.get(if self.records.has_coverage() { Profile::Warm } else { Profile::Cold }).clone();
            weights.set(Signal::RecentFailure.name(), Weight::new(RECENT_FAILURE, 0.0, 0.0));
            weights
        };
        #[cfg(not(feature = "trace"))]
        let weights = self.weights.get(Profile::Cold);
        self.blend.inner_mut().set_weights(weights);
        Ok(())
    }

    fn score(&self, query: &Query<'_>) -> Result<Scores> {
        self.blend.score(query)
    }
}
