//! Which files, classes and functions pytest takes for tests.

use std::collections::BTreeMap;

use globset::{Glob, GlobBuilder, GlobSet};

use super::pytest_config;
use crate::Warning;
use crate::text::split_path;

const SKIPPED_FOLDERS: [&str; 9] = ["*.egg", ".*", "_darcs", "build", "CVS", "dist", "node_modules", "venv", "{arch}"];

/// Shell patterns, as `fnmatch` reads them.
#[derive(Clone, Default)]
struct Patterns {
    written: Vec<String>,
    set: GlobSet,
}

impl PartialEq for Patterns {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written
    }
}

impl Patterns {
    fn new(written: Vec<String>) -> Self {
        // Compiling a glob to a regular expression is slow, and most patterns never need one.
        let complex = written.iter().filter(|pattern| simple_match(pattern, "").is_none());
        let globs = complex.filter_map(|pattern| Glob::new(&literal_braces(pattern)).ok());
        Self { set: GlobSet::new(globs).unwrap_or_default(), written }
    }

    /// For paths: a pattern with a slash matches the end of the path, and any other the last name.
    fn for_paths(written: Vec<String>) -> Self {
        let anchored =
            |pattern: String| if pattern.contains('/') { format!("*/{}", trim_path(&pattern)) } else { pattern };
        Self::new(written.into_iter().map(anchored).collect())
    }

    /// For classes and functions: a pattern without wildcards is a prefix.
    fn for_names(written: Vec<String>) -> Self {
        let open_ended = |pattern: String| if pattern.contains(['*', '?', '[']) { pattern } else { pattern + "*" };
        Self::new(written.into_iter().map(open_ended).collect())
    }

    fn matches(&self, text: &str) -> bool {
        self.written.iter().any(|pattern| simple_match(pattern, text) == Some(true))
            || (!self.set.is_empty() && self.set.is_match(text))
    }

    fn matches_path(&self, path: &str) -> bool {
        self.matches(split_path(path).1)
            || (self.written.iter().any(|pattern| pattern.contains('/')) && self.matches(&format!("/{path}")))
    }
}

/// Matches a pattern that has at most one `*` and no other wildcard; `None` for any other.
fn simple_match(pattern: &str, text: &str) -> Option<bool> {
    if pattern.contains(['?', '[']) {
        return None;
    }
    match pattern.split_once('*') {
        None => Some(pattern == text),
        Some((_, end)) if end.contains('*') => None,
        Some((start, end)) => Some(text.strip_prefix(start).is_some_and(|rest| rest.ends_with(end))),
    }
}

fn literal_braces(pattern: &str) -> String {
    pattern.replace('{', "[{]").replace('}', "[}]")
}

fn trim_path(path: &str) -> &str {
    let path = path.strip_prefix("./").unwrap_or(path).trim_end_matches('/');
    if path == "." { "" } else { path }
}

/// `path` itself and the folders above it, nearest first.
fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| path.rsplit_once('/').map(|(folder, _)| folder))
}

/// Templates name each other, so a change to one may be reached only through others.
fn is_template(path: &str) -> bool {
    match path.rsplit_once('.') {
        Some((_, "j2" | "jinja" | "jinja2" | "mako")) => true,
        Some((_, "html" | "htm" | "txt" | "xml" | "sql")) => split_path(path).0.contains("template"),
        _ => false,
    }
}

/// One entry of `testpaths`.
#[derive(Clone)]
struct Root(String, Option<globset::GlobMatcher>);

impl PartialEq for Root {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Root {
    fn new(written: &str) -> Self {
        let path = trim_path(written);
        let glob = path
            .contains(['*', '?', '['])
            .then(|| GlobBuilder::new(&literal_braces(path)).literal_separator(true).build());
        Self(path.to_owned(), glob.and_then(Result::ok).map(|glob| glob.compile_matcher()))
    }

    /// The part of `path` that this entry names, if the path is under it.
    fn prefix_of<'p>(&self, path: &'p str) -> Option<&'p str> {
        ancestors(path).chain([""]).find(|part| self.1.as_ref().map_or(*part == self.0, |glob| glob.is_match(part)))
    }
}

/// What is collected from a file because node ids named it, whatever the settings say.
#[derive(Clone, Copy, Default, PartialEq)]
struct Expected {
    tests: bool,
    doctests: bool,
}

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Rules {
    roots: Vec<Root>,
    files: Patterns,
    classes: Patterns,
    functions: Patterns,
    skipped_folders: Patterns,
    ignored: Patterns,
    doctest_files: Patterns,
    doctest_modules: bool,
    expected: BTreeMap<String, Expected>,
}

impl Rules {
    pub const FILES: [&str; 7] = pytest_config::FILES;

    pub fn read(read_file: impl Fn(&str) -> Option<String>, warnings: &mut Vec<Warning>) -> Self {
        let mut options = pytest_config::read(read_file, warnings).unwrap_or_default();
        let mut take = |key, default: &[&str]| {
            options.remove(key).unwrap_or_else(|| default.iter().map(|word| word.to_string()).collect())
        };
        let flags = take("addopts", &[]);
        let values_of = |flag: &str| -> Vec<String> {
            let joined = flags.iter().filter_map(|word| word.strip_prefix(flag)?.strip_prefix('='));
            let apart = flags.windows(2).filter(|pair| pair[0] == flag).map(|pair| pair[1].as_str());
            joined.chain(apart).map(|value| trim_path(value).to_owned()).collect()
        };
        let doctest_files = Some(values_of("--doctest-glob")).filter(|globs| !globs.is_empty());
        Self {
            roots: take("testpaths", &[]).iter().map(|path| Root::new(path)).collect(),
            files: Patterns::for_paths(take("python_files", &["test_*.py", "*_test.py"])),
            classes: Patterns::for_names(take("python_classes", &["Test"])),
            functions: Patterns::for_names(take("python_functions", &["test"])),
            skipped_folders: Patterns::for_paths(take("norecursedirs", &SKIPPED_FOLDERS)),
            ignored: Patterns::new([values_of("--ignore"), values_of("--ignore-glob")].concat()),
            doctest_files: Patterns::for_paths(doctest_files.unwrap_or_else(|| vec!["test*.txt".to_owned()])),
            doctest_modules: flags.iter().any(|flag| flag == "--doctest-modules"),
            expected: BTreeMap::new(),
        }
    }

    /// Whether a folder has a file with pytest's settings, which makes it pytest's rootdir.
    pub fn is_configured(read_file: impl Fn(&str) -> Option<String>) -> bool {
        pytest_config::read(read_file, &mut Vec::new()).is_some()
    }

    /// Notes that pytest collected `name` from the file at `path`.
    pub fn expect(&mut self, path: &str, name: &str) {
        let (_, file_name) = split_path(path);
        let is_doctest = name.contains('.') || file_name.strip_suffix(".py") == Some(name);
        let expected = self.expected.entry(path.to_owned()).or_default();
        expected.doctests |= is_doctest;
        expected.tests |= !is_doctest;
    }

    /// Drops the `testpaths` entries when none names any of `paths`; pytest then looks everywhere.
    pub fn fitted_to<'a>(&self, mut paths: impl Iterator<Item = &'a str>) -> Self {
        let found = paths.any(|path| self.roots.iter().any(|root| root.prefix_of(path).is_some()));
        Self { roots: if found { self.roots.clone() } else { Vec::new() }, ..self.clone() }
    }

    /// Whether the file belongs in a snapshot.
    pub fn wants(&self, path: &str) -> bool {
        super::is_code(path) || self.has_doctests(path) || is_template(path)
    }

    /// If pytest collects from this file, the position of the `testpaths` entry that leads to it.
    pub fn collects(&self, path: &str) -> Option<usize> {
        if !self.has_tests(path) && !self.has_doctests(path) {
            return None;
        }
        let everywhere = self.roots.is_empty().then_some((0, ""));
        let mut starts = self
            .roots
            .iter()
            .enumerate()
            .filter_map(|(position, root)| Some((position, root.prefix_of(path)?)))
            .chain(everywhere);
        let reached = starts.find(|(_, start)| {
            let mut below = ancestors(path).take_while(|part| part.len() > start.len());
            below.all(|part| !self.ignored.matches(part) && (part == path || !self.skipped_folders.matches_path(part)))
        });
        reached.map(|(position, _)| position).or(self.expected.contains_key(path).then_some(self.roots.len()))
    }

    /// Whether the file is test code: a test module, a `conftest.py`, or anything in a folder of tests.
    pub fn is_test_code(&self, path: &str) -> bool {
        let (folder, name) = split_path(path);
        name == "conftest.py"
            || self.has_tests(path)
            || folder.split('/').any(|part| matches!(part, "test" | "tests"))
            || folder.split('/').next() == Some("testing")
    }

    pub(super) fn has_tests(&self, path: &str) -> bool {
        super::is_code(path)
            && (self.files.matches_path(path)
                || self.roots.iter().any(|root| root.prefix_of(path) == Some(path))
                || self.expected.get(path).is_some_and(|expected| expected.tests))
    }

    pub(super) fn has_doctests(&self, path: &str) -> bool {
        let by_settings = if super::is_code(path) {
            self.doctest_modules && !matches!(split_path(path).1, "setup.py" | "__main__.py")
        } else {
            self.doctest_files.matches_path(path)
        };
        by_settings || self.expected.get(path).is_some_and(|expected| expected.doctests)
    }

    pub(super) fn is_test_class(&self, name: &str) -> bool {
        self.classes.matches(name)
    }

    pub(super) fn is_test_function(&self, name: &str) -> bool {
        self.functions.matches(name)
    }
}
