//! `rtp mutate`.

mod findings;
pub mod progress;
pub mod suite;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use clap::ValueHint;
use clap::builder::PossibleValuesParser;
use rtp::Choices;
use rtp::mutate::{Campaign, Findings, KeptVerdicts, Outcome, Subject};

use rtp::trace::passes::Passes;

use self::progress::Progress;
use self::suite::{Operators, SuiteArgs};
use crate::change::{ChangeArgs, count};
use crate::project::Project;
use crate::time::duration;
use crate::{Failure, output};

const REPORT: &str = "mutation-report.json";

#[derive(clap::Args)]
pub struct Args {
    /// Which mutation operators to use
    #[arg(long, value_enum, default_value = "all")]
    operators: Operators,
    /// How to order the tests [default: auto]
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(rtp::SCORERS))]
    scorer: Option<String>,
    /// Also run the tests that did not reach a mutant's line in the control run
    #[arg(long)]
    all_tests: bool,
    /// Stop after this time, such as 30s or 1m30s, and report the mutants that are left as untested
    #[arg(long, value_name = "TIME", value_parser = duration)]
    budget: Option<Duration>,
    /// Print the mutants, and run nothing
    #[arg(long)]
    list: bool,
    /// Where to write the JSON for Stryker's viewer [default: .rtp/mutation-report.json]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    report: Option<PathBuf>,
    #[command(flatten)]
    change: ChangeArgs,
    #[command(flatten)]
    suite: SuiteArgs,
}

pub fn run(args: Args, project: &Project) -> Result<ExitCode, Failure> {
    let (mut choices, environments) =
        (Choices { scorer: args.scorer, ..args.suite.choices() }, args.suite.environments());
    choices.setup.interpreter.clone_from(&environments.python);
    let (session_options, workspace) = project.resolve(choices, args.change.workspace(project)?)?;
    let mut options = args.suite.options(args.operators, session_options.languages.clone())?;
    // Passes say nothing of another commit, another environment or a sandbox.
    let may_carry = args.change.head.is_none() && !environments.asks_for_new() && options.runner.wrap.is_empty();
    let session = match may_carry && !args.list && !Passes::of_project(project.root()).is_empty() {
        true => session_options.open(workspace)?,
        false => session_options.open_for_ranking(workspace)?,
    };
    let mut session = session.with_scorer_listener(crate::progress::listener());
    let change = args.change.read(project)?;
    let change = session.workspace().outline_change(change);
    change.warnings().iter().for_each(output::warn);
    let snapshot = session.snapshot(&options.cancel)?;
    session.take_warnings().iter().for_each(output::warn);

    // The bar is drawn only once there is something to run.
    let progress = Arc::new(LazyLock::new(move || Progress::new(args.budget)));
    let shown = Arc::clone(&progress);
    options.runner.progress = Some(Arc::new(move |done, all| shown.tests_ran(done, all)));
    let subject = Subject::new(project.root(), args.change.head.as_deref())?;
    let campaign = Campaign::new(subject, &change, &snapshot, &options)?;
    let mutants = campaign.mutants();
    output::note(format!("{}: {}", change.description(), count(mutants.len(), "mutant")));
    if args.list {
        output::print(&findings::list(mutants))?;
        return Ok(ExitCode::SUCCESS);
    }
    if mutants.is_empty() {
        output::print(&findings::describe(&Findings::default()))?;
        // An earlier report stays. A script that names a new file can still count on finding it.
        if let Some(path) = args.report.as_deref().filter(|path| !path.exists()) {
            save_report(&Findings::default(), Some(path), project);
        }
        return Ok(ExitCode::SUCCESS);
    }

    LazyLock::force(&progress);
    let campaign =
        campaign.with_all_tests(args.all_tests).with_records(session.records().clone()).with_budget(args.budget);
    let kept = session.affected().and_then(|affected| KeptVerdicts::read(project.root(), &snapshot, &affected));
    let found = campaign.with_kept(kept.as_ref()).run(&environments, session.scorer(), &|event| progress.show(event));
    progress.finish();
    let found = found?;
    if let Some((kept, affected)) = kept.and_then(|kept| Some((kept, session.affected()?)))
        && let Err(error) = kept.replace(&found, &affected, args.all_tests)
    {
        output::warn(format!("the verdicts were not kept: {error}"));
    }
    if let carried @ 1.. = found.verdicts().iter().filter(|verdict| verdict.is_carried()).count() {
        output::note(format!("carried over {}", count(carried, "verdict")));
    }

    findings::warn_of_left_out(&found);
    output::print(&findings::describe(&found))?;
    save_report(&found, args.report.as_deref(), project);
    match (found.count(Outcome::Survived), found.count(Outcome::Untested)) {
        (0, 0) => Ok(ExitCode::SUCCESS),
        (0, untested) => Err(Failure::environment(format!("{} could not be tested", count(untested, "mutant")))),
        _ => Ok(ExitCode::from(1)),
    }
}

/// The result is on the screen by now, so a report that cannot be written is only a warning.
fn save_report(found: &Findings, path: Option<&Path>, project: &Project) {
    let json = found.to_stryker_json();
    let saved = match path {
        Some(path) => {
            let made = path.parent().map_or(Ok(()), std::fs::create_dir_all);
            made.and_then(|()| std::fs::write(path, json)).map_err(|error| format!("{}: {error}", path.display()))
        }
        None => project.state().write(REPORT, json.as_bytes()).map_err(|error| error.to_string()),
    };
    if let Err(cause) = saved {
        output::warn(format!("the report was not saved: {cause}"));
    }
}
