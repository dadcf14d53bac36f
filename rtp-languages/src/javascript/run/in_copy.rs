//! Lends a scratch copy the packages that are installed in the user's own folder.

use std::fs;
use std::path::Path;

use crate::toolchain::Setup;
use rtp_process::{At, Result};

/// What the package managers need to start a program. Other names with a dot in front are caches.
const NEEDED: [&str; 5] = [".bin", ".bun", ".pnpm", ".store", ".yarn-state.yml"];

/// Links each package by itself, so that one of the workspace leads to its copy, and caches are written in the copy.
pub(super) fn link_packages<'a>(setup: &Setup, folders: impl Iterator<Item = &'a String>) -> Result<()> {
    let Some(copy) = &setup.copy else { return Ok(()) };
    let own = folders.map(|folder| (copy.origin.join(folder), setup.root.join(folder)));
    let outer = copy.origin.ancestors().skip(1).map(|folder| (folder.to_owned(), setup.root.clone()));
    for (from, to) in own.chain(outer) {
        link_entries(&from.join("node_modules"), &to.join("node_modules"), &copy.origin, &setup.root)?;
    }
    Ok(())
}

fn link_entries(from: &Path, to: &Path, origin: &Path, root: &Path) -> Result<()> {
    for entry in fs::read_dir(from).into_iter().flatten().flatten() {
        let (name, link) = (entry.file_name().to_string_lossy().into_owned(), to.join(entry.file_name()));
        if name.starts_with('@') {
            link_entries(&entry.path(), &link, origin, root)?;
        } else if (NEEDED.contains(&&*name) || !name.starts_with('.')) && link.symlink_metadata().is_err() {
            let Ok(real) = entry.path().canonicalize() else { continue };
            let of_workspace =
                real.strip_prefix(origin).ok().filter(|path| path.iter().all(|name| name != "node_modules"));
            let target = of_workspace.map_or(real.clone(), |path| root.join(path));
            #[cfg(unix)]
            let make = std::os::unix::fs::symlink;
            #[cfg(windows)]
            let make = std::os::windows::fs::symlink_dir;
            fs::create_dir_all(to).and_then(|()| make(&target, &link)).at(&link)?;
        }
    }
    Ok(())
}
