//! Verdicts that carry over from one campaign to the next.
//!
//! A verdict is kept with a stamp of the passes of the tests that decided it. For as long as those very passes
//! carry over, the tests have the inputs that they had then, and the mutant's code is among those.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{Hash, Hasher};
use std::path::Path;

use rtp_core::{Snapshot, StateDir, TestId};
use rtp_engine::Affected;
use rtp_eval::Outcome;
use serde::{Deserialize, Serialize};

use super::findings::{Findings, Verdict};
use crate::error::Result;
use crate::mutant::Mutant;

const FILE: &str = "cache/verdicts.json";

/// The verdicts of a project's last campaign, and the passes that hold today.
#[derive(Debug)]
pub struct KeptVerdicts {
    state: StateDir,
    snapshot: Snapshot,
    /// For each test that is not affected, the run in which it passed.
    runs: BTreeMap<String, u64>,
    /// The stamp of all tests, if none is affected.
    suite: Option<u64>,
    verdicts: HashMap<u64, KeptVerdict>,
}

#[derive(Debug, Serialize, Deserialize)]
struct KeptVerdict {
    outcome: Outcome,
    killer: Option<String>,
    detail: String,
    tests: Vec<String>,
    /// The stamp of its killer, or else of its tests.
    stamp: Option<u64>,
    suite: Option<u64>,
    had_all_tests: bool,
}

impl KeptVerdicts {
    /// Those of the project at `root`. It is `None` if no test has a pass that holds.
    pub fn read(root: &Path, snapshot: &Snapshot, affected: &Affected) -> Option<Self> {
        let runs = BTreeMap::from_iter(affected.carried_runs().map(|(id, run)| (id.to_owned(), run)));
        let (state, suite) = (StateDir::locate(root), affected.spares_all().then(|| hash_of(&runs)));
        let text = std::fs::read(state.path().join(FILE)).unwrap_or_default();
        let verdicts = serde_json::from_slice(&text).unwrap_or_default();
        (!runs.is_empty()).then(|| Self { state, snapshot: snapshot.clone(), runs, suite, verdicts })
    }

    /// Keeps a campaign's verdicts in place of the earlier ones. `affected` is from after the campaign, so that an edit
    /// from before the project was copied shows.
    pub fn replace(mut self, findings: &Findings, affected: &Affected, had_all_tests: bool) -> Result<()> {
        let still_hold: HashMap<&str, u64> = affected.carried_runs().collect();
        self.runs.retain(|id, run| still_hold.get(id.as_str()) == Some(run));
        let suite = self.suite.filter(|suite| affected.spares_all() && *suite == hash_of(&self.runs));
        let mut kept = HashMap::new();
        for verdict in findings.verdicts().iter().filter(|verdict| verdict.outcome != Outcome::Untested) {
            let Verdict { mutant, outcome, killer, detail, tests, .. } = verdict.clone();
            let stamp = self.stamp(killer.as_ref().map_or(&tests[..], std::slice::from_ref));
            let verdict = KeptVerdict { outcome, killer, detail, tests, stamp, suite, had_all_tests };
            kept.extend(self.key_of(&mutant).map(|key| (key, verdict)));
        }
        Ok(self.state.write(FILE, &serde_json::to_vec(&kept).unwrap_or_default())?)
    }

    /// A verdict that needs no control run. Any affected test might by now reach a mutant that none has noticed.
    pub(super) fn certain(&self, mutant: &Mutant, all_tests: bool) -> Option<Verdict> {
        let kept = self.verdicts.get(&self.key_of(mutant)?)?;
        let holds = match &kept.killer {
            Some(killer) => kept.stamp.is_some() && kept.stamp == self.stamp(std::slice::from_ref(killer)),
            None => kept.suite.is_some() && kept.suite == self.suite && (kept.had_all_tests || !all_tests),
        };
        holds.then(|| kept.verdict_of(mutant))
    }

    /// The verdict that the `tests` which reach a mutant today would give, if they have given it before.
    pub(super) fn by_tests(&self, mutant: &Mutant, tests: &[&str]) -> Option<Verdict> {
        let kept = self.verdicts.get(&self.key_of(mutant)?).filter(|kept| kept.killer.is_none())?;
        let deciding = if kept.outcome == Outcome::Survived { self.stamp(tests) } else { self.stamp(&kept.tests) };
        (deciding.is_some() && deciding == kept.stamp).then(|| kept.verdict_of(mutant))
    }

    /// `None` if there is no test, or if one is affected.
    fn stamp(&self, tests: &[impl AsRef<str>]) -> Option<u64> {
        let passes: Option<BTreeSet<_>> = tests.iter().map(|id| self.runs.get_key_value(id.as_ref())).collect();
        passes.filter(|passes| !passes.is_empty()).map(|passes| hash_of(&passes))
    }

    /// It stays the same under edits outside the definition that holds the mutant.
    fn key_of(&self, mutant: &Mutant) -> Option<u64> {
        let file = self.snapshot.file(mutant.path()).filter(|file| file.text() == mutant.text())?;
        let tested = self.runs.keys().find_map(|id| self.snapshot.file(TestId::new(id).path())?.language());
        // The passes are those of one runner, and say nothing of another language.
        if file.language() != tested {
            return None;
        }
        let [(line, column), _] = mutant.corners();
        let around = file.definition_at(line as u32).unwrap_or_else(|| file.module());
        let place = (around.qualified_name(), line.checked_sub(*around.lines().start() as usize)?, column);
        Some(hash_of(&(mutant.path(), around.source(), place, mutant.original(), mutant.replacement())))
    }
}

impl KeptVerdict {
    fn verdict_of(&self, mutant: &Mutant) -> Verdict {
        let (killer, detail, tests) = (self.killer.clone(), self.detail.clone(), self.tests.clone());
        Verdict { killer, detail, tests, is_carried: true, ..Verdict::new(mutant, self.outcome) }
    }
}

fn hash_of(value: &impl Hash) -> u64 {
    let mut hasher = xxhash_rust::xxh3::Xxh3::new();
    value.hash(&mut hasher);
    hasher.finish()
}
