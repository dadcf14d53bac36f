//! One line of a dataset: a change, the tests that ran on it, and which of them failed for each fault.

use std::collections::HashSet;
use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The longest duration of a test that a dataset may state: a year. It keeps every sum finite.
const MAX_MS: f64 = 365.0 * 24.0 * 3600.0 * 1000.0;

/// How the change of a [`Case`] follows from its commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// The change is the commit against its first parent, and the faults are mutants of it.
    Mutation,
    /// The change starts at the commit and puts some files back as its parent had them.
    Revert,
    /// The change is the commit's edits to some source files, without its edits to tests. The tests are the parent's.
    Break,
    /// The change is a run of commits that ends in the commit, and the faults are mutants of any of them.
    Branch,
}

impl Kind {
    /// The first format that has this kind. Older builds then still read the lines of the kinds that they know.
    pub(super) fn format_version(self) -> u64 {
        match self {
            Self::Mutation | Self::Revert => 1,
            Self::Break | Self::Branch => 2,
        }
    }
}

/// The run of commits of a [`Kind::Branch`] case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Branch {
    base: String,
    length: usize,
}

/// What the suite made of a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// At least one test failed.
    Killed,
    /// Every test passed.
    Survived,
    /// The run was stopped at its time limit.
    #[serde(alias = "timeout")]
    TimedOut,
    /// The run ended without results, as when collection breaks or the interpreter exits.
    #[serde(alias = "crash")]
    Crashed,
    /// No test failed, but one that could have noticed the fault did not run.
    Untested,
    /// The altered code does not compile, so it was neither killed nor did it survive.
    NotCompiled,
}

/// Where a mutant differs from the commit's source.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Site {
    file: String,
    line: u32,
    start: usize,
    end: usize,
    replacement: String,
}

impl Site {
    /// The `bytes` of `file`, which begin on `line`, become `replacement`.
    pub fn new(file: impl Into<String>, line: u32, bytes: Range<usize>, replacement: impl Into<String>) -> Self {
        Self { file: file.into(), line, start: bytes.start, end: bytes.end, replacement: replacement.into() }
    }

    /// The file, relative to the project's root.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The first line that differs, counted from 1.
    pub fn line(&self) -> u32 {
        self.line
    }

    /// The bytes of the file that were replaced.
    pub fn bytes(&self) -> Range<usize> {
        self.start..self.end
    }

    /// What took their place.
    pub fn replacement(&self) -> &str {
        &self.replacement
    }
}

/// A defect, and the tests that noticed it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    #[serde(flatten)]
    site: Option<Site>,
    #[serde(default)]
    operator: String,
    outcome: Outcome,
    failed: Vec<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cause: Option<String>,
}

impl Fault {
    /// A mutant. `failed` holds indices into the case's tests.
    pub fn mutant(
        operator: impl Into<String>,
        site: Site,
        outcome: Outcome,
        failed: impl IntoIterator<Item = usize>,
    ) -> Self {
        Self { site: Some(site), operator: operator.into(), ..Self::revert(outcome, failed) }
    }

    /// The fault of a [`Kind::Revert`] case, which is the change itself.
    pub fn revert(outcome: Outcome, failed: impl IntoIterator<Item = usize>) -> Self {
        let mut failed: Vec<usize> = failed.into_iter().collect();
        failed.sort_unstable();
        failed.dedup();
        Self { site: None, operator: "revert".to_owned(), outcome, failed, cause: None }
    }

    /// The fault of a [`Kind::Break`] case, which is the change itself.
    pub fn breakage(outcome: Outcome, failed: impl IntoIterator<Item = usize>) -> Self {
        Self { operator: "break".to_owned(), ..Self::revert(outcome, failed) }
    }

    /// Says why the fault is [`Outcome::Untested`].
    #[must_use]
    pub fn with_cause(self, cause: impl Into<String>) -> Self {
        Self { cause: Some(cause.into()), ..self }
    }

    /// Why the fault is [`Outcome::Untested`].
    pub fn cause(&self) -> Option<&str> {
        self.cause.as_deref()
    }

    /// Where the mutant is; `None` for any other fault.
    pub fn site(&self) -> Option<&Site> {
        self.site.as_ref()
    }

    /// The name of the mutation operator, or `revert` or `break`.
    pub fn operator(&self) -> &str {
        &self.operator
    }

    /// What the suite made of it.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// The tests that failed, as indices into [`Case::tests`].
    pub fn failed(&self) -> &[usize] {
        &self.failed
    }
}

/// A test that the control run showed to be no witness, such as one that fails without any fault.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exclusion {
    id: String,
    reason: String,
}

impl Exclusion {
    /// The test's node id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Why it was left out, such as `failed`, `flaky` or `skipped`.
    pub fn reason(&self) -> &str {
        &self.reason
    }
}

/// What a study learnt about one change.
///
/// A commit that was passed over is a case too, with a reason and no faults, so that a resumed study does not
/// try it again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Case {
    kind: Kind,
    commit: String,
    #[serde(flatten)]
    branch: Option<Branch>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    date: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    python: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    packages_before: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    files: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    skipped: Option<String>,
    faults: Vec<Fault>,
    /// Apart from `faults`, where a reader that does not know their outcome would refuse the line.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    untested: Vec<Fault>,
    /// Likewise.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    not_compiled: Vec<Fault>,
    tests: Vec<String>,
    ms: Vec<f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    excluded: Vec<Exclusion>,
}

impl Case {
    /// A case with no tests or faults yet. `commit` is the full hash.
    pub fn new(kind: Kind, commit: impl Into<String>) -> Self {
        Self {
            kind,
            commit: commit.into(),
            branch: None,
            date: None,
            python: None,
            packages_before: None,
            files: Vec::new(),
            skipped: None,
            faults: Vec::new(),
            untested: Vec::new(),
            not_compiled: Vec::new(),
            tests: Vec::new(),
            ms: Vec::new(),
            excluded: Vec::new(),
        }
    }

    /// Says that the change starts at the commit `base`, a full hash, and was asked to hold `length` commits.
    #[must_use]
    pub fn with_branch(mut self, base: impl Into<String>, length: usize) -> Self {
        self.branch = Some(Branch { base: base.into(), length });
        self
    }

    /// Sets the commit's date, as `YYYY-MM-DD`.
    #[must_use]
    pub fn with_date(mut self, date: impl Into<String>) -> Self {
        self.date = Some(date.into());
        self
    }

    /// Sets the version of the interpreter that ran the tests, such as `3.12`.
    #[must_use]
    pub fn with_python(mut self, version: impl Into<String>) -> Self {
        self.python = Some(version.into());
        self
    }

    /// Sets the date limit on the environment's packages, as `YYYY-MM-DD`.
    #[must_use]
    pub fn with_packages_before(mut self, date: impl Into<String>) -> Self {
        self.packages_before = Some(date.into());
        self
    }

    /// Sets the files that a revert puts back or a break takes from the commit, relative to the project's root.
    #[must_use]
    pub fn with_files(mut self, files: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.files = files.into_iter().map(Into::into).collect();
        self
    }

    /// Sets the tests that passed the control run, in the runner's order, with their durations.
    #[must_use]
    pub fn with_tests(mut self, tests: impl IntoIterator<Item = (impl Into<String>, Duration)>) -> Self {
        (self.tests, self.ms) =
            tests.into_iter().map(|(id, took)| (id.into(), took.as_micros() as f64 / 1000.0)).unzip();
        self
    }

    /// Sets the tests that were left out after the control run, each as a node id and a reason.
    #[must_use]
    pub fn with_excluded(mut self, tests: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Self {
        self.excluded =
            tests.into_iter().map(|(id, reason)| Exclusion { id: id.into(), reason: reason.into() }).collect();
        self
    }

    /// Sets the faults: tried, [untested](Self::untested) and [not compiled](Self::not_compiled).
    #[must_use]
    pub fn with_faults(mut self, faults: impl IntoIterator<Item = Fault>) -> Self {
        (self.untested, self.faults) = faults.into_iter().partition(|fault| fault.outcome == Outcome::Untested);
        self.not_compiled = self.faults.extract_if(.., |fault| fault.outcome == Outcome::NotCompiled).collect();
        self
    }

    /// Marks the commit as passed over, and says why.
    #[must_use]
    pub fn with_skipped(mut self, reason: impl Into<String>) -> Self {
        self.skipped = Some(reason.into());
        self
    }

    /// How the change follows from the commit.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The commit's full hash.
    pub fn commit(&self) -> &str {
        &self.commit
    }

    /// The full hash of the commit that a branch starts at.
    pub fn base(&self) -> Option<&str> {
        self.branch.as_ref().map(|branch| branch.base.as_str())
    }

    /// How many commits the change was asked to hold. A merge can bring in up to twice as many.
    pub fn length(&self) -> usize {
        self.branch.as_ref().map_or(1, |branch| branch.length)
    }

    /// Whether `other` is about the same change, so that a dataset holds only one of the two.
    pub fn has_same_change(&self, other: &Self) -> bool {
        self.key() == other.key()
    }

    /// Whether it is a single commit's case that an evaluation has hidden among other commits.
    pub(crate) fn is_hidden(&self) -> bool {
        self.kind != Kind::Branch && self.branch.is_some()
    }

    pub(super) fn key(&self) -> (&str, Kind, usize) {
        (&self.commit, self.kind, self.length())
    }

    /// The commit's date.
    pub fn date(&self) -> Option<&str> {
        self.date.as_deref()
    }

    /// The version of the interpreter that ran the tests.
    pub fn python(&self) -> Option<&str> {
        self.python.as_deref()
    }

    /// The date limit on the environment's packages.
    pub fn packages_before(&self) -> Option<&str> {
        self.packages_before.as_deref()
    }

    /// The files that a revert puts back, or that a break takes from the commit.
    pub fn files(&self) -> &[String] {
        &self.files
    }

    /// Why the commit was passed over, if it was.
    pub fn skipped(&self) -> Option<&str> {
        self.skipped.as_deref()
    }

    /// Every fault that was tried, noticed or not.
    pub fn faults(&self) -> &[Fault] {
        &self.faults
    }

    /// The faults whose tests could not run. They are not among [`faults`](Self::faults).
    pub fn untested(&self) -> &[Fault] {
        &self.untested
    }

    /// The faults that do not compile. They are not among [`faults`](Self::faults) either.
    pub fn not_compiled(&self) -> &[Fault] {
        &self.not_compiled
    }

    /// The faults for which a test failed. Only these say anything about an order.
    pub fn detected(&self) -> impl Iterator<Item = &Fault> {
        self.faults.iter().filter(|fault| !fault.failed.is_empty())
    }

    /// The node ids of the tests that passed the control run, in the runner's order.
    pub fn tests(&self) -> &[String] {
        &self.tests
    }

    /// How long each test took in the control run, set-up included, in milliseconds.
    pub fn milliseconds(&self) -> &[f64] {
        &self.ms
    }

    /// The tests that were left out after the control run.
    pub fn excluded(&self) -> &[Exclusion] {
        &self.excluded
    }

    /// Checks what the metrics rely on, so that they can index and divide without doubt.
    pub(crate) fn check(&self) -> Result<(), String> {
        // A commit also names a state folder, so it must not be able to name any other path.
        for (field, hash) in [("commit", self.commit())].into_iter().chain(self.base().map(|base| ("base", base))) {
            if hash.len() < 4 || !hash.bytes().all(|byte| byte.is_ascii_hexdigit()) {
                return Err(format!("`{field}` is {hash:?}, which is not a hash"));
            }
        }
        if self.kind == Kind::Branch && self.branch.is_none() {
            return Err("a branch needs `base` and `length`".to_owned());
        }
        let count = self.tests.len();
        if self.ms.len() != count {
            return Err(format!("{count} tests but {} durations", self.ms.len()));
        }
        if let Some(ms) = self.ms.iter().find(|ms| !(0.0..=MAX_MS).contains(*ms)) {
            return Err(format!("{ms:?} is not a duration in milliseconds"));
        }
        let mut seen = HashSet::with_capacity(count);
        if let Some(id) = self.tests.iter().find(|id| !seen.insert(id.as_str())) {
            return Err(format!("the test {id:?} is listed twice"));
        }
        if self.files.is_empty() && !self.faults.is_empty() {
            match self.kind {
                Kind::Revert => return Err("a revert needs `files`".to_owned()),
                Kind::Break => return Err("a break needs `files`".to_owned()),
                Kind::Mutation | Kind::Branch => {}
            }
        }
        for fault in &self.faults {
            let mut seen = HashSet::with_capacity(fault.failed.len());
            for &test in &fault.failed {
                if test >= count {
                    return Err(format!("`failed` names test {test}, but there are {count} tests"));
                }
                if !seen.insert(test) {
                    return Err(format!("`failed` names test {test} twice"));
                }
            }
        }
        Ok(())
    }
}
