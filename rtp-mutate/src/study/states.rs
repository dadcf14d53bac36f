//! The recorded runs from before each change, one state folder a commit.
//!
//! A commit's mutants and its revert start from different code. Where it has both, the revert's
//! state is in `reverts/`. A break starts where the mutants do. A branch's state is in `bases/`, under its base.

use std::fs;
use std::path::Path;

use rtp_core::{StateDir, Workspace};
use rtp_eval::{Case, Kind};
use rtp_process::Commit;
use rtp_trace::{RunNotes, Store};

use crate::error::{Error, Result};

/// Names the commit whose code a state was recorded from.
const RECORDED_AT: &str = "recorded-at";
const REVERTS: &str = "reverts";
const BASES: &str = "bases";

/// The commit that the change of this case starts from.
pub(super) fn before<'a>(case: &'a Case, commit: &'a Commit) -> &'a str {
    match case.kind() {
        Kind::Revert => commit.id(),
        _ => case.base().unwrap_or(parent(commit)),
    }
}

pub(super) fn parent(commit: &Commit) -> &str {
    commit.parents().first().map_or(commit.id(), String::as_str)
}

fn holds(state: &Path, recorded_at: &str) -> bool {
    fs::read_to_string(state.join(RECORDED_AT)).is_ok_and(|at| at.trim() == recorded_at)
}

pub(super) fn has(states: &Path, case: &Case, commit: &Commit) -> bool {
    match case.base() {
        Some(base) => holds(&states.join(BASES).join(base), base),
        None => {
            [states, &states.join(REVERTS)].iter().any(|folder| holds(&folder.join(commit.id()), before(case, commit)))
        }
    }
}

/// Makes the state from the recorder's `spool`, whose files are in the languages of `workspace`. It appears whole or not at all.
pub(super) fn store(states: &Path, case: &Case, commit: &Commit, spool: &Path, workspace: &Workspace) -> Result<()> {
    StateDir::at(states).create()?;
    let draft = states.join(format!(".{}.draft", commit.id()));
    let _ = fs::remove_dir_all(&draft);
    Store::open(&draft)?.ingest_with(spool, &RunNotes::default(), workspace)?;
    StateDir::at(&draft).write(RECORDED_AT, before(case, commit).as_bytes())?;

    let (usual, aside) = (states.join(commit.id()), states.join(REVERTS).join(commit.id()));
    let replace = |from: &Path, to: &Path| {
        let _ = fs::remove_dir_all(to);
        let parent = fs::create_dir_all(to.parent().unwrap_or(states));
        parent.and_then(|()| fs::rename(from, to)).map_err(Error::at(to))
    };
    match (case.kind(), case.base()) {
        (_, Some(base)) => return replace(&draft, &states.join(BASES).join(base)),
        (Kind::Revert, _) if holds(&usual, parent(commit)) => return replace(&draft, &aside),
        (Kind::Mutation | Kind::Break, _) if holds(&usual, commit.id()) => replace(&usual, &aside)?,
        _ => {}
    }
    replace(&draft, &usual)
}

/// Copies the states under `from` that `to` lacks.
pub(super) fn copy(from: &Path, to: &Path) -> Result<()> {
    for inner in ["", REVERTS, BASES] {
        let states = fs::read_dir(from.join(inner)).into_iter().flatten().flatten();
        for state in states.filter(|state| state.path().join(RECORDED_AT).is_file()) {
            let (name, parent) = (state.file_name(), to.join(inner));
            if parent.join(&name).exists() || name.to_string_lossy().starts_with('.') {
                continue;
            }
            StateDir::at(to).create()?;
            let draft = parent.join(format!(".{}.draft", name.display()));
            let copy_files = || {
                fs::create_dir_all(&draft)?;
                for file in fs::read_dir(state.path())?.flatten().filter(|file| file.path().is_file()) {
                    fs::copy(file.path(), draft.join(file.file_name()))?;
                }
                fs::rename(&draft, parent.join(&name))
            };
            copy_files().map_err(Error::at(&draft))?;
        }
    }
    Ok(())
}
