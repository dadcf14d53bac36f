//! Where a workspace's saved files come from, and how they are loaded.

use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::cache;
use crate::change::Content;
use crate::languages::Languages;
use crate::walk::{self, Scope};
use crate::{Cancel, Error, Result, SourceFile, StateDir, Warning, text};

pub(super) enum Origin {
    Nowhere,
    Disk(PathBuf),
    #[cfg(feature = "git")]
    Commit(Box<crate::git::Tree>),
}

/// A path, with a stamp that vouches for its content where the origin has one. The disk has
/// none: a modification time can lie, and reading and hashing a file costs little more.
pub(super) type Listed = (Arc<str>, Option<u64>);

#[derive(Clone)]
pub(super) struct Saved {
    pub file: SourceFile,
    stamp: Option<u64>,
    outline_key: Option<u64>,
}

impl Saved {
    fn new(file: SourceFile, stamp: Option<u64>) -> Self {
        Self { outline_key: file.outline_key(), file, stamp }
    }
}

/// What loading a file gave: the file, a reason to skip it, or nothing if it is gone.
pub(super) type Loaded = Option<Result<Saved, Warning>>;

type Reader<'a> = Box<dyn Fn(&str) -> Result<Content> + 'a>;

impl Origin {
    pub fn list(&self, warnings: &mut Vec<Warning>) -> Result<Vec<Listed>> {
        Ok(match self {
            Self::Nowhere => Vec::new(),
            Self::Disk(root) => {
                std::fs::read_dir(root).map_err(|cause| Error::io(root, cause))?;
                let found = walk::files(root, Scope::Project, None, warnings).into_iter();
                // An ignore rule does not hide a file that git tracks. The caller drops those listed twice.
                #[cfg(feature = "git")]
                let found =
                    found.chain(crate::git::tracked_files(root).into_iter().filter(|path| walk::is_in_project(path)));
                found.map(|path| (path.into(), None)).collect()
            }
            #[cfg(feature = "git")]
            Self::Commit(tree) => tree
                .files()
                .filter(|(path, _)| walk::is_in_project(path))
                .map(|(path, stamp)| (path.into(), Some(stamp)))
                .collect(),
        })
    }

    /// A reader of files for one thread. It never leaves the project's folder.
    pub fn reader(&self) -> Reader<'_> {
        match self {
            Self::Nowhere => Box::new(|_| Ok(Content::Missing)),
            Self::Disk(root) => Box::new(move |path| {
                if !text::is_inside(path) {
                    return Ok(Content::Missing);
                }
                Content::read(&root.join(path)).map_err(|cause| Error::io(root.join(path), cause))
            }),
            #[cfg(feature = "git")]
            Self::Commit(tree) => Box::new(tree.reader()),
        }
    }

    /// Loads the files of one shard, scanning only those that are neither `known` nor cached.
    pub fn load<'k>(
        &self,
        listed: &[Listed],
        languages: &Languages,
        known: impl Fn(&str) -> Option<&'k Saved>,
        cache: Option<(&StateDir, usize)>,
        cancel: &Cancel,
    ) -> Result<(Vec<Loaded>, Option<Warning>)> {
        let read = self.reader();
        let (mut cached, mut damage, mut missed) = (None, None, false);
        let mut lookup = |key| {
            let (state, shard) = cache?;
            let outlines = cached.get_or_insert_with(|| {
                cache::load(state, shard).unwrap_or_else(|warning| {
                    damage = Some(warning);
                    FxHashMap::default()
                })
            });
            outlines.remove(&key)
        };
        let mut loaded: Vec<Loaded> = Vec::with_capacity(listed.len());
        for (path, stamp) in listed {
            cancel.check()?;
            let known = known(path);
            if stamp.is_some() && known.is_some_and(|known| known.stamp == *stamp) {
                loaded.push(known.cloned().map(Ok));
                continue;
            }
            let text = match read(path) {
                Ok(Content::Missing) => None,
                Ok(Content::Bytes(bytes)) => {
                    Some(text::decode_owned(bytes).ok_or("skipped: not a text file".to_owned()))
                }
                Ok(Content::TooLarge) => Some(Err(text::TOO_LARGE.to_owned())),
                Err(Error::Io { cause, .. }) => Some(Err(format!("skipped: {cause}"))),
                Err(error) => return Err(error),
            };
            let mut file_of = |text: String| match known.filter(|known| known.file.text() == text) {
                Some(known) => known.file.clone(),
                None => SourceFile::outlined(path.clone(), text, languages.reader_for(path), |key| {
                    // Identical files, such as empty `__init__.py`s, share one entry, which the first of them took.
                    let identical = || loaded.iter().flatten().flatten().find(|saved| saved.outline_key == Some(key));
                    let found = lookup(key).or_else(|| Some(identical()?.file.outline().clone()));
                    missed |= found.is_none();
                    found
                }),
            };
            let saved = text.map(|text| {
                text.map(|text| Saved::new(file_of(text), *stamp)).map_err(|why| Warning::new(&**path, why))
            });
            loaded.push(saved);
        }
        if let Some((state, shard)) = cache.filter(|_| missed) {
            cache::store(state, shard, loaded.iter().flatten().flatten().map(|saved| &saved.file));
        }
        Ok((loaded, damage))
    }
}
