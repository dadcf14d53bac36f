//! The version of a project that a campaign is about, and how it gets its files and its environment.

use std::path::{Path, PathBuf};

use rtp_core::{Change, Repository, Snapshot};
use rtp_run::{Checkout, Commit, Environment, Environments, Scratch};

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
    pub fn mutants(&self, change: &Change, snapshot: &Snapshot, options: &Options) -> Result<Vec<Mutant>> {
        sources::mutants(change, snapshot, options, |path| match &self.commit {
            Some(commit) => Ok(commit.read(&self.root, path)?),
            None => sources::read_plain_file(&self.root, path),
        })
    }

    /// A copy to try mutants in, and the environment for its tests: a new one if `environments` asks for that,
    /// else that of the interpreter `python`, else the project's own.
    pub fn prepare(
        &self,
        options: &Options,
        environments: &Environments,
        python: Option<&str>,
    ) -> Result<(Scratch, Environment)> {
        if let Some(toolchains) = options.toolchains(None) {
            let copy = match &self.commit {
                Some(commit) => self.check_out(commit)?.copy()?,
                None => Scratch::copy_of(&self.root)?,
            };
            return Ok((copy, toolchains));
        }
        let existing = || python.map_or_else(|| Environment::of_project(&self.root), Environment::existing);
        // The environment comes before the copy, because making one may generate files that the copy needs.
        let Some(commit) = &self.commit else {
            let environment = if environments.asks_for_new() {
                let head = find_commit(&self.root, "HEAD")?;
                environments.for_checkout(&self.check_out(&head)?, head.date())?
            } else {
                existing()?
            };
            return Ok((Scratch::copy_of(&self.root)?, environment));
        };
        let checkout = self.check_out(commit)?;
        let environment = if environments.asks_for_new() {
            environments.for_checkout(&checkout, commit.date())?
        } else {
            existing()?
        };
        Ok((checkout.copy()?, environment))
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
