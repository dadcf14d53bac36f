//! Tells a Python project's own code from its tests.

use std::ops::RangeInclusive;

use rtp_core::{Definition, FileChange, Snapshot, TestCase};

/// Whether the whole file is tests or their support. That pytest looks for tests in a file does not make it so:
/// `python_files = *.py` takes every file, and `*_test.py` takes the module `ab_test.py`.
pub(super) fn is_only_for_tests(file: &FileChange, snapshot: &Snapshot) -> bool {
    let path = file.path();
    let (folder, name) = path.rsplit_once('/').unwrap_or((".", path));
    let mut folders = folder.split('/');
    if name == "conftest.py"
        || folders.clone().next() == Some("testing")
        || folders.any(|f| f == "test" || f == "tests")
    {
        return true;
    }
    if !snapshot.is_test_code(path) {
        return false;
    }
    let has_usual_name = name.starts_with("test_") || name.ends_with("_test.py") || name == "tests.py";
    let neighbour = format!("{}any_module.py", &path[..path.len() - name.len()]);
    let is_named_for_tests = has_usual_name || !snapshot.is_test_code(&neighbour);
    let uses_a_framework = |text: &rtp_core::SourceFile| text.mentions("pytest") || text.mentions("unittest");
    let serves_tests = file.after().is_none_or(uses_a_framework) || tests_in(path, snapshot).next().is_some();
    is_named_for_tests && serves_tests
}

fn tests_in<'a>(path: &'a str, snapshot: &'a Snapshot) -> impl Iterator<Item = &'a TestCase> {
    let file = snapshot.suite().files().iter().find(|file| file.path() == path);
    file.into_iter().flat_map(|file| file.tests()).filter(|test| !test.is_doctest())
}

/// The lines of the tests, test classes and fixtures in a file that also holds the project's code.
pub(super) fn lines_of_tests(path: &str, snapshot: &Snapshot) -> Vec<RangeInclusive<u32>> {
    let parts = tests_in(path, snapshot).flat_map(|test| [test.definition()].into_iter().chain(test.fixtures()));
    let outermost = |part: &Definition| std::iter::successors(Some(part.clone()), Definition::parent).last();
    let parts = parts.filter(|part| part.file().path() == path).filter_map(outermost);
    let mut lines: Vec<_> = parts.map(|part| part.lines()).collect();
    lines.dedup();
    lines
}
