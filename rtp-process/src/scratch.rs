//! A disposable copy of a project, which may be altered and put back.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, Metadata};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use ignore::{DirEntry, WalkBuilder};

use crate::{At, Error, Result, WorkDir, canonical};

/// An ignored file or folder is copied up to this size. Small ones are often needed (a generated
/// `_version.py`, a built extension), and large ones are data or build trees.
const LARGEST_IGNORED: u64 = 64 << 20;

const NEVER_COPIED: &[&str] = &[".git", ".hg", ".rtp", ".tox", ".nox", "__pycache__", "node_modules"];

/// A copy of a project in a temporary folder. Nothing done to it reaches the original.
#[derive(Debug)]
pub struct Scratch {
    home: WorkDir,
    root: PathBuf,
    /// Where `reset` copies from.
    source: PathBuf,
    /// The user's folder, which the tests must not import.
    origin: PathBuf,
    /// Every entry that belongs here; a file that was copied has a stamp.
    entries: HashMap<PathBuf, Option<Stamp>>,
    /// The extension of the files that are [dated](Self::date_each_version), and how many were.
    dated: Option<(&'static str, u32)>,
}

type Stamp = (u64, Option<SystemTime>);

fn stamp(about: &Metadata) -> Stamp {
    (about.len(), about.modified().ok())
}

impl Scratch {
    /// Copies `project`, without version control, environments, caches and large ignored files.
    pub fn copy_of(project: &Path) -> Result<Self> {
        Self::copy_for(project, &canonical(project)?)
    }

    pub(crate) fn copy_for(project: &Path, origin: &Path) -> Result<Self> {
        let source = canonical(project)?;
        let mut scratch = Self::empty(&source, origin)?;
        let wanted: HashSet<PathBuf> = walk(&source, true).flatten().map(DirEntry::into_path).collect();
        let home = scratch.home.path().to_owned();
        let filter = move |entry: &DirEntry| {
            let path = entry.path();
            let inside_ignored = path.parent().is_some_and(|parent| !wanted.contains(parent));
            path != home && is_project_entry(entry) && (wanted.contains(path) || inside_ignored || is_small(path))
        };
        let entries = WalkBuilder::new(&source).standard_filters(false).filter_entry(filter).build();
        scratch.fill(entries)?;
        Ok(scratch)
    }

    /// Another copy of this copy, which must outlive it and stay as it is.
    pub fn duplicate(&self) -> Result<Self> {
        let mut scratch = Self::empty(&self.root, &self.origin)?;
        scratch.fill(walk(&self.root, false))?;
        Ok(scratch)
    }

    fn empty(source: &Path, origin: &Path) -> Result<Self> {
        let home = WorkDir::new()?;
        // Some suites depend on the name of the project's folder.
        let root = home.path().join("copy").join(source.file_name().unwrap_or("root".as_ref()));
        fs::create_dir_all(&root).at(&root)?;
        let (source, origin) = (source.to_owned(), origin.to_owned());
        Ok(Self { home, root, source, origin, entries: HashMap::new(), dated: None })
    }

    /// Copies every entry. One that cannot be read is left out: the tests could not read it either.
    fn fill(&mut self, entries: ignore::Walk) -> Result<()> {
        for entry in entries.flatten().skip(1) {
            if let Ok(relative) = entry.path().strip_prefix(&self.source) {
                self.copy_entry(relative)?;
            }
        }
        Ok(())
    }

    fn copy_entry(&mut self, relative: &Path) -> Result<()> {
        let (from, to) = (self.source.join(relative), self.root.join(relative));
        let Ok(about) = fs::symlink_metadata(&from) else {
            return Ok(());
        };
        let mut copied = None;
        if about.is_dir() {
            fs::create_dir_all(&to).at(&to)?;
        } else if about.is_symlink() {
            self.copy_link(&from, &to)?;
        } else if about.is_file() && File::open(&from).is_ok() {
            fs::copy(&from, &to).at(&to)?;
            self.date(&to)?;
            copied = Some(stamp(&fs::metadata(&to).at(&to)?));
        } else {
            return Ok(());
        }
        self.entries.insert(relative.to_owned(), copied);
        Ok(())
    }

    /// A link into the project points into the copy, so that a write through it stays here.
    fn copy_link(&self, from: &Path, to: &Path) -> Result<()> {
        let target = match canonical(from) {
            Ok(real) => match real.strip_prefix(&self.source) {
                Ok(inside) => self.root.join(inside),
                Err(_) => real,
            },
            Err(_) => {
                let dangling = fs::read_link(from).at(from)?;
                let inside = dangling.strip_prefix(&self.source).map(|path| self.root.join(path));
                inside.unwrap_or(dangling)
            }
        };
        #[cfg(unix)]
        return std::os::unix::fs::symlink(target, to).at(to);
        #[cfg(not(unix))]
        {
            // Making a link takes a privilege on Windows, so a linked file is copied and a linked folder is left out.
            drop(target);
            if from.is_file() { fs::copy(from, to).map(drop).at(to) } else { Ok(()) }
        }
    }

    /// From now on, each version of a file with this extension gets a second of its own, in the past. That is for a
    /// cache which trusts a source that has the same size and second as before, as two mutants often have.
    pub fn date_each_version(&mut self, extension: &'static str) {
        self.dated = Some((extension, 0));
    }

    fn date(&mut self, path: &Path) -> Result<()> {
        if let Some((extension, count)) = &mut self.dated
            && path.extension().is_some_and(|own| own == *extension)
        {
            *count += 1;
            let seconds = 1_000_000_000 + 2 * u64::from(*count);
            let time = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
            let file = File::options().write(true).open(path).or_else(|_| File::open(path));
            file.and_then(|file| file.set_modified(time)).at(path)?;
        }
        Ok(())
    }

    /// The copy of the project's root.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The temporary folder around the copy, for files of our own.
    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// The user's folder that the copy stands for.
    pub fn origin(&self) -> &Path {
        &self.origin
    }

    /// Replaces a file of the copy until the next [`reset`](Self::reset).
    pub fn write(&mut self, path: &str, content: &[u8]) -> Result<()> {
        let full = self.root.join(path);
        let is_plain = matches!(self.entries.get(Path::new(path)), Some(Some(_)));
        if !is_plain || !canonical(&full)?.starts_with(&self.root) {
            return Err(Error::Outside(path.to_owned()));
        }
        let permissions = fs::metadata(&full).at(&full)?.permissions();
        fs::remove_file(&full).at(&full)?;
        let mut file = File::create_new(&full).at(&full)?;
        file.write_all(content).and_then(|()| file.set_permissions(permissions)).at(&full)?;
        self.date(&full)
    }

    /// Undoes every write, ours and the tests', but keeps the bytecode.
    pub fn reset(&mut self) -> Result<()> {
        fs::create_dir_all(&self.root).at(&self.root)?;
        let was_folder = |path: &Path| self.source.join(path).symlink_metadata().is_ok_and(|about| about.is_dir());
        let mut intact = HashSet::new();
        for entry in walk(&self.root, false).flatten().skip(1) {
            let path = entry.path();
            let (Ok(relative), Ok(about)) = (path.strip_prefix(&self.root), entry.metadata()) else {
                continue;
            };
            match self.entries.get(relative) {
                Some(None) if about.is_dir() || !was_folder(relative) => drop(intact.insert(relative.to_owned())),
                Some(Some(copied)) if *copied == stamp(&about) => {
                    intact.insert(relative.to_owned());
                }
                // What cannot be removed shows below, if it is in the way.
                _ if about.is_dir() => drop(fs::remove_dir_all(path)),
                _ => drop(fs::remove_file(path)),
            }
        }
        let mut lost: Vec<PathBuf> = self.entries.keys().filter(|path| !intact.contains(*path)).cloned().collect();
        lost.sort();
        lost.iter().try_for_each(|path| self.copy_entry(path))
    }

    /// Makes `reset` spare the files that have appeared so far.
    pub fn keep_new_files(&mut self) {
        for entry in walk(&self.root, false).flatten().skip(1) {
            if let Ok(relative) = entry.path().strip_prefix(&self.root) {
                self.entries.entry(relative.to_owned()).or_insert(None);
            }
        }
    }
}

fn walk(root: &Path, skip_ignored: bool) -> ignore::Walk {
    let mut builder = WalkBuilder::new(root);
    builder.standard_filters(skip_ignored).hidden(false).ignore(false);
    builder.filter_entry(is_project_entry).build()
}

fn is_project_entry(entry: &DirEntry) -> bool {
    let is_generated = || {
        let markers = ["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "rtp-scratch.lock"];
        // A copy of what Maven or Gradle has built would look newer than its sources, and so up to date.
        let builds: &[&str] = match entry.file_name().to_str() {
            Some("target") => &["pom.xml"],
            Some("build" | ".gradle") => {
                &["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"]
            }
            _ => &[],
        };
        markers.iter().any(|marker| entry.path().join(marker).exists())
            || builds.iter().any(|build| entry.path().with_file_name(build).exists())
    };
    let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
    !(NEVER_COPIED.iter().any(|name| entry.file_name() == *name) || is_folder && is_generated())
}

fn is_small(path: &Path) -> bool {
    let mut total = 0;
    walk(path, false).flatten().all(|entry| {
        total += entry.metadata().map_or(0, |about| about.len().max(4096));
        total <= LARGEST_IGNORED
    })
}
