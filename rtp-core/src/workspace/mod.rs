//! A project that is kept up to date edit by edit.

mod cache;
mod excluded;
mod origin;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use crate::change::{Content, FileChange};
use crate::discoveries::{Discoveries, Layout};
use crate::id_spelling::plain_path_and_name;
use crate::languages::{Languages, PACKAGE_FILES, has_test_settings};
use crate::{Cancel, Change, Error, Language, Result, Snapshot, SourceFile, StateDir, TestId, Warning, text};
use excluded::ExcludedFolders;
use origin::{Listed, Origin, Saved};

/// A long-lived view of a project: its saved files, with an editor's unsaved buffers on top.
///
/// Tell it what changed, and ask for a [`Snapshot`]; it redoes only what the edits touched.
/// Paths are relative to the project's root, with forward slashes.
/// Its language is Python, until [others are added](Self::with_language).
///
/// ```
/// # #[cfg(feature = "python")] {
/// use rtp_core::{Cancel, Workspace};
///
/// let mut workspace = Workspace::in_memory();
/// workspace.set_buffer("test_cart.py", "def test_total():\n    assert total([]) == 0\n");
/// let snapshot = workspace.snapshot(&Cancel::new()).unwrap();
/// assert_eq!(snapshot.suite().tests().next().unwrap().id(), "test_cart.py::test_total");
/// # }
/// ```
pub struct Workspace {
    origin: Origin,
    cache: Option<StateDir>,
    excluded: ExcludedFolders,
    saved: BTreeMap<Arc<str>, Result<Saved, Warning>>,
    buffers: BTreeMap<Arc<str>, SourceFile>,
    /// The id of each test that a runner reported, without its case.
    expected: Arc<BTreeSet<String>>,
    languages: Languages,
    /// `None` until the files have been listed for the present languages.
    discoveries: Option<Arc<Discoveries>>,
    /// From the last listing of files.
    warnings: Vec<Warning>,
    needs_listing: bool,
    /// A listing that was made before it was needed, with its warnings.
    early_listing: Option<(Vec<Listed>, Vec<Warning>)>,
    needs_reading: BTreeSet<Arc<str>>,
    latest: Option<Snapshot>,
    /// The paths that may differ from `latest`. `None` if any may.
    touched: Option<BTreeSet<String>>,
}

impl Workspace {
    /// The project in the folder `root`. Nothing is read until the first snapshot.
    pub fn open(root: impl Into<PathBuf>) -> Self {
        Self { origin: Origin::Disk(root.into()), ..Self::in_memory() }
    }

    /// A project with no saved files, to fill with [`set_buffer`](Self::set_buffer).
    pub fn in_memory() -> Self {
        Self {
            origin: Origin::Nowhere,
            cache: None,
            excluded: ExcludedFolders::default(),
            saved: BTreeMap::new(),
            buffers: BTreeMap::new(),
            expected: Arc::default(),
            languages: Languages::default(),
            discoveries: None,
            warnings: Vec::new(),
            needs_listing: true,
            early_listing: None,
            needs_reading: BTreeSet::new(),
            latest: None,
            touched: None,
        }
    }

    /// The root of the project around the absolute path `folder`: the nearest folder with rtp's or
    /// pytest's settings, else with a `pyproject.toml` or `setup.py`, else the top of the git checkout.
    pub fn find_root(folder: &Path) -> PathBuf {
        let top = folder.ancestors().position(|folder| folder.join(".git").exists());
        let folders = || folder.ancestors().take(top.map_or(usize::MAX, |top| top + 1));
        let is_configured = |folder: &&Path| {
            let workspace = Self::open(folder);
            folder.join("rtp.toml").is_file() || has_test_settings(|path| workspace.read(path).ok().flatten())
        };
        let is_package = |folder: &&Path| PACKAGE_FILES.iter().any(|name| folder.join(name).is_file());
        let found = folders().find(is_configured).or_else(|| folders().find(is_package));
        found.or_else(|| folder.ancestors().nth(top?)).unwrap_or(folder).to_owned()
    }

    /// Keeps what is learnt of each file under `state`, so that the next process starts warm.
    pub fn with_cache(self, state: StateDir) -> Self {
        Self { cache: Some(state), ..self }
    }

    /// Leaves out all that is in these folders, even a buffer or a file that [`expect_tests`](Self::expect_tests) names.
    /// They are relative to the root, and `e2e`, `./e2e/` and `.\e2e` mean the same. This replaces those of an earlier call.
    pub fn with_excluded_folders(mut self, folders: Vec<String>) -> Self {
        self.excluded = ExcludedFolders::new(&folders);
        self.refresh();
        self
    }

    /// The folders that it [leaves out](Self::with_excluded_folders), as ids spell them.
    pub fn excluded_folders(&self) -> impl Iterator<Item = &str> {
        self.excluded.names()
    }

    /// Adds a language, in place of any with the same name. Its tests follow those of the earlier languages,
    /// and a file that several claim belongs to the one that was added last.
    pub fn with_language(self, language: impl Language + 'static) -> Self {
        let mut workspace = self.without_language(language.name());
        workspace.languages.0.push(Arc::new(language));
        workspace.forget_outlines();
        workspace
    }

    /// Takes away the language called `name`, such as `python`. Its files become plain text.
    pub fn without_language(mut self, name: &str) -> Self {
        self.languages.0.retain(|language| language.name() != name);
        self.forget_outlines();
        self
    }

    /// Its languages, in the order in which they were added.
    pub fn languages(&self) -> impl Iterator<Item = &dyn Language> {
        self.languages.0.iter().map(|language| &**language)
    }

    /// The language that claims `path`, whether or not there is such a file.
    pub fn language(&self, path: &str) -> Option<&dyn Language> {
        self.languages.claiming(path)
    }

    /// Reads `text` as the file at `path` would be read. The workspace stays as it is.
    pub fn outline(&self, path: &str, text: String) -> SourceFile {
        self.languages.outline(path, text)
    }

    fn forget_outlines(&mut self) {
        for buffer in self.buffers.values_mut() {
            *buffer = self.languages.outline(buffer.path(), buffer.text().to_owned());
        }
        self.saved.clear();
        self.discoveries = None;
        self.latest = None;
        self.needs_listing = true;
        self.touched = None;
    }

    /// The path of every saved file, in no order, for choosing languages. The next snapshot uses the same listing.
    pub fn paths(&mut self) -> Result<Vec<&str>> {
        let listing = self.take_listing()?;
        Ok(self.early_listing.insert(listing).0.iter().map(|(path, _)| &**path).collect())
    }

    fn take_listing(&mut self) -> Result<(Vec<Listed>, Vec<Warning>)> {
        if let Some(listing) = self.early_listing.take() {
            return Ok(listing);
        }
        let mut warnings = Vec::new();
        let mut listed = self.origin.list(&mut warnings)?;
        listed.retain(|(path, _)| !self.excluded.contains(path));
        Ok((listed, warnings))
    }

    /// Takes the saved files from a commit from now on, with no checkout.
    #[cfg(feature = "git")]
    pub fn load_revision(&mut self, repository: &crate::Repository, revision: &str) -> Result<()> {
        self.load_mixture(repository, &crate::Mixture::of(revision))
    }

    /// Likewise, with the files of several commits.
    #[cfg(feature = "git")]
    pub fn load_mixture(&mut self, repository: &crate::Repository, mixture: &crate::Mixture) -> Result<()> {
        self.origin = Origin::Commit(Box::new(repository.mixed_tree(mixture)?));
        self.refresh();
        Ok(())
    }

    /// Notes that any saved file may have changed, appeared or gone, as after a branch switch.
    pub fn refresh(&mut self) {
        self.early_listing = None;
        self.needs_listing = true;
        self.touched = None;
    }

    /// Notes that the saved file at `path` changed, appeared or is gone.
    pub fn file_changed(&mut self, path: &str) {
        self.touch(path);
        self.early_listing = None;
        // Only a listing can tell whether git ignores a new file.
        self.needs_listing |= !self.saved.contains_key(path) && (self.wants(path) || path.ends_with(".gitignore"));
        self.needs_reading.extend(self.saved.get_key_value(path).map(|(path, _)| path.clone()));
    }

    /// Lays unsaved text over the file at `path`, which need not exist.
    pub fn set_buffer(&mut self, path: &str, text: impl Into<String>) {
        self.touch(path);
        self.buffers.insert(path.into(), self.languages.outline(path, text.into()));
    }

    /// Drops the unsaved text of `path`, so that its saved file counts again.
    pub fn close_buffer(&mut self, path: &str) {
        self.buffers.remove(path);
        self.file_changed(path);
    }

    /// Collects tests from the files that these node ids name, whatever pytest's settings and git's
    /// ignore rules say. This replaces the ids of an earlier call.
    pub fn expect_tests<S: AsRef<str>>(&mut self, node_ids: impl IntoIterator<Item = S>) {
        let plain_id = |id: S| {
            let (path, name) = plain_path_and_name(TestId::new(id.as_ref()));
            format!("{path}::{name}")
        };
        self.expected = Arc::new(node_ids.into_iter().map(plain_id).collect());
        self.refresh();
    }

    /// Whether the file at `path` belongs in a snapshot, as far as the last listing can tell.
    fn wants(&self, path: &str) -> bool {
        !self.excluded.contains(path) && self.discoveries.as_ref().is_some_and(|discoveries| discoveries.wants(path))
    }

    fn touch(&mut self, path: &str) {
        self.needs_listing |= self.discoveries.as_ref().is_some_and(|discoveries| discoveries.is_settings_file(path));
        if let Some(touched) = &mut self.touched {
            touched.insert(path.to_owned());
        }
    }

    /// The text of any file of the project, unsaved if there is a buffer. `None` if it is missing or binary.
    pub fn read(&self, path: &str) -> Result<Option<String>> {
        match self.buffers.get(path) {
            Some(buffer) => Ok(Some(buffer.text().to_owned())),
            None => self.read_saved(path),
        }
    }

    fn read_saved(&self, path: &str) -> Result<Option<String>> {
        match self.origin.reader()(path)? {
            Content::Missing => Ok(None),
            Content::TooLarge => Err(Error::io(path, std::io::Error::other(text::TOO_LARGE))),
            Content::Bytes(bytes) => Ok(text::decode_owned(bytes)),
        }
    }

    /// `change` with its files read in this workspace's languages, so that its chunks know their definitions.
    ///
    /// A change from git, a patch or texts is read as Python and plain text. So a workspace with
    /// other languages needs this step, or [`with_buffers`](Self::with_buffers), which includes it.
    pub fn outline_change(&self, change: Change) -> Change {
        let saved = |side: &SourceFile| {
            Some(&self.saved.get(side.path())?.as_ref().ok()?.file).filter(|it| *it == side).cloned()
        };
        let files = change.files().iter().chain(change.uncommitted().into_iter().flat_map(Change::files));
        let sides = files.flat_map(|file| file.before().into_iter().chain(file.after()));
        let others = Vec::from_iter(sides.filter(|side| self.languages.misreads(side) && saved(side).is_none()));
        let others = cache::outline_versions(&others, &self.languages, self.cache.as_ref());
        let known =
            |side: &SourceFile| saved(side).or_else(|| others.get(&(side.path().to_owned(), side.hash())).cloned());
        self.languages.outline_change(change, &known)
    }

    /// `saved`, a change whose new side is the saved files, with the unsaved buffers on top.
    /// Pass an empty change for the unsaved edits alone.
    ///
    /// ```
    /// # use rtp_core::{Change, Workspace};
    /// # let root = tempfile::tempdir()?;
    /// std::fs::write(root.path().join("tax.py"), "RATE = 19\n")?;
    /// let mut workspace = Workspace::open(root.path());
    /// workspace.set_buffer("tax.py", "RATE = 7\n");
    /// assert_eq!(workspace.with_buffers(&Change::default())?.chunks()[0].removed(), "RATE = 19\n");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn with_buffers(&self, saved: &Change) -> Result<Change> {
        let untouched = saved.files().iter().filter(|file| !self.buffers.contains_key(file.path()));
        let mut files: Vec<FileChange> = untouched.cloned().collect();
        for (path, buffer) in &self.buffers {
            let loaded = self.saved.get(path).filter(|_| !self.needs_listing && !self.needs_reading.contains(path));
            let before = match (saved.files().iter().find(|file| file.path() == &**path), loaded) {
                (Some(changed), _) => changed.before().cloned(),
                (None, Some(Ok(loaded))) => Some(loaded.file.clone()),
                (None, _) => self.read_saved(path)?.map(|text| self.languages.outline(path, text)),
            };
            files.push(FileChange::new(path, before, Some(buffer.clone())));
        }
        let files = files.iter().map(|file| self.languages.outline_file_change(file, &|_| None)).collect();
        let description = match saved.description() {
            "" => "unsaved edits".to_owned(),
            described => format!("{described}, with unsaved edits"),
        };
        let change = Change::new(description, files, saved.reading_warnings().to_vec());
        Ok(match saved.uncommitted() {
            Some(uncommitted) => change.with_uncommitted(self.with_buffers(uncommitted)?),
            None => change,
        })
    }

    /// The project as it is now. After [`Error::Cancelled`], the next call takes the work up again.
    pub fn snapshot(&mut self, cancel: &Cancel) -> Result<Snapshot> {
        if let Some(latest) = self.latest.as_ref().filter(|_| self.touched.as_ref().is_some_and(BTreeSet::is_empty)) {
            return Ok(latest.clone());
        }
        cancel.check()?;
        if self.needs_listing {
            self.touched = None;
            self.list(cancel)?;
        } else {
            let listed: Vec<Listed> = self.needs_reading.iter().map(|path| (path.clone(), None)).collect();
            let known = |path: &str| self.saved.get(path)?.as_ref().ok();
            let (loaded, _) = self.origin.load(&listed, &self.languages, known, None, cancel)?;
            for ((path, _), loaded) in listed.into_iter().zip(loaded) {
                match loaded {
                    Some(loaded) => self.saved.insert(path, loaded),
                    None => self.saved.remove(&path),
                };
            }
        }
        self.needs_reading.clear();

        let snapshot = match self.latest.as_ref().and_then(|latest| Some((latest, self.edited_since(latest)?))) {
            Some((latest, edited)) => latest.replacing(edited, cancel)?,
            None => self.assemble(cancel)?,
        };
        self.touched = Some(BTreeSet::new());
        Ok(self.latest.insert(snapshot).clone())
    }

    /// The touched files and their positions, unless one came or went.
    fn edited_since(&self, latest: &Snapshot) -> Option<Vec<(usize, SourceFile)>> {
        let current = |path: &String| {
            let saved = || Some(&self.saved.get(path.as_str())?.as_ref().ok()?.file);
            let file = self.buffers.get(path.as_str()).or_else(saved)?;
            Some((latest.place_for(file)?, file.clone()))
        };
        self.touched.as_ref()?.iter().filter(|path| self.wants(path)).map(current).collect()
    }

    fn assemble(&mut self, cancel: &Cancel) -> Result<Snapshot> {
        let mut warnings = self.warnings.clone();
        let mut files = Vec::with_capacity(self.saved.len());
        for (_, saved) in self.saved.iter().filter(|(path, _)| !self.buffers.contains_key(*path)) {
            match saved {
                Ok(saved) => files.push(saved.file.clone()),
                Err(warning) => warnings.push(warning.clone()),
            }
        }
        files.extend(self.buffers.values().filter(|buffer| self.wants(buffer.path())).cloned());
        files.sort_by(|a, b| a.path().cmp(b.path()));
        // A listed file may have turned out to be missing or unreadable, and a buffer may have come or gone.
        let discoveries = self.discover(files.iter().map(|file| file.path().into()));
        Snapshot::build(files, discoveries, warnings, self.latest.as_ref(), cancel)
    }

    /// What the languages make of a project with the files at `paths`, which are sorted.
    /// Their last answer is used again if nothing that they were told has changed.
    fn discover(&mut self, paths: impl Iterator<Item = Arc<str>>) -> Arc<Discoveries> {
        let paths =
            paths.filter(|path| self.languages.claiming(path).is_some() && !self.excluded.contains(path)).collect();
        let layout = Layout { paths, expected_tests: self.expected.clone() };
        let read_file = |path: &str| self.read(path).ok().flatten();
        let discoveries = match &self.discoveries {
            Some(known)
                if known.layout == layout && (!self.needs_listing || known.has_current_settings(&read_file)) =>
            {
                known.clone()
            }
            _ => Arc::new(Discoveries::new(&self.languages, layout, &read_file)),
        };
        self.discoveries = Some(discoveries.clone());
        discoveries
    }

    /// Lists the files, reads the settings, and loads the files that are new or changed.
    fn list(&mut self, cancel: &Cancel) -> Result<()> {
        let (found, mut warnings) = self.take_listing()?;
        let mut listed: BTreeMap<Arc<str>, _> =
            self.expected.iter().map(|id| (Arc::from(TestId::new(id).path()), None)).collect();
        listed.extend(found);
        let with_buffers: BTreeSet<Arc<str>> = listed.keys().chain(self.buffers.keys()).cloned().collect();
        self.discover(with_buffers.into_iter());
        let mut shards = vec![Vec::new(); cache::SHARDS];
        for (path, stamp) in listed.into_iter().filter(|(path, _)| self.wants(path)) {
            shards[cache::shard_of(&path)].push((path, stamp));
        }
        let known = |path: &str| self.saved.get(path)?.as_ref().ok();
        let load = |(shard, listed): (usize, &Vec<Listed>)| {
            self.origin.load(listed, &self.languages, known, self.cache.as_ref().map(|state| (state, shard)), cancel)
        };
        let (loaded, damage): (Vec<_>, Vec<_>) = shards.par_iter().enumerate().map(load).collect::<Result<_>>()?;
        warnings.extend(damage.into_iter().flatten().next());
        let files = shards.into_iter().flatten().zip(loaded.into_iter().flatten());
        self.saved = files.filter_map(|((path, _), loaded)| Some((path, loaded?))).collect();
        self.warnings = warnings;
        self.needs_listing = false;
        Ok(())
    }
}

impl fmt::Debug for Workspace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Workspace").field("files", &self.saved.len()).field("buffers", &self.buffers.len()).finish()
    }
}
