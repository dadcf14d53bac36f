//! `rtp eval`.

pub mod subjects;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::ValueHint;
use clap::builder::PossibleValuesParser;
use rtp::eval::Evaluation;
use rtp::{AutoWeights, ScorerOptions};

use crate::models::ModelArgs;
use crate::{Failure, Project, output};
use subjects::{PastOptions, SubjectArgs, listener};

/// The scorers that know nothing but what was recorded.
const ONLY_WARM: [&str; 2] = ["coverage", "fastest"];

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    subjects: SubjectArgs,
    /// A scorer to measure. The first is compared with each of the others
    #[arg(
        long = "scorer",
        value_name = "NAME",
        value_parser = PossibleValuesParser::new(rtp::SCORERS),
        default_values = ["auto", "bm25", "random", "file-order"],
    )]
    scorers: Vec<String>,
    /// Weights for the scorer `auto`, as `rtp tune` writes them
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    weights: Option<PathBuf>,
    /// Seed for the scorer `random`
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Also write a page with tables and plots
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    html: Option<PathBuf>,
    #[command(flatten)]
    models: ModelArgs,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    /// Tables
    #[default]
    Text,
    /// One versioned object, with the rank of every fault
    Json,
}

pub fn run(args: Args, project: &Project) -> Result<ExitCode, Failure> {
    args.html.iter().try_for_each(|page| args.subjects.check_output(page))?;
    let options = args.models.apply(project.settings()?.scorer_options(project.root()), &args.scorers)?;
    let options = args.seed.into_iter().fold(options, ScorerOptions::with_seed);
    let options = &PastOptions::new(args.weights.iter().fold(options, ScorerOptions::with_weights_file))?;
    let subjects = args.subjects.read(project)?;

    let listener = listener("ranking");
    let mut evaluation = Evaluation::new().with_listener(&listener);
    for name in &args.scorers {
        // Made once here, so that a bad weights file is refused as input and not as a commit's failure.
        rtp::scorer(name, &options.with_state(None))?;
        let make = move |state: Option<&Path>| rtp::scorer(name, &options.with_state(state)).map_err(rtp::Error::other);
        let only_warm = ONLY_WARM.contains(&name.as_str());
        if !only_warm {
            evaluation = evaluation.with_scorer(name, move || make(None));
        }
        if subjects.warm.is_some() && (only_warm || name == "auto") {
            evaluation = evaluation.with_warm_scorer(format!("{name} (warm)"), make);
        } else if only_warm {
            return Err(Failure::input(format!("`{name}` needs recorded runs; name their folder with `--state`")));
        }
    }
    let tuned = project.state().path().join(AutoWeights::FILE_NAME);
    if args.weights.is_none() && args.scorers.iter().any(|name| name == "auto") && tuned.exists() {
        output::note(format!(
            "{} may have been fitted to these faults, so it is used only if `--weights` names it",
            tuned.display()
        ));
    }
    let report = evaluation.run(subjects.warm.as_ref().unwrap_or(&subjects.cold))?;
    drop(evaluation);
    drop(listener);

    output::print(&match args.format {
        Format::Text => report.to_text(),
        Format::Json => report.to_json(),
    })?;
    if let Some(page) = &args.html {
        std::fs::write(page, report.to_html())
            .map_err(|error| Failure::environment(format!("cannot write {}: {error}", page.display())))?;
        output::note(format!("wrote {}", page.display()));
    }
    Ok(ExitCode::SUCCESS)
}
