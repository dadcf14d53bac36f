//! The datasets that `rtp eval` and `rtp tune` work on, each with its clone and recorded runs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use clap::ValueHint;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rtp::eval::{Dataset, Error, Event, Subject};
use rtp::{ScorerOptions, StateDir};
use tempfile::TempDir;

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
}

pub struct Subjects {
    pub cold: Vec<Subject>,
    /// The same with their recorded runs, if every one has some.
    pub warm: Option<Vec<Subject>>,
}

impl SubjectArgs {
    pub fn read(&self, project: &Project) -> Result<Subjects, Failure> {
        let clones =
            self.for_each("--clone", &self.clones)?.unwrap_or_else(|| vec![project.root().into(); self.datasets.len()]);
        let mut cold = Vec::new();
        for (path, clone) in self.datasets.iter().zip(clones) {
            let mut dataset = Dataset::read(path)?;
            if self.datasets.iter().filter(|other| other.file_stem() == path.file_stem()).count() > 1 {
                dataset = dataset.with_name(path.display().to_string());
            }
            cold.push(Subject::new(dataset, clone)?);
        }
        let with = |states: Vec<PathBuf>| {
            cold.iter().zip(states).map(|(subject, state)| subject.clone().with_states(state)).collect()
        };
        let warm: Option<Result<_, Error>> = match self.for_each("--state", &self.states)? {
            Some(states) => Some(with(states)),
            None if self.cold => None,
            None => {
                let beside: Vec<_> = self.datasets.iter().map(|path| path.with_extension("states")).collect();
                let found = beside.iter().any(|folder| folder.is_dir()).then(|| with(beside));
                // Nobody asked for these, so that they are incomplete stops nothing.
                found
                    .and_then(|found| {
                        found.inspect_err(|error| output::warn(format!("{error}; using no recorded runs"))).ok()
                    })
                    .map(Ok)
            }
        };
        Ok(Subjects { warm: warm.transpose()?, cold })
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

/// The project's options for scorers, cut off from its own state folder, which knows what came after every commit.
pub struct PastOptions {
    options: ScorerOptions,
    nothing: TempDir,
}

impl PastOptions {
    pub fn new(options: ScorerOptions) -> Result<Self, Failure> {
        let nothing =
            TempDir::new().map_err(|error| Failure::environment(format!("cannot make a temporary folder: {error}")))?;
        Ok(Self { options, nothing })
    }

    pub fn with_state(&self, state: Option<&Path>) -> ScorerOptions {
        self.options.clone().with_state(StateDir::at(state.unwrap_or(self.nothing.path())))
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
