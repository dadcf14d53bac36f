//! Starts a Python interpreter to learn its version and whether it has pytest.

use std::path::{Path, PathBuf};
use std::process::Command;

use rtp_process::{Date, Error, Result, program};

use super::locate::{self, inside, is_version};
use super::variables::Variables;
use super::{dates, locate_python, no_python, unusable, uv};

const PROBE: &str = "import importlib.util as u, sys; \
    print('%d.%d' % sys.version_info[:2], bool(u.find_spec('pytest')), sys.executable)";

#[derive(Clone, Debug)]
pub(in crate::python) struct Interpreter {
    pub(super) path: PathBuf,
    pub version: String,
    pub(super) has_pytest: bool,
}

impl Interpreter {
    pub(super) fn runs_pytest_4(&self) -> bool {
        matches!(self.version.as_str(), "3.7" | "3.8" | "3.9")
    }

    pub(super) fn named(name: &str) -> Result<Self> {
        if is_version(name) && !inside(Path::new(name)).is_file() {
            return Self::of_version(name);
        }
        Self::probe(&locate_python(Path::new("."), Some(name))?)
    }

    pub(super) fn of_project(root: &Path) -> Result<Self> {
        let variables = Variables::of_process();
        match locate::in_project_environment(root, &variables)? {
            Some(python) => Self::probe(&python),
            None => locate::on_path(&variables).find_map(|python| Self::probe(&python).ok()).ok_or_else(no_python),
        }
    }

    /// The version that was usual at `date`, or an installed neighbour, or else a download.
    pub(super) fn of_date(date: Date) -> Result<Self> {
        let usual = dates::settled_python(date);
        let near = [usual, (usual - 1).max(8), usual + 1, (usual - 2).max(8)];
        match near.iter().find_map(|minor| Self::installed(&format!("3.{minor}"))) {
            Some(found) => Ok(found),
            None => Self::of_version(&format!("3.{usual}")),
        }
    }

    pub(super) fn of_version(version: &str) -> Result<Self> {
        if let Some(found) = Self::installed(version) {
            return Ok(found);
        }
        uv::run(Command::new("uv").args(["python", "install", "--no-bin", version]))?;
        Self::installed(version).ok_or_else(no_python)
    }

    fn installed(version: &str) -> Option<Self> {
        Self::probe(&locate::of_version(version, &Variables::of_process())?).ok()
    }

    fn probe(python: &Path) -> Result<Self> {
        let unusable = |reason: String| unusable(python, &reason);
        // Without the current folder, no module of the project stands in for the standard library.
        let mut command = Command::new(python);
        command.args(["-B", "-c", &format!("import sys; del sys.path[0]; {PROBE}")]);
        let answer = match program::output(command.env("PYTHONIOENCODING", "utf-8")) {
            Err(Error::Tool { message, .. }) => return Err(unusable(message)),
            other => other?,
        };
        let words: Vec<&str> = answer.lines().last().unwrap_or("").splitn(3, ' ').collect();
        let [version, has_pytest, path] = words[..] else {
            return Err(unusable("it does not answer like Python".to_owned()));
        };
        match version.strip_prefix("3.").and_then(|minor| minor.parse::<u16>().ok()) {
            Some(7..) => Ok(Self { path: path.into(), version: version.to_owned(), has_pytest: has_pytest == "True" }),
            _ => Err(unusable(format!("it is Python {version}, and 3.7 is the oldest that works"))),
        }
    }
}
