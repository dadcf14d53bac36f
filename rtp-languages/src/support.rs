//! All that rtp needs of one language, beyond reading its source.

use std::ops::RangeInclusive;

use rtp_core::{Definition, FileChange, Result, Snapshot, Workspace};

use crate::Site;
#[cfg(feature = "run")]
use crate::{copy::MakeEnvironment, toolchain::Setup};

/// Names, anywhere in a path, of what builds or shows a project and is not run by its tests.
const NOT_THE_PRODUCT: [&str; 5] = ["benches", "benchmarks", "build.rs", "examples", "vendor"];

/// One language: how it is read, run and mutated. [`Languages::with`](crate::Languages::with) adds one.
pub trait LanguageSupport: Sync {
    /// The name of its [`Language`](rtp_core::Language).
    fn name(&self) -> &'static str;

    /// Whether a path is in this language.
    fn claims(&self, path: &str) -> bool;

    /// Makes a workspace read it.
    fn add_to(&self, workspace: Workspace) -> Workspace;

    /// A runner for each of the project's test commands in this language, or none if there is no such command.
    /// They run the tests at [`Setup::root`], which may be a scratch copy.
    #[cfg(feature = "run")]
    fn runners(&self, setup: &Setup, workspace: &mut Workspace) -> Result<Vec<Box<dyn rtp_engine::Runner>>>;

    /// The places in a file that may be mutated, in the order of the source.
    fn sites(&self, path: &str, text: &str) -> Vec<Site> {
        let _ = (path, text);
        Vec::new()
    }

    /// An operator's proposal as it must be written at a site of `text`, or `None` if it cannot stand there.
    /// Operators write `True`, `False` and `None` for those values in every language.
    fn spell(&self, text: &str, site: &Site, proposal: &str) -> Option<String> {
        let _ = (text, site);
        Some(proposal.to_owned())
    }

    /// Whether a changed file holds code of the product, as opposed to tests or scripts. Only that is mutated.
    fn is_product(&self, file: &FileChange, snapshot: &Snapshot) -> bool {
        !snapshot.is_test_code(file.path()) && !file.path().split('/').any(|name| NOT_THE_PRODUCT.contains(&name))
    }

    /// The lines of the tests and their set-up in a file that also holds the product.
    fn lines_of_tests(&self, path: &str, snapshot: &Snapshot) -> Vec<RangeInclusive<u32>> {
        let definitions = snapshot.file(path).into_iter().flat_map(|file| file.definitions());
        definitions.filter(Definition::belongs_to_tests).map(|part| part.lines()).collect()
    }

    /// Its own way to run a scratch copy, if its [runners](Self::runners) and the installed tools are not enough.
    #[cfg(feature = "run")]
    fn environment_maker(&self) -> Option<MakeEnvironment> {
        None
    }

    /// Other names that a user may call it by.
    fn aliases(&self) -> &[&'static str] {
        &[]
    }

    /// The programs by which a command of the user's is known to be for this language.
    fn programs(&self) -> &[&'static str] {
        &[]
    }

    /// Whether a project with these files seems to have tests in it.
    fn is_used_in(&self, paths: &[&str], workspace: &mut Workspace) -> Result<bool> {
        let _ = workspace;
        Ok(paths.iter().any(|path| self.claims(path)))
    }
}
