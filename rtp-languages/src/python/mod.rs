//! Python: pytest as a runner, environments for past commits, mutation sites, and the recorder of calls.

#[cfg(feature = "run")]
mod call_recorder;
#[cfg(feature = "run")]
mod environment;
#[cfg(feature = "run")]
mod in_copy;
#[cfg(feature = "run")]
mod inputs;
mod product;
#[cfg(feature = "run")]
mod pytest;
#[cfg(feature = "mutate")]
mod sites;

use std::ops::RangeInclusive;

use rtp_core::{Cancel, FileChange, Result, Snapshot, Workspace};

use crate::LanguageSupport;
#[cfg(feature = "run")]
pub use call_recorder::{CallOptions, CallRecorder};
#[cfg(feature = "run")]
pub use environment::PythonEnvironment;
#[cfg(feature = "run")]
pub use inputs::{PytestInputs, PytestStart};

pub(crate) struct Python;

impl LanguageSupport for Python {
    fn name(&self) -> &'static str {
        "python"
    }

    fn claims(&self, path: &str) -> bool {
        path.ends_with(".py")
    }

    /// A workspace reads Python from the start.
    fn add_to(&self, workspace: Workspace) -> Workspace {
        workspace
    }

    #[cfg(feature = "run")]
    fn runners(
        &self,
        setup: &crate::toolchain::Setup,
        workspace: &mut Workspace,
    ) -> Result<Vec<Box<dyn rtp_engine::Runner>>> {
        Ok(Vec::from_iter(pytest::Pytest::for_project(setup, workspace)?.map(|pytest| Box::new(pytest) as _)))
    }

    #[cfg(feature = "mutate")]
    fn sites(&self, _path: &str, text: &str) -> Vec<crate::Site> {
        sites::find(text)
    }

    #[cfg(feature = "mutate")]
    fn spell(&self, text: &str, site: &crate::Site, proposal: &str) -> Option<String> {
        sites::fit(text, site, proposal)
    }

    fn is_product(&self, file: &FileChange, snapshot: &Snapshot) -> bool {
        !matches!(file.path(), "setup.py" | "noxfile.py") && !product::is_only_for_tests(file, snapshot)
    }

    fn lines_of_tests(&self, path: &str, snapshot: &Snapshot) -> Vec<RangeInclusive<u32>> {
        product::lines_of_tests(path, snapshot)
    }

    #[cfg(feature = "run")]
    fn environment_maker(&self) -> Option<crate::copy::MakeEnvironment> {
        Some(|environments, version| Ok(Box::new(environments.for_version(version)?)))
    }

    fn programs(&self) -> &[&'static str] {
        &["pytest", "tox"]
    }

    fn is_used_in(&self, paths: &[&str], workspace: &mut Workspace) -> Result<bool> {
        let has_settings = paths.iter().any(|path| matches!(*path, "pytest.ini" | "conftest.py" | "tests/conftest.py"));
        let has_files = paths.iter().any(|path| self.claims(path));
        Ok(has_settings || (has_files && !workspace.snapshot(&Cancel::new())?.suite().is_empty()))
    }
}
