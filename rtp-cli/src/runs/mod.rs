//! `rtp runs`.

mod report;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::ValueHint;
use rtp::Durations;
use rtp::trace::passes::{CarriedRun, Passes};
use rtp::trace::{Error, Records, RunsReport, Store};

use crate::change::count;
use crate::{Failure, Project, output};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Add the records of other machines to this project's, and check that their shards ran every test
    Merge {
        /// A copy of a state folder, such as a shard's .rtp
        #[arg(required = true, value_name = "DIR", value_hint = ValueHint::DirPath)]
        folders: Vec<PathBuf>,
        /// Exit with 3 if the folders are those of shards that may not have run every test between them
        #[arg(long)]
        strict: bool,
    },
    /// Show what runs have saved, what observed runs would have saved and missed, and the slowest and the flaky tests
    Report {
        /// What to print
        #[arg(long, value_enum, default_value_t)]
        format: Format,
        /// Also write a page
        #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
        html: Option<PathBuf>,
    },
    /// Write the recorded durations to .rtp-durations.json, by which every machine deals the same shards
    Durations,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    /// Tables for a terminal
    #[default]
    Text,
    /// Tables for the summary of a CI job
    Markdown,
    /// One versioned object
    Json,
}

pub fn run(args: Args, project: &Project) -> Result<ExitCode, Failure> {
    match args.command {
        Command::Merge { folders, strict } => merge(&folders, strict, project),
        Command::Report { format, html } => show_report(format, html, project),
        Command::Durations => write_durations(project),
    }?;
    Ok(ExitCode::SUCCESS)
}

fn merge(folders: &[PathBuf], is_strict: bool, project: &Project) -> Result<(), Failure> {
    // A checkout, or an artifact that kept its paths, has the state folder inside.
    let state_in =
        |folder: &PathBuf| Some(folder.join(".rtp")).filter(|inner| inner.is_dir()).unwrap_or(folder.clone());
    project.state().create()?;
    let others = Vec::from_iter(folders.iter().map(state_in));
    let merged = Store::open(project.state().path())?.merge(&others)?;
    for other in &others {
        Passes::of_project(project.root()).merge(other)?;
        CarriedRun::merge_logs(project.state().path(), other)?;
    }
    output::print(&format!(
        "merged {}: {} updated\n",
        count(folders.len(), "folder"),
        count(merged.tests(), "record")
    ))?;
    match merged.gap().map(|gap| format!("the records are merged, but some tests may not have run: {gap}")) {
        Some(gap) if is_strict => return Err(Failure::environment(gap)),
        gap => gap.into_iter().for_each(output::warn),
    }
    Ok(())
}

fn show_report(format: Format, html: Option<PathBuf>, project: &Project) -> Result<(), Failure> {
    let runs = RunsReport::read(project.state().path())?;
    output::print(&match format {
        Format::Text => report::text(&runs),
        Format::Markdown => report::markdown(&runs),
        Format::Json => report::json(&runs),
    })?;
    html.map_or(Ok(()), |page| output::write_file(&page, &report::html(&runs)))
}

fn write_durations(project: &Project) -> Result<(), Failure> {
    let records = Records::open(project.state().path());
    let durations = Durations::recorded(&records);
    if durations.is_empty() {
        return Err(Failure::input(
            records.problem().unwrap_or("no run is recorded yet; `rtp test` records one".to_owned()),
        ));
    }
    output::write_file(&project.root().join(Durations::FILE_NAME), &durations.to_json())
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Io { .. } | Error::Unavailable { .. } => Self::environment(error),
            _ => Self::input(error),
        }
    }
}
