//! Starts `mvn test` or `gradle test`, with an agent in its JVMs that reports, orders and skips JUnit's tests.
//!
//! A module's classes share a JVM, and one may leave a setting behind that another needs or trips over. So a run with no
//! limit keeps the build's own order, and a lead is a build of its own.

mod agent;
mod choice;
mod events;
mod ids;
mod output;
mod recorder;
mod reports;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crate::toolchain::{Exit, Job, Line, Neighbours, Setup, Tool, find_program};
use rtp_core::TestId;
use rtp_process::Result;
use rtp_trace::passes::Inputs;

use super::inputs::{self, Project};
use super::{MANIFESTS, MAVEN, NAME, project_folders};
use crate::paths::{self, folders_around, inside, join};
use crate::running::{Files, projects_from};
use events::Follower;
use ids::Ids;
use output::Output;
use recorder::Recorder;

/// What a build that tries failed tests again has among its settings.
const RETRIES: [&str; 3] = ["rerunFailingTestsCount", "test-retry", "testRetry"];
const COVERAGE_FLOORS: [&str; 3] = ["<goal>check</goal>", "CoverageVerification", "kover"];
/// The options of Maven and Gradle whose value is the next word.
const WITH_A_VALUE: [&str; 11] = ["-D", "-P", "-T", "-f", "-p", "-pl", "-rf", "-s", "-x", "--projects", "--tests"];
/// About what it takes a small build to start, and to find that nothing is to be compiled.
const START_UP: Duration = Duration::from_secs(4);

pub(super) fn tools(setup: &Setup, files: &Files<'_>) -> Result<Vec<Box<dyn Tool>>> {
    let projects = project_folders(&files.paths, &|path| files.read(path));
    let mut tools: Vec<Box<dyn Tool>> = Vec::new();
    for project in projects_from(&setup.folder, &projects) {
        let found = Vec::from_iter(MANIFESTS.into_iter().filter(|name| files.read(&join(project, name)).is_some()));
        let is_maven = found.contains(&MAVEN) && !(setup.prefers("gradle") && found.len() > 1);
        let manifests = if is_maven { &MANIFESTS[..1] } else { &MANIFESTS[1..] };
        let manifests_in = |folder: &str| Vec::from_iter(manifests.iter().map(|name| join(folder, name)));
        let is_module = |folder: &&str| manifests_in(folder).iter().any(|path| files.read(path).is_some());
        let here = join(&setup.folder, MAVEN);
        let folder = folders_around(&here).filter(|folder| inside(project, folder).is_some()).find(is_module);
        let own = files.paths.iter().filter(|path| inside(project, path).is_some());
        let folders = paths::all_folders(own.copied()).into_iter().chain([project]);
        let folders =
            BTreeSet::from_iter(folders.filter(|folder| *folder == project || inside(project, folder).is_some()));
        let texts = folders.iter().flat_map(|folder| manifests_in(folder)).filter_map(|path| files.read(&path));
        tools.push(Box::new(Build {
            setup: setup.clone(),
            project: project.to_owned(),
            folder: folder.unwrap_or(project).to_owned(),
            manifest: join(project, manifests.iter().find(|name| found.contains(name)).unwrap_or(&MAVEN)),
            modules: folders.iter().map(|&folder| folder.to_owned()).collect(),
            classes: Arc::new(Project::new(files.paths.iter().copied())),
            settings: texts.chain(setup.arguments.clone()).chain(setup.command.clone()).collect(),
        }));
    }
    Ok(tools)
}

/// One project, with all its modules.
struct Build {
    setup: Setup,
    /// Its outermost folder.
    project: String,
    /// Where the command starts: in the module in which the user stands, or else in the outermost.
    folder: String,
    manifest: String,
    /// The folders that may be modules.
    modules: Vec<String>,
    /// The text of its manifests, and the user's arguments.
    settings: String,
    classes: Arc<Project>,
}

impl Build {
    fn is_maven(&self) -> bool {
        paths::split(&self.manifest).1 == MAVEN
    }

    /// The project's own wrapper as it is reached from the command's folder, or else the installed tool.
    fn program(&self) -> String {
        let (installed, wrapper) = match (self.is_maven(), cfg!(windows)) {
            (true, false) => ("mvn", "mvnw"),
            (true, true) => ("mvn", "mvnw.cmd"),
            (false, false) => ("gradle", "gradlew"),
            (false, true) => ("gradle", "gradlew.bat"),
        };
        let here = join(&self.folder, wrapper);
        match folders_around(&here).position(|folder| self.setup.root.join(folder).join(wrapper).is_file()) {
            Some(0) => format!("./{wrapper}"),
            Some(levels) => format!("{}{wrapper}", "../".repeat(levels)),
            None => installed.to_owned(),
        }
    }

    fn path_of_program(&self) -> Result<PathBuf> {
        let program = self.program();
        if program.contains('/') {
            Ok(self.setup.root.join(join(&self.folder, &program)))
        } else {
            find_program(&program, NAME)
        }
    }

    fn command(&self) -> Result<Command> {
        if let Some(command) = self.setup.named_command() {
            return Ok(command);
        }
        let mut command = self.setup.command(self.path_of_program()?, &self.folder);
        if self.setup.copy.is_some() && !self.is_maven() {
            // A daemon would run a mutant outside its sandbox and its limits.
            command.arg("--no-daemon");
        }
        command.arg("test").args(&self.setup.arguments);
        Ok(command)
    }

    /// Whether the command does nothing but test. A script or a further goal might publish what only a lead has passed.
    fn only_tests(&self) -> bool {
        let words = &self.setup.arguments;
        let is_option = |at: usize| words[at].starts_with('-') || (at > 0 && WITH_A_VALUE.contains(&&*words[at - 1]));
        self.setup.command.is_none() && (0..words.len()).all(is_option)
    }

    fn mentions(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.settings.contains(word))
    }
}

impl Tool for Build {
    fn owns(&self, id: TestId<'_>) -> bool {
        (id.path().ends_with(".java") && inside(&self.project, id.path()).is_some()) || id.path() == self.manifest
    }

    fn command_line(&self) -> String {
        self.setup.line(&[&[self.program(), "test".to_owned()], &self.setup.arguments[..]].concat(), &self.folder)
    }

    fn check(&self) -> Result<()> {
        if self.setup.command.is_some() { Ok(()) } else { self.path_of_program().map(drop) }
    }

    fn lead(&self) -> Option<Neighbours> {
        Some(Neighbours::All)
    }

    fn cost_of_a_lead(&self) -> Duration {
        START_UP
    }

    fn records_inputs(&self) -> bool {
        true
    }

    fn presumed_inputs(&self) -> Option<Box<dyn Inputs>> {
        Some(inputs::presumed(&self.setup.root, &self.classes))
    }

    fn run_lead(&mut self, _tests: &[String], job: &mut Job<'_, '_>) -> Result<()> {
        // Where the agent cannot skip, a lead would be the whole suite.
        if self.only_tests() && !self.mentions(&["testng", "TestNG"]) && agent::add_to(&mut self.command()?).is_ok() {
            self.run(job)?;
        }
        Ok(())
    }

    fn run(&mut self, job: &mut Job<'_, '_>) -> Result<Exit> {
        // In a copy, a test task must run even if it is up to date, as it does for a part.
        let (is_part, is_recorded) = (job.batch.may_skip() || self.setup.copy.is_some(), job.batch.wants_inputs());
        let hook = agent::hook(is_part, is_recorded, job.batch.workers())?;
        let mut command = self.command()?;
        if let Err(error) = agent::add_to(&mut command) {
            job.batch.warn(&format!("rtp could not build its Java agent, so it only reads the reports: {error}"));
        } else if job.batch.may_skip() && self.mentions(&COVERAGE_FLOORS) {
            job.batch.fall_back("the build's coverage floor is not judged for a part of the tests");
        }
        let ids = Ids::new(job.snapshot(), &self.project, &self.manifest);
        let recorder = is_recorded.then(|| Recorder::new(&self.setup, &self.classes));
        let mut follower = Follower::new(&self.setup, ids, recorder, self.mentions(&RETRIES));
        let (start, mut output) = (SystemTime::now(), Output::default());
        let mut process = job.start_with_hook(command, &hook)?;
        while let Some(line) = process.next_line(job)? {
            match line {
                Line::Event(event) => {
                    process.own_later_processes();
                    follower.take(&event, &hook, job)?;
                }
                Line::Output(line) => output.take(&line, &self.setup),
            }
        }
        let (exit, is_steered) = (process.finish(), follower.has_heard());
        let reports_of = |module: &String| reports::written_since(start, &self.setup.root, module, &output.restored);
        follower.finish(self.modules.iter().flat_map(reports_of).collect(), &hook, job);
        if !exit.is_success() {
            output.report_compile_error(&self.folder, job);
        } else if !output.up_to_date.is_empty() {
            job.batch.warn(&format!("Gradle did not run {}, which is up to date", output.up_to_date.join(", ")));
            job.went_through_all();
        } else if is_steered {
            job.went_through_all();
        }
        Ok(exit)
    }
}
