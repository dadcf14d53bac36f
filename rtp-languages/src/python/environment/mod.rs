//! The Python environment that a suite runs in: the project's own, or one made for a past date.

mod conda;
mod dates;
mod interpreter;
mod locate;
mod package;
mod poetry;
mod requirements;
mod uv;
mod variables;

use std::path::{Path, PathBuf};
use std::process::Command;

use rtp_process::{At, Cache, Date, Error, Result};

use self::interpreter::Interpreter;
pub(crate) use self::locate::locate_python;
use self::package::Package;
use crate::copy::{Environments, Version};

const PYTEST_5: Date = jiff::civil::date(2019, 7, 1);

/// The error for an interpreter that cannot run the tests.
pub(super) fn unusable(python: &Path, reason: &str) -> Error {
    Error::Unusable(format!("cannot run tests with {}: {reason}", python.display()))
}

fn no_python() -> Error {
    Error::Missing("found no Python interpreter: activate the project's environment, or pass --python".to_owned())
}

/// An interpreter with pytest and the project's dependencies.
#[derive(Clone, Debug)]
pub struct PythonEnvironment {
    pub(super) interpreter: Interpreter,
    pub(super) packages_before: Option<Date>,
    package: Option<Package>,
    /// Why the project could not be built, if so. Then only its requirement files were installed.
    pub(super) build_error: Option<String>,
}

impl PythonEnvironment {
    /// That of the interpreter `python` (a path, a command, or an environment's folder), as it is. Without one it is the
    /// project's own: the active virtual environment, else the one that venv, uv, Poetry or conda made for the project,
    /// else the `python3` on `PATH`. Nothing is installed or created.
    pub fn existing(root: &Path, python: Option<&str>) -> Result<Self> {
        python.map_or_else(|| Interpreter::of_project(root), Interpreter::named).map(Self::with)
    }

    fn with(interpreter: Interpreter) -> Self {
        Self { interpreter, packages_before: None, package: None, build_error: None }
    }

    /// The interpreter's path.
    pub fn python(&self) -> &Path {
        &self.interpreter.path
    }

    /// The folder with the project's own metadata and scripts, if the environment lacks them.
    pub(crate) fn package(&self) -> Option<&Path> {
        self.package.as_ref().map(|package| package.site.as_path())
    }

    pub(crate) fn source_roots(&self) -> &[PathBuf] {
        self.package.as_ref().map_or(&[], |package| &package.roots)
    }
}

impl Environments {
    /// Takes `python` and `packages_before` where nothing was chosen yet.
    pub fn or(self, python: Option<&str>, packages_before: Option<Date>) -> Self {
        let is_path = self.python.as_deref().is_some_and(|name| !locate::is_version(name));
        Self {
            python: self.python.or(python.map(str::to_owned)),
            packages_before: self.packages_before.or(packages_before.filter(|_| !is_path)),
            ..self
        }
    }

    /// Whether a version, a date or a package was chosen, which no existing environment answers.
    pub fn asks_for_new(&self) -> bool {
        self.packages_before.is_some()
            || !self.extra.is_empty()
            || self.python.as_deref().is_some_and(locate::is_version)
    }

    /// Files that building a checkout generates are added to it.
    pub(super) fn for_version(&self, version: Version<'_>) -> Result<PythonEnvironment> {
        let (checkout, date) = match version {
            Version::Project(root) => return PythonEnvironment::existing(root, self.python.as_deref()),
            Version::Commit(checkout, date) => (checkout, date),
        };
        let before = self.packages_before.unwrap_or(dates::package_limit(date));
        let base = match self.python.as_deref() {
            None => Interpreter::of_date(before)?,
            Some(version) if locate::is_version(version) => Interpreter::of_version(version)?,
            Some(name) => {
                let named = Interpreter::named(name)?;
                if named.has_pytest && !self.asks_for_new() {
                    return Ok(PythonEnvironment::with(named));
                }
                named
            }
        };
        let cache = Cache::new(self.cache.as_deref())?;
        let (package, build_error) = match Package::build(checkout, &base, before, &cache) {
            Err(error) if is_about_packages(&error) => (None, Some(error.to_string())),
            built => (built?, None),
        };
        let declared = package.as_ref().map_or(&[][..], |package| &package.requires);
        let mut wanted = requirements::find(checkout.root(), declared);
        // Packages are never older than 2019, but a suite is best run by a pytest near its own age.
        if date < PYTEST_5 && base.runs_pytest_4() {
            wanted.test.push(requirements::PYTEST_4.to_owned());
        }

        let mut key = vec![base.path.to_string_lossy().into_owned(), before.to_string()];
        key.extend(wanted.runtime.iter().chain(&wanted.test).chain(&self.extra).cloned());
        let name = format!("{}-{before}", base.version);
        let folder = cache.entry("environments", &name, &key, |folder| self.install(folder, &base, before, &wanted))?;
        let interpreter = Interpreter { path: locate::inside(&folder), ..base };
        Ok(PythonEnvironment {
            packages_before: Some(before),
            package,
            build_error,
            ..PythonEnvironment::with(interpreter)
        })
    }

    fn install(&self, folder: &Path, base: &Interpreter, before: Date, wanted: &requirements::Wanted) -> Result<()> {
        let mut create = Command::new("uv");
        create.args(["venv", "--quiet", "--no-project", "--allow-existing", "--python"]);
        uv::run(create.arg(&base.path).arg(folder).current_dir(folder))?;

        let attempt = |test: &[String]| {
            let list = folder.join("requirements.txt");
            let all = wanted.runtime.iter().chain(test).chain(&self.extra);
            // Environments of the time had setuptools, and suites rely on its `pkg_resources`.
            let text = all.fold("pytest>=4.6\nsetuptools\n".to_owned(), |all, one| all + one + "\n");
            std::fs::write(&list, text).at(&list)?;
            let mut install = uv::install(&locate::inside(folder), before);
            // Its old files were deleted from PyPI, and pytest before 5.3 needs it.
            install.args(["--exclude-newer-package", "atomicwrites=2022-08-01T00:00:00Z"]);
            uv::run(install.arg("--requirement").arg(list).current_dir(folder))
        };
        let mut first_error = None;
        for test in requirements::attempts(&wanted.test, base.runs_pytest_4()) {
            match attempt(&test) {
                Err(error) if is_about_packages(&error) => drop(first_error.get_or_insert(error)),
                done => return done,
            }
        }
        first_error.map_or(Ok(()), Err)
    }
}

/// Whether uv failed for a lasting reason. Working around an outage would leave a different
/// environment in the cache for good.
fn is_about_packages(error: &Error) -> bool {
    const OUTAGE: [&str; 4] = ["Failed to fetch", "Request failed", "error sending request", "network timeout"];
    matches!(error, Error::Tool { message, .. } if !OUTAGE.iter().any(|sign| message.contains(sign)))
}
