//! The guards: what each test did before, and whether a version of it still does.

use std::collections::{BTreeMap, BTreeSet};

use crate::language::{Branch, Guard, Language, MutantSite, Observation, Outcome, Trial};
use crate::source::Parsed;
use crate::version::{Derived, Version};
use crate::words::count;
use crate::{Error, Result};

/// What one test did before it was edited.
#[derive(Default)]
pub(crate) struct Baseline {
    /// When it ran alone, with what both of two runs covered.
    pub alone: Observation,
    /// When the whole file ran, unless two runs disagreed.
    pub in_file: Option<Outcome>,
    /// Why nothing can be checked against it, as the end of "it ...".
    pub unusable: Option<String>,
    pub killed: BTreeSet<usize>,
    /// Why some of the code that it runs has no mutants, so that other data might weaken it unseen.
    pub unmutated: Option<String>,
    /// The mutants that every version is tried against, because one version let them live.
    pub watched: BTreeSet<usize>,
}

/// What became of the versions of one test that were tried together.
#[derive(Default)]
pub(crate) struct Verdict {
    /// The first that held, with its index.
    pub accepted: Option<(usize, Derived)>,
    /// Why others did not, by index, as the end of "it ...".
    pub refusals: BTreeMap<usize, String>,
}

pub(crate) struct Checker {
    language: &'static dyn Language,
    /// Without one, everything that parses is accepted.
    guard: Option<Box<dyn Guard>>,
    pub baselines: Vec<Baseline>,
    pub mutants: Option<Vec<MutantSite>>,
}

/// A version that is still in the running: its group, its index there, and its code.
type Runner = (usize, usize, Derived);

impl Checker {
    pub fn new(
        language: &'static dyn Language,
        guard: Option<Box<dyn Guard>>,
        path: &str,
        parsed: &Parsed,
    ) -> Result<Self> {
        let mut baselines: Vec<Baseline> = parsed.file.tests.iter().map(|_| Baseline::default()).collect();
        let Some(mut guard) = guard else { return Ok(Self { language, guard, baselines, mutants: None }) };
        let first = guard.run_file(&parsed.text, &parsed.file)?;
        if let Some(Outcome::Broken(reason)) = first.first()
            && first.iter().all(|outcome| matches!(outcome, Outcome::Broken(_)))
        {
            return Err(Error::Control { path: path.to_owned(), reason: format!("it {reason}") });
        }
        let second = guard.run_file(&parsed.text, &parsed.file)?;
        let trials = trials_of(parsed, 0..baselines.len());
        let mut alone = guard.run(&[trials.clone(), trials].concat(), None)?;
        let again = alone.split_off(baselines.len().min(alone.len()));
        let runs = first.into_iter().zip(second).zip(alone.into_iter().zip(again));
        for (baseline, ((first, second), (mut alone, again))) in baselines.iter_mut().zip(runs) {
            baseline.unusable = match &alone.outcome {
                Outcome::Broken(reason) => Some(reason.clone()),
                outcome if *outcome != again.outcome || first != second => Some("is flaky".to_owned()),
                _ => None,
            };
            baseline.in_file = Some(first).filter(|first| *first == second);
            alone.branches.retain(|branch| again.branches.contains(branch));
            baseline.alone = alone;
        }
        Ok(Self { language, guard: Some(guard), baselines, mutants: None })
    }

    pub fn is_verified(&self) -> bool {
        self.guard.is_some()
    }

    /// Tries each group's versions, which are of one test, for the first that holds.
    pub fn attempt(&mut self, groups: &[Vec<Version<'_>>]) -> Result<Vec<Verdict>> {
        let mut verdicts: Vec<Verdict> = groups.iter().map(|_| Verdict::default()).collect();
        let versions: Vec<(usize, usize)> = groups
            .iter()
            .enumerate()
            .flat_map(|(group, all)| (0..all.len()).map(move |index| (group, index)))
            .collect();
        let probing = |&(group, index): &(usize, usize)| {
            let version: &Version<'_> = &groups[group][index];
            Trial { test: version.test, code: version.code_with_probes(self.language) }
        };
        let probing: Vec<Trial> = versions.iter().map(probing).collect();
        let mut probed = self.run(&probing, None)?.into_iter();
        let mut running: Vec<Runner> = Vec::new();
        for (group, index) in versions {
            let version = &groups[group][index];
            let derived = match probed.next() {
                Some(seen) => self.judge(version.test, &seen).and_then(|()| version.derive(self.language, &seen)),
                None => version.guess(self.language),
            };
            match derived {
                Ok(derived) => running.push((group, index, derived)),
                Err(reason) => drop(verdicts[group].refusals.insert(index, reason)),
            }
        }

        let test_of = |runner: &Runner| groups[runner.0][runner.1].test;
        let trial = |runner: &Runner| Trial { test: test_of(runner), code: runner.2.code.clone() };
        let watched: BTreeSet<usize> =
            running.iter().flat_map(|it| &self.baselines[test_of(it)].watched).copied().collect();
        for mutant in watched {
            let facing = || running.iter().filter(|runner| self.baselines[test_of(runner)].watched.contains(&mutant));
            let (trials, places): (Vec<_>, Vec<_>) =
                facing().map(|runner| (trial(runner), (runner.0, runner.1))).unzip();
            for ((group, index), seen) in places.into_iter().zip(self.run(&trials, Some(mutant))?) {
                if !is_failure(&seen.outcome) {
                    verdicts[group]
                        .refusals
                        .insert(index, format!("no longer kills the mutant at {}", self.describe(mutant)));
                }
            }
            running.retain(|(group, index, _)| !verdicts[*group].refusals.contains_key(index));
        }

        // Mostly the first of a group holds, so the rest wait for its result.
        let mut groups_seen = BTreeSet::new();
        let (first, rest): (Vec<_>, Vec<_>) = running.into_iter().partition(|runner| groups_seen.insert(runner.0));
        for mut wave in [first, rest] {
            wave.retain(|runner| verdicts[runner.0].accepted.is_none());
            let twice: Vec<Trial> = wave.iter().flat_map(|runner| [trial(runner), trial(runner)]).collect();
            let mut seen = self.run(&twice, None)?.into_iter();
            for runner in wave {
                let both = [seen.next(), seen.next()];
                match both.iter().flatten().try_for_each(|seen| self.judge(test_of(&runner), seen)) {
                    Ok(()) => drop(verdicts[runner.0].accepted.get_or_insert((runner.1, runner.2))),
                    Err(reason) => drop(verdicts[runner.0].refusals.insert(runner.1, reason)),
                }
            }
        }
        Ok(verdicts)
    }

    /// No observations at all, if there is no guard.
    fn run(&mut self, trials: &[Trial], mutant: Option<usize>) -> Result<Vec<Observation>> {
        match &mut self.guard {
            Some(guard) if !trials.is_empty() => guard.run(trials, mutant),
            _ => Ok(Vec::new()),
        }
    }

    fn judge(&self, test: usize, seen: &Observation) -> Result<(), String> {
        let before = &self.baselines[test].alone;
        let lost = before.branches.difference(&seen.branches).count();
        if seen.outcome != before.outcome {
            Err(match &seen.outcome {
                Outcome::Passed => "passes, which it did not".to_owned(),
                Outcome::Expected(cause) | Outcome::Failed(cause) => format!("fails with {cause}"),
                Outcome::Skipped => "is skipped".to_owned(),
                Outcome::Broken(reason) => reason.clone(),
            })
        } else if lost > 0 {
            Err(format!("loses {}", count(lost, "branch", "branches")))
        } else if seen.reached < before.reached {
            Err(format!("no longer reaches {}", count(before.reached - seen.reached, "assertion", "assertions")))
        } else {
            Ok(())
        }
    }

    /// The tests that end otherwise than before when this version of the whole file runs.
    pub fn tests_with_changed_outcome(&mut self, parsed: &Parsed) -> Result<Vec<usize>> {
        let Some(guard) = &mut self.guard else { return Ok(Vec::new()) };
        let outcomes = guard.run_file(&parsed.text, &parsed.file)?;
        let differs =
            |test: &usize| self.baselines[*test].in_file.as_ref().is_some_and(|was| outcomes.get(*test) != Some(was));
        Ok((0..self.baselines.len()).filter(differs).collect())
    }

    /// What the tests covered before, and how much of that they cover now.
    pub fn branches(&mut self, parsed: &Parsed) -> Result<[usize; 2]> {
        let before = self.covered();
        let seen = self.run(&trials_of(parsed, 0..self.baselines.len()), None)?;
        let after: BTreeSet<Branch> = seen.into_iter().flat_map(|seen| seen.branches).collect();
        Ok([before.len(), before.intersection(&after).count()])
    }

    fn covered(&self) -> BTreeSet<Branch> {
        let usable = self.baselines.iter().filter(|baseline| baseline.unusable.is_none());
        usable.flat_map(|baseline| &baseline.alone.branches).copied().collect()
    }

    /// Finds the mutants of the covered code, and which of them each test kills.
    pub fn find_mutants(&mut self, original: &Parsed) -> Result<()> {
        let covered = self.covered();
        let Some(guard) = &mut self.guard else { return Ok(()) };
        self.mutants = Some(guard.mutants(&covered)?);
        for baseline in &mut self.baselines {
            baseline.unmutated = guard.unmutated(&baseline.alone.branches);
        }
        let mut pairs = Vec::new();
        for (test, Baseline { alone, unusable, .. }) in self.baselines.iter().enumerate() {
            let mutants =
                self.mutants.iter().flatten().enumerate().filter(|_| unusable.is_none() && !is_failure(&alone.outcome));
            let reached = mutants.filter(|(_, site)| !site.branches.is_disjoint(&alone.branches));
            pairs.extend(reached.map(|(mutant, _)| (mutant, test)));
        }
        for (mutant, test) in self.kills(original, pairs)? {
            self.baselines[test].killed.insert(mutant);
        }
        Ok(())
    }

    /// For each of `tests`, the mutants that it killed and that this version of it does not.
    pub fn survivors(&mut self, parsed: &Parsed, tests: &[usize]) -> Result<Vec<BTreeSet<usize>>> {
        let pairs =
            tests.iter().flat_map(|&test| self.baselines[test].killed.iter().map(move |&mutant| (mutant, test)));
        let kills = self.kills(parsed, pairs.collect())?;
        let lost = |&test: &usize| {
            self.baselines[test].killed.iter().copied().filter(|&mutant| !kills.contains(&(mutant, test))).collect()
        };
        Ok(tests.iter().map(lost).collect())
    }

    /// The pairs of a mutant and a test in which the test fails.
    fn kills(&mut self, parsed: &Parsed, mut pairs: Vec<(usize, usize)>) -> Result<BTreeSet<(usize, usize)>> {
        pairs.sort_unstable();
        let mut kills = BTreeSet::new();
        for pairs in pairs.chunk_by(|left, right| left.0 == right.0) {
            let seen = self.run(&trials_of(parsed, pairs.iter().map(|(_, test)| *test)), Some(pairs[0].0))?;
            kills.extend(pairs.iter().zip(seen).filter(|(_, seen)| is_failure(&seen.outcome)).map(|(pair, _)| *pair));
        }
        Ok(kills)
    }

    fn describe(&self, mutant: usize) -> &str {
        self.mutants.as_ref().map_or("", |mutants| &mutants[mutant].description)
    }
}

fn is_failure(outcome: &Outcome) -> bool {
    matches!(outcome, Outcome::Failed(_) | Outcome::Broken(_))
}

fn trials_of(parsed: &Parsed, tests: impl Iterator<Item = usize>) -> Vec<Trial> {
    tests.map(|test| Trial { test, code: parsed.code(test).to_owned() }).collect()
}
