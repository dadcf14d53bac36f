//! `rtp record`: keeps the calls of a Python program, or imports those of a Java log.

mod signals;

use std::ffi::OsString;
use std::io::ErrorKind;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use clap::ValueHint;
use rtp::python::{CallOptions, CallRecorder};
use rtp::trace::calls::{self, Recording, Secrets, import_log};

use crate::project::read_input;
use crate::{Failure, Project, output};

#[derive(clap::Args)]
pub struct Args {
    /// Add the calls to this file [default: .rtp/calls.jsonl]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    output: Option<PathBuf>,
    /// Record this module or package, wherever it is installed, instead of the project's files
    #[arg(long, value_name = "MODULE", conflicts_with = "import")]
    include: Vec<String>,
    /// The most calls to keep of each function [default: 32]
    #[arg(long, value_name = "N", conflicts_with = "import")]
    samples: Option<NonZeroUsize>,
    /// Read a MicroTestCarver log instead of running a command
    #[arg(long, value_name = "LOG", value_hint = ValueHint::FilePath, conflicts_with = "command")]
    import: Option<PathBuf>,
    /// The folder of that log's serialized objects
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, conflicts_with = "command")]
    pool: Option<PathBuf>,
    /// The command to run
    #[arg(trailing_var_arg = true, required_unless_present = "import", value_hint = ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

pub fn run(args: Args, project: &Project) -> Result<ExitCode, Failure> {
    let secrets = project.settings()?.secrets().map_err(failure)?;
    let path = match &args.output {
        Some(path) => path.clone(),
        None => {
            project.state().create()?;
            Recording::path_in(&project.state())
        }
    };
    match &args.import {
        Some(log) => import(log, args.pool.as_deref(), &secrets, &path),
        None => record(&args, project, &secrets, &path),
    }
}

fn import(log: &Path, pool: Option<&Path>, secrets: &Secrets, path: &Path) -> Result<ExitCode, Failure> {
    if let Some(pool) = pool.filter(|pool| !pool.is_dir()) {
        return Err(Failure::input(format!("the pool {} is not a folder", pool.display())));
    }
    let imported = import_log(&read_input(log)?, pool, secrets);
    imported.skipped().iter().for_each(|skipped| output::warn(format!("skipped {skipped}")));
    if imported.recording().is_empty() {
        return Err(Failure::input(format!("found no calls in {}: is it a MicroTestCarver log?", log.display())));
    }
    let read = imported.calls_read();
    let added = imported.into_recording().add_to(path).map_err(failure)?;
    output::note(format!("calls read: {read}; new in {}: {added}", path.display()));
    Ok(ExitCode::SUCCESS)
}

fn record(args: &Args, project: &Project, secrets: &Secrets, path: &Path) -> Result<ExitCode, Failure> {
    // A file that cannot take the calls is better found before the run than after it.
    Recording::default().add_to(path).map_err(failure)?;
    let mut options = CallOptions::new(secrets.names(), secrets.patterns());
    options.include.clone_from(&args.include);
    options.samples = args.samples.map_or(options.samples, NonZeroUsize::get);
    let recorder = CallRecorder::new(project.root(), &options).map_err(Failure::environment)?;

    let mut command = Command::new(&args.command[0]);
    recorder.attach(command.args(&args.command[1..]))?;
    let status = signals::run(&mut command).map_err(|error| {
        let message = format!("cannot run `{}`: {error}", args.command[0].display());
        if error.kind() == ErrorKind::NotFound { Failure::input(message) } else { Failure::environment(message) }
    })?;

    let saved = save(&recorder, path);
    drop(recorder);
    match saved {
        Err(failure) if status.success() => return Err(failure),
        Err(failure) => output::error(failure),
        Ok(()) => {}
    }
    Ok(signals::end_like(status))
}

fn save(recorder: &CallRecorder, path: &Path) -> Result<(), Failure> {
    let (recording, warnings) = recorder.collect().map_err(Failure::environment)?;
    warnings.iter().for_each(output::warn);
    let recorded = recording.calls().count();
    let added = recording.add_to(path).map_err(failure)?;
    output::note(format!("calls recorded: {recorded}; new in {}: {added}", path.display()));
    Ok(())
}

fn failure(error: calls::Error) -> Failure {
    match error {
        calls::Error::Io { .. } => Failure::environment(error),
        _ => Failure::input(error),
    }
}
