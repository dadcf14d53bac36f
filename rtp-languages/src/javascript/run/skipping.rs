//! Turns the tests of a file that are to be skipped into a pattern of titles.

use rtp_core::TestCase;

use crate::javascript::titles::Title;

/// A regular expression of JavaScript for a test's titles, with spaces between them. All tests match it but `skipped`.
/// `is_all` says that the file has no other tests than the source shows.
pub(super) fn pattern(kept: &[&TestCase], skipped: &[&TestCase], is_all: bool) -> String {
    let any = |tests: &[&TestCase], pattern_of: fn(&TestCase) -> Option<String>| {
        let patterns = Vec::from_iter(tests.iter().filter_map(|test| pattern_of(test)));
        if patterns.is_empty() { "[]".to_owned() } else { format!(r"\s?(?:{})$", patterns.join("|")) }
    };
    let exact = |test: &TestCase| Some(joined(test, r"\s"));
    let fixed = |test: &TestCase| is_fixed(test).then(|| joined(test, r"\s"));
    // A function that makes tests may be called inside groups, which their source does not show.
    let loose = |test: &TestCase| Some(format!(r"(?:[^]*\s)?{}", joined(test, r"\s(?:[^]*\s)?")));
    let (keep, skip) = (any(kept, exact), any(skipped, fixed));
    if is_all {
        format!("^(?:(?={keep})|(?!{skip})(?:(?={})|(?!{})))", any(kept, loose), any(skipped, loose))
    } else {
        // A test's own title with a placeholder could be that of a test which rtp does not know.
        let named = |test: &TestCase| Title::of(test.definition().name()).is_fixed().then(|| joined(test, r"\s"));
        format!("^(?:(?={keep})|(?!{skip})(?:(?={})|(?!{})))", any(kept, loose), any(skipped, named))
    }
}

/// The titles of its groups and its own.
pub(super) fn titles(test: &TestCase) -> Vec<&str> {
    let mut titles = Vec::from_iter(test.definition().names_outward());
    titles.reverse();
    titles
}

/// Whether the source has its titles in full.
pub(super) fn is_fixed(test: &TestCase) -> bool {
    titles(test).into_iter().all(|title| Title::of(title).is_fixed())
}

fn joined(test: &TestCase, separator: &str) -> String {
    Vec::from_iter(titles(test).into_iter().map(|title| Title::of(title).pattern())).join(separator)
}
