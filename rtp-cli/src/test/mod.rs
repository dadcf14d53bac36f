//! `rtp test`.

mod json;
mod paths;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::ValueHint;
use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser};
use rtp::{Comparison, Ending, Progress, Pytest, RunEvent, RunOptions, Runners, Summary};

use crate::change::{ChangeArgs, summary};
use crate::failure::Failure;
use crate::languages::RunnerArgs;
use crate::limits::LimitArgs;
use crate::project::Project;
use crate::screen::{RED, Screen};
use crate::share::ShareArgs;
use crate::{interrupt, output, progress};

/// How many of a test's reasons its failure is shown with.
const REASONS_SHOWN: usize = 3;

#[derive(clap::Args)]
pub struct Args {
    /// Run only the tests in these files and folders
    #[arg(value_name = "PATH", value_hint = ValueHint::AnyPath)]
    paths: Vec<String>,
    /// How to rank [default: auto]
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(rtp::SCORERS))]
    scorer: Option<String>,
    /// Compare the working tree with the merge base of REV and HEAD; HEAD takes only the uncommitted work
    /// [default: uncommitted work first, then the branch's commits]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// A unified diff whose new side is the files on disk; `-` reads standard input
    #[arg(long, value_name = "FILE", conflicts_with = "base", value_hint = ValueHint::FilePath)]
    diff: Option<PathBuf>,
    /// The shell command that runs the tests, such as 'make test' [default: found from the project's files]
    #[arg(long, value_name = "LINE", value_parser = NonEmptyStringValueParser::new())]
    command: Option<String>,
    /// An interpreter that has pytest [default: the project's environment]
    #[arg(long, value_name = "PYTHON", value_hint = ValueHint::CommandName)]
    python: Option<String>,
    /// Also record which lines each test runs, to rank better from then on
    #[arg(long)]
    record: bool,
    /// Write the run as JUnit XML, with the tests that were left out as skipped
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    junit: Option<PathBuf>,
    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Exit with 3 if rtp had to do without something, such as recorded runs for a budget
    #[arg(long)]
    strict: bool,
    /// Start a new interpreter for each lead, as on Windows
    #[arg(long)]
    no_fork: bool,
    /// Further arguments for the runner, such as pytest or `cargo test`
    #[arg(last = true, value_name = "RUNNER_ARGS")]
    arguments: Vec<String>,
    #[command(flatten)]
    runners: RunnerArgs,
    #[command(flatten)]
    limits: LimitArgs,
    #[command(flatten)]
    share: ShareArgs,
    /// Run every test, and record what --confidence, by default 0.95, would have saved and missed
    #[arg(long, conflicts_with_all = ["top", "budget"])]
    observe: bool,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    /// Each failure as it happens, and a summary
    #[default]
    Text,
    /// One event a line, the summary last
    Json,
}

/// Unless `--repo` has named the project, the command is looked for from the current folder.
pub fn run(args: Args, project: &Project, is_named: bool) -> Result<ExitCode, Failure> {
    let mut pytest = Pytest::new(project.root()).with_spawn(args.no_fork);
    pytest = args.python.into_iter().fold(pytest, Pytest::with_python);
    let folder = if is_named { String::new() } else { paths::current_folder(project.root()) };
    let paths = args.paths.iter().map(|path| paths::in_project(path, &folder, project.root()));
    let runners = Runners {
        command: args.command,
        // The root stands for the whole project.
        paths: Some(paths.collect::<Result<Vec<_>, _>>()?)
            .filter(|all| !all.contains(&String::new()))
            .unwrap_or_default(),
        folder,
        is_interactive: args.format == Format::Text,
        ..args.runners.runners(&args.arguments)
    };
    let mut session = rtp::session_with(project.root(), args.scorer.as_deref(), pytest, &runners)?;
    session = session.with_scorer_listener(progress::listener());
    if let Some(base) = args.base {
        session = session.with_comparison(Comparison::new().base(base));
    }
    let options = args.limits.options().with_coverage(args.record).with_reasons(true).with_observing(args.observe);
    let options = args.share.confidence.into_iter().fold(options, RunOptions::with_confidence);
    let mut options = args.share.shard.into_iter().fold(options, RunOptions::with_shard);
    if !runners.paths.is_empty() {
        options = options.with_paths(runners.paths);
    }
    session.start_early(&options)?;

    let change = match args.diff {
        None => session.change()?,
        diff => ChangeArgs { diff, ..ChangeArgs::default() }.read(project, &project.settings()?)?,
    };
    let change = session.workspace().outline_change(change);
    let cancel = interrupt::on_signal();
    let mut screen = (args.format == Format::Text).then(|| Screen::new(cancel.clone()));
    match &screen {
        Some(_) => output::note(summary(&change)),
        None => json::start(&change)?,
    }
    let mut written = Ok(());
    let summary = session.plan(change, options, &cancel).and_then(|plan| {
        session.run(plan, &cancel, |event, progress| match &mut screen {
            Some(screen) => show(screen, event, progress),
            None if written.is_ok() => written = json::event(&event).inspect_err(|_| cancel.cancel()),
            None => {}
        })
    });
    written?;
    let summary = match summary {
        Err(rtp::Error::Cancelled) => return Ok(ExitCode::from(interrupt::EXIT_CODE)),
        other => other?,
    };

    let mut code = exit_code(&summary, args.strict);
    if let Some(path) = &args.junit
        && let Err(error) = summary.write_junit(path)
    {
        output::error(format!("cannot write {}: {error}", path.display()));
        code = if code == 0 { 3 } else { code };
    }
    match &mut screen {
        Some(screen) => {
            screen.list_failures(summary.progress());
            screen.summary(&summary);
        }
        None => json::summary(&summary, code)?,
    }
    Ok(ExitCode::from(code))
}

fn exit_code(summary: &Summary, is_strict: bool) -> u8 {
    match summary.ending() {
        _ if summary.is_success() && is_strict && !summary.fallbacks().is_empty() => 3,
        _ if summary.is_success() => 0,
        Ending::Cancelled => interrupt::EXIT_CODE,
        Ending::Aborted(_) => 1,
        _ if summary.progress().failed() > 0 => 1,
        Ending::Broken(_) => 3,
        _ => 2,
    }
}

fn show(screen: &mut Screen, event: RunEvent<'_>, progress: &Progress) {
    match event {
        RunEvent::Progress => screen.progress(progress),
        RunEvent::Failed(failure) => {
            let mut text = format!("{} ({:.2} s)\n", failure.id(), progress.elapsed().as_secs_f64());
            if !failure.reasons().is_empty() {
                let reasons = &failure.reasons()[..failure.reasons().len().min(REASONS_SHOWN)];
                text += &format!("why this test: {}\n", reasons.join("; "));
            }
            screen.print(RED, "FAILED", &format!("{text}\n{}\n", failure.details()));
        }
        RunEvent::Command(line) => screen.note(&format!("running `{line}`")),
        RunEvent::Output(text) => screen.output(text),
        RunEvent::Warning(warning) => screen.warn(warning),
        _ => {}
    }
}
