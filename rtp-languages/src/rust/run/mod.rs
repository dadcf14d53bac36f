//! The runners for Rust: `cargo test` or cargo-nextest for the test binaries, and `cargo test --doc`.

mod arguments;
mod binaries;
mod cargo;
mod doctests;
mod libtest;
mod names;
mod nextest;

use rtp_run::toolchain::{Setup, Tool};
use rtp_run::{Error, Result};

use super::packages::Packages;
use crate::paths::join;
use crate::running::Files;
use cargo::Cargo;

pub(super) fn tools(setup: &Setup, files: &Files<'_>) -> Result<Vec<Box<dyn Tool>>> {
    let packages = Packages::read(&files.paths, &|path| files.read(path));
    if packages.projects.is_empty() {
        return Err(Error::tool("cargo test", "the project has no Cargo.toml"));
    }
    let mut tools: Vec<Box<dyn Tool>> = Vec::new();
    for project in &packages.projects {
        let cargo = Cargo::new(setup, project);
        let has_its_settings = files.read(&join(&project.folder, ".config/nextest.toml")).is_some();
        let uses_nextest = setup.prefers("nextest") || (has_its_settings && !setup.prefers("cargo"));
        tools.push(match uses_nextest {
            true => Box::new(nextest::Nextest::new(cargo.clone())),
            false => Box::new(binaries::CargoTest::new(cargo.clone())),
        });
        if packages.all().any(|package| package.has_doctests && package.tested_from.as_ref() == Some(&project.folder)) {
            tools.push(Box::new(doctests::Doctests::new(cargo, uses_nextest)));
        }
    }
    Ok(tools)
}
