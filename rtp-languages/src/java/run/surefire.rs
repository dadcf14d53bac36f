//! Reads the XML reports that Surefire writes as each class ends.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::events::Event;

/// The reports of some modules.
pub(super) struct Reports<'a> {
    /// Each module's folder, and that of its reports.
    folders: Vec<(&'a str, PathBuf)>,
    /// When each report was written that has been read, or that an earlier run left.
    seen: HashMap<PathBuf, SystemTime>,
}

impl<'a> Reports<'a> {
    pub fn before_a_run(root: &Path, modules: impl IntoIterator<Item = &'a str>) -> Self {
        let folders = Vec::from_iter(modules.into_iter().map(|it| (it, root.join(it).join("target/surefire-reports"))));
        Self { seen: folders.iter().flat_map(|(_, folder)| reports_in(folder)).collect(), folders }
    }

    /// The tests in the reports that are new, each with its module. A report that is half written waits for the next call.
    pub fn new_results(&mut self) -> Vec<(&'a str, Event)> {
        let mut results = Vec::new();
        for (module, folder) in &self.folders {
            for (path, written) in reports_in(folder) {
                if self.seen.get(&path) != Some(&written)
                    && let Some(events) = read(&path)
                {
                    results.extend(events.into_iter().map(|event| (*module, event)));
                    self.seen.insert(path, written);
                }
            }
        }
        results
    }
}

fn reports_in(folder: &Path) -> impl Iterator<Item = (PathBuf, SystemTime)> + use<> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let reports = entries
        .filter(|entry| entry.file_name().to_str().is_some_and(|it| it.starts_with("TEST-") && it.ends_with(".xml")));
    reports.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?.modified().ok()?)))
}

fn read(path: &Path) -> Option<Vec<Event>> {
    let bytes = std::fs::read(path).ok()?;
    // What a test printed may hold characters that XML does not allow.
    let text = String::from_utf8_lossy(&bytes)
        .replace(|it: char| (it < ' ' && !"\t\n\r".contains(it)) || matches!(it, '\u{fffe}' | '\u{ffff}'), " ");
    let report = roxmltree::Document::parse(&text).ok()?;
    let test = |case: roxmltree::Node<'_, '_>| {
        let child = |names: &[&str]| case.children().find(|child| names.contains(&child.tag_name().name()));
        let (failure, text_of) =
            (child(&["failure", "error"]), |node: roxmltree::Node<'_, '_>| node.text().unwrap_or_default().to_owned());
        let outcome = failure.map_or(if child(&["skipped"]).is_some() { "skipped" } else { "passed" }, |_| "failed");
        Event {
            names: ["classname", "name"].map(|key| case.attribute(key).unwrap_or_default().to_owned()).to_vec(),
            outcome: outcome.to_owned(),
            seconds: case.attribute("time").and_then(|time| time.replace(',', "").parse().ok()).unwrap_or(0.0),
            message: failure
                .and_then(|it| it.attribute("message").or(it.attribute("type")))
                .unwrap_or_default()
                .to_owned(),
            details: without_framework(&failure.map(text_of).unwrap_or_default()),
            ..Event::default()
        }
    };
    Some(report.descendants().filter(|node| node.has_tag_name("testcase")).map(test).collect())
}

/// A stack trace without the frames of JUnit, the build tool and the platform.
pub(super) fn without_framework(trace: &str) -> String {
    let others =
        ["org.junit.", "junit.", "java.base/", "org.apache.maven.", "org.gradle.", "worker.org.gradle.", "jdk."];
    let is_other = |frame: &str| others.iter().any(|start| frame.trim_start_matches("app//").starts_with(start));
    Vec::from_iter(trace.lines().filter(|line| !line.trim_start().strip_prefix("at ").is_some_and(is_other))).join("\n")
}
