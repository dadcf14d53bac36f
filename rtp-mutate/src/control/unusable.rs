//! Finds out whether a test that was left out is one of a fault's tests.
//!
//! If it is, the fault has not survived: the test that could have noticed it did not run. Coverage answers for
//! a test that got as far as the fault's lines. For the others, only the names in their source can answer.

use std::collections::{BTreeSet, HashSet};
use std::ops::RangeInclusive;

use rtp_core::{Definition, DefinitionKind, Snapshot, TestId};
use rtp_languages::copy::{Coverage, Report, TestResult};

use super::left_out::{LeftOut, Reason};

/// Through how many callers a test may refer to code that no passing test runs.
const MOST_CALLERS: usize = 3;

/// The left-out tests of a control run, and what is known about the code that they use.
pub(crate) struct UnusableTests<'a> {
    pub(crate) left_out: &'a [LeftOut],
    pub(crate) snapshot: &'a Snapshot,
    /// The recorded run that `coverage` is from.
    pub(crate) report: &'a Report,
    pub(crate) coverage: &'a Coverage,
}

impl UnusableTests<'_> {
    /// Names a left-out test that runs these lines or refers to the code around them, if there is one.
    ///
    /// Most suites always skip some tests, and most tests lead to most code through enough callers. So callers
    /// are followed, and a skipped test's coverage counts, only if no passing test runs the lines.
    pub(crate) fn cause(&self, path: &str, lines: &RangeInclusive<u32>, passing_tests_run_it: bool) -> Option<String> {
        if self.left_out.is_empty() {
            return None;
        }
        let names = self.names_of(path, *lines.start(), if passing_tests_run_it { 0 } else { MOST_CALLERS });
        let reaches = self.coverage.reach(path, lines);
        let covers = |test: &LeftOut| self.recorded_ids(test.id()).into_iter().any(&reaches);
        let mut blocked = self.left_out.iter().filter(|test| match test.reason {
            Reason::Flaky => covers(test) || self.coverage.ran_on_import(path, lines) && self.refers_to(test, &names),
            Reason::Failed => covers(test) || self.refers_to(test, &names),
            Reason::Skipped => !passing_tests_run_it && covers(test) || self.refers_to(test, &names),
            Reason::Crashed => self.refers_to(test, &names),
            Reason::Uncollected => self.files_refer_to(test, &names),
        });
        let first = blocked.next()?;
        Some(match blocked.count() {
            0 => first.to_string(),
            others => format!("{first} (and {others} more of its tests cannot be used)"),
        })
    }

    /// The ids under which a test's coverage was recorded: its own, or those of its function's cases if its id changes.
    fn recorded_ids(&self, id: &str) -> Vec<&str> {
        let function = TestId::new(id).without_case();
        let cases =
            self.report.results().iter().map(TestResult::id).filter(|case| function.contains(TestId::new(case)));
        let mut cases: Vec<&str> = cases.collect();
        if cases.contains(&id) {
            cases.retain(|case| *case == id);
        }
        // Only a test without a record may have run a line of no file.
        let is_unrecorded = self.coverage.reach("", &(0..=0));
        cases.retain(|case| !is_unrecorded(case));
        cases
    }

    /// The name of the definition around a line, and the names of its users through so many `callers`.
    fn names_of(&self, path: &str, line: u32, callers: usize) -> BTreeSet<String> {
        let around = self.snapshot.file(path).and_then(|file| file.definition_at(line));
        let mut newest: Vec<String> = around.map(public_name).into_iter().collect();
        let mut names: BTreeSet<String> = newest.iter().cloned().collect();
        for _ in 0..callers {
            let users = newest.iter().flat_map(|name| {
                let files = self.snapshot.files_mentioning(name).into_iter();
                files.flat_map(move |file| file.references(name)).map(|reference| public_name(reference.user()))
            });
            let users: HashSet<String> = users.filter(|user| !user.is_empty() && !names.contains(user)).collect();
            newest = users.into_iter().collect();
            names.extend(newest.iter().cloned());
        }
        names
    }

    /// Whether a test, one of its helpers or one of its fixtures uses one of these names.
    fn refers_to(&self, test: &LeftOut, names: &BTreeSet<String>) -> bool {
        let Some(found) = self.snapshot.suite().find(test.id()) else {
            return self.files_refer_to(test, names);
        };
        let mut parts = [found.definition()].into_iter().chain(found.helpers()).chain(found.fixtures());
        parts.any(|part| {
            let file = part.file();
            let mut spellings = names.iter().flat_map(|name| [name.as_str()].into_iter().chain(file.aliases(name)));
            spellings.any(|name| file.references(name).any(|reference| reference.user() == *part))
        })
    }

    /// Whether the test's file, or any file in it if it is a folder, mentions one of these names.
    fn files_refer_to(&self, test: &LeftOut, names: &BTreeSet<String>) -> bool {
        let place = TestId::new(TestId::new(test.id()).path());
        let mut files = names.iter().flat_map(|name| self.snapshot.files_mentioning(name));
        files.any(|file| place.contains(TestId::new(file.path())))
    }
}

/// The name by which other code gets to a definition. For a nested function that is the outer function's,
/// and for a special method such as `__init__` it is the class's.
fn public_name(mut definition: Definition) -> String {
    while let Some(parent) = definition.parent() {
        let is_special = definition.name().starts_with("__") && definition.name().ends_with("__");
        if !is_special && parent.kind() != DefinitionKind::Function {
            break;
        }
        definition = parent;
    }
    definition.name().to_owned()
}
