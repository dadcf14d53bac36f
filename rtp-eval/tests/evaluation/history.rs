//! A real repository in which each commit edits one module, and a dataset in which that module's test fails.

use std::fs;
use std::process::Command;
use std::time::Duration;

use rtp_core::{Query, Scorer, Scores};
use rtp_eval::{Case, Dataset, Fault, Kind, Outcome, Site, Subject};
use tempfile::TempDir;

pub const MODULES: usize = 20;

pub struct History {
    pub dir: TempDir,
    /// Oldest first. Commit `n` edits module `n`.
    pub commits: Vec<String>,
}

pub fn module(number: usize) -> String {
    format!("m{number:02}.py")
}

impl History {
    pub fn new(commits: usize) -> Self {
        let dir = TempDir::new().unwrap();
        let git = |arguments: &[&str]| {
            let mut git = Command::new("git");
            git.current_dir(&dir).env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
            git.args(["-c", "user.name=Test", "-c", "user.email=test@example.org"]);
            let output = git.args(arguments).output().unwrap();
            assert!(output.status.success(), "{output:?}");
            String::from_utf8(output.stdout).unwrap()
        };
        let write = |path: &str, text: &str| fs::write(dir.path().join(path), text).unwrap();
        for number in 0..MODULES {
            write(&module(number), "VALUE = 1\n");
            write(&format!("test_{}", module(number)), &format!("def test_value():\n\n    assert {number}\n"));
        }
        git(&["init", "-q"]);
        git(&["add", "-A"]);
        git(&["commit", "-q", "-m", "start"]);
        for number in 0..commits {
            write(&module(number), "VALUE = 2\n");
            git(&["commit", "-q", "-a", "-m", "a telltale message"]);
        }
        let commits = git(&["rev-list", "--reverse", "HEAD"]).lines().skip(1).map(str::to_owned).collect();
        Self { dir, commits }
    }

    /// A case with no faults yet. Each test takes 10 ms.
    pub fn case(&self, kind: Kind, number: usize) -> Case {
        let test = |number| (format!("test_{}::test_value", module(number)), Duration::from_millis(10));
        Case::new(kind, &self.commits[number])
            .with_date(format!("2020-01-{:02}", number + 1))
            .with_tests((0..MODULES).map(test))
    }

    /// Newest first, as a study writes it. `failing` gives the test that fails for each commit.
    pub fn mutants(&self, failing: impl Fn(usize) -> usize) -> Vec<Case> {
        let case = |number| {
            let fault = |outcome, failed: &[usize]| {
                Fault::mutant("number", Site::new(module(number), 1, 8..9, "42"), outcome, failed.to_vec())
            };
            self.case(Kind::Mutation, number)
                .with_faults([fault(Outcome::Survived, &[]), fault(Outcome::Killed, &[failing(number)])])
        };
        (0..self.commits.len()).rev().map(case).collect()
    }

    pub fn revert(&self, number: usize) -> Case {
        self.case(Kind::Revert, number)
            .with_files([module(number)])
            .with_faults([Fault::revert(Outcome::Killed, [number])])
    }

    pub fn subject(&self, name: &str, cases: Vec<Case>) -> Subject {
        Subject::new(Dataset::new(name, cases).unwrap(), &self.dir).unwrap()
    }
}

/// A scorer from a closure.
pub struct Given<F>(pub &'static str, pub F);

impl<F: Fn(&Query<'_>) -> rtp_core::Result<Scores> + Send + Sync> Scorer for Given<F> {
    fn name(&self) -> &str {
        self.0
    }

    fn score(&self, query: &Query<'_>) -> rtp_core::Result<Scores> {
        self.1(query)
    }
}

/// Puts first the test that is named after the changed module.
pub fn namesake() -> impl Scorer {
    Given("namesake", |query: &Query<'_>| {
        let changed = query.change().files()[0].path();
        Ok(query.candidates().iter().map(|test| f64::from(test.id().contains(changed))).collect())
    })
}
