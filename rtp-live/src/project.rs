//! A workspace and its scorer, kept in step with the saves.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use rtp_core::{
    Cancel, Change, Error, Event, Prepare, Query, Ranking, Repository, Result, Scorer, Snapshot, StateDir, Workspace,
};

use crate::Options;
use crate::saves::Save;

const SETTINGS: [&str; 2] = ["rtp.toml", "pyproject.toml"];

pub(crate) struct Project {
    pub options: Arc<Options>,
    pub workspace: Workspace,
    pub scorer: Box<dyn Scorer>,
    /// Warnings that the user has not seen yet.
    warnings: Vec<String>,
    seen: HashSet<String>,
}

impl Project {
    pub fn open(options: Arc<Options>) -> Result<Self> {
        let workspace = Workspace::open(&options.root).with_cache(StateDir::locate(&options.root));
        let scorer = (options.scorer)(&workspace)?;
        Ok(Self { options, workspace, scorer, warnings: Vec::new(), seen: HashSet::new() })
    }

    pub fn note(&mut self, save: &Save) {
        if save.is_incomplete {
            self.workspace.refresh();
        }
        save.paths().for_each(|path| self.workspace.file_changed(path));
        if save.is_incomplete || save.paths().any(|path| SETTINGS.contains(&path)) {
            match (self.options.scorer)(&self.workspace) {
                Ok(scorer) => self.scorer = scorer,
                Err(error) => self.warnings.push(format!("{error}\nthe earlier settings stay in use")),
            }
        }
    }

    /// The project as it is now, with the scorer prepared for it.
    pub fn snapshot(&mut self, cancel: &Cancel) -> Result<Snapshot> {
        let snapshot = self.workspace.snapshot(cancel)?;
        let heard = Mutex::new(snapshot.warnings().to_vec());
        let listener = |event: Event<'_>| {
            if let (Event::Warning(warning), Ok(mut heard)) = (event, heard.lock()) {
                heard.push(warning);
            }
        };
        self.scorer.prepare(&Prepare::new(&snapshot).with_cancel(cancel).with_listener(&listener))?;
        heard.into_inner().into_iter().flatten().for_each(|warning| self.warn_once(warning));
        Ok(snapshot)
    }

    /// The saved work, as `rtp rank` reads it. Outside git there is none.
    pub fn saved_change(&mut self) -> Result<Change> {
        match Repository::discover(&self.options.root).and_then(|git| git.change(&self.options.comparison)) {
            Err(error @ Error::NoRepository { .. }) => {
                self.warn_once(format!("{error}, so only the latest edits count as the change"));
                Ok(Change::default())
            }
            change => change,
        }
    }

    pub fn rank(&self, snapshot: &Snapshot, change: &Change, cancel: &Cancel) -> Result<Ranking> {
        Ranking::new(&self.scorer, &Query::new(snapshot, change, &snapshot.candidates()).with_cancel(cancel))
    }

    pub fn warn_once(&mut self, warning: impl ToString) {
        if self.seen.insert(warning.to_string()) {
            self.warnings.push(warning.to_string());
        }
    }

    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }
}

/// The file in a node id.
pub(crate) fn file_of(node_id: &str) -> &str {
    node_id.split_once("::").map_or(node_id, |(file, _)| file)
}

/// The files of `ids`, each where it first occurs.
pub(crate) fn files_of<'a>(ids: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut seen = HashSet::new();
    ids.into_iter().map(file_of).filter(|file| seen.insert(*file)).map(str::to_owned).collect()
}
