//! Reads the XML reports of Surefire and Gradle, for tests that the agent cannot see, such as TestNG's.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::events::Event;

/// The tests in the reports of `module` that were written after `start`, less those of Gradle's tasks in `restored`.
pub(super) fn written_since(start: SystemTime, root: &Path, module: &str, restored: &[String]) -> Vec<Event> {
    let folder = root.join(module);
    let tasks = entries(&folder.join("build/test-results"));
    let folders = tasks.filter(|path| !restored.iter().any(|task| path.ends_with(task)));
    let folders = folders.chain(["target/surefire-reports", "target/failsafe-reports"].map(|name| folder.join(name)));
    let is_new_report = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_new = path.metadata().and_then(|it| it.modified()).is_ok_and(|written| written > start);
        name.starts_with("TEST-") && name.ends_with(".xml") && is_new
    };
    let reports = folders.flat_map(|folder| entries(&folder)).filter(is_new_report);
    reports.filter_map(|path| read(&path, module)).flatten().collect()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn read(path: &Path, module: &str) -> Option<Vec<Event>> {
    let bytes = std::fs::read(path).ok()?;
    // What a test printed may hold characters that XML does not allow.
    let text = String::from_utf8_lossy(&bytes)
        .replace(|it: char| (it < ' ' && !"\t\n\r".contains(it)) || matches!(it, '\u{fffe}' | '\u{ffff}'), " ");
    let report = roxmltree::Document::parse(&text).ok()?;
    let test = |case: roxmltree::Node<'_, '_>| {
        let child = |names: &[&str]| case.children().find(|child| names.contains(&child.tag_name().name()));
        let failure = child(&["failure", "error"]);
        let outcome = match (failure, child(&["skipped"])) {
            (Some(_), _) => "failed",
            (None, Some(_)) => "skipped",
            (None, None) => "passed",
        };
        Event {
            module: module.to_owned(),
            names: ["classname", "name"].map(|key| case.attribute(key).unwrap_or_default().to_owned()).to_vec(),
            outcome: outcome.to_owned(),
            seconds: case.attribute("time").and_then(|time| time.replace(',', "").parse().ok()).unwrap_or(0.0),
            details: failure.and_then(|it| it.text().or(it.attribute("message"))).unwrap_or_default().to_owned(),
            ..Event::default()
        }
    };
    Some(report.descendants().filter(|node| node.has_tag_name("testcase")).map(test).collect())
}
