//! `rtp mutate`.

mod findings;
pub mod suite;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::ValueHint;
use clap::builder::PossibleValuesParser;
use rtp::Settings;
use rtp::mutate::run::{Checkout, Commit, Environment, Scratch};
use rtp::mutate::{Campaign, CampaignEvent, Outcome};

use self::suite::{Operators, SuiteArgs, progress_bar};
use crate::change::{ChangeArgs, count};
use crate::project::{Project, prepare};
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
    let options = args.suite.options(args.operators)?;
    let mut workspace = args.change.workspace(project)?;
    let settings = Settings::load(&workspace)?;
    let name = args.scorer.as_deref().unwrap_or(settings.scorer());
    let mut scorer = rtp::scorer(name, &settings.scorer_options(project.root()))?;
    let change = args.change.read(project, &settings)?;
    let snapshot = prepare(&mut workspace, &mut scorer)?;

    let head = args.change.head.as_deref().map(|head| check_out(project, head)).transpose()?;
    // An environment is settled first, because making one may generate files that the copy needs.
    let environments = args.suite.environments();
    let environment = match &head {
        _ if args.list => None,
        Some((checkout, commit)) if environments.asks_for_new() => {
            Some(environments.for_checkout(checkout, commit.date())?)
        }
        None if environments.asks_for_new() => {
            let (checkout, commit) = check_out(project, "HEAD")?;
            Some(environments.for_checkout(&checkout, commit.date())?)
        }
        _ => Some(
            args.suite
                .python
                .as_deref()
                .map_or_else(|| Environment::of_project(project.root()), Environment::existing)?,
        ),
    };
    let copy = head.as_ref().map_or_else(|| Scratch::copy_of(project.root()), |(checkout, _)| checkout.copy())?;
    let campaign = Campaign::new(copy, &change, &snapshot, &options)?.with_all_tests(args.all_tests);
    output::note(format!("{}: {}", change.description(), count(campaign.mutants().len(), "mutant")));
    let Some(environment) = environment else {
        output::print(&findings::list(campaign.mutants()))?;
        return Ok(ExitCode::SUCCESS);
    };

    let bar = progress_bar("control run");
    bar.set_length(campaign.mutants().len() as u64);
    let found = campaign.run(&environment, &scorer, &|event| match event {
        CampaignEvent::Controlled(tests) => {
            bar.set_message(format!("mutants against {}", count(tests, "test")));
            if bar.is_hidden() {
                output::note(format!("the control run is done; trying the mutants against {}", count(tests, "test")));
            }
            bar.reset_eta();
        }
        CampaignEvent::Decided(_) => bar.inc(1),
        _ => {}
    });
    bar.finish_and_clear();
    let found = found?;

    findings::warn_of_left_out(&found);
    output::print(&findings::describe(&found))?;
    match &args.report {
        Some(path) => write(path, &found.to_stryker_json())?,
        None => project.state().write(REPORT, found.to_stryker_json().as_bytes())?,
    }
    Ok(ExitCode::from(u8::from(found.count(Outcome::Survived) > 0)))
}

fn check_out(project: &Project, revision: &str) -> Result<(Checkout, Commit), Failure> {
    let id = project.repository()?.resolve(revision)?;
    let mut checkout = Checkout::of(project.root())?;
    checkout.switch(&id)?;
    Ok((checkout, Commit::find(project.root(), &id)?))
}

fn write(path: &Path, text: &str) -> Result<(), Failure> {
    let made = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    let written = made.and_then(|()| std::fs::write(path, text));
    written.map_err(|error| Failure::input(format!("cannot write {}: {error}", path.display())))
}
