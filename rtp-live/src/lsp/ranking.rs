//! The request `rtp/ranking`.

use lsp_types::{Location, Position, Range};
use rtp_core::{Cancel, Change, Query, Ranked, Ranking, Result, Scorer, Snapshot, TestCase, TestId};
use serde::Deserialize;
use serde_json::{Value, json};

use super::abilities::VERSION;
use super::places::Root;

pub(super) const METHOD: &str = "rtp/ranking";

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Params {
    top: Option<usize>,
    explain: bool,
}

pub(super) fn answer(
    params: &Params,
    scorer: &dyn Scorer,
    (snapshot, change): (&Snapshot, &Change),
    root: &Root,
    cancel: &Cancel,
) -> Result<Value> {
    let candidates = snapshot.candidates();
    let query = Query::new(snapshot, change, &candidates).with_cancel(cancel);
    let (mut ranking, top) = (Ranking::new(scorer, &query)?, params.top.unwrap_or(usize::MAX));
    if params.explain && !change.is_empty() {
        ranking.explain(scorer, &query, top)?;
    }
    let test = |entry: &Ranked| {
        let mut test = describe(entry.id(), entry.test(), root);
        test["score"] = json!(entry.score());
        test["reasons"] = json!(entry.reasons());
        test
    };
    Ok(json!({
        "version": VERSION,
        "scorer": scorer.name(),
        "change": change.description(),
        "total": candidates.len(),
        "tests": Vec::from_iter(ranking.entries().iter().take(top).map(test)),
    }))
}

/// The test function or the file with this id, as every message shows it. `test` is `None` if the source does not have it.
pub(super) fn describe(id: &str, test: Option<&TestCase>, root: &Root) -> Value {
    let location = test.and_then(|test| {
        let (start, end) = (Position::new(test.lines().start() - 1, 0), Position::new(*test.lines().end(), 0));
        Some(Location::new(root.uri(test.path())?, Range::new(start, end)))
    });
    let path = TestId::new(id).path();
    json!({ "id": id, "path": path, "names": Vec::from_iter(TestId::new(id).names()), "location": location })
}
