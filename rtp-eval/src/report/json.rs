//! The report as JSON. The format only gains fields.

use serde_json::{Map, Value, json};

use super::profile::Profile;
use super::{Group, Report, Trial};
use crate::{Estimate, Metric};

const VERSION: u32 = 1;

impl Report {
    /// Every figure, and the rank of every fault, as one versioned JSON object.
    pub fn to_json(&self) -> String {
        let groups: Vec<Value> = self.groups.iter().map(group).collect();
        format!("{:#}\n", json!({ "version": VERSION, "scorers": self.scorers, "groups": groups }))
    }
}

fn group(group: &Group) -> Value {
    let scorers = || group.scorers.iter().enumerate();
    let results = scorers().map(|(scorer, name)| {
        let mut result = metrics(|metric| group.figure(scorer, metric));
        result["scorer"] = json!(name);
        result["median_rank"] = json!(group.median_rank(scorer));
        result["ranking_seconds"] = json!(group.ranking_seconds(scorer));
        result["subsets"] = json!(group.subsets(scorer));
        result
    });
    let differences = scorers().skip(1).map(|(other, name)| {
        let mut difference = metrics(|metric| group.paired_difference(0, other, metric));
        difference["scorer"] = json!(group.scorers[0]);
        difference["minus"] = json!(name);
        difference
    });
    let mut value = json!({
        "dataset": group.dataset,
        "kind": group.kind,
        "length": group.length,
        "commits": group.commits(),
        "faults": group.faults(),
        "results": Value::from_iter(results),
        "differences": Value::from_iter(differences),
    });
    if let [trials] = &group.trials[..] {
        value["profile"] = json!(Profile::of(trials));
        value["detections"] = trials.iter().flat_map(|trial| detections(trial, &group.scorers)).collect();
    }
    value
}

fn metrics(estimate: impl Fn(Metric) -> Estimate) -> Value {
    Metric::ALL.into_iter().map(|metric| (metric.key(), json!(estimate(metric)))).collect()
}

fn detections<'a>(trial: &'a Trial, scorers: &'a [String]) -> impl Iterator<Item = Value> + 'a {
    trial.case.detected().enumerate().map(move |(index, fault)| {
        let first_failures = scorers.iter().zip(&trial.attempts).map(|(name, attempt)| {
            let found = attempt.detections[index];
            let mut first = json!({ "rank": found.rank(), "test": trial.case.tests()[found.test()] });
            if let Some(subsets) = attempt.subsets.get(index).filter(|subsets| !subsets.is_empty()) {
                first["subsets"] = json!(subsets);
            }
            (name.clone(), first)
        });
        json!({
            "commit": trial.case.commit(),
            "operator": fault.operator(),
            "site": fault.site(),
            "tests": trial.case.tests().len(),
            "recorded": trial.has_state,
            "failed": fault.failed().len(),
            "first_failure": Map::from_iter(first_failures),
        })
    })
}
