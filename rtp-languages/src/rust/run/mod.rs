//! The runners for Rust: `cargo test`, and `cargo nextest run`.

mod arguments;
mod calls;
mod cargo;
mod cargo_test;
mod doctests;
mod errors;
mod libtest;
mod lints;
mod names;
mod nextest;
mod output;
mod parts;
mod recorder;
mod settings;

use crate::toolchain::{Setup, Tool, find_program};
use rtp_process::Result;

use super::packages::Packages;
use super::{BUILT_IN, NAME};
use crate::paths::{inside, join};
use crate::running::Files;
use crate::unsteered::Unsteered;
use cargo::Cargo;
use cargo_test::CargoTest;
use nextest::Nextest;

pub(super) fn tools(setup: &Setup, files: &Files<'_>) -> Result<Vec<Box<dyn Tool>>> {
    let packages = Packages::read(&files.paths, &|path| files.read(path));
    if setup.command.is_some() {
        let as_it_is = || -> Box<dyn Tool> {
            let (setup, folder) = (setup.clone(), setup.folder.clone());
            Box::new(Unsteered { setup, folder, language: NAME, claims: BUILT_IN.claims, words: &["cargo"] })
        };
        return Ok(vec![named(setup, &packages).unwrap_or_else(as_it_is)]);
    }
    // Cargo looks for its manifest from the user's folder upwards. Above every manifest, each project has its run.
    let is_in_project = setup.root.join(&setup.folder).ancestors().any(|folder| folder.join("Cargo.toml").is_file());
    let below = packages.workspaces.iter().filter(|folder| inside(&setup.folder, folder).is_some());
    let folders = if is_in_project { vec![&setup.folder] } else { below.collect() };
    let tool = |folder: &String| -> Box<dyn Tool> {
        let mut cargo = Cargo::new(setup, folder, None, &setup.arguments, &packages);
        if setup.copy.is_some() && cargo.has_no_chosen_members() {
            // A mutant in a member must meet that member's own tests.
            let words = [&["--workspace".to_owned()], &setup.arguments[..]].concat();
            cargo = Cargo::new(setup, folder, None, &words, &packages);
        }
        let is_set_up = files.read(&join(cargo.workspace(), ".config/nextest.toml")).is_some()
            && find_program("cargo-nextest", NAME).is_ok();
        if setup.prefers("nextest") || (is_set_up && !setup.prefers("cargo")) {
            Box::new(Nextest::new(cargo))
        } else {
            Box::new(CargoTest::new(cargo))
        }
    };
    Ok(folders.into_iter().map(tool).collect())
}

/// The tool for a command that the user has named, if it is one of the two.
fn named(setup: &Setup, packages: &Packages) -> Option<Box<dyn Tool>> {
    let words = setup.named_words()?;
    let toolchain = words.get(1).filter(|word| word.starts_with('+'));
    let rest = words.strip_prefix(&["cargo".to_owned()])?.get(usize::from(toolchain.is_some())..)?;
    let cargo = |words: &[String]| Cargo::new(setup, &setup.folder, toolchain.cloned(), words, packages);
    match rest {
        [test, words @ ..] if test == "test" => Some(Box::new(CargoTest::new(cargo(words)))),
        [nextest, run, words @ ..] if nextest == "nextest" && run == "run" => {
            Some(Box::new(Nextest::new(cargo(words))))
        }
        _ => None,
    }
}
