//! The datasets that `rtp eval` and `rtp tune` work on, each with its clone and recorded runs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use clap::ValueHint;
use clap::builder::RangedU64ValueParser;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rtp::eval::{Error, Event, Subjects};
use rtp::measuring;

use crate::change::count;
use crate::{Failure, Project, output};

#[derive(clap::Args)]
pub struct SubjectArgs {
    /// A dataset that `rtp study` wrote
    #[arg(required = true, value_name = "DATASET", value_hint = ValueHint::FilePath)]
    datasets: Vec<PathBuf>,
    /// The project's root in a clone: once for all the datasets, or once for each in their order [default: --repo]
    #[arg(long = "clone", value_name = "DIR", value_hint = ValueHint::DirPath)]
    clones: Vec<PathBuf>,
    /// Recorded runs, one folder a commit: once for all the datasets, or once for each [default: NAME.states beside NAME.jsonl]
    #[arg(long = "state", value_name = "DIR", value_hint = ValueHint::DirPath)]
    states: Vec<PathBuf>,
    /// Use no recorded runs
    #[arg(long, conflicts_with = "states")]
    cold: bool,
    /// Also hide each commit's faults among N commits, less their edits to the failing tests' files, such as 6,21
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = RangedU64ValueParser::<usize>::new().range(2..=1000))]
    among: Vec<usize>,
}

impl SubjectArgs {
    pub fn read(&self, project: &Project) -> Result<Subjects, Failure> {
        let clones =
            self.for_each("--clone", &self.clones)?.unwrap_or_else(|| vec![project.root().into(); self.datasets.len()]);
        let mut subjects = Subjects::read(&self.datasets, &clones, &self.among)?;
        if let Some(states) = self.for_each("--state", &self.states)? {
            subjects.add_states(&states)?;
        } else if !self.cold
            && let Err(error) = subjects.add_states_beside_datasets()
        {
            // Nobody asked for these, so that they are incomplete stops nothing.
            output::warn(format!("{error}; using no recorded runs"));
        }
        Ok(subjects)
    }

    pub fn is_cold(&self) -> bool {
        self.cold
    }

    /// One of an option's values for each dataset, if it was given at all.
    fn for_each(&self, option: &str, values: &[PathBuf]) -> Result<Option<Vec<PathBuf>>, Failure> {
        match values {
            [] => Ok(None),
            [only] => Ok(Some(vec![only.clone(); self.datasets.len()])),
            each if each.len() == self.datasets.len() => Ok(Some(each.to_vec())),
            _ => Err(Failure::input(format!(
                "`{option}` is given {} times for {}; give it once, or once for each",
                values.len(),
                count(self.datasets.len(), "dataset")
            ))),
        }
    }

    /// Refuses, before any work, an output that cannot be written or would destroy a dataset.
    pub fn check_output(&self, output: &Path) -> Result<(), Failure> {
        let refuse = |why| Err(Failure::input(format!("cannot write {}: {why}", output.display())));
        let existing = output.canonicalize().ok();
        if existing.is_some() && self.datasets.iter().any(|dataset| dataset.canonicalize().ok() == existing) {
            return refuse("it is one of the datasets");
        }
        if output.is_dir() {
            return refuse("it is a folder");
        }
        match output.parent().filter(|folder| *folder != Path::new("")) {
            Some(folder) if !folder.is_dir() => refuse("its folder does not exist"),
            _ => Ok(()),
        }
    }
}

/// Draws a bar if standard error is a terminal, and prints each warning and note once.
pub fn listener(task: &'static str) -> impl Fn(Event) + Sync {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} commits, {eta} left");
    let bar = ProgressBar::no_length().with_message(task).with_finish(ProgressFinish::AndClear);
    let bar = bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    let said: Mutex<BTreeSet<String>> = Mutex::default();
    let is_new = move |line: String| said.lock().is_ok_and(|mut said| said.insert(line));
    move |event| match event {
        Event::Progress { done, total, .. } => {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        }
        Event::Warning(warning) if is_new(warning.to_string()) => bar.suspend(|| output::warn(warning)),
        Event::Note(note) if is_new(note.clone()) => bar.suspend(|| output::note(note)),
        _ => {}
    }
}

/// The exit code for an error of an evaluation or a fit.
impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Commit { .. } | Error::Fit { .. } => Self::environment(error),
            _ => Self::input(error),
        }
    }
}

impl From<measuring::Error> for Failure {
    fn from(error: measuring::Error) -> Self {
        match error {
            measuring::Error::Eval(error) => error.into(),
            _ => Self::input(error),
        }
    }
}
