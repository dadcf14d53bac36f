//! Decides which files and lines of a change are the project's code, and makes their mutants.

use std::collections::HashMap;
use std::ops::{Range, RangeInclusive};
use std::path::Path;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use rtp_core::{Change, Definition, FileChange, Snapshot, TestCase};

use crate::error::{Error, Result};
use crate::mutant::Mutant;
use crate::options::Options;

/// Scripts that build or describe a project, and that its tests do not import.
const NEVER_MUTATED: [&str; 4] = ["setup.py", "noxfile.py", "doc/**", "docs/**"];

/// The same for the other languages, as names anywhere in a path.
const NOT_THE_PRODUCT: [&str; 5] = ["benches", "benchmarks", "build.rs", "examples", "vendor"];

/// The language that a changed file was read in.
pub(crate) fn language_of(file: &FileChange) -> Option<&str> {
    file.after().or(file.before())?.language()
}

/// The project's own changed source files that hold its code, and are not excluded.
pub(crate) fn files<'a>(change: &'a Change, snapshot: &Snapshot, options: &Options) -> Result<Vec<&'a FileChange>> {
    let excluded = excluded(&options.exclude).map_err(|error| Error::Pattern(error.to_string()))?;
    let is_source = |file: &&FileChange| {
        let path = file.path();
        let is_product = || match snapshot.language_of(path) {
            Some("python") => !is_only_for_tests(file, snapshot),
            Some(_) => !snapshot.is_test_code(path) && !path.split('/').any(|name| NOT_THE_PRODUCT.contains(&name)),
            None => false,
        };
        file.is_own() && !excluded.is_match(path) && is_product()
    };
    Ok(change.files().iter().filter(is_source).collect())
}

/// The change's mutants. `read` gives the stored bytes of a file's new version.
pub(crate) fn mutants(
    change: &Change,
    snapshot: &Snapshot,
    options: &Options,
    read: impl Fn(&str) -> Result<Vec<u8>>,
) -> Result<Vec<Mutant>> {
    let mut changed: HashMap<&str, Vec<Range<u32>>> = HashMap::new();
    for chunk in change.chunks() {
        changed.entry(chunk.path()).or_default().push(chunk.new_lines());
    }
    let mut mutants = Vec::new();
    for file in files(change, snapshot, options)? {
        let path = file.path();
        let (Some(after), Some(lines)) = (file.after(), changed.get(path)) else { continue };
        let mut found = Mutant::in_file(path, read(path)?, lines, &options.operators);
        if found.first().is_some_and(|mutant| mutant.text() != after.text()) {
            return Err(Error::Stale(path.to_owned()));
        }
        let tests = lines_of_tests(path, snapshot);
        found.retain(|mutant| !tests.iter().any(|lines| lines.contains(&mutant.line())));
        mutants.extend(found);
    }
    Ok(mutants)
}

/// The bytes of a file under `root`. A link has none, since its target is mutated under its own name.
pub(crate) fn read_plain_file(root: &Path, path: &str) -> Result<Vec<u8>> {
    let path = root.join(path);
    let is_plain = path.symlink_metadata().is_ok_and(|about| about.is_file());
    if is_plain { std::fs::read(&path).map_err(Error::at(&path)) } else { Ok(Vec::new()) }
}

/// The files that `mutants` alter, each once.
pub(crate) fn paths_of(mutants: &[Mutant]) -> Vec<&str> {
    let mut paths: Vec<&str> = mutants.iter().map(Mutant::path).collect();
    paths.dedup();
    paths
}

fn excluded(patterns: &[String]) -> Result<GlobSet, globset::Error> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns.iter().map(String::as_str).chain(NEVER_MUTATED) {
        let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
        for pattern in [pattern, &format!("{pattern}/**")] {
            set.add(GlobBuilder::new(pattern).literal_separator(true).build()?);
        }
    }
    set.build()
}

/// Whether the whole file is tests or their support. That pytest looks for tests in a file does not make it so:
/// `python_files = *.py` takes every file, and `*_test.py` takes the module `ab_test.py`.
fn is_only_for_tests(file: &FileChange, snapshot: &Snapshot) -> bool {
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
fn lines_of_tests(path: &str, snapshot: &Snapshot) -> Vec<RangeInclusive<u32>> {
    if let Some(file) = snapshot.file(path).filter(|file| !file.is_python()) {
        return file.definitions().filter(Definition::belongs_to_tests).map(|part| part.lines()).collect();
    }
    let parts = tests_in(path, snapshot).flat_map(|test| [test.definition()].into_iter().chain(test.fixtures()));
    let outermost = |part: &Definition| std::iter::successors(Some(part.clone()), Definition::parent).last();
    let parts = parts.filter(|part| part.file().path() == path).filter_map(outermost);
    let mut lines: Vec<_> = parts.map(|part| part.lines()).collect();
    lines.dedup();
    lines
}
