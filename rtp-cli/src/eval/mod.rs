//! `rtp eval`.

pub mod subjects;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::ValueHint;
use clap::builder::PossibleValuesParser;
use rtp::AutoWeights;
use rtp::measuring::evaluate;

use crate::models::ModelArgs;
use crate::{Failure, Project, output};
use subjects::{SubjectArgs, listener};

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
    /// Also measure what the subsets of these confidence levels catch and cost, such as 0.9,0.95
    #[arg(long, value_name = "P", value_delimiter = ',', value_parser = crate::share::confidence)]
    confidence: Vec<f64>,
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
    let mut options = args.models.apply(project, project.settings()?.scorer_options(project.root()), &args.scorers)?;
    if let Some(seed) = args.seed {
        options = options.with_seed(seed);
    }
    if let Some(path) = &args.weights {
        options = options.with_weights_file(path);
    }
    let subjects = args.subjects.read(project)?;

    let tuned = project.state().path().join(AutoWeights::FILE_NAME);
    if args.weights.is_none() && args.scorers.iter().any(|name| name == "auto") && tuned.exists() {
        output::note(format!(
            "{} may have been fitted to these faults, so it is used only if `--weights` names it",
            tuned.display()
        ));
    }
    let report = evaluate(&args.scorers, &options, &subjects, &args.confidence, &listener("ranking"))?;

    output::print(&match args.format {
        Format::Text => report.to_text(),
        Format::Json => report.to_json(),
    })?;
    if let Some(page) = &args.html {
        output::write_file(page, &report.to_html())?;
    }
    Ok(ExitCode::SUCCESS)
}
