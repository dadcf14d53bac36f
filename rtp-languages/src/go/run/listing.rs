//! The tests of a package and their ids. `go test -list` would build it and run its `TestMain`, so they are read from
//! its files.

use std::path::Path;
use std::process::Command;

use crate::toolchain::{Job, Setup};
use indexmap::IndexMap;
use rtp_core::Snapshot;
use rtp_process::Result;
use serde::Deserialize;

use super::command::GoCommand;
use crate::go::is_test_file;
use crate::go::outline::is_named;
use crate::paths::join;

/// What Go calls a package that is given as a list of files.
const NAMELESS: &str = "command-line-arguments";

#[derive(Clone, Default)]
pub(super) struct Package {
    pub import_path: String,
    /// The words that name it to `go test`.
    pub arguments: Vec<String>,
    pub folder: String,
    /// The ids of the tests of each name, in Go's order. A package and its external tests may both have a name.
    pub tests: IndexMap<String, Vec<String>>,
}

/// What `go list` says of a package. Its files are those that the build tags allow.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Listed {
    dir: String,
    import_path: String,
    test_go_files: Vec<String>,
    x_test_go_files: Vec<String>,
}

/// The packages that the command selects. `None` if Go cannot tell, which the command itself will then explain.
pub(super) fn list(go: &GoCommand, job: &mut Job<'_, '_>) -> Result<Option<Vec<Package>>> {
    let mut command = go.start_of("list")?;
    command.args(["-e", "-find", "-json=Dir,ImportPath,TestGoFiles,XTestGoFiles"]);
    command.args(go.arguments.flags_for_list()).args(&go.arguments.packages);
    let Some(json) = json_of(command, job)? else { return Ok(None) };
    let listed: serde_json::Result<Vec<Listed>> = serde_json::Deserializer::from_str(&json).into_iter().collect();
    let snapshot = job.snapshot();
    let package = |listed: Listed| {
        let is_named_by_user = listed.import_path == NAMELESS || go.arguments.packages.is_empty();
        let arguments = if is_named_by_user { go.arguments.packages.clone() } else { vec![listed.import_path.clone()] };
        let folder = go.setup.relative(Path::new(&listed.dir));
        let files = [listed.test_go_files, listed.x_test_go_files].concat();
        let tests = folder.as_ref().map(|folder| tests_in(folder, &files, &go.setup, &snapshot)).unwrap_or_default();
        Package { import_path: listed.import_path, arguments, folder: folder.unwrap_or_default(), tests }
    };
    Ok(listed.ok().map(|listed| listed.into_iter().map(package).collect()))
}

/// What a command of Go prints, without its messages. `None` if it fails.
pub(super) fn json_of(command: Command, job: &mut Job<'_, '_>) -> Result<Option<String>> {
    let (lines, exit) = job.output(command)?;
    Ok(exit.is_success().then(|| lines.into_iter().filter(|line| line.starts_with(['{', '}', '\t'])).collect()))
}

impl Package {
    /// The package in `folder`, without a call of Go. `None` if it takes Go to tell which file has a test.
    pub fn in_folder(import_path: &str, folder: String, setup: &Setup, snapshot: &Snapshot) -> Option<Self> {
        let entries = std::fs::read_dir(setup.root.join(&folder)).ok()?.flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let tests = tests_in(&folder, &Vec::from_iter(names.filter(|name| is_test_file(name))), setup, snapshot);
        let is_plain = tests.values().all(|ids| ids.len() == 1);
        is_plain.then(|| Self { import_path: import_path.to_owned(), arguments: Vec::new(), folder, tests })
    }

    pub fn ids(&self) -> impl Iterator<Item = &String> {
        self.tests.values().flatten()
    }
}

fn tests_in(folder: &str, files: &[String], setup: &Setup, snapshot: &Snapshot) -> IndexMap<String, Vec<String>> {
    let mut tests: IndexMap<String, Vec<String>> = IndexMap::new();
    for path in files.iter().map(|name| join(folder, name)) {
        let known = snapshot.file(&path);
        // Git may ignore a file, and the grammar may lag behind the language, so its lines have the last word.
        let text = std::fs::read(setup.root.join(&path)).ok().and_then(|bytes| rtp_core::decode(&bytes));
        let functions = text.iter().flat_map(|text| text.lines()).filter_map(|line| line.strip_prefix("func "));
        for name in functions.filter_map(|rest| rest.split('(').next()).map(str::trim) {
            let is_test = ["Test", "Fuzz", "Example"].iter().any(|prefix| is_named(name, prefix));
            if !is_test || !name.chars().all(|letter| letter.is_alphanumeric() || letter == '_') {
                continue;
            }
            let id = format!("{path}::{name}");
            let is_only_compiled = (name == "TestMain" || name.starts_with("Example"))
                && known.is_some_and(|file| file.definitions_named(name).next().is_some())
                && snapshot.suite().find(&id).is_none();
            if !is_only_compiled {
                tests.entry(name.to_owned()).or_default().push(id);
            }
        }
    }
    tests
}
