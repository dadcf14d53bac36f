//! `rtp pytest`, the hidden commands that serve the pytest plugin.

mod wire;

use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use rtp::schedule::{Keep, SavedOrder, Schedule, SharedFixture, Slot};
use rtp::trace::{Records, Store};
use rtp::{Query, Settings};

use crate::change::{ChangeArgs, summary};
use crate::project::{Project, prepare, read_input};
use crate::{Failure, output};
use wire::{ChangeReply, ChangeRequest, IngestReply, IngestRequest, OrderReply, OrderRequest};

/// Kept in the state folder, since nobody knows beforehand that they will want a run again.
const LAST_ORDER: &str = "last-order.txt";

#[derive(clap::Args)]
pub struct Args {
    /// What the JSON request on standard input asks for
    request: Request,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Request {
    /// Name the change
    Change,
    /// Order the collected tests
    Order,
    /// Add a spooled run to the store
    Ingest,
}

pub fn run(args: Args, project: &Project) -> Result<ExitCode, Failure> {
    match args.request {
        Request::Change => wire::serve(|request| change(request, project)),
        Request::Order => wire::serve(|request| order(&request, project)),
        Request::Ingest => wire::serve(|request| ingest(&request, project)),
    }?;
    Ok(ExitCode::SUCCESS)
}

fn change(ChangeRequest { base }: ChangeRequest, project: &Project) -> Result<ChangeReply, Failure> {
    let change = ChangeArgs { base, ..ChangeArgs::default() }.read(project, &project.settings()?)?;
    Ok(ChangeReply { change: summary(&change) })
}

fn order(request: &OrderRequest, project: &Project) -> Result<OrderReply, Failure> {
    let ids: Vec<&str> = request.tests.iter().map(|test| test.id.as_str()).collect();
    let reply = match &request.replay {
        Some(path) => OrderReply { order: replay(path, &ids, request.top)?, unchanged: false },
        None => rank(request, &ids, project)?,
    };
    let saved = SavedOrder::new(reply.order.iter().map(|&index| ids[index])).to_string();
    if let Some(path) = &request.save
        && let Err(error) = std::fs::write(path, &saved)
    {
        output::warn(format!("cannot save the order in {}: {error}", path.display()));
    }
    if request.replay.is_none() && !request.dry_run {
        // If the folder cannot be written, ingesting the run says so.
        let _ = project.state().write(LAST_ORDER, saved.as_bytes());
    }
    Ok(reply)
}

fn replay(path: &Path, ids: &[&str], top: Option<usize>) -> Result<Vec<usize>, Failure> {
    let text = rtp::decode(&read_input(path)?)
        .ok_or_else(|| Failure::input(format!("{} is not a text file of node ids", path.display())))?;
    let (listed, rest) = SavedOrder::parse(&text).replay(ids);
    if !rest.is_empty() {
        let (missing, total) = (rest.len(), ids.len());
        output::warn(format!("{} does not list {missing} of the {total} tests, so they come last", path.display()));
    }
    Ok(listed.into_iter().chain(rest).take(top.unwrap_or(usize::MAX)).collect())
}

fn rank(request: &OrderRequest, ids: &[&str], project: &Project) -> Result<OrderReply, Failure> {
    let mut workspace = project.workspace();
    let settings = Settings::load(&workspace)?;
    let name = request.scorer.as_deref().unwrap_or(settings.scorer());
    let mut scorer = rtp::scorer(name, &settings.scorer_options(project.root()))?;
    let change = ChangeArgs { base: request.base.clone(), ..ChangeArgs::default() }.read(project, &settings)?;
    workspace.expect_tests(ids);
    let snapshot = prepare(&mut workspace, &mut scorer)?;
    let ranking = crate::project::rank(&scorer, &Query::new(&snapshot, &change, &snapshot.candidates_for(ids)))?;
    let mut order = schedule(request, &Records::open(project.state().path()))?.plan(&ranking);
    if change.is_empty() {
        order.sort_unstable();
    }
    Ok(OrderReply { order, unchanged: change.is_empty() })
}

fn schedule(request: &OrderRequest, records: &Records) -> Result<Schedule, Failure> {
    let slots = request.tests.iter().map(|test| {
        Slot::new(&test.id)
            .with_duration(records.duration(&test.id))
            .with_prerequisites(test.after.clone())
            .with_fixtures(test.fixtures.clone())
            .with_barrier(test.barrier)
            .with_urgency(test.urgent)
    });
    let fixtures = (request.fixtures.iter())
        .map(|fixture| SharedFixture::new(&fixture.key, &fixture.within, records.fixture_cost(&fixture.key)));
    let workers = f64::from(request.workers.unwrap_or(1));
    let budget = request.budget_seconds.map(|seconds| Duration::try_from_secs_f64(seconds * workers)).transpose();
    let keep = request.keep.map(|keep| match keep {
        wire::Keep::Module => Keep::Module,
        wire::Keep::Class => Keep::Class,
    });
    Ok(Schedule::new(slots.collect(), fixtures.collect())
        .map_err(Failure::input)?
        .with_top(request.top)
        .with_budget(budget.map_err(|error| Failure::input(format!("the budget is unusable: {error}")))?)
        .with_keep(keep))
}

fn ingest(request: &IngestRequest, project: &Project) -> Result<IngestReply, Failure> {
    let state = project.state();
    state.create()?;
    let ingested = Store::open(state.path()).and_then(|mut store| store.ingest(&request.spool));
    let ingested = ingested.map_err(Failure::environment)?;
    if let Some(path) = ingested.set_aside() {
        output::warn(format!("the damaged store was moved to {}, and a new one started", path.display()));
    }
    Ok(IngestReply { covered: ingested.covered() })
}
