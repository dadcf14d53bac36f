//! A run as JUnit XML.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use quick_xml::escape::escape;
use rtp_core::TestId;

use crate::{Failure, Outcome, Progress, TestOutcome};

pub(crate) fn report(progress: &Progress) -> String {
    let mut failures: HashMap<&str, Vec<&Failure>> = HashMap::new();
    progress.failures().iter().for_each(|failure| failures.entry(failure.id()).or_default().push(failure));
    let mut cases = Vec::new();
    for test in progress.outcomes() {
        cases.push(test_case(test, &failures.remove(test.id()).unwrap_or_default(), progress));
    }
    for (test, failure) in progress.subtests.values() {
        cases.push(test_case(test, &Vec::from_iter(failure), progress));
    }
    // What is left did not end as a test does, such as a file that could not be collected.
    for id in progress.failures().iter().map(Failure::id) {
        if let Some(reports) = failures.remove(id) {
            cases.push(case(id, Duration::ZERO, &problem("error", &reports), progress));
        }
    }
    for id in progress.not_run_ids() {
        cases.push(case(id, Duration::ZERO, r#"<skipped message="rtp left this test out" />"#, progress));
    }
    for id in progress.carried() {
        cases.push(case(id, Duration::ZERO, r#"<skipped message="its last result still holds" />"#, progress));
    }
    // A `<` in text or in an attribute is always escaped, so these can only be elements.
    let [errors, failures, skipped] =
        ["<error", "<failure", "<skipped"].map(|element| cases.iter().filter(|case| case.contains(element)).count());
    let (tests, seconds) = (cases.len(), progress.elapsed().as_secs_f64());
    let totals = format!(r#"errors="{errors}" failures="{failures}" skipped="{skipped}" tests="{tests}""#);
    format!(
        "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n<testsuites><testsuite name=\"rtp\" {totals} time=\"{seconds:.3}\">\n{}\n</testsuite></testsuites>\n",
        cases.join("\n"),
    )
}

fn test_case(test: &TestOutcome, reports: &[&Failure], progress: &Progress) -> String {
    let content = match test.outcome() {
        Outcome::Passed => String::new(),
        Outcome::Skipped => "<skipped />".to_owned(),
        Outcome::Failed => problem("failure", reports),
        Outcome::Crashed | Outcome::TimedOut => problem("error", reports),
    };
    case(test.id(), test.duration(), &content, progress)
}

/// Names the case as pytest does: the file as a dotted module, then the classes.
fn case(id: &str, duration: Duration, content: &str, progress: &Progress) -> String {
    let (label, id) = (progress.labels.get(id), TestId::new(id));
    let mut names = vec![Path::new(id.path()).with_extension("").to_string_lossy().replace('/', ".")];
    let mut case = "";
    match label {
        Some(label) => names.extend_from_slice(label),
        None => {
            names.extend(id.names().map(str::to_owned));
            case = &id.as_str()[id.without_case().as_str().len()..];
        }
    }
    let name = xml_text(&(names.pop().unwrap_or_default() + case));
    let (class, seconds) = (xml_text(&names.join(".")), duration.as_secs_f64());
    format!(r#"<testcase classname="{class}" name="{name}" time="{seconds:.3}">{content}</testcase>"#)
}

fn problem(element: &str, reports: &[&Failure]) -> String {
    let message = reports.first().map_or("", |first| first.message());
    let details = Vec::from_iter(reports.iter().map(|report| report.details())).join("\n\n");
    format!(r#"<{element} message="{}">{}</{element}>"#, xml_text(message), xml_text(&details))
}

/// Escapes text. XML cannot hold most control characters at all, so they are spelt out as pytest spells them.
fn xml_text(text: &str) -> String {
    let is_forbidden = |letter: char| {
        (letter < ' ' && !matches!(letter, '\t' | '\n' | '\r')) || matches!(letter, '\u{fffe}' | '\u{ffff}')
    };
    let spell =
        |letter: char| if is_forbidden(letter) { format!("#x{:02X}", letter as u32) } else { letter.to_string() };
    escape(String::from_iter(text.chars().map(spell))).into_owned()
}
