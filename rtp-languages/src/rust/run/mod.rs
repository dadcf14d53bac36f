//! The project's own test command.

use rtp_run::Result;
use rtp_run::toolchain::{Setup, Tool};

use super::{BUILT_IN, NAME};
use crate::running::{Files, projects_from};
use crate::unsteered::Unsteered;

pub(super) fn tools(setup: &Setup, files: &Files<'_>) -> Result<Vec<Box<dyn Tool>>> {
    let all = crate::paths::all_folders(files.paths.iter().copied());
    let projects = Vec::from_iter(
        all.into_iter().filter(|folder| files.read(&crate::paths::join(folder, "Cargo.toml")).is_some()),
    );
    let tool = |folder: &str| -> Box<dyn Tool> {
        let (setup, folder) = (setup.clone(), folder.to_owned());
        Box::new(Unsteered { setup, folder, language: NAME, claims: BUILT_IN.claims, words: &["cargo", "test"] })
    };
    Ok(projects_from(&setup.folder, &projects).into_iter().take(1).map(tool).collect())
}
