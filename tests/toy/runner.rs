//! A runner for the toy language, and whole runs with it. A toy test fails if the function that it names says
//! `broken` or 42 in its first line.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use rtp::trace::Records;
use rtp::{
    Batch, Cancel, Change, Collection, Ending, Error, Failure, Outcome, Result, RunEvent, RunOptions, Runner,
    ScorerOptions, Session, StateDir, TestId, Workspace,
};
use tempfile::TempDir;

use crate::language::Toy;

const FILES: [&str; 3] = ["cart.toy", "post.toy", "tax.toy"];
pub const TAX: &str = "fn gross\n    net times 19\ntest gross\n    gross\n";

pub struct ToyRunner {
    pub root: PathBuf,
    /// Gets the ids that each batch has found.
    pub collections: Option<Sender<Vec<String>>>,
}

impl ToyRunner {
    fn read(&self, path: &str) -> Result<String> {
        fs::read_to_string(self.root.join(path)).map_err(Error::other)
    }
}

impl Runner for ToyRunner {
    fn run(&mut self, batch: &mut Batch<'_>) -> Result<()> {
        let mut ids = Vec::new();
        for path in batch.files().map_or(FILES.map(String::from).to_vec(), <[String]>::to_vec) {
            let text = self.read(&path)?;
            ids.extend(text.lines().filter_map(|line| Some(format!("{path}::{}", line.strip_prefix("test ")?))));
        }
        if let Some(collections) = &self.collections {
            collections.send(ids.clone()).map_err(Error::other)?;
        }

        for &index in batch.order(&Collection::of(&ids))?.tests() {
            if batch.should_stop() {
                break;
            }
            let id = TestId::new(&ids[index]);
            batch.started(id.as_str());
            let (text, head) = (self.read(id.path())?, format!("fn {}", id.name()));
            let body = text.lines().skip_while(|line| *line != head).nth(1).unwrap_or_default();
            let is_broken = body.contains("broken") || body.contains("42");
            if is_broken {
                batch.failed(Failure::new(id.as_str(), "its function is broken"));
            }
            let outcome = if is_broken { Outcome::Failed } else { Outcome::Passed };
            batch.finished(id.as_str(), outcome, Duration::from_millis(7));
        }
        Ok(())
    }
}

/// A project whose last file has just been broken, and that change.
pub fn broken_shop() -> (TempDir, Change) {
    let folder = tempfile::tempdir().unwrap();
    let broken = TAX.replace("net", "broken net");
    let texts = ["fn total\n    sum\ntest total\n    total\n", "fn stamp\n    lick\ntest stamp\n    stamp\n", &broken];
    for (path, text) in FILES.iter().zip(texts) {
        fs::write(folder.path().join(path), text).unwrap();
    }
    (folder, Change::from_texts([("tax.toy", Some(TAX), Some(&*broken))]))
}

fn session(root: &Path, collections: Sender<Vec<String>>) -> Session {
    let workspace = Workspace::open(root).with_language(Toy);
    let auto = |_: &Workspace| rtp::scorer("auto", &ScorerOptions::new()).map_err(Error::other);
    Session::new(root, workspace, auto)
        .unwrap()
        .with_runner(ToyRunner { root: root.to_owned(), collections: Some(collections) })
}

#[test]
fn the_best_test_runs_first_and_every_outcome_is_recorded() {
    let ((folder, change), (sender, collections), cancel) = (broken_shop(), channel(), Cancel::new());
    let mut session = session(folder.path(), sender);
    let change = session.workspace().outline_change(change);
    let plan = session.plan(change, RunOptions::new().with_reasons(true), &cancel).unwrap();
    let mut failures = Vec::new();
    let summary = session.run(plan, &cancel, |event, progress| {
        if let RunEvent::Failed(failure) = event {
            failures.push((failure.id().to_owned(), progress.passed(), !failure.reasons().is_empty()));
        }
    });

    let summary = summary.unwrap();
    assert_eq!(failures, [("tax.toy::gross".to_owned(), 0, true)]);
    assert_eq!((summary.ending(), summary.progress().passed(), summary.is_success()), (&Ending::Complete, 2, false));
    let collections = Vec::from_iter(collections.try_iter());
    assert_eq!(collections, [["cart.toy::total", "post.toy::stamp", "tax.toy::gross"]]);
    let records = Records::open(StateDir::locate(folder.path()).path());
    assert_eq!(records.duration("post.toy::stamp"), Some(Duration::from_millis(7)));
}

#[test]
fn a_limit_says_what_it_left_out() {
    let ((folder, change), (sender, _collections), cancel) = (broken_shop(), channel(), Cancel::new());
    let mut session = session(folder.path(), sender);
    let change = session.workspace().outline_change(change);
    let plan = session.plan(change, RunOptions::new().with_max_failures(1), &cancel).unwrap();
    let summary = session.run(plan, &cancel, |_, _| {}).unwrap();
    assert_eq!(summary.ending(), &Ending::MaxFailures);
    let mut left_out = Vec::from_iter(summary.progress().not_run_ids());
    left_out.sort();
    assert_eq!(left_out, ["cart.toy::total", "post.toy::stamp"]);
}
