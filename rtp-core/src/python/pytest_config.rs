//! Reads pytest's own settings from whichever file pytest would take them from.

use std::collections::BTreeMap;

use configparser::ini::{Ini, IniDefault};

use crate::Warning;

/// In pytest's order of precedence. The first one with a pytest section wins, and they never merge.
const FILES: [&str; 7] =
    ["pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg"];

/// Each setting as a list of words.
pub(super) type Options = BTreeMap<String, Vec<String>>;

/// Whether a folder has a file with pytest's settings, which makes it pytest's rootdir.
pub(crate) fn has_pytest_settings(read_file: impl Fn(&str) -> Option<String>) -> bool {
    read(read_file, &mut Vec::new()).is_some()
}

pub(super) fn read(read_file: impl Fn(&str) -> Option<String>, warnings: &mut Vec<Warning>) -> Option<Options> {
    for name in FILES {
        let Some(text) = read_file(name) else { continue };
        let section = match name {
            "setup.cfg" => ini_section(&text, "tool:pytest"),
            _ if name.ends_with(".ini") => ini_section(&text, "pytest"),
            _ => toml_section(&text, name == "pyproject.toml").map_err(|error| error.message().to_owned()),
        };
        let found = section.unwrap_or_else(|reason| {
            let format = if name.ends_with(".toml") { "TOML" } else { "INI" };
            warnings.push(Warning::new(
                name,
                format!("not valid {format}, so pytest's settings in it are unused: {reason}"),
            ));
            None
        });
        // The files that carry pytest's name count even when they are empty.
        if found.is_some() || name.contains("pytest") {
            return Some(found.unwrap_or_default());
        }
    }
    None
}

pub(super) fn words(value: &str) -> Vec<String> {
    shlex::split(value).unwrap_or_else(|| value.split_whitespace().map(str::to_owned).collect())
}

fn toml_section(text: &str, under_tool: bool) -> Result<Option<Options>, toml::de::Error> {
    let document = toml::Value::Table(text.parse()?);
    let parent = if under_tool { document.get("tool") } else { Some(&document) };
    let section = parent.and_then(|parent| parent.get("pytest"));
    // An empty `[tool.pytest]` does not count, though an empty `[tool.pytest.ini_options]` does.
    let section = section.filter(|section| section.as_table().is_some_and(|table| !table.is_empty()));
    let table = section.and_then(|section| section.get("ini_options").unwrap_or(section).as_table());
    let option = |(key, value): (&String, &toml::Value)| match value {
        toml::Value::String(text) => Some((key.clone(), words(text))),
        toml::Value::Boolean(_) | toml::Value::Integer(_) => Some((key.clone(), vec![value.to_string()])),
        toml::Value::Array(items) => {
            Some((key.clone(), items.iter().filter_map(|item| item.as_str().map(str::to_owned)).collect()))
        }
        _ => None,
    };
    Ok(table.map(|table| table.iter().filter_map(option).collect()))
}

/// Reads as `iniconfig` does, the reader that pytest uses: case counts, an indented line continues the
/// value above it, and a comment takes a whole line.
fn ini_section(text: &str, section: &str) -> Result<Option<Options>, String> {
    let mut syntax = IniDefault::default();
    syntax.case_sensitive = true;
    syntax.multiline = true;
    syntax.enable_inline_comments = false;
    let mut sections = Ini::new_from_defaults(syntax).read(protect_continuations(text))?;
    let option = |(key, value): (String, Option<String>)| (key, words(&value.unwrap_or_default()));
    Ok(sections.remove(section).map(|options| options.into_iter().map(option).collect()))
}

/// The library takes an indented line such as `[a-z]*_test.py` for a section's header, and `iniconfig` does not.
/// An empty pair of quotes before it prevents that, and vanishes when the value is split into words.
fn protect_continuations(text: &str) -> String {
    let mut protected = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        match line.trim_start() {
            content if content.starts_with('[') && content.len() < line.len() => protected.extend([" \"\"", content]),
            _ => protected.push_str(line),
        }
    }
    protected
}
