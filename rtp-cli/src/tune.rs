//! `rtp tune`.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::ValueHint;
use rtp::eval::{Estimate, HoldOut};
use rtp::measuring::{Tuner, save_weights};
use rtp::{AutoWeights, Profile, ScorerOptions};

use crate::eval::subjects::{SubjectArgs, listener};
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
    let in_use = args.models.apply(project, project.settings()?.scorer_options(project.root()), &["auto"])?;
    let options = args.weights.iter().fold(in_use.clone(), ScorerOptions::with_weights_file);
    let (hold_out, held) = match args.hold_out {
        Held::Commits => (HoldOut::Commits, "commits"),
        Held::Projects => (HoldOut::Projects, "projects"),
    };

    let mut tuner = Tuner::new(options, hold_out)?.with_penalty(args.penalty).with_from_scratch(args.from_scratch);
    let subjects = args.subjects.read(project)?;

    let warm = if args.subjects.is_cold() { Vec::new() } else { subjects.with_any_states() };
    for (profile, name, subjects) in [(Profile::Cold, "Cold", subjects.cold()), (Profile::Warm, "Warm", &warm)] {
        if subjects.is_empty() {
            continue;
        }
        let (tuning, is_taken) = tuner.tune(profile, subjects, &listener("asking the signals"))?;
        let verdict =
            if is_taken { "the refitted weights are taken" } else { "no clear gain, so the old weights stay" };
        output::print(&format!(
            "{name} weights, on {held} that were held out\n\n{}\n{name}: APFD gained {}, loss saved {}; {verdict}.\n\n",
            tuning.report().to_text(),
            with_interval(tuning.gain()),
            with_interval(tuning.loss_saved()),
        ))?;
        match tuner.highest_level(profile) {
            Some(level) => output::note(format!("{name} weights are calibrated up to `--confidence {level}`")),
            None => output::warn(format!(
                "{name} weights lack the faults to be calibrated, so `--confidence` runs every test"
            )),
        }
    }
    if let Some(folder) = &args.folds {
        std::fs::create_dir_all(folder).map_err(unwritable(folder))?;
        (1..)
            .zip(tuner.folds())
            .try_for_each(|(number, fold)| save(fold, &folder.join(format!("without-{number}.toml"))))?;
    }
    let Some(weights) = tuner.changed_weights().filter(|_| !args.dry_run) else {
        output::note("the weights were left as they are");
        return Ok(ExitCode::SUCCESS);
    };

    let path = match &args.output {
        Some(path) => path.clone(),
        None => project.state().create().map(|()| project.state().path().join(AutoWeights::FILE_NAME))?,
    };
    save(weights, &path)?;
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
    let comment = format!("Fitted by: rtp {}", arguments.join(" "));
    match save_weights(weights, &comment, path).map_err(unwritable(path))? {
        Some(kept) => output::note(format!("wrote {}, and kept the old file as {}", path.display(), kept.display())),
        None => output::note(format!("wrote {}", path.display())),
    }
    Ok(())
}
