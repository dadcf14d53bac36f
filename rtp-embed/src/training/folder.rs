//! The folder that a training writes: a record of what it is, a checkpoint while it runs, and then the model.

use std::io;
use std::path::{Path, PathBuf};

use rtp_core::{Error, Result};
use rtp_nn::Cache;
use serde_json::{Value, json};

use super::{Example, Plan};

const RECORD: &str = "training.json";
const CHECKPOINT: &str = "checkpoint.safetensors";

/// The folder to train into holds something that training would destroy.
#[derive(Debug, thiserror::Error)]
#[error("{} holds {what}; name another folder, or delete that one", path.display())]
pub struct OccupiedFolder {
    path: PathBuf,
    what: &'static str,
}

pub(super) struct Folder(PathBuf);

impl Folder {
    /// Takes a folder that is new or empty, or that the same training has begun.
    pub fn claim(path: &Path, plan: &Plan, start: &str, examples: &[Example]) -> Result<Self> {
        let hash = |example| Cache::key(&json!(example).to_string());
        let hash = examples.iter().map(hash).fold(0_u128, |all, one| all.rotate_left(1).wrapping_add(one));
        let record =
            json!({ "plan": plan, "start": start, "examples": examples.len(), "hash": format!("{hash:032x}") });
        std::fs::create_dir_all(path).map_err(|cause| unusable(path, cause))?;
        let (folder, occupied) =
            (Self(path.to_owned()), |what| Error::other(OccupiedFolder { path: path.to_owned(), what }));
        match folder.read(RECORD)? {
            Some(old) if serde_json::from_slice::<Value>(&old).is_ok_and(|old| old == record) => {}
            Some(_) => return Err(occupied("a training with other datasets or options")),
            None if path.read_dir().map_err(|cause| unusable(path, cause))?.next().is_some() => {
                return Err(occupied("other files"));
            }
            None => folder.write(RECORD, format!("{record:#}\n").as_bytes())?,
        }
        Ok(folder)
    }

    /// The configuration is written last, so nothing loads a model that is not whole.
    pub fn is_finished(&self) -> bool {
        self.0.join("config.json").is_file()
    }

    pub fn checkpoint(&self) -> Result<Option<Vec<u8>>> {
        self.read(CHECKPOINT)
    }

    pub fn save_checkpoint(&self, bytes: &[u8]) -> Result<()> {
        self.write(CHECKPOINT, bytes)
    }

    pub fn finish(self, files: &[(&str, Vec<u8>)]) -> Result<()> {
        files.iter().try_for_each(|(name, bytes)| self.write(name, bytes))?;
        // A short training has none, and one that stays only takes room.
        let _ = std::fs::remove_file(self.0.join(CHECKPOINT));
        Ok(())
    }

    fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let path = self.0.join(name);
        match std::fs::read(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            other => other.map(Some).map_err(|cause| unusable(&path, cause)),
        }
    }

    /// By rename, so that a kill leaves the old file or the new one.
    fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let path = self.0.join(name);
        rtp_core::replace_file(&path, bytes).map_err(|cause| unusable(&path, cause))
    }
}

fn unusable(path: &Path, cause: io::Error) -> Error {
    Error::other(format!("cannot use {}: {cause}", path.display()))
}
