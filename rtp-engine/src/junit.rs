//! One JUnit XML file for a run, from the framework's own files for its batches or from the outcomes.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, escape::escape};
use rtp_core::TestId;

use crate::{Failure, Outcome, Progress};

/// The cases of one `testsuite` element.
#[derive(Debug, Default)]
pub struct JunitReport {
    /// The attributes of the first joined suite that are not totals, as they were written.
    attributes: Option<String>,
    properties: Option<String>,
    cases: Vec<String>,
    /// The class name and name of each case, as they are written.
    names: HashSet<(String, String)>,
    failures: usize,
    errors: usize,
    skipped: usize,
}

impl JunitReport {
    /// Adds the cases of a file, except those that an earlier file had, such as a module that is skipped in every batch.
    pub fn add_file(&mut self, path: &Path) -> io::Result<()> {
        let text = fs::read_to_string(path)?;
        let mut reader = Reader::from_str(&text);
        let earlier = self.names.clone();
        loop {
            let start = reader.buffer_position() as usize;
            let (element, has_content) = match reader.read_event().map_err(io::Error::other)? {
                Event::Start(element) => (element, true),
                Event::Empty(element) => (element, false),
                Event::Eof => return Ok(()),
                _ => continue,
            };
            let kind = element.name().into_inner();
            if has_content && matches!(kind, b"testcase" | b"properties") {
                reader.read_to_end(element.name()).map_err(io::Error::other)?;
            }
            let whole = &text[start..reader.buffer_position() as usize];
            let names = (attribute(&element, "classname"), attribute(&element, "name"));
            match kind {
                b"testsuite" if self.attributes.is_none() => {
                    let kept = ["name", "timestamp", "hostname"]
                        .map(|name| format!(r#" {name}="{}""#, attribute(&element, name)));
                    self.attributes = Some(kept.concat());
                }
                b"properties" if self.properties.is_none() => self.properties = Some(whole.to_owned()),
                b"testcase" if !earlier.contains(&names) => self.add_case(names, whole.to_owned()),
                _ => {}
            }
        }
    }

    /// Adds the tests and files that `is_wanted`, from the run's own account of them.
    pub fn add_outcomes(&mut self, progress: &Progress, is_wanted: impl Fn(&str) -> bool) {
        let mut failures: HashMap<&str, Vec<&Failure>> = HashMap::new();
        progress.failures().iter().for_each(|failure| failures.entry(failure.id()).or_default().push(failure));
        for test in progress.outcomes() {
            let reports = failures.remove(test.id()).unwrap_or_default();
            let content = match test.outcome() {
                Outcome::Passed => String::new(),
                Outcome::Skipped => "<skipped />".to_owned(),
                Outcome::Failed => problem("failure", &reports),
                _ => problem("error", &reports),
            };
            if is_wanted(test.id()) {
                self.add_own_case(test.id(), test.duration(), &content);
            }
        }
        // What is left did not end as a test does, such as a file that could not be collected.
        for id in progress.failures().iter().map(Failure::id).filter(|id| is_wanted(id)) {
            if let Some(reports) = failures.remove(id) {
                self.add_own_case(id, Duration::ZERO, &problem("error", &reports));
            }
        }
    }

    /// Adds the tests that did not run, as skipped.
    pub fn add_left_out(&mut self, progress: &Progress) {
        for id in progress.not_run_ids() {
            self.add_own_case(id, Duration::ZERO, r#"<skipped message="rtp left this test out" />"#);
        }
    }

    /// Names the case as pytest does: the file as a dotted module, then the classes.
    fn add_own_case(&mut self, id: &str, duration: Duration, content: &str) {
        let id = TestId::new(id);
        let module = Path::new(id.path()).with_extension("").to_string_lossy().replace('/', ".");
        let mut names: Vec<&str> = [module.as_str()].into_iter().chain(id.names()).collect();
        let name = format!("{}{}", names.pop().unwrap_or_default(), &id.as_str()[id.without_case().as_str().len()..]);
        let (class, name, seconds) = (xml_text(&names.join(".")), xml_text(&name), duration.as_secs_f64());
        let case = format!(r#"<testcase classname="{class}" name="{name}" time="{seconds:.3}">{content}</testcase>"#);
        self.add_case((class, name), case);
    }

    fn add_case(&mut self, names: (String, String), case: String) {
        // A `<` in text or in an attribute is always escaped, so these can only be elements.
        self.failures += usize::from(case.contains("<failure"));
        self.errors += usize::from(case.contains("<error"));
        self.skipped += usize::from(case.contains("<skipped"));
        self.names.insert(names);
        self.cases.push(case);
    }

    /// Writes the file, and the folders that lead to it.
    pub fn write(&self, path: &Path, elapsed: Duration) -> io::Result<()> {
        let Self { failures, errors, skipped, .. } = self;
        let (tests, seconds) = (self.cases.len(), elapsed.as_secs_f64());
        let attributes = self.attributes.as_deref().unwrap_or(r#" name="rtp""#);
        let totals = format!(r#"errors="{errors}" failures="{failures}" skipped="{skipped}" tests="{tests}""#);
        let text = format!(
            "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n<testsuites><testsuite{attributes} {totals} time=\"{seconds:.3}\">{}\n{}\n</testsuite></testsuites>\n",
            self.properties.as_deref().unwrap_or_default(),
            self.cases.join("\n"),
        );
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(path, text)
    }
}

fn attribute(element: &BytesStart<'_>, name: &str) -> String {
    let found = element.try_get_attribute(name).ok().flatten();
    found.map(|found| String::from_utf8_lossy(&found.value).into_owned()).unwrap_or_default()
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
