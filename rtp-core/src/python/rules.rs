//! Which files, classes and functions pytest takes for tests.

use std::collections::BTreeMap;

use globset::{Glob, GlobBuilder, GlobSet};

use super::pytest_config;
use crate::Project;
use crate::text::split_path;

const SKIPPED_FOLDERS: [&str; 9] = ["*.egg", ".*", "_darcs", "build", "CVS", "dist", "node_modules", "venv", "{arch}"];

pub(super) fn is_python_file(path: &str) -> bool {
    path.ends_with(".py")
}

/// Shell patterns, as `fnmatch` reads them.
#[derive(Clone, Default)]
struct Patterns {
    written: Vec<String>,
    set: GlobSet,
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

pub(super) struct Rules {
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
    pub fn read(project: &Project<'_>) -> Self {
        let mut warnings = Vec::new();
        let mut options = pytest_config::read(|path| project.read(path), &mut warnings).unwrap_or_default();
        warnings.into_iter().for_each(|warning| project.warn(warning));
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
        let mut rules = Self {
            roots: take("testpaths", &[]).iter().map(|path| Root::new(path)).collect(),
            files: Patterns::for_paths(take("python_files", &["test_*.py", "*_test.py"])),
            classes: Patterns::for_names(take("python_classes", &["Test"])),
            functions: Patterns::for_names(take("python_functions", &["test"])),
            skipped_folders: Patterns::for_paths(take("norecursedirs", &SKIPPED_FOLDERS)),
            ignored: Patterns::new([values_of("--ignore"), values_of("--ignore-glob")].concat()),
            doctest_files: Patterns::for_paths(doctest_files.unwrap_or_else(|| vec!["test*.txt".to_owned()])),
            doctest_modules: flags.iter().any(|flag| flag == "--doctest-modules"),
            expected: BTreeMap::new(),
        };
        for id in project.expected_tests() {
            rules.expect(id.path(), id.name());
        }
        rules
    }

    /// Notes that pytest collected `name` from the file at `path`.
    fn expect(&mut self, path: &str, name: &str) {
        let (_, file_name) = split_path(path);
        let is_doctest = name.contains('.') || file_name.strip_suffix(".py") == Some(name);
        let expected = self.expected.entry(path.to_owned()).or_default();
        expected.doctests |= is_doctest;
        expected.tests |= !is_doctest;
    }

    /// Whether a file that is not Python belongs in a snapshot.
    pub fn needs_text_file(&self, path: &str) -> bool {
        self.has_doctests(path) || is_template(path)
    }

    /// Those of `paths` that pytest collects from, in its order.
    pub fn collected<'a>(&self, paths: &[&'a str]) -> Vec<&'a str> {
        // When no entry of `testpaths` names anything, pytest looks everywhere.
        let has_roots = paths.iter().any(|path| self.roots.iter().any(|root| root.prefix_of(path).is_some()));
        let roots = if has_roots { &self.roots[..] } else { &[] };
        let mut found: Vec<_> = paths.iter().filter_map(|&path| Some((self.root_of(path, roots)?, path))).collect();
        // pytest sorts each folder by name, which is not the order of whole paths.
        found.sort_by(|a, b| a.0.cmp(&b.0).then_with(|| a.1.split('/').cmp(b.1.split('/'))));
        found.into_iter().map(|(_, path)| path).collect()
    }

    /// If pytest collects from this file, the position of the one among `roots` that leads to it.
    fn root_of(&self, path: &str, roots: &[Root]) -> Option<usize> {
        if !self.has_tests(path) && !self.has_doctests(path) {
            return None;
        }
        let everywhere = roots.is_empty().then_some((0, ""));
        let mut starts = roots
            .iter()
            .enumerate()
            .filter_map(|(position, root)| Some((position, root.prefix_of(path)?)))
            .chain(everywhere);
        let reached = starts.find(|(_, start)| {
            let mut below = ancestors(path).take_while(|part| part.len() > start.len());
            below.all(|part| !self.ignored.matches(part) && (part == path || !self.skipped_folders.matches_path(part)))
        });
        reached.map(|(position, _)| position).or(self.expected.contains_key(path).then_some(roots.len()))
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
        is_python_file(path)
            && (self.files.matches_path(path)
                || self.roots.iter().any(|root| root.prefix_of(path) == Some(path))
                || self.expected.get(path).is_some_and(|expected| expected.tests))
    }

    pub(super) fn has_doctests(&self, path: &str) -> bool {
        let by_settings = if is_python_file(path) {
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
