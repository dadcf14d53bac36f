//! The result of an evaluation: each scorer's figures on each dataset, and the ways to show them.

mod cells;
mod html;
mod json;
mod plots;
mod profile;
mod subsets;
mod text;
mod trial;

use std::collections::BTreeSet;
use std::sync::Arc;

pub(crate) use subsets::subset_outcomes;
pub(crate) use trial::{Attempt, Sizes, Trial};

use crate::bootstrap::{Estimate, estimate};
use crate::metrics::{mean, median};
use crate::{Detection, Kind, Metric};

/// How each scorer did. Faults of different kinds, or among different numbers of commits, are never averaged together.
#[derive(Clone, Debug)]
pub struct Report {
    scorers: Vec<String>,
    groups: Vec<Group>,
}

/// The faults of one [`Kind`] in one dataset, or the mean over several such.
#[derive(Clone, Debug)]
pub struct Group {
    dataset: Option<String>,
    kind: Kind,
    length: usize,
    scorers: Vec<String>,
    /// One list for each dataset.
    trials: Vec<Arc<[Trial]>>,
}

impl Report {
    pub(crate) fn new(scorers: Vec<String>, datasets: &[(String, Vec<Trial>)]) -> Self {
        let mut groups = Vec::new();
        let sort_of = |trial: &Trial| (trial.case.length(), trial.case.kind());
        for (length, kind) in BTreeSet::from_iter(datasets.iter().flat_map(|(_, trials)| trials).map(sort_of)) {
            let group = |dataset, trials| Group { dataset, kind, length, scorers: scorers.clone(), trials };
            let mut all = Vec::new();
            for (name, trials) in datasets {
                let trials: Arc<[Trial]> =
                    trials.iter().filter(|trial| sort_of(trial) == (length, kind)).cloned().collect();
                if !trials.is_empty() {
                    groups.push(group(Some(name.clone()), vec![trials.clone()]));
                    all.push(trials);
                }
            }
            if all.len() > 1 {
                groups.push(group(None, all));
            }
        }
        Self { scorers, groups }
    }

    /// The scorers' names, in the order in which they were given.
    pub fn scorers(&self) -> &[String] {
        &self.scorers
    }

    /// For each kind of fault, single commits first: each dataset that has some, and the mean if there are several.
    pub fn groups(&self) -> &[Group] {
        &self.groups
    }

    /// The groups that are not means, each with its trials.
    fn datasets(&self) -> impl Iterator<Item = (&Group, &[Trial])> {
        self.groups.iter().filter(|group| group.dataset.is_some()).map(|group| (group, &*group.trials[0]))
    }
}

impl Group {
    /// The dataset's name; `None` for the mean over datasets.
    pub fn dataset(&self) -> Option<&str> {
        self.dataset.as_deref()
    }

    /// What kind its faults are.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// How many commits each of its changes holds.
    pub fn length(&self) -> usize {
        self.length
    }

    /// How many commits have a fault that some test detects.
    pub fn commits(&self) -> usize {
        self.trials.iter().map(|trials| trials.len()).sum()
    }

    /// How many faults some test detects.
    pub fn faults(&self) -> usize {
        self.trials.iter().flat_map(|trials| trials.iter()).map(|trial| trial.case.detected().count()).sum()
    }

    /// A scorer's figure; `None` if no scorer has that name.
    pub fn estimate(&self, scorer: &str, metric: Metric) -> Option<Estimate> {
        Some(self.figure(self.position(scorer)?, metric))
    }

    /// The figure of `scorer` less that of `other`, fault by fault, so that what makes a commit hard for both cancels.
    pub fn difference(&self, scorer: &str, other: &str, metric: Metric) -> Option<Estimate> {
        Some(self.paired_difference(self.position(scorer)?, self.position(other)?, metric))
    }

    fn position(&self, scorer: &str) -> Option<usize> {
        self.scorers.iter().position(|name| name == scorer)
    }

    fn figure(&self, scorer: usize, metric: Metric) -> Estimate {
        self.resample(|trial, fault| trial.attempts[scorer].detections[fault].value(metric))
    }

    fn paired_difference(&self, scorer: usize, other: usize, metric: Metric) -> Estimate {
        self.resample(|trial, fault| {
            let value = |scorer: usize| trial.attempts[scorer].detections[fault].value(metric);
            value(scorer) - value(other)
        })
    }

    fn resample(&self, value: impl Fn(&Trial, usize) -> f64) -> Estimate {
        let tally = |trial: &Trial| (0..trial.case.detected().count()).map(|fault| value(trial, fault)).collect();
        let datasets: Vec<Vec<_>> = self.trials.iter().map(|trials| trials.iter().map(tally).collect()).collect();
        estimate(&datasets)
    }

    fn median_rank(&self, scorer: usize) -> f64 {
        mean(self.trials.iter().map(|trials| median(detections(trials, scorer).map(|found| found.rank() as f64))))
    }

    fn ranking_seconds(&self, scorer: usize) -> f64 {
        let seconds = |trial: &Trial| trial.attempts[scorer].ranking.as_secs_f64();
        mean(self.trials.iter().map(|trials| mean(trials.iter().map(seconds))))
    }

    fn noun(&self) -> String {
        let noun = match self.kind {
            Kind::Mutation => "mutants",
            Kind::Revert => "reverts",
            Kind::Break => "breaks",
            Kind::Branch => return format!("branches of {}", self.length),
        };
        if self.length > 1 { format!("{noun} among {}", self.length) } else { noun.to_owned() }
    }

    /// A short heading that tells it from every other group.
    fn title(&self) -> String {
        match &self.dataset {
            Some(name) if name.contains(&self.noun()) => name.clone(),
            Some(name) => format!("{name}, {}", self.noun()),
            None => format!("mean of {} datasets, {}", self.trials.len(), self.noun()),
        }
    }

    fn size(&self) -> String {
        let counted = |count, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        format!("{} in {}", counted(self.faults(), "fault"), counted(self.commits(), "commit"))
    }
}

fn detections(trials: &[Trial], scorer: usize) -> impl Iterator<Item = &Detection> {
    trials.iter().flat_map(move |trial| &trial.attempts[scorer].detections)
}
