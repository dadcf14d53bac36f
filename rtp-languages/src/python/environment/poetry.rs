//! Finds the environments that Poetry keeps for a project outside it, by the rules that Poetry names them with.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use sha2::{Digest, Sha256};
use toml::{Table, Value};

use super::variables::Variables;

/// The environments of the project in `folder`: the one chosen with `poetry env use` first, then the newest.
pub(super) fn environments(folder: &Path, variables: &Variables) -> Vec<PathBuf> {
    if !folder.join("pyproject.toml").is_file() {
        return Vec::new();
    }
    let (Some(store), Some(hash)) = (store(folder, variables), path_hash(folder)) else { return Vec::new() };
    // A folder is called `NAME-HASH-pyVERSION`. The hash alone tells the project.
    let marker = format!("-{hash}-py");
    let entries = fs::read_dir(&store).into_iter().flatten().flatten();
    let mut found: Vec<_> = entries.filter(|entry| entry.file_name().to_string_lossy().contains(&marker)).collect();

    let choices = read_table(&store.join("envs.toml"));
    let choice = choices.iter().find(|(name, _)| name.ends_with(&hash));
    let chosen = choice.and_then(|(name, choice)| Some(format!("{name}-py{}", choice.get("minor")?.as_str()?)));
    found.sort_by_cached_key(|entry| {
        let is_chosen = chosen.as_deref().is_some_and(|name| entry.file_name() == name);
        Reverse((is_chosen, entry.metadata().and_then(|about| about.modified()).ok(), entry.file_name()))
    });
    found.iter().map(fs::DirEntry::path).collect()
}

fn path_hash(folder: &Path) -> Option<String> {
    let real = dunce::canonicalize(folder).ok()?.to_string_lossy().into_owned();
    let real = if cfg!(windows) { real.to_lowercase() } else { real };
    // Six bytes make the eight characters that Poetry keeps.
    Some(URL_SAFE.encode(&Sha256::digest(real)[..6]))
}

/// The folder of all environments: Poetry's setting `virtualenvs.path`.
fn store(folder: &Path, variables: &Variables) -> Option<PathBuf> {
    let (default_config, default_cache) = default_folders(variables);
    let config = variables.path("POETRY_CONFIG_DIR").or(default_config);
    let files = [Some(folder.join("poetry.toml")), config.map(|config| config.join("config.toml"))];
    let files: Vec<Value> = files.iter().flatten().map(|file| Value::Table(read_table(file))).collect();
    let setting = |variable: &str, keys: &[&str]| {
        let in_files = files.iter().find_map(|file| keys.iter().try_fold(file, |table, key| table.get(key))?.as_str());
        variables.text(variable).or(in_files).map(str::to_owned)
    };

    let cache =
        setting("POETRY_CACHE_DIR", &["cache-dir"]).map(|path| variables.expand_home(&path)).or(default_cache)?;
    let store = match setting("POETRY_VIRTUALENVS_PATH", &["virtualenvs", "path"]) {
        Some(path) => variables.expand_home(&path.replace("{cache-dir}", &cache.to_string_lossy())),
        None => cache.join("virtualenvs"),
    };
    Some(folder.join(store))
}

/// Where Poetry keeps its settings and its cache on this system.
fn default_folders(variables: &Variables) -> (Option<PathBuf>, Option<PathBuf>) {
    let under = |variable: &str, name: &str| variables.path(variable).map(|folder| folder.join(name));
    if cfg!(windows) {
        return (under("APPDATA", "pypoetry"), under("LOCALAPPDATA", "pypoetry/Cache"));
    }
    let (config, cache) = if cfg!(target_os = "macos") {
        ("Library/Application Support/pypoetry", "Library/Caches/pypoetry")
    } else {
        (".config/pypoetry", ".cache/pypoetry")
    };
    (
        under("XDG_CONFIG_HOME", "pypoetry").or_else(|| variables.in_home(config)),
        under("XDG_CACHE_HOME", "pypoetry").or_else(|| variables.in_home(cache)),
    )
}

/// A file that is missing or broken holds no settings. Poetry is the one to complain of it.
fn read_table(file: &Path) -> Table {
    fs::read_to_string(file).ok().and_then(|text| text.parse().ok()).unwrap_or_default()
}
