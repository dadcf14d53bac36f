//! Joins what a recorder has written with how the runner says that each test ended.

use std::collections::HashMap;
use std::{fs, io};

use rtp_engine::{Batch, Outcome};
use rtp_trace::passes::Verdict;

#[derive(Clone, Copy)]
pub(crate) struct TestResult {
    pub verdict: Verdict,
    pub seconds: f64,
}

/// `keep` gets the results of the run so far, by id, and returns the text of a spool.
pub(crate) fn keep_with(batch: &mut Batch<'_>, keep: impl FnOnce(HashMap<String, TestResult>) -> io::Result<String>) {
    let Some((spool, _)) = batch.spool() else { return };
    let mut results = HashMap::new();
    for test in batch.progress().outcomes() {
        let verdict = match test.outcome() {
            Outcome::Passed => Verdict::Passed,
            Outcome::Skipped => Verdict::Skipped,
            _ => Verdict::Failed,
        };
        results.insert(test.id().to_owned(), TestResult { verdict, seconds: test.duration().as_secs_f64() });
    }
    // A test that runs several times has the outcome of the first.
    for failure in batch.progress().failures() {
        results.entry(failure.id().to_owned()).and_modify(|result| result.verdict = Verdict::Failed);
    }
    // Its name comes after that of the plain outcomes, and so it counts in their place.
    let name = format!("runner-{}.jsonl", super::variables::new_salt());
    if let Err(error) = keep(results).and_then(|text| fs::write(spool.join(name), text)) {
        batch.warn(&format!("what the tests used was not recorded: {error}"));
    }
}
