//! The default ranking: every signal in this build, blended and then spread, for each edit of each part of the change.

use rtp_core::{Blend, ByParts, Prepare, Query, Result, Scorer, Scores, Spread, Weight, Weights, score_by_edits};
#[cfg(feature = "trace")]
use rtp_trace::{Records, Signal};

#[cfg(feature = "trace")]
use crate::keep_places::{KeepPlaces, WithoutRecords};
use crate::{Profile, ScorerOptions, SetupError};

/// What a test that failed last time gains, in log-odds, under weights that do not say.
const RECENT_FAILURE: f64 = 3.0;
/// What is left of an edit's risk once the whole suite has passed with it.
#[cfg(feature = "trace")]
const HAS_PASSED: f64 = 0.05;

/// The warm weights rank an edit for which one of these scores a test.
#[cfg(any(feature = "trace", feature = "eval"))]
pub(crate) const WARM_SIGNALS: [&str; 2] = ["ran-lines", "ran-function"];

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
        if weights.iter().all(|(signal, _)| signal != "recent-failure") {
            weights.set("recent-failure", Weight::new(RECENT_FAILURE, 0.0, 0.0));
        }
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
    let scorer = ByEdits::new(spread);
    #[cfg(feature = "trace")]
    let scorer =
        KeepPlaces::new(ByEdits { records: Some(records.clone()), ..scorer }, without_records, records.clone());
    // The calibration is of all signals together.
    #[cfg(all(feature = "trace", feature = "reach", feature = "bm25"))]
    {
        use crate::confidence::{Calibrated, Safeguarded};
        let [cold, warm] = [Profile::Cold, Profile::Warm].map(|profile| weights.calibration(profile).cloned());
        let is_calibrated = [cold.is_some(), warm.is_some()];
        let (cold, warm) = (cold.unwrap_or_default(), warm.unwrap_or_default());
        let scorer = ByParts::new(Calibrated { scorer, records: records.clone(), cold, warm });
        Ok(Safeguarded { scorer, records, is_calibrated })
    }
    #[cfg(not(all(feature = "trace", feature = "reach", feature = "bm25")))]
    Ok(ByParts::new(scorer))
}

/// Asks a scorer about each edit of the change alone.
pub(crate) struct ByEdits<S> {
    scorer: S,
    #[cfg(feature = "trace")]
    records: Option<Records>,
}

impl<S> ByEdits<S> {
    pub fn new(scorer: S) -> Self {
        Self {
            scorer,
            #[cfg(feature = "trace")]
            records: None,
        }
    }
}

impl<S: Scorer> Scorer for ByEdits<S> {
    fn name(&self) -> &str {
        self.scorer.name()
    }

    fn prepare(&mut self, project: &Prepare<'_>) -> Result<()> {
        self.scorer.prepare(project)
    }

    fn score(&self, query: &Query<'_>) -> Result<Scores> {
        let edits = query.change().edits(query.snapshot());
        #[cfg(feature = "trace")]
        let edits = Vec::from_iter(edits.into_iter().map(|edit| {
            let has_passed = |records: &Records| edit.change.chunks().iter().all(|chunk| records.has_passed(chunk));
            let risk = edit.risk * if self.records.as_ref().is_some_and(has_passed) { HAS_PASSED } else { 1.0 };
            rtp_core::Edit { risk, ..edit }
        }));
        score_by_edits(query, &edits, |_, query| query.ask(&self.scorer))
    }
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
        for &signal in Signal::ALL.iter().filter(|signal| WARM_SIGNALS.contains(&signal.name())) {
            let (warm, records) = &self.warm;
            if records.has_coverage() && query.ask(&records.scorer(signal))?.iter().any(|score| score > Some(0.0)) {
                return self.blend.score_with(query, warm);
            }
        }
        self.blend.score_with(query, &self.cold)
    }
}
