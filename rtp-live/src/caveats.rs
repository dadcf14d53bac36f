//! Says in sentences what a run cannot vouch for, so that the servers' green runs hide nothing.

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

fn first_few(names: &[String]) -> String {
    let (named, others) = names.split_at(names.len().min(NAMED));
    match others.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}
