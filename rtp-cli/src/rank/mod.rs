//! `rtp rank`.

mod affected;
mod json;
mod table;

use std::collections::HashSet;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::ValueHint;
use clap::builder::PossibleValuesParser;
use rtp::{Affected, Cancel, Choices, Durations, Query, Ranking, RunOptions, Session, Settings, Subset};

use crate::change::{ChangeArgs, count, summary};
use crate::languages::LanguageArgs;
use crate::models::ModelArgs;
use crate::project::{Project, read_input};
use crate::share::ShareArgs;
use crate::{Failure, output};

/// How many tests the table shows unless it is told otherwise.
const TABLE_ROWS: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// How to rank [default: auto]
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(rtp::SCORERS))]
    scorer: Option<String>,
    /// Rank exactly these node ids, one a line; `-` reads standard input
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    tests: Option<PathBuf>,
    /// Show only the first N tests [default: 20 in a table of the whole suite, else all]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Take only the tests whose inputs have changed since they last passed under `rtp test --affected`
    #[arg(long)]
    affected: bool,
    /// With --affected, the interpreter that the tests run in [default: the project's environment]
    #[arg(long, value_name = "PYTHON", requires = "affected", value_hint = ValueHint::CommandName)]
    python: Option<String>,
    /// With --affected, the arguments that the runner gets
    #[arg(last = true, value_name = "ARGUMENTS", requires = "affected")]
    arguments: Vec<String>,
    /// Show the chunks, and every score and reason
    #[arg(long)]
    explain: bool,
    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Seed for the scorer `random`
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Weights for the scorer `auto`, as `rtp tune` writes them
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    weights: Option<PathBuf>,
    #[command(flatten)]
    languages: LanguageArgs,
    #[command(flatten)]
    share: ShareArgs,
    #[command(flatten)]
    change: ChangeArgs,
    #[command(flatten)]
    models: ModelArgs,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    /// A table: rank, test, place, why
    #[default]
    Text,
    /// One node id a line
    Ids,
    /// One versioned object
    Json,
}

pub fn run(args: Args, project: &Project) -> Result<ExitCode, Failure> {
    let stdin = Some(Path::new("-"));
    if args.tests.as_deref() == stdin && args.change.diff.as_deref() == stdin {
        return Err(Failure::input("`--tests` and `--diff` cannot both read standard input"));
    }
    let mut workspace = args.change.workspace(project)?;
    let settings = Settings::load(&workspace)?;
    let mut options = settings.scorer_options(project.root());
    if let Some(seed) = args.seed {
        options = options.with_seed(seed);
    }
    if let Some(path) = &args.weights {
        options = options.with_weights_file(path);
    }
    let name = args.scorer.as_deref().unwrap_or(settings.scorer());
    let mut choices = Choices {
        scorer: args.scorer.clone(),
        scorer_options: Some(args.models.apply(project, options, &[name])?),
        // A list of ids may be piped into pytest.
        prefers_the_default_language: args.format == Format::Ids,
        ..args.languages.choices()
    };
    choices.setup.interpreter.clone_from(&args.python);
    choices.setup.arguments.clone_from(&args.arguments);
    let ids = args.tests.as_deref().map(read_ids).transpose()?;
    workspace.expect_tests(ids.iter().flatten());

    let (change, read) = std::thread::scope(|scope| {
        // Asking for the warnings here looks for syntax errors while the other thread reads the project.
        let change = scope.spawn(|| args.change.read(project).inspect(|it| _ = it.warnings()));
        let session = match args.affected {
            true => project.resolve(choices, workspace).and_then(|(options, workspace)| Ok(options.open(workspace)?)),
            false => project.open_for_ranking(choices, workspace),
        };
        let read = session.and_then(|mut session| Ok((session.snapshot(&Cancel::new())?, session)));
        (change.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), read)
    });
    let ((snapshot, mut session), change) = (read?, change?);
    let change = session.workspace().outline_change(change);
    session.take_warnings().iter().for_each(output::warn);
    change.warnings().iter().for_each(output::warn);
    output::note(summary(&change));
    let affected = args.affected.then(|| affected::find(&mut session)).flatten();
    let change = if affected.is_some() && args.share.confidence.is_some() {
        rtp::in_sources(&change, &snapshot)
    } else {
        change
    };
    let mut candidates = match (&ids, &affected) {
        (Some(ids), _) => snapshot.candidates_for(ids),
        (None, Some(affected)) => snapshot.candidates_for(affected::all_tests(affected, &snapshot, &session)),
        (None, None) => session.candidates(&snapshot),
    };
    let unread = if ids.is_none() { rtp::files_without_tests(&snapshot, &candidates) } else { Vec::new() };
    if !unread.is_empty() && affected.as_ref().is_none_or(|affected| !affected.knows_the_tests()) {
        output::note(format!("the source shows no test in {}; a run would tell", rtp::first_few(&unread, 3)));
        // A part of the suite must not lose the tests that these may have.
        if args.share.confidence.is_some() || args.share.shard.is_some() || affected.is_some() {
            candidates.extend(snapshot.candidates_for(unread));
        }
    }
    if candidates.is_empty() && ids.is_none() {
        output::warn(format!("no tests were found in {}", project.root().display()));
    }
    let query = Query::new(&snapshot, &change, &candidates);
    let query = if args.share.confidence.is_some() { query.with_subset() } else { query };
    let mut ranking = session.ranking(&query)?;
    session.take_warnings().iter().for_each(output::warn);
    let (mut places, subset) = share_of(&ranking, &query, &args.share, &session, affected.as_ref())?;
    let wanted = places.len();

    let is_cut_by_default = args.format == Format::Text && ids.is_none();
    places.truncate(args.top.unwrap_or(if is_cut_by_default { TABLE_ROWS } else { usize::MAX }));
    if !change.is_empty() && (args.format == Format::Text || (args.format == Format::Json && args.explain)) {
        ranking.explain(session.scorer(), &query, places.last().map_or(0, |last| last + 1))?;
    }
    let shown = places.iter().map(|&place| ranking.entries()[place].clone());
    let shown = &Vec::from_iter(shown.map(|entry| match &affected {
        Some(affected) => {
            let cause = format!("affected: {}", affected.cause(entry.id()).text);
            entry.with_first_reason(cause)
        }
        None => entry,
    }));
    output::print(&match args.format {
        // What affects a test need not be in the change.
        Format::Text if args.explain && affected.is_some() => table::explained(&rtp::Change::default(), shown),
        Format::Text if args.explain => table::explained(&change, shown),
        Format::Text => table::plain(shown),
        // A program needs each id exactly, and a terminal must not obey one.
        Format::Ids if std::io::stdout().is_terminal() => {
            shown.iter().map(|entry| format!("{}\n", output::visible(entry.id()))).collect()
        }
        Format::Ids => shown.iter().flat_map(|entry| [entry.id(), "\n"]).collect(),
        Format::Json => json::render(&change, session.scorer().name(), shown, candidates.len(), subset, args.explain)?,
    })?;
    if args.top.is_none() && shown.len() < wanted {
        output::note(format!("{} of {} shown; `--top N` shows more", shown.len(), count(wanted, "test")));
    }
    // The process is about to end, and freeing a large project piece by piece takes a tenth of its time.
    std::mem::forget((session, snapshot));
    Ok(ExitCode::SUCCESS)
}

/// The places in the ranking of the shard's tests that the confidence level needs. It says what the others are.
fn share_of(
    ranking: &Ranking,
    query: &Query<'_>,
    share: &ShareArgs,
    session: &Session,
    affected: Option<&Affected>,
) -> Result<(Vec<usize>, Option<Subset>), Failure> {
    let entries = ranking.entries();
    if share.shard.is_none() && share.confidence.is_none() && affected.is_none() {
        return Ok((Vec::from_iter(0..entries.len()), None));
    }
    let share = session.share(query, ranking, &share.add_to(RunOptions::new()), affected)?;
    if let Some(affected) = affected {
        let spared = entries.iter().filter(|entry| affected.spares(entry.id())).count();
        output::note(format!("{} of {} affected", entries.len() - spared, count(entries.len(), "test")));
    }
    if let Some(shard) = &share.shard {
        output::note(format!("shard {shard}"));
        if !session.root().join(Durations::FILE_NAME).exists() {
            output::note(Durations::missing());
        }
    }
    if let Some(subset) = &share.subset {
        output::note(subset);
        if let Some(warning) = Subset::unchecked_languages(query.snapshot()) {
            output::warn(warning);
        }
    }
    let taken: HashSet<usize> = share.best_first.into_iter().collect();
    Ok(((0..entries.len()).filter(|&place| taken.contains(&entries[place].index())).collect(), share.subset))
}

fn read_ids(path: &Path) -> Result<Vec<String>, Failure> {
    let text = rtp::decode(&read_input(path)?)
        .ok_or_else(|| Failure::input(format!("{} is not a text file of node ids", path.display())))?;
    Ok(text.lines().map(str::trim).filter(|id| !id.is_empty()).map(str::to_owned).collect())
}
