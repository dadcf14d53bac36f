//! Walks the part of a folder that is the user's own work.

use std::path::{Path, PathBuf};

const FOREIGN: [&str; 3] = ["__pycache__", "node_modules", "site-packages"];
/// The hidden files that tests or their ranking depend on. Most others belong to editors.
const HIDDEN_SETTINGS: [&str; 5] = [".env", ".flaskenv", ".gitignore", ".pytest.ini", ".pytest.toml"];

/// Whether a file or folder of this name is a cache, or what an editor leaves while it saves.
pub(crate) fn is_leftover(name: &str) -> bool {
    (name.starts_with(['.', '#']) && !HIDDEN_SETTINGS.contains(&name))
        || name.ends_with('~')
        || name.contains("___jb_")
        || FOREIGN.contains(&name)
}

/// The files and folders under `root` that git does not ignore, outside any environment, sorted by name.
/// Each comes with whether it is a folder.
pub(crate) fn walk(root: &Path) -> impl Iterator<Item = (PathBuf, bool)> + use<> {
    let is_folder = |entry: &ignore::DirEntry| entry.file_type().is_some_and(|kind| kind.is_dir());
    let is_wanted = move |entry: &ignore::DirEntry| {
        let is_environment =
            || ["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"].iter().any(|marker| entry.path().join(marker).exists());
        !(is_leftover(&entry.file_name().to_string_lossy()) || is_folder(entry) && is_environment())
    };
    let mut walker = ignore::WalkBuilder::new(root);
    walker.hidden(false).ignore(false).sort_by_file_name(Ord::cmp).filter_entry(is_wanted);
    walker.build().flatten().map(move |entry| (entry.path().to_owned(), is_folder(&entry)))
}

/// `path` as a workspace names it, if it is under `root`.
pub(crate) fn relative(root: &Path, path: &Path) -> Option<String> {
    Some(path.strip_prefix(root).ok()?.to_str()?.replace(std::path::MAIN_SEPARATOR, "/"))
}

/// Whether the file at `path` is source code in any language.
pub(crate) fn is_source(path: &str) -> bool {
    rtp_languages::Languages::all().of_file(path).is_some()
}
