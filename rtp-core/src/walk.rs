//! Lists the files under a project's root that git does not ignore.

use std::path::Path;

use crate::Warning;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    /// What Python can import: submodules and linked files, but no hidden folders.
    Project,
    /// What git could add: hidden folders too, but no other repository and no links.
    #[cfg_attr(not(feature = "git"), expect(dead_code))]
    Repository,
}

/// Folders that hold nothing of the project's own.
const FOREIGN: [&str; 5] = [".git", ".rtp", "__pycache__", "node_modules", "site-packages"];

/// Whether a path that git tracks is in [`Scope::Project`].
#[cfg(feature = "git")]
pub(crate) fn is_in_project(path: &str) -> bool {
    !path.rsplit('/').skip(1).any(|folder| folder.starts_with('.') || FOREIGN.contains(&folder))
}

/// Paths relative to `root`, with forward slashes, in no particular order.
///
/// `excludes` is a further file of ignore rules. The walker finds git's own, but not one that a repository configures.
pub(crate) fn files(root: &Path, scope: Scope, excludes: Option<&Path>, warnings: &mut Vec<Warning>) -> Vec<String> {
    let is_wanted = move |entry: &ignore::DirEntry| {
        let name = entry.file_name();
        if entry.depth() == 0 || !entry.file_type().is_some_and(|kind| kind.is_dir()) {
            return name != ".git";
        }
        let holds = |marker| entry.path().join(marker).exists();
        let is_foreign = FOREIGN.iter().any(|known| name == *known)
            || holds("pyvenv.cfg")
            || (name == "target" && holds("CACHEDIR.TAG"))
            || (entry.depth() <= 2 && holds("conda-meta"));
        !is_foreign && if scope == Scope::Project { !name.as_encoded_bytes().starts_with(b".") } else { !holds(".git") }
    };
    let relative =
        |path: &Path| path.strip_prefix(root).unwrap_or(path).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    let mut found = Vec::new();
    let mut walker = ignore::WalkBuilder::new(root);
    // As for git, a file of rules that is missing has none.
    if let Some(excludes) = excludes {
        let _ = walker.add_ignore(excludes);
    }
    for entry in walker.hidden(false).ignore(false).filter_entry(is_wanted).build() {
        match entry {
            Ok(entry)
                if entry
                    .file_type()
                    .is_some_and(|kind| kind.is_file() || (kind.is_symlink() && scope == Scope::Project)) =>
            {
                found.push(relative(entry.path()));
            }
            Err(ignore::Error::WithPath { path, err }) => {
                warnings.push(Warning::new(relative(&path), format!("skipped: {err}")))
            }
            _ => {}
        }
    }
    found
}
