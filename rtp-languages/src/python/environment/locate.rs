//! Finds a Python interpreter by looking at files. It starts no Python, and installs and creates nothing.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use rtp_process::{At, Error, Result, program};

use super::variables::Variables;
use super::{conda, no_python, poetry};

/// The interpreter that the user `named` (a path, a command, an environment's folder or an installed version),
/// or else that of the project at `root`. Nothing checks that it works or has pytest.
pub(crate) fn locate_python(root: &Path, named: Option<&str>) -> Result<PathBuf> {
    locate(root, named, &Variables::of_process())
}

fn locate(root: &Path, named: Option<&str>, variables: &Variables) -> Result<PathBuf> {
    let Some(name) = named else {
        return in_project_environment(root, variables)?.or_else(|| on_path(variables).next()).ok_or_else(no_python);
    };
    let path = Path::new(name);
    let found = if inside(path).is_file() {
        Some(inside(path))
    } else if is_version(name) {
        of_version(name, variables).or_else(|| command(&format!("python{name}"), variables))
    } else if path.components().count() > 1 {
        program(path)
    } else {
        command(name, variables)
    };
    let found = found.ok_or_else(|| Error::Start {
        program: name.to_owned(),
        cause: io::Error::new(io::ErrorKind::NotFound, "there is no such interpreter or environment"),
    })?;
    // Links are not followed, because an environment's interpreter is a link to one outside it.
    std::path::absolute(&found).at(&found)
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

/// The interpreter of the environment that is active, or that was made for the project.
pub(super) fn in_project_environment(root: &Path, variables: &Variables) -> Result<Option<PathBuf>> {
    let root = std::path::absolute(root).at(root)?;
    let folders = project_folders(&root);
    let in_each = |find: &dyn Fn(&Path) -> Vec<PathBuf>| folders.iter().find_map(|folder| first_usable(find(folder)));
    let of_uv = variables.path("UV_PROJECT_ENVIRONMENT");
    let active_conda = variables.path("CONDA_PREFIX");
    // conda's base environment is active in every shell, so it says nothing about this project.
    let chosen_conda = active_conda.clone().filter(|_| variables.text("CONDA_DEFAULT_ENV") != Some("base"));

    Ok(first_usable(variables.path("VIRTUAL_ENV"))
        .or_else(|| in_each(&|folder| of_uv.iter().map(|path| folder.join(path)).collect()))
        .or_else(|| in_each(&|folder| vec![folder.join(".venv"), folder.join("venv")]))
        .or_else(|| first_usable(chosen_conda))
        .or_else(|| in_each(&|folder| poetry::environments(folder, variables)))
        .or_else(|| in_each(&|folder| conda::environments(folder, variables)))
        .or_else(|| in_each(&|folder| vec![folder.join("env"), folder.join(".env")]))
        .or_else(|| first_usable(active_conda)))
}

fn first_usable(environments: impl IntoIterator<Item = PathBuf>) -> Option<PathBuf> {
    environments.into_iter().map(|folder| inside(&folder)).find(|python| python.is_file())
}

/// `root` and the folders above it, as far as the top of its repository or of its uv workspace.
fn project_folders(root: &Path) -> Vec<&Path> {
    let repository = root.ancestors().position(|folder| folder.join(".git").exists());
    let workspace = root.ancestors().position(is_uv_workspace);
    root.ancestors().take(repository.max(workspace).unwrap_or(0) + 1).collect()
}

fn is_uv_workspace(folder: &Path) -> bool {
    let settings = std::fs::read_to_string(folder.join("pyproject.toml")).ok();
    let settings = settings.and_then(|text| text.parse::<toml::Table>().ok());
    settings.is_some_and(|table| table.get("tool").and_then(|tool| tool.get("uv")?.get("workspace")).is_some())
}

/// The interpreters that the usual commands start, the likeliest first.
pub(super) fn on_path(variables: &Variables) -> impl Iterator<Item = PathBuf> {
    // On Windows `python3` is often only a shortcut to the app store.
    let names = if cfg!(windows) { ["python", "python3"] } else { ["python3", "python"] };
    names.into_iter().filter_map(|name| command(name, variables))
}

fn command(name: &str, variables: &Variables) -> Option<PathBuf> {
    variables.paths("PATH").iter().find_map(|folder| std::path::absolute(program(&folder.join(name))?).ok())
}

/// The file at `path`, whose `.exe` may have been left out.
fn program(path: &Path) -> Option<PathBuf> {
    let mut with_suffix = path.as_os_str().to_owned();
    with_suffix.push(std::env::consts::EXE_SUFFIX);
    [with_suffix.into(), path.to_owned()].into_iter().find(|file: &PathBuf| file.is_file())
}

/// An interpreter of this version that pyenv or uv knows.
pub(super) fn of_version(version: &str, variables: &Variables) -> Option<PathBuf> {
    // uv sees only pyenv's shims, which refuse to run a version that is not selected.
    let pyenv = variables.path("PYENV_ROOT").or_else(|| variables.in_home(".pyenv"));
    let entries = pyenv.and_then(|root| root.join("versions").read_dir().ok());
    let matching = entries.into_iter().flatten().flatten().filter(|entry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        is_version(&name) && format!("{name}.").starts_with(&format!("{version}."))
    });
    matching.map(|entry| inside(&entry.path())).max().or_else(|| {
        let mut find = Command::new("uv");
        find.args(["python", "find", "--system", "--no-project", version]);
        Some(program::output(&mut find).ok()?.trim_end().into())
    })
}

#[cfg(all(test, target_os = "linux"))]
mod tests;
