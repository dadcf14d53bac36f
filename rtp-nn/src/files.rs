//! A model's files, from a folder or from the hub.

use std::fmt::Display;
use std::io::{BufRead, BufReader};
use std::path::{Component, Path, PathBuf};

use rtp_core::{Error, ModelFault, Result};
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::Xxh3;

use crate::Listener;
use crate::hub::{Hub, Repository};

/// Configurations, indexes and vocabularies past this size are refused.
const MAX_TEXT_BYTES: u64 = 128 << 20;

enum Place {
    Folder(PathBuf),
    Hub(Repository),
}

/// Finds the files of one model, and remembers those that were used.
pub struct ModelFiles<'a> {
    name: String,
    place: Place,
    listener: Listener<'a>,
    used: Vec<PathBuf>,
}

pub(crate) fn damaged(path: &Path, why: impl Display) -> Error {
    let message = format!("{} is damaged or cut off ({why}); delete it, and fetch or copy it again", path.display());
    Error::model(ModelFault::Damaged, message)
}

impl<'a> ModelFiles<'a> {
    /// `model` is one of the `presets`, a folder, or `owner/name` on the hub. `@revision` may follow a name.
    pub fn open(model: &str, presets: &[(&str, &str)], listener: Listener<'a>) -> Result<Self> {
        let (name, revision) = model.split_once('@').unwrap_or((model, "main"));
        let preset = presets.iter().find(|(preset, _)| *preset == name).map(|(_, id)| *id);
        let place = if preset.is_none() && Path::new(model).is_dir() {
            Place::Folder(model.into())
        } else {
            Place::Hub(Repository::new(Hub::from_env(), preset.unwrap_or(name), revision).ok_or_else(|| {
                let presets: Vec<_> = presets.iter().map(|(preset, _)| *preset).collect();
                let message = format!(
                    "the model `{model}` is not a folder, a hub's `owner/name`, or one of {}",
                    presets.join(", ")
                );
                Error::model(ModelFault::NotFound, message)
            })?)
        };
        Ok(Self {
            name: preset.map_or(model.to_owned(), |id| model.replacen(name, id, 1)),
            place,
            listener,
            used: Vec::new(),
        })
    }

    /// What to call the model in a message.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The first of these files that the model has. One that is already here is preferred to a download.
    pub fn find<'n>(&mut self, names: &[&'n str]) -> Result<Option<(&'n str, PathBuf)>> {
        // An index names the shards, and must not lead out of the model.
        let leads_out = |name: &&&str| Path::new(name).components().any(|part| !matches!(part, Component::Normal(_)));
        if let Some(name) = names.iter().find(leads_out) {
            return Err(Error::model(
                ModelFault::Damaged,
                format!("{} names a file outside itself: {name}", self.name),
            ));
        }
        let found = match &mut self.place {
            Place::Folder(folder) => {
                names.iter().map(|name| (*name, folder.join(name))).find(|(_, path)| path.is_file())
            }
            Place::Hub(repository) => repository.find(names, self.listener)?,
        };
        self.used.extend(found.iter().map(|(_, path)| path.clone()));
        Ok(found)
    }

    pub(crate) fn one_of<'n>(&mut self, names: &[&'n str]) -> Result<(&'n str, PathBuf)> {
        self.find(names)?.ok_or_else(|| {
            let lacks = match &self.place {
                Place::Hub(repository) if repository.is_offline() => {
                    "; HF_HUB_OFFLINE or TRANSFORMERS_OFFLINE is set, so only the cache was searched"
                }
                Place::Hub(_) => "; check its name and revision",
                Place::Folder(_) => "; name the folder that `save_pretrained` wrote",
            };
            Error::model(ModelFault::NotFound, format!("{} has no {}{lacks}", self.name, names.join(" or ")))
        })
    }

    pub(crate) fn require(&mut self, name: &str) -> Result<PathBuf> {
        Ok(self.one_of(&[name])?.1)
    }

    pub(crate) fn text(&mut self, name: &str) -> Result<(PathBuf, String)> {
        let path = self.require(name)?;
        if path.metadata().is_ok_and(|metadata| metadata.len() > MAX_TEXT_BYTES) {
            return Err(damaged(&path, "it is past the limit of 128 MiB"));
        }
        let bytes = std::fs::read(&path).map_err(|why| damaged(&path, why))?;
        let text = rtp_core::decode(&bytes).ok_or_else(|| damaged(&path, "it is not text"))?;
        Ok((path, text))
    }

    /// Reads a JSON file that the model must have.
    pub fn json<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        let (path, text) = self.text(name)?;
        serde_json::from_str(&text).map_err(|why| damaged(&path, why))
    }

    /// Reads a JSON file that the model may lack.
    pub fn optional_json<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>> {
        self.find(&[name])?.map(|_| self.json(name)).transpose()
    }

    /// Reads `config.json`, if its `model_type` is one of `families`.
    pub fn config<T: DeserializeOwned>(&mut self, families: &[&str]) -> Result<T> {
        let config: serde_json::Value = self.json("config.json")?;
        let family = config["model_type"].as_str().unwrap_or("unnamed");
        if !families.contains(&family) {
            let families = families.join(", ");
            return Err(self.unsupported(format!("has the architecture `{family}`, and this scorer runs {families}")));
        }
        self.json("config.json")
    }

    /// The error for a model that does something which is not implemented.
    pub fn unsupported(&self, what: impl Display) -> Error {
        Error::model(ModelFault::Unsupported, format!("{} {what}; choose another model", self.name))
    }

    /// A hash of the content of every file that was used.
    pub fn fingerprint(mut self) -> Result<String> {
        let mut hash = Xxh3::new();
        self.used.dedup();
        for path in &self.used {
            let mut read = || {
                let mut file = BufReader::with_capacity(1 << 18, std::fs::File::open(path)?);
                while let bytes @ [_, ..] = file.fill_buf()? {
                    hash.update(bytes);
                    let length = bytes.len();
                    file.consume(length);
                }
                std::io::Result::Ok(())
            };
            read().map_err(|why| damaged(path, why))?;
        }
        Ok(format!("{:032x}", hash.digest128()))
    }
}
