//! Turns the file system's events into saves: one for a rename dance, a burst or a branch switch.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, unbounded};
use notify::event::ModifyKind;
use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher};
use rtp_engine::Session;

use crate::marker::Marker;
use crate::{Error, Result, folders};

/// The silence that ends a save of one whole file.
const QUIET: Duration = Duration::from_millis(5);
/// The silence that ends anything else, since more of it is likely to come.
const LONG_QUIET: Duration = Duration::from_millis(100);
/// A file that is written without pause must not hold back the others.
const LONGEST_WAIT: Duration = Duration::from_secs(2);
/// inotify watches each folder by itself, so there the ignored ones are best left out.
const WATCHES_TREES: bool = cfg!(any(target_os = "macos", windows));

/// What changed on disk at one go.
#[derive(Clone, Debug, Default)]
pub(crate) struct Save {
    /// Files that were there before and still are.
    pub edited: Vec<String>,
    pub added: Vec<String>,
    pub removed: Vec<String>,
    /// Whether a package was installed or removed.
    pub has_packages: bool,
    /// Whether the system lost events, so that anything may have changed.
    pub is_incomplete: bool,
    pub warning: Option<String>,
}

impl Save {
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.edited.iter().chain(&self.added).chain(&self.removed).map(String::as_str)
    }

    pub fn is_empty(&self) -> bool {
        self.paths().next().is_none() && !self.has_packages && !self.is_incomplete
    }

    pub fn tell(&self, session: &mut Session) {
        if self.is_incomplete {
            session.refresh();
        }
        let are_edits = self.added.is_empty() && self.removed.is_empty() && !self.has_packages;
        session.files_changed(&Vec::from_iter(self.paths().map(str::to_owned)), are_edits);
    }
}

enum Input {
    Touched(PathBuf),
    Lost,
    Packages(PathBuf),
    /// Asks for all that was written so far to be reported now, and for word of whether it was.
    Flush(Sender<bool>),
    Stop,
}

/// Watches a project until it is dropped.
pub(crate) struct Saves {
    inputs: Sender<Input>,
    thread: Option<JoinHandle<()>>,
}

impl Saves {
    /// `report` is called on another thread.
    pub fn watch(root: &Path, report: impl Fn(Save) + Send + 'static) -> Result<Self> {
        let (sender, inputs) = unbounded();
        let events = sender.clone();
        let on_event = move |event: notify::Result<notify::Event>| match event {
            Ok(event) if event.need_rescan() => drop(events.send(Input::Lost)),
            Ok(event) if !matches!(event.kind, EventKind::Access(_) | EventKind::Modify(ModifyKind::Metadata(_))) => {
                let is_leftover =
                    |path: &PathBuf| path.file_name().is_none_or(|name| folders::is_leftover(&name.to_string_lossy()));
                event
                    .paths
                    .into_iter()
                    .filter(|path| !is_leftover(path))
                    .for_each(|path| drop(events.send(Input::Touched(path))));
            }
            _ => {}
        };
        let mut watcher = notify::recommended_watcher(on_event).map_err(|error| refused(root, &error))?;
        if WATCHES_TREES {
            watcher.watch(root, RecursiveMode::Recursive).map_err(|error| refused(root, &error))?;
        }
        let mut tree = Tree {
            git_lock: root
                .ancestors()
                .map(|folder| folder.join(".git"))
                .find(|git| git.exists())
                .map(|git| git.join("index.lock")),
            root: root.to_owned(),
            watcher,
            files: HashSet::new(),
            folders: HashSet::new(),
            ignored: HashSet::new(),
            packages: None,
            marker: Marker::default(),
        };
        tree.files = match tree.list() {
            (files, None) => files,
            (_, Some(failure)) => return Err(failure),
        };
        let thread = std::thread::spawn(move || {
            while let Some(save) = tree.next(&inputs) {
                if !save.is_empty() {
                    report(save);
                }
                tree.marker.answer();
            }
        });
        Ok(Self { inputs: sender, thread: Some(thread) })
    }

    /// Returns once every write before this call has been reported, or false if that cannot be told.
    pub fn flush(&self) -> bool {
        let (sender, answer) = unbounded();
        self.inputs.send(Input::Flush(sender)).is_ok() && answer.recv().unwrap_or(false)
    }

    /// Also reports packages that are installed into `folder`.
    pub fn watch_packages(&self, folder: PathBuf) {
        let _ = self.inputs.send(Input::Packages(folder));
    }
}

impl Drop for Saves {
    fn drop(&mut self) {
        let _ = self.inputs.send(Input::Stop);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

fn refused(path: &Path, error: &notify::Error) -> Error {
    let reason = match error.kind {
        notify::ErrorKind::MaxFilesWatch => {
            "the system allows no more watches; raise fs.inotify.max_user_watches, or let git ignore large folders"
                .to_owned()
        }
        _ => error.to_string(),
    };
    Error::Watch { path: path.to_owned(), reason }
}

struct Tree {
    root: PathBuf,
    watcher: RecommendedWatcher,
    files: HashSet<PathBuf>,
    folders: HashSet<PathBuf>,
    /// Paths that have had events, and that a listing did not find.
    ignored: HashSet<PathBuf>,
    packages: Option<PathBuf>,
    git_lock: Option<PathBuf>,
    marker: Marker,
}

impl Tree {
    /// Lists the files, and watches the new folders.
    fn list(&mut self) -> (HashSet<PathBuf>, Option<Error>) {
        let mut failure = None;
        loop {
            let (folders, files): (Vec<_>, Vec<_>) = folders::walk(&self.root).partition(|(_, is_folder)| *is_folder);
            let folders: HashSet<_> = folders.into_iter().map(|(path, _)| path).collect();
            let known = std::mem::replace(&mut self.folders, folders);
            // A file that was made before its folder's watch began shows only in another listing.
            if WATCHES_TREES || self.folders.is_subset(&known) {
                return (files.into_iter().map(|(path, _)| path).collect(), failure);
            }
            for folder in self.folders.difference(&known) {
                let error = self.watcher.watch(folder, RecursiveMode::NonRecursive).err();
                failure = failure.or(error.filter(|_| folder.is_dir()).map(|error| refused(folder, &error)));
            }
        }
    }

    /// Waits for events, and then for their end. `None` once the watch is dropped.
    fn next(&mut self, inputs: &Receiver<Input>) -> Option<Save> {
        let (mut touched, mut save) = (BTreeSet::new(), Save::default());
        let mut input = Some(inputs.recv().ok()?);
        let deadline = Instant::now() + LONGEST_WAIT;
        while let Some(current) = input {
            match current {
                Input::Flush(answer) => self.marker.write(&mut self.watcher, answer),
                Input::Touched(path) if self.marker.arrive(&path) => break,
                Input::Touched(path) if path.parent() == self.packages.as_deref() => {
                    save.has_packages |= path.extension().is_some_and(|end| end == "dist-info" || end == "pth");
                }
                Input::Touched(path) if self.matters(&path) => drop(touched.insert(path)),
                Input::Touched(_) => {}
                Input::Lost => save.is_incomplete = true,
                Input::Packages(folder) if self.packages.is_none() => {
                    // Without this watch, a new package is still noticed at the next save.
                    let _ = self.watcher.watch(&folder, RecursiveMode::NonRecursive);
                    self.packages = Some(dunce::canonicalize(&folder).ok().filter(|_| WATCHES_TREES).unwrap_or(folder));
                }
                Input::Packages(_) => {}
                Input::Stop => return None,
            }
            if Instant::now() >= deadline {
                break;
            }
            if self.marker.is_on_its_way() {
                input = inputs.recv_deadline(deadline).ok();
                continue;
            }
            input = inputs.recv_timeout(QUIET).ok();
            while input.is_none() && Instant::now() < deadline && (save.has_packages || !self.is_plain(&touched)) {
                input = inputs.recv_timeout(LONG_QUIET).ok();
                if !self.git_lock.as_ref().is_some_and(|lock| lock.exists()) {
                    break;
                }
            }
        }
        self.classify(&touched, &mut save);
        Some(save)
    }

    fn matters(&self, path: &Path) -> bool {
        path.parent().is_some_and(|folder| self.folders.contains(folder)) && !self.ignored.contains(path)
    }

    /// Whether at most one known file was written, and is whole. A draft that is gone again does not count.
    fn is_plain(&self, touched: &BTreeSet<PathBuf>) -> bool {
        let mut real = touched.iter().filter(|path| self.files.contains(*path) || path.exists());
        let is_whole = |path: &PathBuf| self.files.contains(path) && path.metadata().is_ok_and(|about| about.len() > 0);
        real.next().is_none_or(is_whole) && real.next().is_none()
    }

    fn classify(&mut self, touched: &BTreeSet<PathBuf>, save: &mut Save) {
        let has_new_rules = touched.iter().any(|path| path.ends_with(".gitignore"));
        let has_moved = |path: &PathBuf| self.folders.contains(path) || self.files.contains(path) != path.exists();
        let name = |root: &Path, paths: &mut dyn Iterator<Item = &PathBuf>| {
            paths.filter_map(|path| folders::relative(root, path)).collect::<BTreeSet<_>>().into_iter().collect()
        };
        let mut edited: Vec<_> = touched.iter().filter(|path| self.files.contains(*path)).cloned().collect();
        if save.is_incomplete || has_new_rules || touched.iter().any(has_moved) {
            // A folder that was replaced has lost its watch, and its files may all be others.
            let is_replaced = |path: &PathBuf| path.ancestors().any(|above| touched.contains(above));
            self.folders.retain(|folder| !save.is_incomplete && !is_replaced(folder));
            let present: Vec<_> = touched.iter().filter(|path| path.exists()).collect();
            let (files, failure) = self.list();
            edited = files.intersection(&self.files).filter(|path| is_replaced(path)).cloned().collect();
            save.added = name(&self.root, &mut files.difference(&self.files));
            save.removed = name(&self.root, &mut self.files.difference(&files));
            save.warning = failure.map(|error| error.to_string());
            self.files = files;
            if has_new_rules {
                self.ignored.clear();
            }
            // A source that was in the middle of a save may be missing too, so none is written off.
            let is_source = |path: &Path| folders::is_source(&path.to_string_lossy());
            let is_listed = |path: &Path| self.files.contains(path) || self.folders.contains(path);
            let unlisted = present.into_iter().filter(|path| !is_listed(path) && !is_source(path) && path.exists());
            self.ignored.extend(unlisted.cloned());
        }
        save.edited = name(&self.root, &mut edited.iter());
    }
}
