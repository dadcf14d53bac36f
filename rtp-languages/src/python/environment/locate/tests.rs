//! The ignored tests make environments with the real tools. With `uv`, `poetry` and `micromamba` on `PATH`, and
//! conda-forge in reach: `cargo test --lib locate:: -- --ignored`.

use std::ffi::OsString;
use std::fs;

use super::*;

/// A home folder of its own, with a project in `shop`.
struct Machine {
    home: PathBuf,
    variables: Vec<(OsString, OsString)>,
    _folder: tempfile::TempDir,
}

impl Machine {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        fs::create_dir(home.join("shop")).unwrap();
        Self { home, variables: Vec::new(), _folder: folder }
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.home.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// The interpreter is an empty file, so a search that started it would fail.
    fn environment(&self, folder: &str) {
        self.write(&format!("{folder}/bin/python"), "");
    }

    fn conda_environment(&self, folder: &str) {
        self.environment(folder);
        self.write(&format!("{folder}/conda-meta/history"), "");
    }

    /// `~` in the value stands for the home folder.
    fn set(&mut self, name: &str, value: &str) {
        self.variables.push((name.into(), value.replace('~', self.home.to_str().unwrap()).into()));
    }

    fn locate(&self, root: &str, named: Option<&str>) -> Result<PathBuf> {
        let variables = Variables::new(self.variables.iter().cloned(), Some(self.home.clone()));
        locate(&self.home.join(root), named, &variables)
    }

    /// The folder of the environment that is found for `root`.
    fn found(&self, root: &str) -> String {
        let python = self.locate(root, None).unwrap();
        python.ancestors().nth(2).unwrap().strip_prefix(&self.home).unwrap().to_str().unwrap().to_owned()
    }

    fn run(&self, folder: &str, words: &str) -> String {
        let mut words = words.split(' ');
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(self.home.join(folder)).env("HOME", &self.home);
        for name in ["VIRTUAL_ENV", "CONDA_PREFIX", "MAMBA_ROOT_PREFIX", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"] {
            command.env_remove(name);
        }
        program::output(command.envs(self.variables.iter().cloned())).unwrap().trim().to_owned()
    }

    /// Checks that the search finds the environment in which the tool's `run` command starts Python.
    fn agrees_with(&self, root: &str, run: &str) {
        let prefix = self.run(root, &format!("{run} python -c print(__import__('sys').prefix)"));
        assert_eq!(self.home.join(self.found(root)), Path::new(&prefix));
    }
}

#[test]
fn the_more_deliberate_choice_wins() {
    let mut machine = Machine::new();
    assert!(matches!(machine.locate("shop", None), Err(Error::Missing(_))));
    machine.write("usr/bin/python3", "");
    machine.set("PATH", "~/nowhere:~/usr/bin");
    assert_eq!(machine.found("shop"), "usr");

    machine.conda_environment("conda");
    machine.set("CONDA_PREFIX", "~/conda");
    machine.set("CONDA_DEFAULT_ENV", "base");
    assert_eq!(machine.found("shop"), "conda");

    machine.conda_environment("conda/envs/books");
    machine.set("CONDA_EXE", "~/conda/bin/conda");
    machine.write("shop/environment.yml", "dependencies:\n  - name: other\n  - name\nname: 'books' # ours\n");
    assert_eq!(machine.found("shop"), "conda/envs/books");

    machine.conda_environment("shop/.conda");
    assert_eq!(machine.found("shop"), "shop/.conda");

    machine.conda_environment("conda/envs/active");
    machine.set("CONDA_PREFIX", "~/conda/envs/active");
    machine.set("CONDA_DEFAULT_ENV", "active");
    assert_eq!(machine.found("shop"), "conda/envs/active");

    machine.environment("shop/.venv");
    assert_eq!(machine.found("shop"), "shop/.venv");

    machine.environment("shop/for-uv");
    machine.set("UV_PROJECT_ENVIRONMENT", "for-uv");
    assert_eq!(machine.found("shop"), "shop/for-uv");

    machine.environment("active");
    machine.set("VIRTUAL_ENV", "~/active");
    assert_eq!(machine.found("shop"), "active");
}

#[test]
fn the_search_ends_at_the_top_of_the_repository_or_workspace() {
    let machine = Machine::new();
    machine.environment(".venv");
    machine.write("shop/.git/HEAD", "");
    assert!(machine.locate("shop/api", None).is_err());
    machine.write("pyproject.toml", "[tool.uv.workspace]\nmembers = ['shop/api']");
    assert_eq!(machine.found("shop/api"), ".venv");
}

#[test]
fn a_broken_environment_file_names_nothing() {
    let machine = Machine::new();
    machine.conda_environment(".conda/envs/books");
    for text in ["", "name:", "name: [books]", "- name", "name: 'books", &"[".repeat(100_000)] {
        machine.write("shop/environment.yml", text);
        assert!(machine.locate("shop", None).is_err());
    }
    machine.write("shop/environment.yml", "\u{feff}name: books\r\n");
    assert_eq!(machine.found("shop"), ".conda/envs/books");
}

#[test]
fn a_name_is_a_folder_a_path_a_command_or_a_version() {
    let mut machine = Machine::new();
    let folder = ".pyenv/versions/3.9.2";
    machine.environment(folder);
    machine.set("PATH", &format!("~/{folder}/bin"));
    let folder = machine.home.join(folder);
    let python = inside(&folder);
    for name in [folder.to_str().unwrap(), python.to_str().unwrap(), "python", "3.9"] {
        assert_eq!(machine.locate("shop", Some(name)).unwrap(), python);
    }
    assert!(machine.locate("shop", Some("pithon")).unwrap_err().to_string().contains("`pithon`"));
}

const PROJECT: &str = "[project]\nname = 'Book_Shop'\nversion = '1'\nrequires-python = '>=3.8'\n";

#[test]
#[ignore = "needs uv"]
fn it_agrees_with_uv() {
    let mut machine = Machine::new();
    machine.write("shop/pyproject.toml", "[tool.uv.workspace]\nmembers = ['api']");
    machine.write("shop/api/pyproject.toml", PROJECT);
    machine.agrees_with("shop/api", "uv run --offline");
    for folder in ["relative", "~/absolute"] {
        machine.set("UV_PROJECT_ENVIRONMENT", folder);
        machine.agrees_with("shop/api", "uv run --offline");
    }
}

#[test]
#[ignore = "needs Poetry"]
fn it_agrees_with_poetry() {
    let machine = Machine::new();
    for project in ["shop", "another shop"] {
        machine.write(&format!("{project}/pyproject.toml"), PROJECT);
        machine.agrees_with(project, "poetry run");
    }
    machine.run("shop", "poetry env use python3");
    machine.agrees_with("shop", "poetry run");
    for setting in ["cache-dir ~/cache", "--local virtualenvs.path {cache-dir}/own", "virtualenvs.in-project true"] {
        machine.run("shop", &format!("poetry config {setting}"));
        machine.agrees_with("shop", "poetry run");
    }
}

#[test]
#[ignore = "needs micromamba and conda-forge"]
fn it_agrees_with_micromamba() {
    let machine = Machine::new();
    machine.write("shop/environment.yml", "name: books\nchannels: [conda-forge]\ndependencies: [python]\n");
    machine.run("shop", "micromamba create --yes --file environment.yml");
    machine.agrees_with("shop", "micromamba run --name books");
    machine.run("shop", "micromamba create --yes --prefix ./own --channel conda-forge python");
    machine.agrees_with("shop", "micromamba run --prefix ./own");
}
