//! The version of a project that a campaign is about, and how it gets its files and its environment.

use std::path::{Path, PathBuf};

use rtp_core::{Change, Repository, Snapshot};
use rtp_languages::Languages;
use rtp_languages::copy::Environments;
use rtp_languages::copy::{Environment, Version};
use rtp_process::{Checkout, Commit, Scratch};

use crate::error::Result;
use crate::mutant::Mutant;
use crate::options::Options;
use crate::sources;

/// A project as it is on disk, or as one commit has it.
#[derive(Clone, Debug)]
pub struct Subject {
    root: PathBuf,
    commit: Option<Commit>,
}

impl Subject {
    /// The project at `root` in the commit that `revision` names, or else its files on disk.
    pub fn new(root: &Path, revision: Option<&str>) -> Result<Self> {
        let commit = revision.map(|revision| find_commit(root, revision)).transpose()?;
        Ok(Self { root: root.to_owned(), commit })
    }

    /// The mutants of `change`, whose new side this is. It reads the changed files, and copies nothing.
    pub(super) fn mutants(&self, change: &Change, snapshot: &Snapshot, options: &Options) -> Result<Vec<Mutant>> {
        sources::mutants(change, snapshot, options, |path| match &self.commit {
            Some(commit) => Ok(commit.read(&self.root, path)?),
            None => sources::read_plain_file(&self.root, path),
        })
    }

    /// A copy to try the mutants of one group of languages in, and the environment for its tests: a new one if
    /// `environments` asks for that, and else an existing one.
    pub(super) fn prepare(
        &self,
        group: &Languages,
        environments: &Environments,
    ) -> Result<(Scratch, Box<dyn Environment>)> {
        let checkout = self.commit.as_ref().map(|commit| self.check_out(commit)).transpose()?;
        // The environment comes before the copy, because making one may generate files that the copy needs.
        let environment = if !environments.asks_for_new() || group.environment_maker().is_none() {
            group.environment(environments, Version::Project(&self.root))?
        } else if let Some((checkout, commit)) = checkout.as_ref().zip(self.commit.as_ref()) {
            group.environment(environments, Version::Commit(checkout, commit.date()))?
        } else {
            let head = find_commit(&self.root, "HEAD")?;
            group.environment(environments, Version::Commit(&self.check_out(&head)?, head.date()))?
        };
        let copy = checkout.map_or_else(|| Scratch::copy_of(&self.root), |checkout| checkout.copy())?;
        Ok((copy, environment))
    }

    fn check_out(&self, commit: &Commit) -> Result<Checkout> {
        let mut checkout = Checkout::of(&self.root)?;
        checkout.switch(commit.id())?;
        Ok(checkout)
    }
}

fn find_commit(root: &Path, revision: &str) -> Result<Commit> {
    Ok(Commit::find(root, &Repository::discover(root)?.resolve(revision)?)?)
}
