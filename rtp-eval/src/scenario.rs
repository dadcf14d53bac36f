//! The change that a scorer is shown for a case: the case's own, or that one hidden among the commits before it.

use std::collections::BTreeMap;

use rtp_core::{Mixture, Repository, Result, TestId};

use crate::{Case, Fault, Kind};

/// A case, and the project before and after its change.
pub(crate) struct Scenario {
    pub case: Case,
    pub before: Mixture,
    pub after: Mixture,
}

impl Scenario {
    pub fn of(case: &Case) -> Self {
        let (commit, parent, files) = (case.commit(), parent_of(case), case.files().to_vec());
        let (before, after) = match case.kind() {
            Kind::Revert => (commit, Mixture::of(commit).with_files_of(&parent, files)),
            Kind::Break => (parent.as_str(), Mixture::of(&parent).with_files_of(commit, files)),
            Kind::Mutation | Kind::Branch => (case.base().unwrap_or(&parent), Mixture::of(commit)),
        };
        Self { case: case.clone(), before: Mixture::of(before), after }
    }

    /// The faults of a single commit as those of the run of `length` commits that ends in it.
    ///
    /// The run's edits to the files of a fault's failing tests are left out, so that it is an old test which catches
    /// the fault. Faults that differ in those files become different scenarios.
    pub fn hidden(case: &Case, length: usize, repository: &Repository) -> Result<Vec<Self>> {
        let Some(base) = repository.start_of_run(case.commit(), length)? else { return Ok(Vec::new()) };
        let (commit, parent) = (case.commit(), parent_of(case));
        let tested = if case.kind() == Kind::Break { &parent } else { commit };
        let edited = repository.paths_that_differ(&base, tested)?;
        // A revert starts from its commit, so the files of that commit cannot also be as the base has them.
        let own = if case.kind() == Kind::Revert { repository.paths_that_differ(&parent, commit)? } else { Vec::new() };

        let mut groups: BTreeMap<Vec<String>, Vec<Fault>> = BTreeMap::new();
        for fault in case.detected() {
            let has_failure =
                |path: &str| fault.failed().iter().any(|&test| TestId::new(&case.tests()[test]).path() == path);
            let left_out = edited.iter().filter(|path| own.contains(path) || has_failure(path));
            groups.entry(left_out.cloned().collect()).or_default().push(fault.clone());
        }
        let scenario = |(left_out, faults)| Self {
            case: case.clone().with_branch(&base, length).with_faults(faults),
            before: Mixture::of(&base).with_files_of(tested, left_out),
            after: Self::of(case).after,
        };
        Ok(groups.into_iter().map(scenario).collect())
    }
}

fn parent_of(case: &Case) -> String {
    format!("{}^", case.commit())
}
