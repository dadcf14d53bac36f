//! Decides which files and lines of a change are the project's code, and makes their mutants.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use rtp_core::{Change, FileChange, Snapshot};

use crate::error::{Error, Result};
use crate::mutant::Mutant;
use crate::options::Options;

/// What describes a project is not run by its tests.
const NEVER_MUTATED: [&str; 2] = ["doc/**", "docs/**"];

/// The language that a changed file was read in.
pub(crate) fn language_of(file: &FileChange) -> Option<&str> {
    file.after().or(file.before())?.language()
}

/// The project's own changed source files that hold its code, and are not excluded.
pub(crate) fn files<'a>(change: &'a Change, snapshot: &Snapshot, options: &Options) -> Result<Vec<&'a FileChange>> {
    let excluded = excluded(&options.exclude).map_err(|error| Error::Pattern(error.to_string()))?;
    let is_source = |file: &&FileChange| {
        let language = options.languages.of_file(file.path());
        file.is_own() && !excluded.is_match(file.path()) && language.is_some_and(|it| it.is_product(file, snapshot))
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
        let Some(language) = options.languages.of_file(path) else { continue };
        let mut found = Mutant::in_language(language, path, read(path)?, lines, &options.operators);
        if found.first().is_some_and(|mutant| mutant.text() != after.text()) {
            return Err(Error::Stale(path.to_owned()));
        }
        let tests = language.lines_of_tests(path, snapshot);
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
