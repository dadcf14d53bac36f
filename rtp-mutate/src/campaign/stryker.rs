//! Findings in the format of mutation-testing-report-schema, which Stryker's viewer reads.

use std::collections::{BTreeMap, BTreeSet};

use rtp_core::TestId;
use rtp_eval::Outcome;
use serde_json::{Value, json};

use super::findings::{Findings, Verdict};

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
            (path, json!({ "language": verdicts[0].1.mutant.language, "source": source, "mutants": mutants }))
        });

        let mut tests: BTreeMap<&str, Vec<Value>> = BTreeMap::new();
        let ran: BTreeSet<&String> = self.verdicts.iter().flat_map(Verdict::tests).collect();
        for id in ran.into_iter().map(|id| TestId::new(id)) {
            let name = match (id.name(), id.case()) {
                ("", _) => id.to_string(),
                (name, None) => name.to_owned(),
                (name, Some(case)) => format!("{name}[{case}]"),
            };
            tests.entry(id.path()).or_default().push(json!({ "id": id.as_str(), "name": name }));
        }
        let test_files = tests.into_iter().map(|(file, tests)| (file, json!({ "tests": tests })));

        let [setup, control, mutation] =
            [self.times.copying, self.times.control, self.times.mutants].map(|time| time.as_millis());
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
        "testsCompleted": verdict.tests_run(),
        "status": match verdict.outcome {
            Outcome::Killed => "Killed",
            Outcome::Survived if verdict.tests.is_empty() => "NoCoverage",
            Outcome::Survived => "Survived",
            // The schema's `Pending` and `Ignored` would leave the score at 100%, and this lowers it.
            Outcome::Untested => "NoCoverage",
            Outcome::TimedOut => "Timeout",
            Outcome::NotCompiled => "CompileError",
            _ => "RuntimeError",
        },
    });
    if let Some(killer) = verdict.killer() {
        described["killedBy"] = json!([killer]);
    }
    if !verdict.was_noticed() {
        described["coveredBy"] = json!(verdict.tests);
    }
    if verdict.outcome == Outcome::Untested {
        described["statusReason"] = json!(format!("untested: {}", verdict.detail));
    } else if !verdict.detail.is_empty() {
        described["statusReason"] = json!(verdict.detail);
    }
    described
}
