//! Which files, classes and functions pytest takes for tests.

use std::collections::BTreeMap;

use super::addopts::Addopts;
use super::patterns::{Patterns, ancestors, trim_path};
use super::pytest_config;
use super::roots::{Root, start_of};
use crate::text::split_path;
use crate::{Project, TestCase, TestId};

const SKIPPED_FOLDERS: [&str; 9] = ["*.egg", ".*", "_darcs", "build", "CVS", "dist", "node_modules", "venv", "{arch}"];

pub(super) fn is_python_file(path: &str) -> bool {
    path.ends_with(".py")
}

/// Templates name each other, so a change to one may be reached only through others.
fn is_template(path: &str) -> bool {
    match path.rsplit_once('.') {
        Some((_, "j2" | "jinja" | "jinja2" | "mako")) => true,
        Some((_, "html" | "htm" | "txt" | "xml" | "sql")) => split_path(path).0.contains("template"),
        _ => false,
    }
}

/// What is collected from a file because node ids named it, whatever the settings say.
#[derive(Clone, Copy, Default)]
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
    /// The beginnings of the ids that `--deselect` names.
    deselected: Vec<String>,
    doctest_files: Patterns,
    doctest_modules: bool,
    expected: BTreeMap<String, Expected>,
    pub collects_imported_tests: bool,
    pub uses_importlib: bool,
}

impl Rules {
    pub fn read(project: &Project<'_>) -> Self {
        let mut warnings = Vec::new();
        let mut options = pytest_config::read(|path| project.read(path), &mut warnings).unwrap_or_default();
        warnings.into_iter().for_each(|warning| project.warn(warning));
        let addopts = Addopts::parse(options.remove("addopts").unwrap_or_default());
        let overrides = addopts.values("-o").chain(addopts.values("--override-ini"));
        for (key, value) in overrides.filter_map(|setting| setting.split_once('=')) {
            options.insert(key.to_owned(), pytest_config::words(value));
        }
        let mut take = |key, default: &[&str]| {
            options.remove(key).unwrap_or_else(|| default.iter().map(|word| word.to_string()).collect())
        };
        let paths_of = |option| -> Vec<String> { addopts.values(option).map(|path| trim_path(path).into()).collect() };
        let doctest_files = Some(paths_of("--doctest-glob")).filter(|globs| !globs.is_empty());
        let is_false = |word: &String| matches!(&*word.to_lowercase(), "false" | "f" | "no" | "n" | "off" | "0");
        let mut rules = Self {
            roots: match &addopts.targets[..] {
                [] => take("testpaths", &[]).iter().map(|path| Root::pattern(path)).collect(),
                targets => targets.iter().map(|target| Root::argument(target)).collect(),
            },
            files: Patterns::for_paths(take("python_files", &["test_*.py", "*_test.py"])),
            classes: Patterns::for_names(take("python_classes", &["Test"])),
            functions: Patterns::for_names(take("python_functions", &["test"])),
            skipped_folders: Patterns::for_paths(take("norecursedirs", &SKIPPED_FOLDERS)),
            ignored: Patterns::new([paths_of("--ignore"), paths_of("--ignore-glob")].concat()),
            deselected: addopts.values("--deselect").filter(|id| !id.is_empty()).map(str::to_owned).collect(),
            doctest_files: Patterns::for_paths(doctest_files.unwrap_or_else(|| vec!["test*.txt".to_owned()])),
            doctest_modules: addopts.has("--doctest-modules"),
            expected: BTreeMap::new(),
            collects_imported_tests: !take("collect_imported_tests", &[]).iter().any(is_false),
            uses_importlib: addopts.values("--import-mode").last() == Some("importlib"),
        };
        for id in project.expected_tests() {
            rules.expect(id);
        }
        rules
    }

    /// Notes that pytest collected the test `id`.
    fn expect(&mut self, id: TestId<'_>) {
        let (_, file_name) = split_path(id.path());
        let is_doctest = id.name().contains('.') || file_name.strip_suffix(".py") == Some(id.name());
        let expected = self.expected.entry(id.path().to_owned()).or_default();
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
        let has_roots = paths.iter().any(|path| start_of(&self.roots, path).is_some());
        let mut found = Vec::new();
        for &path in paths.iter().filter(|path| self.has_tests(path) || self.has_doctests(path)) {
            let start = if has_roots { start_of(&self.roots, path) } else { Some((0, "")) };
            match start.filter(|(_, start)| self.is_reached(path, start)) {
                Some(start) => found.push((start, path)),
                None if self.expected.contains_key(path) => found.push(((self.roots.len(), ""), path)),
                None => {}
            }
        }
        // pytest sorts each folder by name, with `__init__.py` first, which is not the order of whole paths.
        let steps = |path: &'a str| path.split('/').map(|name| (name != "__init__.py", name));
        found.sort_by(|a, b| a.0.cmp(&b.0).then_with(|| steps(a.1).cmp(steps(b.1))));
        found.into_iter().map(|(_, path)| path).collect()
    }

    /// Whether pytest comes to `path` when it walks down from `start`.
    fn is_reached(&self, path: &str, start: &str) -> bool {
        let mut below = ancestors(path).take_while(|part| part.len() > start.len());
        below.all(|part| !self.ignored.matches(part) && (part == path || !self.skipped_folders.matches_path(part)))
    }

    /// Drops the tests of the file at `path` that the node ids in `addopts` leave out.
    pub fn keep_selected(&self, path: &str, tests: &mut Vec<TestCase>) {
        if self.expected.contains_key(path) {
            return;
        }
        if self.is_named(path) {
            // An id that names one case selects its function, because discovery does not know cases.
            let named = || self.roots.iter().map(|root| root.id().without_case()).filter(|id| id.path() == path);
            if named().next().is_some() {
                tests.retain(|test| named().any(|id| id.contains(TestId::new(test.id()))));
            }
        }
        tests.retain(|test| !self.deselected.iter().any(|start| test.id().starts_with(start)));
    }

    /// Whether the file is test code: a test module, a `conftest.py`, or anything in a folder of tests.
    pub fn is_test_code(&self, path: &str) -> bool {
        let (folder, name) = split_path(path);
        name == "conftest.py"
            || self.has_tests(path)
            || folder.split('/').any(|part| matches!(part, "test" | "tests"))
            || folder.split('/').next() == Some("testing")
    }

    /// Whether pytest is given this very file, and so collects from it whatever its name.
    fn is_named(&self, path: &str) -> bool {
        start_of(&self.roots, path).is_some_and(|(_, start)| start == path)
    }

    pub fn has_tests(&self, path: &str) -> bool {
        is_python_file(path)
            && (self.files.matches_path(path)
                || self.is_named(path)
                || self.expected.get(path).is_some_and(|expected| expected.tests))
    }

    pub fn has_doctests(&self, path: &str) -> bool {
        let by_settings = if is_python_file(path) {
            self.doctest_modules && split_path(path).1 != "__main__.py"
        } else {
            let is_document = path.ends_with(".txt") || path.ends_with(".rst");
            self.doctest_files.matches_path(path) || (is_document && self.is_named(path))
        };
        by_settings || self.expected.get(path).is_some_and(|expected| expected.doctests)
    }

    pub fn is_test_class(&self, name: &str) -> bool {
        self.classes.matches(name)
    }

    pub fn is_test_function(&self, name: &str) -> bool {
        self.functions.matches(name)
    }
}
