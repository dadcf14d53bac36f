//! Findings in the format of mutation-testing-report-schema, which Stryker's viewer reads.

use std::collections::{BTreeMap, BTreeSet};

use rtp_eval::Outcome;
use serde_json::{Value, json};

use super::{Findings, Verdict};

impl Findings {
    /// The findings as JSON, in version 2 of mutation-testing-report-schema.
    pub fn to_stryker_json(&self) -> String {
        let mut by_file: BTreeMap<&str, Vec<(usize, &Verdict)>> = BTreeMap::new();
        for (number, verdict) in self.verdicts.iter().enumerate() {
            by_file.entry(verdict.mutant.path()).or_default().push((number + 1, verdict));
        }
        let files = by_file.into_iter().map(|(path, verdicts)| {
            let mutants: Vec<Value> = verdicts.iter().map(|(id, one)| describe(*id, one)).collect();
            let source = verdicts[0].1.mutant.text();
            (path, json!({ "language": "python", "source": source, "mutants": mutants }))
        });

        let mut killers: BTreeMap<&str, Vec<Value>> = BTreeMap::new();
        for id in self.verdicts.iter().filter_map(Verdict::killer).collect::<BTreeSet<_>>() {
            let (file, name) = id.split_once("::").unwrap_or((id, id));
            killers.entry(file).or_default().push(json!({ "id": id, "name": name }));
        }
        let test_files = killers.into_iter().map(|(file, tests)| (file, json!({ "tests": tests })));

        let [setup, control, mutation] = self.phases.map(|time| time.as_millis());
        let report = json!({
            "schemaVersion": "2",
            "thresholds": { "high": 80, "low": 60 },
            "framework": { "name": "rtp", "version": env!("CARGO_PKG_VERSION") },
            "performance": { "setup": setup, "initialRun": control, "mutation": mutation },
            "files": Value::from_iter(files),
            "testFiles": Value::from_iter(test_files),
        });
        format!("{report:#}\n")
    }
}

fn describe(id: usize, verdict: &Verdict) -> Value {
    let mutant = &verdict.mutant;
    let [start, end] = mutant.corners().map(|(line, column)| json!({ "line": line, "column": column }));
    let mut described = json!({
        "id": id.to_string(),
        "mutatorName": mutant.operator(),
        "replacement": mutant.replacement(),
        "location": { "start": start, "end": end },
        "duration": verdict.duration.as_millis(),
        "testsCompleted": verdict.tests_run,
        "status": match verdict.outcome {
            Outcome::Killed => "Killed",
            Outcome::Survived if verdict.tests_run == 0 => "NoCoverage",
            Outcome::Survived => "Survived",
            Outcome::TimedOut => "Timeout",
            _ => "RuntimeError",
        },
    });
    if let Some(killer) = verdict.killer() {
        described["killedBy"] = json!([killer]);
    }
    if !verdict.detail.is_empty() {
        described["statusReason"] = json!(verdict.detail);
    }
    described
}
