//! Finds Python interpreters: the project's, one by name, or one by version.

use std::env::var_os;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::error::At;
use crate::{Date, Error, Result, tool};

const PROBE: &str = "import importlib.util as u, sys; \
    print('%d.%d' % sys.version_info[:2], bool(u.find_spec('pytest')), sys.executable)";

#[derive(Clone, Debug)]
pub(super) struct Interpreter {
    pub(super) path: PathBuf,
    pub(super) version: String,
    pub(super) has_pytest: bool,
}

/// Whether `name` is a version such as `3.8`, and not a command or a path.
pub(super) fn is_version(name: &str) -> bool {
    name.split('.').all(|part| part.parse::<u16>().is_ok())
}

/// The interpreter of the environment in `folder`.
pub(super) fn inside(folder: &Path) -> PathBuf {
    if !cfg!(windows) {
        folder.join("bin/python")
    } else if folder.join("conda-meta").is_dir() {
        folder.join("python.exe")
    } else {
        folder.join("Scripts/python.exe")
    }
}

impl Interpreter {
    pub(super) fn runs_pytest_4(&self) -> bool {
        matches!(self.version.as_str(), "3.7" | "3.8" | "3.9")
    }

    pub(super) fn named(name: &str) -> Result<Self> {
        let path = Path::new(name);
        if inside(path).is_file() {
            Self::probe(&std::path::absolute(inside(path)).at(path)?)
        } else if is_version(name) {
            Self::of_version(name)
        } else if path.components().count() > 1 {
            Self::probe(&std::path::absolute(path).at(path)?)
        } else {
            Self::probe(path)
        }
    }

    pub(super) fn of_project(root: &Path) -> Result<Self> {
        let root = std::path::absolute(root).at(root)?;
        let top = root.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(0);
        let beside = root.ancestors().take(top + 1).flat_map(|f| [f.join(".venv"), f.join("venv")]);
        let active = |name| var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        // conda's base environment is active in every shell, so it says less than a `.venv`.
        let folders = active("VIRTUAL_ENV").into_iter().chain(beside).chain(active("CONDA_PREFIX"));
        match folders.map(|folder| inside(&folder)).find(|python| python.is_file()) {
            Some(python) => Self::probe(&python),
            None => {
                ["python3", "python"].iter().find_map(|name| Self::probe(Path::new(name)).ok()).ok_or(Error::NoPython)
            }
        }
    }

    /// The version that was usual at `date`, or an installed neighbour, or else a download.
    pub(super) fn of_date(date: Date) -> Result<Self> {
        let usual = date.settled_python();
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
        tool::output(Command::new("uv").args(["python", "install", "--no-bin", version]))?;
        Self::installed(version).ok_or(Error::NoPython)
    }

    fn installed(version: &str) -> Option<Self> {
        // uv sees only pyenv's shims, which refuse to run a version that is not selected.
        let pyenv = var_os("PYENV_ROOT").map(PathBuf::from);
        let pyenv = pyenv.or_else(|| Some(std::env::home_dir()?.join(".pyenv")));
        let entries = pyenv.and_then(|root| root.join("versions").read_dir().ok());
        let matching = entries.into_iter().flatten().flatten().filter(|entry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            is_version(&name) && format!("{name}.").starts_with(&format!("{version}."))
        });
        let from_pyenv = matching.map(|entry| inside(&entry.path())).max();
        let path = from_pyenv.or_else(|| {
            let mut find = Command::new("uv");
            find.args(["python", "find", "--system", "--no-project", version]);
            Some(tool::output(&mut find).ok()?.trim_end().into())
        })?;
        Self::probe(&path).ok()
    }

    fn probe(python: &Path) -> Result<Self> {
        let unusable = |reason: String| Error::Unusable { python: python.to_owned(), reason };
        // Without the current folder, no module of the project stands in for the standard library.
        let mut command = Command::new(python);
        command.args(["-B", "-c", &format!("import sys; del sys.path[0]; {PROBE}")]);
        let answer = match tool::output(command.env("PYTHONIOENCODING", "utf-8")) {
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
