//! `go test`, for one module.

use std::collections::HashSet;
use std::path::Path;

use indexmap::IndexMap;
use rtp_core::TestId;
use rtp_run::toolchain::{Exit, Job, Line, Part, Setup, Style, Tool, find_program};
use rtp_run::{Error, Result};
use serde::Deserialize;

use super::arguments::Arguments;
use super::outline::is_named;
use super::packages::Packages;
use super::results::Results;
use super::{NAME, is_test_file};
use crate::paths::{self, inside, join};
use crate::running::{Files, in_short_lines};

pub(super) fn tools(setup: &Setup, files: &Files<'_>) -> Result<Vec<Box<dyn Tool>>> {
    let packages = Packages::read(&files.paths, &|path| files.read(path));
    if packages.modules.is_empty() {
        return Err(Error::tool("go test", "the project has no go.mod"));
    }
    // A module inside another comes later, and so owns its own tests.
    let tool = |folder: &String| -> Box<dyn Tool> {
        let arguments = Arguments::sort(&setup.arguments);
        Box::new(GoTest { setup: setup.clone(), folder: folder.clone(), arguments, packages: Vec::new() })
    };
    Ok(packages.modules.keys().filter(|folder| !paths::is_aside(folder)).map(tool).collect())
}

struct GoTest {
    setup: Setup,
    folder: String,
    arguments: Arguments,
    packages: Vec<Package>,
}

pub(super) struct Package {
    pub import_path: String,
    pub folder: String,
    /// The id of each test, by its name.
    pub tests: IndexMap<String, String>,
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

impl GoTest {
    /// `go test -list` would build every package and run its `TestMain`, so the names are read from the files.
    fn package(&self, listed: Listed, job: &Job<'_>) -> Option<Package> {
        let (folder, snapshot) = (self.setup.relative(Path::new(&listed.dir))?, job.snapshot());
        let mut tests = IndexMap::new();
        for path in listed.test_go_files.iter().chain(&listed.x_test_go_files).map(|name| join(&folder, name)) {
            // Git may ignore a file, and the grammar may lag behind the language, so its lines have the last word.
            let text = std::fs::read(self.setup.root.join(&path)).ok().and_then(|bytes| rtp_core::decode(&bytes));
            let functions = text.iter().flat_map(|text| text.lines()).filter_map(|line| line.strip_prefix("func "));
            let is_plain = |name: &&str| name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
            for name in functions.filter_map(|rest| rest.split('(').next()).map(str::trim).filter(is_plain) {
                let id = format!("{path}::{name}");
                let is_only_compiled = || {
                    let is_read =
                        snapshot.file(&path).is_some_and(|file| file.definitions_named(name).next().is_some());
                    is_read
                        && snapshot.suite().find(&id).is_none()
                        && (name == "TestMain" || name.starts_with("Example"))
                };
                if ["Test", "Fuzz", "Example"].iter().any(|prefix| is_named(name, prefix)) && !is_only_compiled() {
                    tests.insert(name.to_owned(), id);
                }
            }
        }
        Some(Package { import_path: listed.import_path, folder, tests })
    }

    /// The flag that confines `packages` to the `chosen` tests. The user's own filter stays in force beside it.
    fn filter(&self, packages: &[&Package], chosen: &[&str]) -> Option<String> {
        let names = || packages.iter().flat_map(|package| package.tests.keys()).map(String::as_str);
        let others = Vec::from_iter(names().filter(|name| !chosen.contains(name)));
        match (self.arguments.has("run"), self.arguments.has("skip")) {
            _ if others.is_empty() => None,
            (false, _) => Some(format!("-run=^({})$", chosen.join("|"))),
            (true, false) => Some(format!("-skip=^({})$", others.join("|"))),
            (true, true) => None,
        }
    }

    /// Runs the tests with these names. A test that panics ends its binary, so the rest need another call.
    fn run_named(&self, mut packages: Vec<&Package>, names: &[&str], job: &mut Job<'_>) -> Result<()> {
        let mut waiting: HashSet<&str> = packages
            .iter()
            .flat_map(|package| names.iter().filter_map(|name| package.tests.get(*name)))
            .map(|id| &**id)
            .collect();
        while !packages.is_empty() && !job.should_stop() {
            let is_waiting =
                |name: &&str| packages.iter().any(|it| it.tests.get(*name).is_some_and(|id| waiting.contains(&**id)));
            let names = Vec::from_iter(names.iter().copied().filter(is_waiting));
            let (results, exit) = self.call(&packages, self.filter(&packages, &names), job)?;
            waiting.retain(|id| !results.ended.contains(id));
            let is_complete = |package: &mut &Package| results.complete.contains(&*package.import_path);
            for package in
                packages.extract_if(.., is_complete).filter(|_| job.failures_left() != Some(0)).collect::<Vec<_>>()
            {
                package.tests.values().filter(|id| waiting.remove(&***id)).for_each(|id| job.absent(id));
            }
            let has_panicked = |package: &&Package| results.with_failure.contains(&*package.import_path);
            if job.has_died()
                || (!job.should_stop() && (results.is_any_running() || !packages.iter().all(has_panicked)))
            {
                job.died(&Exit { output: results.last_words(), ..exit });
            }
            packages.retain(|package| package.tests.values().any(|id| waiting.contains(&**id)));
        }
        Ok(())
    }

    fn call(&self, packages: &[&Package], filter: Option<String>, job: &mut Job<'_>) -> Result<(Results<'_>, Exit)> {
        let mut command = self.setup.command(find_program("go", NAME)?, &self.folder);
        command.args(["test", "-json"]).args(packages.iter().map(|package| &package.import_path)).args(filter);
        command.args((job.failures_left() == Some(1)).then_some("-failfast"));
        command.args(
            job.workers().into_iter().flat_map(|workers| [format!("-p={workers}"), format!("-parallel={workers}")]),
        );
        // A mutant's tests must really run, and vet's objections to it are no test's failure.
        command.args(self.setup.copy.iter().flat_map(|_| ["-count=1", "-vet=off"]));
        command.args(&self.arguments.flags).args(&self.arguments.for_binary);
        let (mut process, mut results) = (job.start(command)?, Results::new(&self.packages, &self.folder));
        let mut has_events = false;
        while let Some(Line::Output(line)) = process.next_line(job)? {
            has_events |= line.starts_with('{');
            results.read(&line, job);
        }
        match process.finish() {
            exit if !has_events => Err(Error::tool("go test", &exit.output)),
            exit => Ok((results, exit)),
        }
    }
}

impl Tool for GoTest {
    fn owns(&self, id: TestId<'_>) -> bool {
        is_test_file(id.path()) && inside(&self.folder, id.path()).is_some()
    }

    fn style(&self) -> Style {
        Style { is_from_source: false, first_call: 32 }
    }

    fn check(&self) -> Result<()> {
        find_program("go", NAME).map(drop)
    }

    fn list(&mut self, files: Option<&[String]>, job: &mut Job<'_>) -> Result<Vec<String>> {
        if self.arguments.has("coverprofile") {
            job.warn("the suite runs in parts, so the coverage profile has only the last of them");
        }
        let mut command = self.setup.command(find_program("go", NAME)?, &self.folder);
        command
            .args(["list", "-e", "-find", "-json=Dir,ImportPath,TestGoFiles,XTestGoFiles"])
            .args(&self.arguments.for_list);
        command.args(&self.arguments.packages).args(self.arguments.packages.is_empty().then_some("./..."));
        let (lines, exit) = job.output(command)?;
        let json = String::from_iter(lines.into_iter().filter(|line| line.starts_with(['{', '}', '\t'])));
        let listed: serde_json::Result<Vec<Listed>> = serde_json::Deserializer::from_str(&json).into_iter().collect();
        let listed = listed.ok().filter(|_| exit.is_success).ok_or_else(|| Error::tool("go list", &exit.output))?;
        self.packages = listed.into_iter().filter_map(|listed| self.package(listed, job)).collect();

        // `go test ./...` also fails for a package that has no test and does not compile.
        let without_tests = Vec::from_iter(self.packages.iter().filter(|it| it.tests.is_empty() && files.is_none()));
        for packages in without_tests.chunks(200) {
            let (results, exit) = self.call(packages, None, job)?;
            // Its `TestMain` or an `init` may fail, too.
            if let Some(package) = packages.iter().find(|package| !results.complete.contains(&*package.import_path)) {
                let details = format!("{}{}", results.last_words(), exit.output);
                let message = format!("{} has no test, and fails all the same", package.import_path);
                job.broken(job.failure(&join(&self.folder, "go.mod"), &message, &details, &package.folder));
            }
        }
        let ids = self.packages.iter().flat_map(|package| package.tests.values()).cloned();
        Ok(ids.filter(|id| files.is_none_or(|files| files.iter().any(|file| file == TestId::new(id).path()))).collect())
    }

    fn run(&mut self, parts: &[Part], job: &mut Job<'_>) -> Result<()> {
        let mut chosen: IndexMap<&str, Vec<&str>> = IndexMap::new();
        for part in parts {
            chosen
                .entry(paths::folder_of(&part.path))
                .or_default()
                .extend(part.tests.iter().map(|id| TestId::new(id).name()));
        }
        let (mut whole, mut all_names) = (Vec::new(), Vec::new());
        for (folder, names) in chosen {
            let Some(package) = self.packages.iter().find(|package| package.folder == folder) else { continue };
            if names.len() == package.tests.len() {
                // One call builds and runs such packages side by side.
                whole.push(package);
                all_names.extend(names);
            } else {
                in_short_lines(&names).into_iter().try_for_each(|names| self.run_named(vec![package], names, job))?;
            }
        }
        whole.chunks(200).try_for_each(|packages| self.run_named(packages.to_vec(), &all_names, job))
    }
}
