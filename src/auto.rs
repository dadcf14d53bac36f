//! The default ranking: every signal in this build, blended and then spread, for each part of the change.

use rtp_core::{Blend, ByParts, Prepare, Query, Result, Scorer, Scores, Spread, Weight, Weights};
#[cfg(feature = "trace")]
use rtp_trace::{Records, Signal};

#[cfg(feature = "trace")]
use crate::keep_places::{KeepPlaces, WithoutRecords};
use crate::{Profile, ScorerOptions, SetupError};

/// What a test that failed last time gains, in log-odds. A dataset of faults has no history of
/// failures to fit this on. It is about what a good lexical match is worth, so that it cannot bury one.
const RECENT_FAILURE: f64 = 3.0;

/// The signals whose weights make up a profile of `auto`, for fitting those weights or blending anew.
pub fn signals(profile: Profile, options: &ScorerOptions) -> Vec<Box<dyn Scorer>> {
    let recorded = match profile {
        #[cfg(feature = "trace")]
        Profile::Warm => coverage_signals(&options.records()),
        _ => Vec::new(),
    };
    recorded.into_iter().chain(static_signals(options)).collect()
}

fn static_signals(options: &ScorerOptions) -> Vec<Box<dyn Scorer>> {
    let crates: [Vec<Box<dyn Scorer>>; _] = [
        #[cfg(feature = "reach")]
        rtp_reach::signals(),
        #[cfg(feature = "bm25")]
        rtp_bm25::signals(),
    ];
    crates.into_iter().flatten().chain(options.models.signal()).collect()
}

#[cfg(feature = "trace")]
fn coverage_signals(records: &Records) -> Vec<Box<dyn Scorer>> {
    let fitted = Signal::ALL
        .iter()
        .filter(|signal| !matches!(signal, Signal::Coverage | Signal::Fastest | Signal::RecentFailure));
    fitted.map(|&signal| Box::new(records.scorer(signal)) as _).collect()
}

pub(crate) fn auto(options: &ScorerOptions) -> Result<impl Scorer + use<>, SetupError> {
    let weights = options.weights()?;
    #[cfg(feature = "trace")]
    let records = options.records();
    let statics = static_signals(options);
    #[cfg(feature = "trace")]
    let (statics, without_records) = WithoutRecords::sharing(statics, weights.get(Profile::Cold));
    // Recorded signals go first, since what a test ran tells its chunk better than its words do.
    let signals: [Vec<Box<dyn Scorer>>; _] = [
        #[cfg(feature = "trace")]
        coverage_signals(&records),
        #[cfg(feature = "trace")]
        vec![Box::new(records.scorer(Signal::RecentFailure))],
        statics,
    ];
    let with_bonus = |profile| {
        let mut weights = weights.get(profile).clone();
        weights.set("recent-failure", Weight::new(RECENT_FAILURE, 0.0, 0.0));
        weights
    };
    let spread = Spread::new(Auto {
        blend: signals
            .into_iter()
            .flatten()
            .fold(Blend::new("auto"), |blend, signal| blend.with(signal, Weight::default())),
        cold: with_bonus(Profile::Cold),
        #[cfg(feature = "trace")]
        warm: (with_bonus(Profile::Warm), records.clone()),
    });
    #[cfg(feature = "trace")]
    let spread = KeepPlaces::new(spread, without_records, records);
    Ok(ByParts::new(spread))
}

struct Auto {
    blend: Blend,
    cold: Weights,
    #[cfg(feature = "trace")]
    warm: (Weights, Records),
}

impl Scorer for Auto {
    fn name(&self) -> &str {
        self.blend.name()
    }

    fn prepare(&mut self, project: &Prepare<'_>) -> Result<()> {
        self.blend.prepare(project)
    }

    fn score(&self, query: &Query<'_>) -> Result<Scores> {
        // The warm weights lean on coverage, so they are worse than the cold ones for a change that it knows nothing of.
        #[cfg(feature = "trace")]
        for signal in [Signal::ChangedLines, Signal::ChangedFunctions] {
            let (warm, records) = &self.warm;
            if records.has_coverage() && query.ask(&records.scorer(signal))?.iter().any(|score| score > Some(0.0)) {
                return self.blend.score_with(query, warm);
            }
        }
        self.blend.score_with(query, &self.cold)
    }
}
