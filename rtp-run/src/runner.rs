//! Runs pytest in a scratch copy, again and again, from a warm process.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use crate::checkout::GIT_LOCATION;
use crate::error::At;
use crate::pytest::interpreter::write_python_files;
use crate::pytest::messages::{Pause, Settings};
use crate::server::Server;
use crate::toolchain::in_copy;
use crate::{Environment, Error, Limits, Report, Result, Scratch, imports};

/// How long an interpreter may take to start, and to collect a suite.
const START_UP: Duration = Duration::from_secs(1800);

/// How pytest is started.
#[derive(Clone, Default)]
pub struct RunnerOptions {
    pub(crate) wrap: Vec<String>,
    pub(crate) arguments: Vec<String>,
    spawn: bool,
    cancelled: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
    progress: Option<Arc<dyn Fn(usize, usize) + Send + Sync>>,
}

impl RunnerOptions {
    /// Puts these words before the interpreter's command line: a sandbox that passes on the
    /// environment, standard input and standard output.
    pub fn with_wrap(self, wrap: Vec<String>) -> Self {
        Self { wrap, ..self }
    }

    /// Gives pytest, or another language's runner, these arguments in every run.
    pub fn with_pytest_arguments(self, arguments: Vec<String>) -> Self {
        Self { arguments, ..self }
    }

    /// Starts a new interpreter for each run even where the platform can fork.
    pub fn with_spawn(self, spawn: bool) -> Self {
        Self { spawn, ..self }
    }

    /// Stops the current run, with [`Error::Cancelled`], soon after `cancelled` returns true.
    pub fn with_cancellation(self, cancelled: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { cancelled: Some(Arc::new(cancelled)), ..self }
    }

    /// Calls `progress` during each run, with how many of its tests have finished and how many it has.
    pub fn with_progress(self, progress: impl Fn(usize, usize) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Arc::new(progress)), ..self }
    }

    pub(crate) fn report_progress(&self, finished: usize, collected: usize) {
        self.progress.iter().for_each(|progress| progress(finished, collected));
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancelled.as_ref().is_some_and(|cancelled| cancelled())
    }
}

/// What one run is to do.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub(crate) limits: Limits,
    pub(crate) tests: Option<&'a [&'a str]>,
    known: &'a [String],
    in_suite_order: bool,
    pub(crate) fail_fast: bool,
    spool: Option<&'a Path>,
}

impl<'a> Request<'a> {
    /// Every test, in pytest's order.
    pub fn new(limits: Limits) -> Self {
        Self { limits, tests: None, known: &[], in_suite_order: false, fail_fast: false, spool: None }
    }

    /// Only `tests`, in this order. Altered code can rename a parametrized case; then the cases of
    /// that test that are not among `known` run in its place.
    pub fn only(self, tests: &'a [&'a str], known: &'a [String]) -> Self {
        Self { tests: Some(tests), known, ..self }
    }

    /// Runs the tests that [`only`](Self::only) names in pytest's order, and describes them in the report's collection.
    #[doc(hidden)]
    pub fn in_suite_order(self) -> Self {
        Self { in_suite_order: true, ..self }
    }

    /// Stops at the first failure.
    pub fn fail_fast(self) -> Self {
        Self { fail_fast: true, ..self }
    }

    fn message(&self, swap: Option<&str>) -> Value {
        json!({
            "limits": self.limits,
            "tests": self.tests,
            "known": self.known,
            "in_suite_order": self.in_suite_order,
            "fail_fast": self.fail_fast,
            "spool": self.spool.map(Path::to_string_lossy),
            "coverage": true,
            "swap": swap,
        })
    }
}

/// Runs the suite of one scratch copy. Dropping it ends its processes and removes the copy.
pub struct Runner {
    /// Has imported pytest, and nothing of the project.
    fresh: Option<Server>,
    /// Has collected the unaltered suite.
    collected: Option<Server>,
    /// Takes the place of both for languages other than Python.
    tools: Option<in_copy::Suite>,
    has_built: bool,
    environment: Environment,
    options: RunnerOptions,
    import_roots: Vec<PathBuf>,
    scratch: Scratch,
}

impl Runner {
    /// `sources` are the files that will be altered, whose packages must come from the copy.
    pub fn new(scratch: Scratch, sources: &[&str], environment: &Environment, options: &RunnerOptions) -> Result<Self> {
        write_python_files(&scratch.home().join("lib"))?;
        let tools = environment
            .toolchains
            .as_deref()
            .map(|toolchains| in_copy::Suite::new(&scratch, toolchains, environment.build_folder.clone(), options));
        Ok(Self {
            fresh: None,
            collected: None,
            tools: tools.transpose()?,
            has_built: false,
            environment: environment.clone(),
            options: options.clone(),
            import_roots: imports::roots(scratch.root(), environment.source_roots(), sources),
            scratch,
        })
    }

    /// The copy that the tests run in.
    pub fn scratch(&mut self) -> &mut Scratch {
        &mut self.scratch
    }

    /// The environment that the tests run in.
    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    /// Imports the project as the copy now has it, and runs the tests.
    pub fn run(&mut self, request: &Request<'_>) -> Result<Report> {
        if let Some(tools) = &mut self.tools {
            let report = tools.run(request, &self.options)?;
            // What the first run has built or resolved, such as a lock file, serves the later ones.
            if !std::mem::replace(&mut self.has_built, true) {
                self.scratch.keep_new_files();
            }
            return Ok(report);
        }
        let mut server = match self.fresh.take().filter(|server| !server.is_lost()) {
            Some(server) => server,
            None => self.start("a", Pause::Imported, &[])?.map_err(|reason| self.unusable(reason))?,
        };
        let report = self.send(&mut server, request, None)?;
        self.fresh = Some(server);
        report.ok_or_else(|| self.unusable("it declined a run".to_owned()))
    }

    /// Like [`run`](Self::run), and records coverage. Returns the folder that holds the recorder's
    /// spool until the next recording.
    pub fn record(&mut self, request: &Request<'_>) -> Result<(Report, PathBuf)> {
        let spool = self.scratch.home().join("spool");
        let _ = fs::remove_dir_all(&spool);
        fs::create_dir(&spool).at(&spool)?;
        let report = self.run(&Request { spool: Some(&spool), ..*request })?;
        Ok((report, spool))
    }

    /// Collects the suite once, for [`run_collected`](Self::run_collected) with edits to `files`.
    /// The copy must be unaltered. Does nothing where such a process cannot safely fork.
    pub fn collect(&mut self, files: &[&str]) -> Result<()> {
        if cfg!(target_os = "linux") && self.tools.is_none() && !self.options.spawn && !files.is_empty() {
            self.collected = self.start("b", Pause::Collected, files)?.ok();
            self.scratch.keep_new_files();
        }
        Ok(())
    }

    /// Runs tests without importing or collecting again: the functions of the file `edited` get
    /// their code from the copy. The edited lines must not be ones that run during collection.
    /// Returns `None` when that would not equal a [`run`](Self::run).
    pub fn run_collected(&mut self, request: &Request<'_>, edited: Option<&str>) -> Result<Option<Report>> {
        let Some(mut server) = self.collected.take().filter(|server| !server.is_lost()) else {
            return Ok(None);
        };
        let report = self.send(&mut server, request, edited)?;
        self.collected = Some(server);
        Ok(report)
    }

    /// Checks that a run imported `sources`, and the rest of the project, from the copy. One that
    /// was to stop at the first failure does not list its imports.
    pub fn check_imports(&self, report: &Report, sources: &[&str]) -> Result<()> {
        if self.tools.is_some() {
            return Ok(());
        }
        imports::check(report, &self.scratch, &self.import_roots, sources)
    }

    fn unusable(&self, reason: String) -> Error {
        Error::Unusable { python: self.environment.python().to_owned(), reason }
    }

    fn send(&self, server: &mut Server, request: &Request<'_>, swap: Option<&str>) -> Result<Option<Report>> {
        let cancelled = || self.options.is_cancelled();
        let progress = |finished, collected| self.options.report_progress(finished, collected);
        server.run(&request.message(swap), request.limits.backstop(), &cancelled, &progress)
    }

    /// The folder's name is short because tests put sockets, whose paths are limited, inside it.
    fn start(&self, folder: &str, pause: Pause, swappable: &[&str]) -> Result<Result<Server, String>> {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let settings = Settings {
            root: text(self.scratch.root()),
            pause,
            fork: !self.options.spawn,
            arguments: &self.options.arguments,
            live: false,
            preload: &[],
            swappable,
            origin: Some(text(self.scratch.origin())),
            scratch: Some(text(self.scratch.home())),
        };
        let (library, home) = (self.scratch.home().join("lib"), self.scratch.home().join(folder));
        let cancelled = || self.options.is_cancelled();
        Server::start(self.command()?, &library, &home, &settings, START_UP, &cancelled)
    }

    fn command(&self) -> Result<Command> {
        let python = self.environment.python();
        let mut command = wrapped(&self.options.wrap, python.as_os_str());
        command.current_dir(self.scratch.root());

        let mut imports = self.import_roots.clone();
        imports.extend(self.environment.package().map(Path::to_owned));
        let programs = self.environment.package().map(|package| package.join("bin"));
        let programs = programs.into_iter().chain(python.parent().map(Path::to_owned));
        command.env("PYTHONPATH", self.prepended("PYTHONPATH", imports)?);
        command.env("PATH", self.prepended("PATH", programs.collect())?);
        command.env("RTP_DIR", self.scratch.home().join("state"));
        // Sets then iterate alike in every run, and so do the cases made from them.
        command.env("PYTHONHASHSEED", std::env::var_os("PYTHONHASHSEED").unwrap_or("0".into()));
        // Without bytecode, every run would compile the project and rewrite its tests again.
        let unwanted = ["PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX", "RTP_SPOOL"];
        for name in unwanted.into_iter().chain(GIT_LOCATION) {
            command.env_remove(name);
        }
        Ok(command)
    }

    fn prepended(&self, variable: &str, mut paths: Vec<PathBuf>) -> Result<OsString> {
        let inherited = std::env::var_os(variable).filter(|value| !value.is_empty());
        paths.extend(inherited.iter().flat_map(std::env::split_paths));
        std::env::join_paths(paths).map_err(|error| self.unusable(format!("{variable}: {error}")))
    }
}

/// The command that starts `program` inside the sandbox `wrap`, if there is one.
pub(crate) fn wrapped(wrap: &[String], program: &OsStr) -> Command {
    let Some((sandbox, arguments)) = wrap.split_first() else { return Command::new(program) };
    // A relative path is the user's, and the command starts in the copy.
    let is_path = Path::new(sandbox).components().count() > 1;
    let absolute = std::path::absolute(sandbox).ok().filter(|_| is_path);
    let mut command = Command::new(absolute.unwrap_or_else(|| sandbox.into()));
    command.args(arguments).arg(program);
    command
}
