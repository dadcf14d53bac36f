//! The patterns in pytest's settings.

use globset::{Glob, GlobSet};

use crate::text::split_path;

/// Shell patterns, as `fnmatch` reads them.
pub(super) struct Patterns {
    written: Vec<String>,
    set: GlobSet,
}

impl Patterns {
    pub fn new(written: Vec<String>) -> Self {
        // Compiling a glob to a regular expression is slow, and most patterns never need one.
        let complex = written.iter().filter(|pattern| simple_match(pattern, "").is_none());
        let globs = complex.filter_map(|pattern| Glob::new(&literal_braces(pattern)).ok());
        Self { set: GlobSet::new(globs).unwrap_or_default(), written }
    }

    /// For paths: a pattern with a slash matches the end of the path, and any other the last name.
    pub fn for_paths(written: Vec<String>) -> Self {
        let anchored =
            |pattern: String| if pattern.contains('/') { format!("*/{}", trim_path(&pattern)) } else { pattern };
        Self::new(written.into_iter().map(anchored).collect())
    }

    /// For classes and functions: a pattern without wildcards is a prefix.
    pub fn for_names(written: Vec<String>) -> Self {
        let open_ended = |pattern: String| if pattern.contains(['*', '?', '[']) { pattern } else { pattern + "*" };
        Self::new(written.into_iter().map(open_ended).collect())
    }

    pub fn matches(&self, text: &str) -> bool {
        self.written.iter().any(|pattern| simple_match(pattern, text) == Some(true))
            || (!self.set.is_empty() && self.set.is_match(text))
    }

    pub fn matches_path(&self, path: &str) -> bool {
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

pub(super) fn literal_braces(pattern: &str) -> String {
    pattern.replace('{', "[{]").replace('}', "[}]")
}

pub(super) fn trim_path(path: &str) -> &str {
    let path = path.strip_prefix("./").unwrap_or(path).trim_end_matches('/');
    if path == "." { "" } else { path }
}

/// `path` itself and the folders above it, nearest first.
pub(super) fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| path.rsplit_once('/').map(|(folder, _)| folder))
}
