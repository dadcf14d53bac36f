//! The folders in which a user would run `go test ./...`.

use crate::toolchain::Setup;

use crate::go::is_test_file;
use crate::go::packages::Packages;
use crate::paths::{self, inside, join};
use crate::running::Files;

/// The user's folder if it is in a module, and the modules below it that have tests.
///
/// A module inside a tested one is how a project keeps tests out of `./...`, so it counts only if `go.work` uses it.
pub(super) fn to_test(setup: &Setup, packages: &Packages, files: &Files<'_>) -> Vec<String> {
    let here = join(&setup.folder, "go.mod");
    let is_in_module = setup.root.join(&setup.folder).ancestors().any(|folder| folder.join("go.mod").is_file());
    let used =
        paths::folders_around(&here).find_map(|folder| Some(used_by(folder, &files.read(&join(folder, "go.work"))?)));
    let used = used.filter(|_| std::env::var_os("GOWORK").is_none_or(|path| path.is_empty()));

    let mut folders = Vec::from_iter(is_in_module.then(|| setup.folder.clone()));
    for module in packages.modules.keys().filter(|module| **module != setup.folder) {
        let Some(below) = inside(&setup.folder, module) else { continue };
        let has_tests = files.paths.iter().any(|path| is_test_file(path) && packages.module_of(path) == Some(module));
        let is_wanted = match &used {
            Some(used) => used.contains(module),
            None => !is_passed_over(below) && !folders.iter().any(|outer| inside(outer, module).is_some()),
        };
        if has_tests && is_wanted {
            folders.push(module.clone());
        }
    }
    // `./...` fails where it finds no package, as in a module that only holds others.
    let has_package =
        |path: &&str| inside(&setup.folder, path).is_some() && packages.module_of(path) == packages.module_of(&here);
    if is_in_module && !files.paths.iter().any(has_package) {
        folders.remove(0);
    }
    folders
}

fn is_passed_over(folder: &str) -> bool {
    paths::is_aside(folder) || folder.split('/').any(|name| name.starts_with(['_', '.']))
}

/// The modules of the `go.work` in `folder`.
fn used_by(folder: &str, text: &str) -> Vec<String> {
    let (mut used, mut is_in_block) = (Vec::new(), false);
    for line in text.lines().map(|line| line.split("//").next().unwrap_or_default().trim()) {
        let Some(rest) = (if is_in_block { Some(line) } else { line.strip_prefix("use") }) else { continue };
        is_in_block = (is_in_block || rest.trim_start().starts_with('(')) && !rest.ends_with(')');
        let path = rest.trim_matches(|letter: char| letter.is_whitespace() || "()\"`".contains(letter));
        if !path.is_empty() {
            used.push(join(folder, path));
        }
    }
    used
}
