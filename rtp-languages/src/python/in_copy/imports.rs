//! Makes the tests import the scratch copy, and proves that they did.

use std::path::{Path, PathBuf};

use rtp_process::{Error, Result, Scratch};

use crate::copy::Report;

/// The folders of the copy that go first on Python's path.
pub(crate) fn roots(root: &Path, declared: &[PathBuf], sources: &[&str]) -> Vec<PathBuf> {
    let is_package = |folder: &Path| folder.join("__init__.py").is_file();
    let mut roots: Vec<PathBuf> = declared.iter().map(|folder| root.join(folder)).collect();
    roots.extend(Some(root.join("src")).filter(|src| src.is_dir() && !is_package(src)));
    roots.push(root.to_owned());
    for source in sources {
        let path = root.join(source);
        let inside = path.ancestors().skip(1).take_while(|folder| *folder != root);
        // Below `src`, a folder without `__init__.py` is a namespace and not another root.
        if !path.starts_with(root.join("src")) {
            let outermost = inside.filter(|folder| is_package(folder)).last();
            roots.extend(outermost.and_then(Path::parent).map(Path::to_owned));
        }
    }
    let mut seen = std::collections::HashSet::new();
    roots.retain(|folder| seen.insert(folder.clone()));
    roots
}

pub(crate) fn check(report: &Report, scratch: &Scratch, roots: &[PathBuf], sources: &[&str]) -> Result<()> {
    let refuse = |file: &Path, imported: &Path| {
        let file = file.to_string_lossy().replace('\\', "/");
        Err(Error::Unusable(format!(
            "the tests import {}, not the scratch copy of {file}, so they would never see a mutant: look for an absolute \
             path in conftest.py or an import hook, or install the project with a plain `pip install -e`",
            imported.display()
        )))
    };
    for module in &report.modules {
        if let Ok(file) = module.strip_prefix(scratch.origin())
            && scratch.root().join(file).is_file()
        {
            return refuse(file, module);
        }
    }
    // An installed copy is known by having the same path below its own root.
    for source in sources {
        let copy = scratch.root().join(source);
        if report.modules.contains(&copy) {
            continue;
        }
        for name in roots.iter().filter_map(|root| copy.strip_prefix(root).ok()) {
            let is_installed_copy = |module: &&PathBuf| {
                let base = module.ancestors().nth(name.components().count());
                module.ends_with(name)
                    && !module.starts_with(scratch.home())
                    && base.is_some_and(|base| !base.join("__init__.py").exists())
            };
            if let Some(module) = report.modules.iter().find(is_installed_copy) {
                return refuse(Path::new(source), module);
            }
        }
    }
    Ok(())
}
