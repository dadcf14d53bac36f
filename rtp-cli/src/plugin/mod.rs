//! `rtp pytest`, the hidden commands that serve the pytest plugin: one JSON request in, and one reply out.

mod requests;

use std::path::Path;
use std::process::ExitCode;

use self::requests::{ChangeReply, ChangeRequest, IngestReply, IngestRequest, OrderReply, OrderRequest, VERSION};
use rtp::{Change, Choices, FileOrder, Session};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::change::{ChangeArgs, summary};
use crate::failure::Failure;
use crate::output;
use crate::project::{Project, read_input};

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
        Request::Change => serve(|request| Ok(ChangeReply { change: summary(&read_change(request, project)?) })),
        Request::Order => serve(|request| order(&request, project)),
        Request::Ingest => serve(|request| ingest(&request, project)),
    }?;
    Ok(ExitCode::SUCCESS)
}

fn read_change(ChangeRequest { base, diff }: ChangeRequest, project: &Project) -> Result<Change, Failure> {
    ChangeArgs { base, diff, ..ChangeArgs::default() }.read(project)
}

fn order(request: &OrderRequest, project: &Project) -> Result<OrderReply, Failure> {
    let reply = match &request.replay {
        Some(path) => {
            let not_text = || Failure::input(format!("{} is not a text file of node ids", path.display()));
            request.replay(path, &rtp::decode(&read_input(path)?).ok_or_else(not_text)?)
        }
        None => {
            let choices = Choices { scorer: request.scorer.clone(), ..Choices::default() };
            let mut session = project.open_for_ranking(choices, project.workspace())?;
            request.rank(&mut session, read_change(request.change.clone(), project)?)?
        }
    };
    reply.warnings.iter().for_each(output::warn);
    Ok(reply)
}

fn ingest(request: &IngestRequest, project: &Project) -> Result<IngestReply, Failure> {
    // A run is worth storing even if the settings are broken.
    let mut session = Session::new(project.root(), project.workspace(), |_| Ok(Box::new(FileOrder::new())))?;
    let reply = request.store(&mut session)?;
    session.take_warnings().iter().for_each(output::warn);
    Ok(reply)
}

/// Reads a request from standard input and prints the reply.
fn serve<Request: DeserializeOwned, Reply: Serialize>(
    answer: impl FnOnce(Request) -> Result<Reply, Failure>,
) -> Result<(), Failure> {
    #[derive(Deserialize)]
    struct Header {
        version: u32,
    }
    #[derive(Serialize)]
    struct Versioned<T> {
        version: u32,
        #[serde(flatten)]
        reply: T,
    }

    let bytes = read_input(Path::new("-"))?;
    let malformed = |error| Failure::input(format!("the plugin's request is malformed: {error}"));
    let Header { version } = serde_json::from_slice(&bytes).map_err(malformed)?;
    if version != VERSION {
        return Err(Failure::input(format!(
            "the plugin speaks protocol {version} and this binary speaks {VERSION}: install both from one release"
        )));
    }
    let reply = answer(serde_json::from_slice(&bytes).map_err(malformed)?)?;
    output::print(&serde_json::to_string(&Versioned { version, reply }).map_err(Failure::environment)?)
}
