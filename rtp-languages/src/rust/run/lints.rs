//! Caps the lints in a scratch copy: a mutant that leaves a name unused must still run, whatever the project denies.

use std::path::{Path, PathBuf};
use std::process::Command;

use toml::{Table, Value};

const FLAG: &str = "--cap-lints=warn";

/// Adds the flag to each place that Cargo may take its `rustflags` from. It reads only the first place that has any, so
/// a place that the project does not use must stay empty. A variable is appended to a setting of either form.
pub(super) fn cap(command: &mut Command, folder: &Path) {
    let own = |name: &str| std::env::var(name).ok();
    let append = |command: &mut Command, name: &str, separator: char| {
        let flags = own(name).filter(|flags| !flags.is_empty());
        command.env(name, flags.map_or(FLAG.to_owned(), |flags| format!("{flags}{separator}{FLAG}")));
    };
    if own("CARGO_ENCODED_RUSTFLAGS").is_some() {
        return append(command, "CARGO_ENCODED_RUSTFLAGS", '\x1f');
    } else if own("RUSTFLAGS").is_some() {
        return append(command, "RUSTFLAGS", ' ');
    }
    append(command, "CARGO_BUILD_RUSTFLAGS", ' ');
    for name in std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        if name.starts_with("CARGO_TARGET_") && name.ends_with("_RUSTFLAGS") {
            append(command, &name, ' ');
        }
    }
    for target in targets_with_flags(folder) {
        match target.strip_prefix("cfg(") {
            // The same condition under another key is a setting of its own, which Cargo joins with the project's.
            Some(condition) => {
                let key = Value::String(format!("cfg(all(all(), {condition})"));
                command.args(["--config", &format!("target.{key}.rustflags=['{FLAG}']")]);
            }
            None => {
                let name = format!("CARGO_TARGET_{}_RUSTFLAGS", target.to_uppercase().replace(['-', '.'], "_"));
                append(command, &name, ' ');
            }
        }
    }
}

/// The files in which Cargo looks for the settings that hold in `folder`.
pub(super) fn settings_files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let home = std::env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".cargo")));
    let folders = folder.ancestors().map(|folder| folder.join(".cargo")).chain(home);
    folders.flat_map(|folder| ["config", "config.toml"].map(|name| folder.join(name)))
}

/// The `KEY` of each `target.KEY.rustflags` in those.
fn targets_with_flags(folder: &Path) -> Vec<String> {
    let mut targets = Vec::new();
    for path in settings_files(folder) {
        let settings = std::fs::read_to_string(path).ok().and_then(|text| text.parse::<Table>().ok());
        let tables = settings.as_ref().and_then(|settings| settings.get("target")?.as_table());
        for (target, table) in tables.into_iter().flatten() {
            let is_empty = |flags: &Value| flags.as_str() == Some("") || flags.as_array().is_some_and(Vec::is_empty);
            if table.get("rustflags").is_some_and(|flags| !is_empty(flags)) {
                targets.push(target.clone());
            }
        }
    }
    targets
}
