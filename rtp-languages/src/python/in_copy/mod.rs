//! Runs pytest in a scratch copy, again and again, from a warm process.

mod imports;
mod server;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rtp_process::program::{prepend, wrapped};
use rtp_process::{At, Date, GIT_LOCATION, Result, Scratch};
use serde_json::json;

use super::PythonEnvironment;
use super::environment::unusable;
use super::pytest::interpreter::write_python_files;
use super::pytest::messages::{Pause, Settings};
use crate::copy::{CopyOptions, CopyRunner, Environment, Report, Request};
use server::Server;

impl Environment for PythonEnvironment {
    fn runner(&self, mut scratch: Scratch, sources: &[&str], options: &CopyOptions) -> Result<Box<dyn CopyRunner>> {
        write_python_files(&scratch.home().join("lib"))?;
        // Python trusts bytecode whose source has the same size and second.
        scratch.date_each_version("py");
        Ok(Box::new(PytestInCopy {
            fresh: None,
            collected: None,
            environment: self.clone(),
            options: options.clone(),
            import_roots: imports::roots(scratch.root(), self.source_roots(), sources),
            scratch,
        }))
    }

    fn version(&self) -> Option<&str> {
        Some(&self.interpreter.version)
    }

    fn packages_before(&self) -> Option<Date> {
        self.packages_before
    }
}

struct PytestInCopy {
    /// Has imported pytest, and nothing of the project.
    fresh: Option<Server>,
    /// Has collected the unaltered suite.
    collected: Option<Server>,
    environment: PythonEnvironment,
    options: CopyOptions,
    import_roots: Vec<PathBuf>,
    scratch: Scratch,
}

impl CopyRunner for PytestInCopy {
    fn scratch(&mut self) -> &mut Scratch {
        &mut self.scratch
    }

    fn run(&mut self, request: &Request<'_>) -> Result<Report> {
        self.run_afresh(request, None)
    }

    fn record(&mut self, request: &Request<'_>) -> Result<(Report, Option<PathBuf>)> {
        let spool = self.scratch.home().join("spool");
        let _ = fs::remove_dir_all(&spool);
        fs::create_dir(&spool).at(&spool)?;
        Ok((self.run_afresh(request, Some(&spool))?, Some(spool)))
    }

    /// It does nothing where a process that has collected the suite cannot safely fork.
    fn collect(&mut self, files: &[&str]) -> Result<()> {
        if cfg!(target_os = "linux") && !self.options.spawns && !files.is_empty() {
            self.collected = self.start("b", Pause::Collected, files)?.ok();
            self.scratch.keep_new_files();
        }
        Ok(())
    }

    fn run_collected(&mut self, request: &Request<'_>, edited: Option<&str>) -> Result<Option<Report>> {
        match self.collected.as_mut().filter(|server| !server.is_lost()) {
            Some(server) => server.run(request, json!({ "swap": edited, "spool": null }), &self.options),
            None => Ok(None),
        }
    }

    /// A run that was to stop at the first failure does not list its imports.
    fn check_imports(&self, report: &Report, sources: &[&str]) -> Result<()> {
        imports::check(report, &self.scratch, &self.import_roots, sources)
    }

    fn build_error(&self) -> Option<&str> {
        self.environment.build_error.as_deref()
    }
}

impl PytestInCopy {
    fn run_afresh(&mut self, request: &Request<'_>, spool: Option<&Path>) -> Result<Report> {
        let python = self.environment.python();
        let mut server = match self.fresh.take().filter(|server| !server.is_lost()) {
            Some(server) => server,
            None => self.start("a", Pause::Imported, &[])?.map_err(|reason| unusable(python, &reason))?,
        };
        let extras = json!({ "swap": null, "spool": spool.map(Path::to_string_lossy) });
        let report = server.run(request, extras, &self.options)?;
        self.fresh = Some(server);
        report.ok_or_else(|| unusable(python, "it declined a run"))
    }

    /// The folder's name is short because tests put sockets, whose paths are limited, inside it.
    fn start(&self, folder: &str, pause: Pause, swappable: &[&str]) -> Result<Result<Server, String>> {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let settings = Settings {
            root: text(self.scratch.root()),
            pause,
            fork: !self.options.spawns,
            arguments: &self.options.arguments,
            live: false,
            preload: &[],
            swappable,
            origin: Some(text(self.scratch.origin())),
            scratch: Some(text(self.scratch.home())),
        };
        let (library, home) = (self.scratch.home().join("lib"), self.scratch.home().join(folder));
        Server::start(self.command()?, &library, &home, &settings, &self.options)
    }

    fn command(&self) -> Result<Command> {
        let python = self.environment.python();
        let mut command = wrapped(&self.options.wrap, python.as_os_str());
        command.current_dir(self.scratch.root());

        let mut imports = self.import_roots.clone();
        imports.extend(self.environment.package().map(Path::to_owned));
        let programs = self.environment.package().map(|package| package.join("bin"));
        prepend(&mut command, "PYTHONPATH", &imports)?;
        prepend(
            &mut command,
            "PATH",
            &Vec::from_iter(programs.into_iter().chain(python.parent().map(Path::to_owned))),
        )?;
        command.env("RTP_DIR", self.scratch.home().join("state"));
        // Sets then iterate alike in every run, and so do the cases made from them.
        command.env("PYTHONHASHSEED", std::env::var_os("PYTHONHASHSEED").unwrap_or("0".into()));
        // Without bytecode, every run would compile the project and rewrite its tests again.
        for name in ["PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX"].into_iter().chain(GIT_LOCATION) {
            command.env_remove(name);
        }
        Ok(command)
    }
}
