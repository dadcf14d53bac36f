//! The runners for JavaScript and TypeScript. None can list its tests without running their files.

mod call;
mod in_copy;
mod names;
mod node_files;
mod script;
mod shell;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;

use rtp_core::{TestFile, TestId};
use rtp_run::toolchain::{Job, Part, Setup, Style, Tool, find_program};
use rtp_run::{Error, Result};

use super::NAME;
use super::packages::Packages;
use crate::paths::{inside, is_aside, join};
use crate::running::{Files, tests_in_source};
use script::{Runner, Script};

pub(super) fn tools(setup: &Setup, files: &Files<'_>) -> Result<Vec<Box<dyn Tool>>> {
    let packages = Packages::read(&files.paths, &|path| files.read(path));
    let scripts: BTreeMap<&str, Script> = (packages.by_folder.iter())
        .filter_map(|(folder, manifest)| Some((folder.as_str(), Script::of(folder, manifest, setup, files)?)))
        .collect();
    // A package that says how it is tested comes before one that only depends on a runner.
    let is_declared = |folder: &&str| scripts[folder].is_declared && !is_aside(folder);
    let mut folders = BTreeSet::from_iter(scripts.keys().copied().filter(is_declared));
    for path in &files.with_tests {
        let declared =
            packages.around(path).find(|folder| scripts.get(folder).is_some_and(|script| script.is_declared));
        let Some(folder) = declared.or_else(|| packages.around(path).filter(|it| scripts.contains_key(it)).last())
        else {
            let missing = format!(
                "rtp runs Vitest, Jest and node:test, and no package.json around {path} names one; \
                                   `rtp rank` works all the same, and `--language` leaves these tests out"
            );
            return Err(Error::no_toolchain(NAME, missing));
        };
        folders.insert(folder);
    }
    in_copy::link_packages(setup, packages.by_folder.keys())?;
    let tool = |&folder: &&str| -> Box<dyn Tool> {
        let inner = folders.iter().filter(|other| **other != folder && inside(folder, other).is_some());
        let (script, inner) = (scripts[folder].clone(), inner.map(|&other| other.to_owned()).collect());
        let is_nested = folders.iter().any(|outer| *outer != folder && inside(outer, folder).is_some());
        Box::new(Package {
            setup: setup.clone(),
            folder: folder.to_owned(),
            script,
            inner,
            is_nested,
            known: HashSet::new(),
        })
    };
    Ok(folders.iter().map(tool).collect())
}

/// One package with a runner.
struct Package {
    setup: Setup,
    folder: String,
    script: Script,
    /// The packages inside it that have runners of their own.
    inner: Vec<String>,
    /// Whether it is inside such a package itself.
    is_nested: bool,
    /// The files that have been listed by name.
    known: HashSet<String>,
}

impl Package {
    /// Among the tests, it stands for the files that only the runner takes for tests.
    fn manifest(&self) -> String {
        join(&self.folder, "package.json")
    }

    fn name_what_is_left_out(&self, job: &mut Job<'_>) {
        let manifest = self.manifest();
        for (command, runs_tests) in &self.script.other_commands {
            let text = format!("the script `test` of {manifest} also runs `{command}`, and rtp does not");
            if *runs_tests { job.left_out(&text) } else { job.warn(&text) }
        }
        if self.script.wants_coverage {
            job.left_out("coverage is neither measured nor held to its floor, since the suite runs in parts");
        }
        if self.is_nested && self.script.arguments.iter().any(|word| !word.starts_with('-')) {
            job.left_out(&format!("only the files that the script of {manifest} names are run there, and no outer package's runner looks at the others"));
        }
    }

    /// The runner's own script, from the packages that are installed for the project.
    fn program(&self) -> Result<Option<PathBuf>> {
        let (name, script, oldest) = match self.script.runner {
            Runner::Vitest => ("vitest", "vitest.mjs", 3),
            Runner::Jest => ("jest", "bin/jest.js", 27),
            Runner::Node => return Ok(None),
        };
        let start = self.setup.root.join(&self.folder);
        let mut installed = start.ancestors().map(|folder| folder.join("node_modules").join(name));
        let Some(folder) = installed.find(|folder| folder.join(script).is_file()) else {
            return Err(Error::no_toolchain(
                NAME,
                format!("`{name}` is not in node_modules; install the project's packages"),
            ));
        };
        let manifest = super::packages::parse(std::fs::read_to_string(folder.join("package.json")).unwrap_or_default());
        match manifest["version"].as_str().and_then(|version| version.split('.').next()?.parse::<u32>().ok()) {
            Some(major) if major < oldest => Err(Error::no_toolchain(
                NAME,
                format!("rtp needs {name} {oldest} or later, and the project has {major}"),
            )),
            _ => Ok(Some(folder.join(script))),
        }
    }
}

impl Tool for Package {
    fn owns(&self, id: TestId<'_>) -> bool {
        let is_in = |folder: &String| inside(folder, id.path()).is_some();
        super::stem_of(id.path()).is_some() && is_in(&self.folder) && !self.inner.iter().any(is_in)
    }

    fn style(&self) -> Style {
        Style { is_from_source: true, first_call: usize::MAX }
    }

    fn check(&self) -> Result<()> {
        if let Some(word) = &self.script.obstacle {
            let (manifest, runner) = (self.manifest(), self.script.runner.name());
            let why = format!(
                "the script `test` of {manifest} uses `{word}`, which rtp cannot follow, and the tests may need what it \
                 sets up; start rtp in those surroundings, with `--runner {runner}`"
            );
            return Err(Error::no_toolchain(NAME, why));
        }
        find_program("node", NAME)?;
        self.program().map(drop)
    }

    fn list(&mut self, files: Option<&[String]>, job: &mut Job<'_>) -> Result<Vec<String>> {
        self.check()?;
        self.name_what_is_left_out(job);
        let snapshot = job.snapshot();
        let is_ours = |path: &str| self.owns(TestId::new(path));
        let is_asked = |path: &str| is_ours(path) && files.is_none_or(|files| files.iter().any(|file| file == path));
        let ids = match self.script.runner {
            Runner::Node => {
                let taken = node_files::taken(&self.folder, &self.script, &self.setup, job)?;
                let mut ids = tests_in_source(&snapshot, |path| is_asked(path) && taken.contains(path));
                let with_tests: HashSet<String> = ids.iter().map(|id| TestId::new(id).path().to_owned()).collect();
                ids.extend(taken.into_iter().filter(|path| is_asked(path) && !with_tests.contains(path)));
                ids
            }
            _ => [tests_in_source(&snapshot, is_asked), Vec::from_iter(files.is_none().then(|| self.manifest()))]
                .concat(),
        };
        let is_known = |file: &&TestFile| !file.tests().is_empty() || !is_ours(file.path());
        self.known = snapshot.suite().files().iter().filter(is_known).map(|file| file.path().to_owned()).collect();
        Ok(ids)
    }

    fn run(&mut self, parts: &[Part], job: &mut Job<'_>) -> Result<()> {
        let snapshot = job.snapshot();
        let can_filter = |part: &&Part| !part.is_whole && self.script.can_filter(snapshot.file(&part.path));
        let (filtered, whole): (Vec<&Part>, Vec<&Part>) = parts.iter().partition(can_filter);
        let starts_filtered = parts.first().is_some_and(|part| can_filter(&part));
        let mut calls = [(whole, false), (filtered, true)];
        calls.rotate_left(usize::from(starts_filtered));
        for (parts, is_filtered) in calls {
            if !parts.is_empty() && !job.should_stop() {
                self.call(&parts, is_filtered, job)?;
            }
        }
        Ok(())
    }
}
