//! What a campaign found: a verdict for each mutant.

use std::time::Duration;

use rtp_eval::Outcome;

use crate::control::left_out::LeftOut;
use crate::mutant::Mutant;

/// What became of one mutant.
#[derive(Clone, Debug)]
pub struct Verdict {
    pub(super) mutant: Mutant,
    pub(super) outcome: Outcome,
    pub(super) killer: Option<String>,
    pub(super) detail: String,
    pub(super) tests: Vec<String>,
    pub(super) duration: Duration,
    pub(super) is_carried: bool,
}

impl Verdict {
    /// A verdict for which no test ran.
    pub(super) fn new(mutant: &Mutant, outcome: Outcome) -> Self {
        let (mutant, detail) = (mutant.clone(), String::new());
        Self { mutant, outcome, killer: None, detail, tests: Vec::new(), duration: Duration::ZERO, is_carried: false }
    }

    /// The same tests ran, but for this cause they do not decide the mutant.
    pub(super) fn untested(self, cause: String) -> Self {
        Self { outcome: Outcome::Untested, killer: None, detail: cause, ..self }
    }

    /// Whether a test failed, hung or crashed, or the compiler refused it. More tests cannot change that.
    pub(super) fn was_noticed(&self) -> bool {
        !matches!(self.outcome, Outcome::Survived | Outcome::Untested)
    }

    /// The mutant.
    pub fn mutant(&self) -> &Mutant {
        &self.mutant
    }

    /// Whether the tests noticed it, and how. It is [`Outcome::Untested`] if one of its tests could not run.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// The test that failed, if it was killed.
    pub fn killer(&self) -> Option<&str> {
        self.killer.as_deref()
    }

    /// One line on the failure, hang or crash, or on why it is untested.
    pub fn detail(&self) -> &str {
        &self.detail
    }

    /// The ids of the tests that ran with the mutant in place, in order.
    pub fn tests(&self) -> &[String] {
        &self.tests
    }

    /// Whether an earlier campaign has found it, so that the mutant was not tried.
    pub fn is_carried(&self) -> bool {
        self.is_carried
    }

    /// How many tests ran. A survivor with none is on a line that no test reaches.
    pub fn tests_run(&self) -> usize {
        self.tests.len()
    }
}

/// How long each part of a campaign took.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Times {
    pub(super) copying: Duration,
    pub(super) control: Duration,
    pub(super) mutants: Duration,
}

/// The results of a campaign.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    pub(super) verdicts: Vec<Verdict>,
    pub(super) left_out: Vec<LeftOut>,
    pub(super) times: Times,
}

impl Findings {
    /// Adds those of another group of languages.
    pub(super) fn add(&mut self, other: Self) {
        self.verdicts.extend(other.verdicts);
        self.verdicts.sort_by(|a, b| a.mutant.path().cmp(b.mutant.path()));
        self.left_out.extend(other.left_out);
        self.times.copying += other.times.copying;
        self.times.control += other.times.control;
        self.times.mutants += other.times.mutants;
    }

    /// One verdict for each mutant, by file and then by position.
    pub fn verdicts(&self) -> &[Verdict] {
        &self.verdicts
    }

    /// The tests that were not used, because they did not always pass without a mutant.
    pub fn left_out(&self) -> &[LeftOut] {
        &self.left_out
    }

    /// How many mutants had this outcome.
    pub fn count(&self, outcome: Outcome) -> usize {
        self.verdicts.iter().filter(|verdict| verdict.outcome == outcome).count()
    }
}
