//! Reads pytest's own settings from whichever file pytest would take them from.

use std::collections::BTreeMap;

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
        let found = match name {
            "setup.cfg" => ini_section(&text, "tool:pytest"),
            _ if name.ends_with(".ini") => ini_section(&text, "pytest"),
            _ => toml_section(&text, name == "pyproject.toml").unwrap_or_else(|error| {
                warnings.push(Warning::new(
                    name,
                    format!("not valid TOML, so pytest's settings in it are unused: {}", error.message()),
                ));
                None
            }),
        };
        // The files that carry pytest's name count even when they are empty.
        if found.is_some() || name.contains("pytest") {
            return Some(found.unwrap_or_default());
        }
    }
    None
}

fn words(value: &str) -> Vec<String> {
    shlex::split(value).unwrap_or_else(|| value.split_whitespace().map(str::to_owned).collect())
}

fn toml_section(text: &str, under_tool: bool) -> Result<Option<Options>, toml::de::Error> {
    let document = toml::Value::Table(text.parse()?);
    let parent = if under_tool { document.get("tool") } else { Some(&document) };
    let section = parent.and_then(|parent| parent.get("pytest"));
    let table = section.and_then(|section| section.get("ini_options").unwrap_or(section).as_table());
    let option = |(key, value): (&String, &toml::Value)| match value {
        toml::Value::String(text) => Some((key.clone(), words(text))),
        toml::Value::Array(items) => {
            Some((key.clone(), items.iter().filter_map(|item| item.as_str().map(str::to_owned)).collect()))
        }
        _ => None,
    };
    Ok(table.map(|table| table.iter().filter_map(option).collect()))
}

/// Follows `iniconfig`, the reader that pytest uses: an indented line continues the value above it.
fn ini_section(text: &str, section: &str) -> Option<Options> {
    let name_of = |line: &str| Some(line.strip_prefix('[')?.split_once(']')?.0.trim().to_owned());
    let mut lines = text.lines();
    lines.find(|line| name_of(line).is_some_and(|name| name == section))?;
    let mut values: Vec<(&str, String)> = Vec::new();
    for line in lines.take_while(|line| name_of(line).is_none()) {
        if line.trim_start().starts_with(['#', ';']) {
            continue;
        }
        if line.starts_with(char::is_whitespace) {
            if let Some((_, value)) = values.last_mut() {
                value.extend(["\n", line]);
            }
        } else if let Some((key, value)) = line.split_once(['=', ':']) {
            values.push((key.trim(), value.to_owned()));
        }
    }
    Some(values.into_iter().map(|(key, value)| (key.to_owned(), words(&value))).collect())
}
