//! Works out what a project's tests need from the files where projects say so.
//!
//! Only requirements by name are taken. Paths and URLs are left out: they name the project itself
//! or a branch that has since moved, and no date limit applies to them.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use configparser::ini::{Ini, IniDefault};
use toml::{Table, Value};

const TEST_NAMES: [&str; 3] = ["test", "tests", "testing"];
/// Tools in lists for developers that no test needs, and that often fail to install years later.
const TOOLS: [&str; 16] = [
    "alabaster",
    "black",
    "codecov",
    "coveralls",
    "detox",
    "flake8",
    "mypy",
    "pip-tools",
    "pre-commit",
    "pylint",
    "pyright",
    "readme-renderer",
    "ruff",
    "sphinx",
    "tox",
    "twine",
];

pub(super) const PYTEST_4: &str = "pytest<5";

/// Requirement lines, sorted.
#[derive(Debug, PartialEq)]
pub(super) struct Wanted {
    pub(super) runtime: Vec<String>,
    pub(super) test: Vec<String>,
}

/// `declared` are the `Requires-Dist` lines of the project's metadata.
pub(super) fn find(root: &Path, declared: &[String]) -> Wanted {
    let toml = |name: &str| read(&root.join(name)).parse::<Table>().unwrap_or_default();
    let mut reader = Reader {
        root,
        pyproject: toml("pyproject.toml"),
        lines: BTreeSet::new(),
        extras: TEST_NAMES.map(str::to_owned).into(),
        seen: HashSet::new(),
    };
    reader.tox();
    reader.named(&TEST_NAMES);
    let for_extras = |reader: &Reader<'_>| -> Vec<String> {
        let lines = declared.iter().filter(|line| line.contains("extra =="));
        lines.filter_map(|line| for_extras(line, &reader.extras)).collect()
    };
    // Lists for developers hold much else, so they count only when nothing is about tests.
    let names_pytest = |line: &String| name_of(line).starts_with("pytest");
    if !reader.lines.iter().chain(&for_extras(&reader)).any(names_pytest) {
        reader.extras.insert("dev".to_owned());
        reader.named(&["dev"]);
        reader.file(&root.join("requirements.txt"));
        let pipfile = toml("Pipfile");
        for section in ["packages", "dev-packages"] {
            reader.table(pipfile.get(section));
        }
        reader.table(reader.setting(&["tool", "poetry", "dev-dependencies"]).as_ref());
    } else if declared.is_empty() {
        reader.file(&root.join("requirements.txt"));
    }

    let mut test = reader.lines.clone();
    test.extend(for_extras(&reader));
    test.retain(|line| {
        let name = name_of(line);
        let is_tool = |tool: &&str| name == *tool || name.starts_with(&format!("{tool}-"));
        !TOOLS.iter().any(is_tool) && !name.contains("sphinx")
    });
    let mut runtime: Vec<String> = declared.iter().filter(|line| !line.contains("extra ==")).cloned().collect();
    if declared.is_empty() {
        runtime = strings(reader.setting(&["project", "dependencies"]).as_ref());
        runtime.extend(ini_values(&read(&root.join("setup.cfg")), "options", "install_requires"));
        runtime.extend(literal_list(&read(&root.join("setup.py")), "install_requires"));
    }
    runtime.retain(|line| is_by_name(line));
    runtime.sort();
    Wanted { runtime, test: test.into_iter().filter(|line| is_by_name(line)).collect() }
}

struct Reader<'a> {
    root: &'a Path,
    pyproject: Table,
    lines: BTreeSet<String>,
    /// The extras of the project itself that the tests ask for.
    extras: BTreeSet<String>,
    /// Files and groups already read, since they can include each other.
    seen: HashSet<PathBuf>,
}

impl Reader<'_> {
    fn setting(&self, path: &[&str]) -> Option<Value> {
        let (first, rest) = path.split_first()?;
        rest.iter().try_fold(self.pyproject.get(*first)?, |value, key| value.get(key)).cloned()
    }

    /// What tox installs in every test environment.
    fn tox(&mut self) {
        let legacy = self.setting(&["tool", "tox", "legacy_tox_ini"]);
        let ini = read(&self.root.join("tox.ini")) + "\n" + &strings(legacy.as_ref()).concat();
        let values = |key: &str| {
            let mut all = ini_values(&ini, "testenv", key);
            all.extend(strings(self.setting(&["tool", "tox", "env_run_base", key]).as_ref()));
            all
        };
        let (deps, extras, groups) = (values("deps"), values("extras"), values("dependency_groups"));
        for line in deps {
            self.line(&line.replace("{toxinidir}", "."), self.root);
        }
        self.extras.extend(extras.iter().flat_map(|line| split_names(line)));
        groups.iter().flat_map(|line| split_names(line)).for_each(|name| self.group(&name));
    }

    /// Groups and files called by one of `names`.
    fn named(&mut self, names: &[&str]) {
        for name in names {
            self.group(name);
            self.table(self.setting(&["tool", "poetry", "group", name, "dependencies"]).as_ref());
            for file in [
                format!("requirements/{name}.txt"),
                format!("requirements-{name}.txt"),
                format!("requirements_{name}.txt"),
                format!("{name}-requirements.txt"),
                format!("{name}_requirements.txt"),
                format!("{name}/requirements.txt"),
            ] {
                self.file(&self.root.join(file));
            }
        }
    }

    fn group(&mut self, name: &str) {
        let group = self.setting(&["dependency-groups", name]);
        if !self.seen.insert(name.into()) {
            return;
        }
        for entry in group.as_ref().and_then(Value::as_array).into_iter().flatten() {
            match (entry.as_str(), entry.get("include-group").and_then(Value::as_str)) {
                (Some(line), _) => self.line(line, self.root),
                (_, Some(included)) => self.group(included),
                _ => {}
            }
        }
    }

    /// A table of Pipenv's or Poetry's. Poetry's own operators give way to the date limit.
    fn table(&mut self, table: Option<&Value>) {
        for (name, value) in table.and_then(Value::as_table).into_iter().flatten() {
            if value.get("path").and_then(Value::as_str) == Some(".") {
                self.extras.extend(strings(value.get("extras")));
            } else if ["path", "git", "url", "file"].iter().all(|key| value.get(key).is_none()) {
                let version = value.as_str().or_else(|| value.get("version")?.as_str());
                let version = version.filter(|text| text.starts_with(['=', '<', '>', '!']));
                self.lines.insert(format!("{name}{}", version.unwrap_or("")));
            }
        }
    }

    fn file(&mut self, path: &Path) {
        let Ok(real) = path.canonicalize() else {
            return;
        };
        if self.seen.insert(real) {
            let text = read(path).replace("\r\n", "\n").replace("\\\n", " ");
            text.lines().for_each(|line| self.line(line, path.parent().unwrap_or(path)));
        }
    }

    fn line(&mut self, line: &str, folder: &Path) {
        let line = line.split('#').next().unwrap_or("").trim();
        let option = |names: [&str; 2]| {
            let value = names.iter().find_map(|name| line.strip_prefix(name))?;
            Some(value.trim_start_matches([' ', '=']))
        };
        if let Some(included) = option(["--requirement", "-r"]) {
            self.file(&folder.join(included));
        } else if let Some(extras) = option(["--editable", "-e"]).unwrap_or(line).strip_prefix(".[") {
            self.extras.extend(split_names(extras.trim_end_matches(']')));
        } else {
            self.lines.insert(line.split(" --").next().unwrap_or("").trim().to_owned());
        }
    }
}

/// A file's text, or nothing. Windows tools write these files as UTF-16 or with a BOM.
fn read(path: &Path) -> String {
    encoding_rs::UTF_8.decode(&std::fs::read(path).unwrap_or_default()).0.into_owned()
}

fn strings(value: Option<&Value>) -> Vec<String> {
    let items = value.map_or(&[][..], |v| v.as_array().map_or(std::slice::from_ref(v), Vec::as_slice));
    items.iter().filter_map(|item| Some(item.as_str()?.to_owned())).collect()
}

fn split_names(list: &str) -> Vec<String> {
    list.split(',').map(name_of).collect()
}

/// The lines of one value in an INI file, but for those under a tox factor (`py27: mock`).
fn ini_values(text: &str, section: &str, key: &str) -> Vec<String> {
    let mut syntax = IniDefault::default();
    syntax.multiline = true;
    syntax.enable_inline_comments = false;
    // The library would take a command such as `[ -d build ]` for a section's header, and no requirement looks like that.
    let is_indented_bracket = |line: &&str| line.starts_with([' ', '\t']) && line.trim_start().starts_with('[');
    let kept: String = text.split_inclusive('\n').filter(|line| !is_indented_bracket(line)).collect();
    let mut sections = Ini::new_from_defaults(syntax).read(kept).unwrap_or_default();
    let value = sections.get_mut(section).and_then(|options| options.remove(key)?).unwrap_or_default();
    let lines = value.lines().map(|line| line.split('#').next().unwrap_or("").trim());
    lines.filter(|line| !line.is_empty() && !line.contains(':')).map(str::to_owned).collect()
}

/// The strings of `name=[...]` in a `setup.py` that could not be run, if they are written out there.
fn literal_list(source: &str, name: &str) -> Vec<String> {
    let mut values = source.split(name).skip(1).map(|after| after.trim_start_matches([' ', '=']));
    let mut rest = values.find_map(|value| value.strip_prefix('[')).unwrap_or("");
    let mut items = Vec::new();
    while let Some(at) = rest.find(['"', '\'', '#', ']'])
        && let (opener, after) = rest[at..].split_at(1)
        && opener != "]"
        && let Some((inside, after)) = after.split_once(if opener == "#" { "\n" } else { opener })
    {
        items.extend((opener != "#").then(|| inside.to_owned()));
        rest = after;
    }
    items
}

fn name_length(line: &str) -> usize {
    line.find(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).unwrap_or(line.len())
}

/// The normalized name of the package in a requirement.
fn name_of(line: &str) -> String {
    let line = line.trim();
    line[..name_length(line)].to_ascii_lowercase().replace(['_', '.'], "-")
}

fn is_by_name(line: &str) -> bool {
    let before_marker = line.split(';').next().unwrap_or("");
    line.starts_with(|c: char| c.is_ascii_alphanumeric())
        && !before_marker.contains(['/', '\\', '@', ':', '{'])
        && !line.contains(['\n', '\r'])
}

/// The test requirements to try, each list less faithful than the one before. Pins may hold pytest
/// under the oldest that works, or name releases that are gone or no longer build.
pub(super) fn attempts(test: &[String], pytest_4_works: bool) -> Vec<Vec<String>> {
    let others: Vec<String> = test.iter().filter(|line| name_of(line) != "pytest").cloned().collect();
    let mut attempts = vec![test.to_vec()];
    if others.len() < test.len() && pytest_4_works {
        attempts.push([&others[..], &[PYTEST_4.to_owned()]].concat());
    }
    attempts.push(others.clone());
    attempts.push(others.iter().map(|line| unpinned(line)).collect());
    attempts.dedup();
    attempts
}

/// The requirement without its version.
fn unpinned(line: &str) -> String {
    let (requirement, marker) = line.split_at(line.find(';').unwrap_or(line.len()));
    let end = requirement.find(']').map_or(name_length(requirement), |bracket| bracket + 1);
    format!("{}{marker}", &requirement[..end])
}

/// A `Requires-Dist` line without its condition on extras, if one of `extras` meets it.
fn for_extras(line: &str, extras: &BTreeSet<String>) -> Option<String> {
    let mut pieces = line.split("extra ==");
    let mut rewritten = pieces.next()?.to_owned();
    let mut wanted = false;
    for piece in pieces {
        let (name, rest) = piece.trim_start().get(1..)?.split_once(['"', '\''])?;
        wanted |= extras.contains(&name_of(name));
        // A marker that always holds keeps the rest of the expression well formed.
        rewritten += &format!("python_version >= '3'{rest}");
    }
    wanted.then_some(rewritten)
}

#[cfg(test)]
mod tests;
