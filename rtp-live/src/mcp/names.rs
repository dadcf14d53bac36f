//! Finds what an agent's names and paths mean in the project, and refuses all that is outside it.

use std::path::{Component, Path};

use rtp_core::{Definition, Snapshot, TestId};

use super::call::Refusal;
use crate::{Examples, folders};

const MOST_LISTED: usize = 20;

/// The workspace's name for an existing file or folder, which is absolute or relative to `root`.
pub(super) fn path_in_project(root: &Path, written: &str) -> Result<String, Refusal> {
    let outside = || Refusal(format!("`{written}` is outside the project, which is {}", root.display()));
    match dunce::canonicalize(root.join(written)) {
        Ok(real) => folders::relative(root, &real).ok_or_else(outside),
        // The answer must not tell which files exist elsewhere.
        Err(_) if !is_inside(root, written) => Err(outside()),
        Err(_) => Err(Refusal(format!("the project has no `{written}`; paths start at {}", root.display()))),
    }
}

/// Whether a path, which need not exist, stays under `root` when links are followed.
pub(super) fn is_inside(root: &Path, written: &str) -> bool {
    let path = root.join(written);
    let existing = path.ancestors().find_map(|above| dunce::canonicalize(above).ok());
    path.components().all(|part| part != Component::ParentDir) && existing.is_some_and(|real| real.starts_with(root))
}

/// The id of a test, a class, a file or a folder, with its path as the workspace has it.
pub(super) fn test_id(root: &Path, written: &str) -> Result<String, Refusal> {
    let path = TestId::new(written).path();
    let in_project = path_in_project(root, path)?;
    // Runners take these for an option, and for a file of options.
    if in_project.starts_with(['-', '@']) || written.contains('\0') {
        return Err(Refusal(format!("`{written}` could be taken for an option, so it cannot be run by name")));
    }
    Ok(format!("{in_project}{}", &written[path.len()..]))
}

/// The definition with a name such as `Cart.total`, or around a place such as `shop/cart.py:12`.
pub(super) fn definition(root: &Path, snapshot: &Snapshot, written: &str) -> Result<Definition, Refusal> {
    if let Some((file, line)) = written.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse().ok()?))) {
        let source = snapshot.file(&path_in_project(root, file)?);
        let source = source.ok_or_else(|| Refusal(format!("{file} is not a source file of the project")))?;
        let found = source.definition_at(line);
        return found.ok_or_else(|| Refusal(format!("line {line} of {file} is in no function or class")));
    }
    match Examples::definitions_named(snapshot, &written.replace("::", ".")).as_slice() {
        [] => Err(Refusal(format!("the project has no function or class named `{written}`; try FILE:LINE"))),
        [only] => Ok(only.clone()),
        several => {
            let places = several.iter().take(MOST_LISTED).map(|it| format!("{} ({})", place(it), it.qualified_name()));
            let (count, places) = (several.len(), Vec::from_iter(places).join(", "));
            Err(Refusal(format!("`{written}` means {count} definitions; give one as FILE:LINE: {places}")))
        }
    }
}

pub(super) fn place(definition: &Definition) -> String {
    format!("{}:{}", definition.file().path(), definition.lines().start())
}
