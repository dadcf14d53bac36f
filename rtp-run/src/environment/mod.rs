//! The Python environment that a suite runs in: the project's own, or one made for a past date.

mod cache;
mod conda;
mod interpreter;
mod locate;
mod package;
mod poetry;
mod requirements;
mod uv;
mod variables;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

pub(crate) use self::cache::Cache;
use self::interpreter::Interpreter;
pub(crate) use self::locate::locate_python;
use self::package::Package;
use self::uv::uv_install;
use crate::error::At;
use crate::toolchain::Toolchains;
use crate::workdir::WorkDir;
use crate::{Checkout, Date, Error, Result, tool};

const PYTEST_5: Date = Date::first_of(2019, 7);

/// An interpreter with pytest and the project's dependencies.
#[derive(Clone, Debug)]
pub struct Environment {
    interpreter: Interpreter,
    packages_before: Option<Date>,
    package: Option<Package>,
    build_error: Option<String>,
    /// Set for languages other than Python, which have no interpreter.
    pub(crate) toolchains: Option<Arc<dyn Toolchains>>,
    pub(crate) build_folder: Option<Arc<WorkDir>>,
}

impl Environment {
    /// The project's own: the active virtual environment, else the one that venv, uv, Poetry or conda made
    /// for the project, else the `python3` on `PATH`. Nothing is installed or created.
    pub fn of_project(root: &Path) -> Result<Self> {
        Ok(Self::with(Interpreter::of_project(root)?))
    }

    /// The environment of this interpreter (a path, a command, or an environment's folder), as it is.
    pub fn existing(python: &str) -> Result<Self> {
        Ok(Self::with(Interpreter::named(python)?))
    }

    /// The installed toolchains of other languages. With a `checkout`, its commits share their build products.
    #[doc(hidden)]
    pub fn of_toolchains(toolchains: Arc<dyn Toolchains>, checkout: Option<&Checkout>) -> Self {
        let build_folder = checkout.map(|checkout| checkout.home.clone());
        Self { toolchains: Some(toolchains), build_folder, ..Self::with(Interpreter::default()) }
    }

    /// A workspace for the project at `root`, in the languages that this environment runs.
    #[doc(hidden)]
    pub fn workspace(&self, root: &Path) -> rtp_core::Workspace {
        self.toolchains.as_ref().map_or_else(|| rtp_core::Workspace::open(root), |it| it.workspace(root))
    }

    fn with(interpreter: Interpreter) -> Self {
        Self {
            interpreter,
            packages_before: None,
            package: None,
            build_error: None,
            toolchains: None,
            build_folder: None,
        }
    }

    /// The interpreter's path.
    pub fn python(&self) -> &Path {
        &self.interpreter.path
    }

    /// The interpreter's version, such as `3.11`.
    pub fn version(&self) -> &str {
        &self.interpreter.version
    }

    /// The date that its packages were limited to, if it was made here.
    pub fn packages_before(&self) -> Option<Date> {
        self.packages_before
    }

    /// Why the project could not be built, if so. Then only its requirement files were installed.
    pub fn build_error(&self) -> Option<&str> {
        self.build_error.as_deref()
    }

    /// The folder with the project's own metadata and scripts, if the environment lacks them.
    pub(crate) fn package(&self) -> Option<&Path> {
        self.package.as_ref().map(|package| package.site.as_path())
    }

    pub(crate) fn source_roots(&self) -> &[PathBuf] {
        self.package.as_ref().map_or(&[], |package| &package.roots)
    }
}

/// Makes environments for past commits with uv, and keeps them for other commits and later runs.
#[derive(Clone, Debug, Default)]
pub struct Environments {
    cache: Option<PathBuf>,
    python: Option<String>,
    packages_before: Option<Date>,
    extra: Vec<String>,
}

impl Environments {
    /// Keeps the environments in `folder`, in place of `RTP_CACHE_DIR` or the user's cache folder.
    pub fn with_cache(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache: Some(folder.into()), ..self }
    }

    /// Chooses the interpreter: a version such as `3.8`, or a path. One that already has pytest is
    /// used as it is, unless a date or further packages are asked for.
    pub fn with_python(self, python: impl Into<String>) -> Self {
        Self { python: Some(python.into()), ..self }
    }

    /// Limits packages to those published before `date`, whatever the commit's date.
    pub fn with_packages_before(self, date: Date) -> Self {
        Self { packages_before: Some(date), ..self }
    }

    /// Installs these requirements too, for a project whose metadata leaves some out.
    pub fn with_packages(self, extra: Vec<String>) -> Self {
        Self { extra, ..self }
    }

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

    /// The environment for the files now in `checkout`, which were committed on `date`. Files that
    /// building the project generates are added to the checkout.
    pub fn for_checkout(&self, checkout: &Checkout, date: Date) -> Result<Environment> {
        let before = self.packages_before.unwrap_or(date.package_limit());
        let base = match self.python.as_deref() {
            None => Interpreter::of_date(before)?,
            Some(version) if locate::is_version(version) => Interpreter::of_version(version)?,
            Some(name) => {
                let named = Interpreter::named(name)?;
                if named.has_pytest && !self.asks_for_new() {
                    return Ok(Environment::with(named));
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
        Ok(Environment { packages_before: Some(before), package, build_error, ..Environment::with(interpreter) })
    }

    fn install(&self, folder: &Path, base: &Interpreter, before: Date, wanted: &requirements::Wanted) -> Result<()> {
        let mut create = Command::new("uv");
        create.args(["venv", "--quiet", "--no-project", "--allow-existing", "--python"]);
        tool::output(create.arg(&base.path).arg(folder).current_dir(folder))?;

        let attempt = |test: &[String]| {
            let list = folder.join("requirements.txt");
            let all = wanted.runtime.iter().chain(test).chain(&self.extra);
            // Environments of the time had setuptools, and suites rely on its `pkg_resources`.
            let text = all.fold("pytest>=4.6\nsetuptools\n".to_owned(), |all, one| all + one + "\n");
            std::fs::write(&list, text).at(&list)?;
            let mut install = uv_install(&locate::inside(folder), before);
            // Its old files were deleted from PyPI, and pytest before 5.3 needs it.
            install.args(["--exclude-newer-package", "atomicwrites=2022-08-01T00:00:00Z"]);
            tool::output(install.arg("--requirement").arg(list).current_dir(folder)).map(drop)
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
