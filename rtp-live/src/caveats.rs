//! Says in sentences what a run cannot vouch for, so that the servers' green runs hide nothing.

use rtp_core::TestId;
use rtp_engine::Summary;

const NAMED: usize = 10;

/// `unrelated_files` are the changed files that no test is related to, if the run left any test out.
pub(crate) fn of_run(summary: &Summary, unrelated_files: &[String]) -> Vec<String> {
    let mut caveats = Vec::new();
    if !unrelated_files.is_empty() {
        let files = first_few(unrelated_files);
        caveats.push(format!("unrelated to any test, so one that did not run may notice the change: {files}"));
    }
    for tests in summary.uncleared_tests() {
        let (reason, ids) = (tests.reason(), first_few(tests.ids()));
        caveats.push(format!("left out, and not cleared by recorded runs since {reason}: {ids}"));
    }
    if let languages @ [_, ..] = summary.left_out_languages() {
        caveats.push(format!("only Python's tests are taken; `--language {}` takes the others", languages.join(",")));
    }
    caveats.extend_from_slice(summary.fallbacks());
    caveats
}

/// For source files that were saved while a run went on.
pub(crate) fn of_late_saves(paths: &[String]) -> Option<String> {
    (!paths.is_empty()).then(|| format!("saved during the run, so its result may be outdated: {}", first_few(paths)))
}

/// For the ids that were asked for, and under which the runner found nothing.
pub(crate) fn of_unknown_ids(asked: &[String], summary: &Summary) -> Option<String> {
    let progress = summary.progress();
    let is_known = |asked: TestId<'_>| {
        // A file that could not be collected, or a function that never started, may hold it.
        let mut undecided = progress.failures().iter().map(|failure| failure.id()).chain(progress.not_run_ids());
        progress.outcomes().iter().any(|test| asked.contains(TestId::new(test.id())))
            || undecided.any(|id| asked.contains(TestId::new(id)) || TestId::new(id).contains(asked))
    };
    let unknown = Vec::from_iter(asked.iter().filter(|id| !is_known(TestId::new(id))).cloned());
    (!unknown.is_empty()).then(|| format!("the runner has no test `{}`", first_few(&unknown)))
}

fn first_few(names: &[String]) -> String {
    let (named, others) = names.split_at(names.len().min(NAMED));
    match others.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}
