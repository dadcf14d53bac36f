//! The recorded runs from before each change, one state folder a commit.
//!
//! A commit's mutants and its revert start from different code. Where it has both, the revert's
//! state is in `reverts/`.

use std::fs;
use std::path::Path;

use rtp_core::StateDir;
use rtp_eval::Kind;
use rtp_run::Commit;
use rtp_trace::Store;

use crate::error::{Error, Result};

/// Names the commit whose code a state was recorded from.
const RECORDED_AT: &str = "recorded-at";
const REVERTS: &str = "reverts";

/// The commit that the change of this kind of case starts from.
pub(super) fn before(kind: Kind, commit: &Commit) -> &str {
    match (kind, commit.parents().first()) {
        (Kind::Mutation, Some(parent)) => parent,
        _ => commit.id(),
    }
}

fn holds(state: &Path, kind: Kind, commit: &Commit) -> bool {
    fs::read_to_string(state.join(RECORDED_AT)).is_ok_and(|at| at.trim() == before(kind, commit))
}

pub(super) fn has(states: &Path, kind: Kind, commit: &Commit) -> bool {
    [states, &states.join(REVERTS)].iter().any(|parent| holds(&parent.join(commit.id()), kind, commit))
}

/// Makes the state from the recorder's `spool`. It appears whole or not at all.
pub(super) fn store(states: &Path, kind: Kind, commit: &Commit, spool: &Path) -> Result<()> {
    StateDir::at(states).create()?;
    let draft = states.join(format!(".{}.draft", commit.id()));
    let _ = fs::remove_dir_all(&draft);
    Store::open(&draft)?.ingest(spool)?;
    StateDir::at(&draft).write(RECORDED_AT, before(kind, commit).as_bytes())?;

    let (usual, aside) = (states.join(commit.id()), states.join(REVERTS).join(commit.id()));
    let replace = |from: &Path, to: &Path| {
        let _ = fs::remove_dir_all(to);
        let parent = fs::create_dir_all(to.parent().unwrap_or(states));
        parent.and_then(|()| fs::rename(from, to)).map_err(Error::at(to))
    };
    match kind {
        Kind::Revert if holds(&usual, Kind::Mutation, commit) => return replace(&draft, &aside),
        Kind::Mutation if holds(&usual, Kind::Revert, commit) => replace(&usual, &aside)?,
        _ => {}
    }
    replace(&draft, &usual)
}

/// Copies the states under `from` that `to` lacks.
pub(super) fn copy(from: &Path, to: &Path) -> Result<()> {
    for inner in ["", REVERTS] {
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
