//! `rtp tune`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::ValueHint;
use rtp::eval::{Estimate, Fit, HoldOut, Signals};
use rtp::{AutoWeights, Profile, ScorerOptions, Weights};

use crate::eval::subjects::{PastOptions, SubjectArgs, listener};
use crate::models::ModelArgs;
use crate::{Failure, Project, output};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    subjects: SubjectArgs,
    /// The weights to start from [default: those that `rtp rank` uses]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    weights: Option<PathBuf>,
    /// Start from zero, and write the result whatever it gains
    #[arg(long, requires = "output", conflicts_with = "weights")]
    from_scratch: bool,
    /// What to leave out of the fit in turn, to measure the gain on it
    #[arg(long, value_enum, default_value_t, value_name = "WHAT")]
    hold_out: Held,
    /// How hard the weights are drawn toward where they start [default: 1]
    #[arg(long, value_name = "X")]
    penalty: Option<f64>,
    /// Where to write the weights [default: weights.toml in the state folder, where `auto` finds it]
    #[arg(long, short, value_name = "FILE", value_hint = ValueHint::FilePath)]
    output: Option<PathBuf>,
    /// Also write the weights that were fitted without each project or fifth, as DIR/without-N.toml
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    folds: Option<PathBuf>,
    /// Report the gain, and leave the weights as they are
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    models: ModelArgs,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Held {
    /// A fifth of the commits
    #[default]
    Commits,
    /// The datasets of one clone
    Projects,
}

pub fn run(args: Args, project: &Project) -> Result<ExitCode, Failure> {
    args.output.iter().try_for_each(|file| args.subjects.check_output(file))?;
    let in_use = args.models.apply(project.settings()?.scorer_options(project.root()), &["auto"])?;
    let options = args.weights.iter().fold(in_use.clone(), ScorerOptions::with_weights_file);
    let mut weights = options.weights()?;
    let options = PastOptions::new(options)?;
    let subjects = args.subjects.read(project)?;
    let (hold_out, held) = match args.hold_out {
        Held::Commits => (HoldOut::Commits, "commits"),
        Held::Projects => (HoldOut::Projects, "projects"),
    };

    let mut is_changed = false;
    let mut folds = Vec::new();
    for (profile, name, subjects) in
        [(Profile::Cold, "Cold", Some(subjects.cold)), (Profile::Warm, "Warm", subjects.warm)]
    {
        let Some(subjects) = subjects else { continue };
        let make = |state: Option<&Path>| Ok(rtp::signals(profile, &options.with_state(state)));
        let signals = Signals::collect(&subjects, make, &listener("asking the signals"))?;
        let start = if args.from_scratch { Weights::default() } else { weights.get(profile).clone() };
        let tuning = args.penalty.into_iter().fold(Fit::new(start), Fit::with_penalty).tune(&signals, hold_out)?;
        folds.resize(tuning.folds().len(), weights.clone());
        folds.iter_mut().zip(tuning.folds()).for_each(|(fold, fitted)| fold.set(profile, fitted.clone()));
        let verdict = if args.from_scratch || tuning.is_better() {
            weights.set(profile, tuning.fitted().clone());
            is_changed = true;
            "the refitted weights are taken"
        } else {
            "no clear gain, so the old weights stay"
        };
        output::print(&format!(
            "{name} weights, on {held} that were held out\n\n{}\n{name}: APFD gained {}, loss saved {}; {verdict}.\n\n",
            tuning.report().to_text(),
            with_interval(tuning.gain()),
            with_interval(tuning.loss_saved()),
        ))?;
    }
    if let Some(folder) = &args.folds {
        std::fs::create_dir_all(folder).map_err(unwritable(folder))?;
        (1..).zip(&folds).try_for_each(|(number, fold)| save(fold, &folder.join(format!("without-{number}.toml"))))?;
    }
    if args.dry_run || !is_changed {
        output::note("the weights were left as they are");
        return Ok(ExitCode::SUCCESS);
    }

    let path = match &args.output {
        Some(path) => path.clone(),
        None => project.state().create().map(|()| project.state().path().join(AutoWeights::FILE_NAME))?,
    };
    save(&weights, &path)?;
    if args.output.is_none() && in_use.weights().ok() != AutoWeights::read(&path).ok() {
        output::warn("the setting `weights` names another file, which `auto` goes on using");
    }
    Ok(ExitCode::SUCCESS)
}

fn with_interval(estimate: Estimate) -> String {
    let interval = estimate.interval().map(|(low, high)| format!(" ({low:+.4} to {high:+.4})"));
    format!("{:+.4}{}", estimate.value(), interval.unwrap_or_default())
}

fn unwritable(path: &Path) -> impl Fn(io::Error) -> Failure {
    move |error| Failure::environment(format!("cannot write {}: {error}", path.display()))
}

/// Writes the weights under the command that fitted them.
fn save(weights: &AutoWeights, path: &Path) -> Result<(), Failure> {
    let arguments: Vec<_> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    let text = weights.to_toml(&format!("Fitted by: rtp {}", arguments.join(" ")));
    match replace(path, &text).map_err(unwritable(path))? {
        Some(kept) => output::note(format!("wrote {}, and kept the old file as {}", path.display(), kept.display())),
        None => output::note(format!("wrote {}", path.display())),
    }
    Ok(())
}

/// Writes by rename. Earlier weights may be the work of a study that is gone, so they are kept under a number.
fn replace(path: &Path, text: &str) -> io::Result<Option<PathBuf>> {
    let path = std::path::absolute(path)?;
    let folder = path.parent().unwrap_or(&path);
    let mut new = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    new.write_all(text.as_bytes())?;
    let mut numbered = (1_u32..).map(|number| path.with_added_extension(number.to_string()));
    let kept = numbered.find(|free| !free.exists()).filter(|_| path.exists());
    if let Some(kept) = &kept {
        std::fs::copy(&path, kept)?;
    }
    new.persist(&path)?;
    Ok(kept)
}
