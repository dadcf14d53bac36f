//! The files of a Python project that every test may depend on without naming them.

use crate::FileChange;
use crate::text::split_path;

const PACKAGES: &str = "the installed packages";
const SETTINGS: &str = "the test settings";
const EXTENSION: &str = "a compiled extension";

/// The tables of `pyproject.toml` that only tools which check or publish the source read.
const OTHER_TOOLS: [&str; 12] = [
    "black",
    "bumpversion",
    "codespell",
    "flake8",
    "isort",
    "mypy",
    "pylint",
    "pyright",
    "ruff",
    "towncrier",
    "ty",
    "typos",
];
/// The keys of its table `project` that only describe the project.
const DESCRIPTIVE: [&str; 9] =
    ["authors", "classifiers", "description", "keywords", "license", "license-files", "maintainers", "readme", "urls"];

/// What of the whole suite's surroundings a changed file belongs to.
pub(super) fn kind_of(file: &FileChange) -> Option<&'static str> {
    let (folder, name) = split_path(file.path());
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let lists_packages =
        ["requirements", "constraints"].iter().any(|word| name.contains(word) || folder.ends_with(word));
    match (name, extension) {
        ("pyproject.toml", _) => project_settings(file),
        (
            "conftest.py" | "pytest.ini" | ".pytest.ini" | "pytest.toml" | ".pytest.toml" | "tox.ini" | "setup.cfg",
            _,
        ) => Some(SETTINGS),
        ("setup.py" | "Pipfile" | "environment.yml" | "environment.yaml" | ".python-version", _) | (_, "lock") => {
            Some(PACKAGES)
        }
        (_, "txt" | "in") if lists_packages => Some(PACKAGES),
        (_, "toml") if name.starts_with("pylock.") => Some(PACKAGES),
        (_, "c" | "h" | "cc" | "cpp" | "hpp" | "pyx" | "pxd" | "pxi" | "rs" | "f" | "f90" | "so" | "pyd") => {
            Some(EXTENSION)
        }
        _ => None,
    }
}

fn project_settings(file: &FileChange) -> Option<&'static str> {
    let sides = [file.before(), file.after()].map(|side| {
        let mut table: toml::Table = side?.text().parse().ok()?;
        for (name, ignored) in [("tool", &OTHER_TOOLS[..]), ("project", &DESCRIPTIVE[..])] {
            if let Some(toml::Value::Table(inner)) = table.get_mut(name) {
                inner.retain(|key, _| !ignored.contains(&key));
            }
        }
        table.retain(|_, value| value.as_table().is_none_or(|inner| !inner.is_empty()));
        Some(table)
    });
    (sides[0].is_none() || sides[0] != sides[1]).then_some("the project's packages or settings")
}
