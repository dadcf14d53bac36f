//! The folder that the user stands in and the paths that they name, as ids spell them.

use std::path::Path;

use crate::Failure;

fn relative(path: &Path, root: &Path) -> Option<String> {
    Some(path.canonicalize().ok()?.strip_prefix(root).ok()?.to_str()?.replace(std::path::MAIN_SEPARATOR, "/"))
}

pub fn current_folder(root: &Path) -> String {
    relative(Path::new("."), root).unwrap_or_default()
}

/// `named` is a folder, a file or a test's id, from `folder`. A folder may end in `/...`, as Go writes it.
pub fn in_project(named: &str, folder: &str, root: &Path) -> Result<String, Failure> {
    let (path, names) = named.split_at(named.find("::").unwrap_or(named.len()));
    match relative(&root.join(folder).join(path.strip_suffix("/...").unwrap_or(path)), root) {
        Some(path) => Ok(path + names),
        None => Err(Failure::input(format!(
            "{path} is no file or folder of the project; arguments for the runner go after `--`"
        ))),
    }
}
