//! Tells when the file system's events have caught up: they come in order, so the event of a file that is written now
//! comes after those of all earlier writes.

use std::path::{Path, PathBuf};

use crossbeam_channel::Sender;
use notify::{RecursiveMode, Watcher};
use rtp_process::WorkDir;

#[derive(Default)]
pub(crate) struct Marker {
    /// Outside the project, and made when it is first needed.
    folder: Option<WorkDir>,
    written: u64,
    /// The latest marker, until its event has come.
    awaited: Option<PathBuf>,
    has_arrived: bool,
    waiting: Vec<Sender<bool>>,
}

impl Marker {
    /// Writes a new marker, in place of any that is on its way.
    pub fn write(&mut self, watcher: &mut impl Watcher, answer: Sender<bool>) {
        if self.folder.is_none() {
            let is_watched = |folder: &WorkDir| watcher.watch(folder.path(), RecursiveMode::NonRecursive).is_ok();
            self.folder = WorkDir::new().ok().filter(is_watched);
        }
        self.written += 1;
        let path = self.folder.as_ref().map(|folder| folder.path().join(self.written.to_string()));
        self.awaited = path.filter(|path| std::fs::write(path, "").is_ok());
        self.waiting.push(answer);
    }

    pub fn is_on_its_way(&self) -> bool {
        self.awaited.is_some()
    }

    /// Whether the event for `path` is the awaited one.
    pub fn arrive(&mut self, path: &Path) -> bool {
        self.has_arrived = self.awaited.as_deref() == Some(path);
        self.has_arrived
    }

    /// Tells those who wait whether the marker came. All that came before it must have been reported.
    pub fn answer(&mut self) {
        let has_arrived = std::mem::take(&mut self.has_arrived);
        self.waiting.drain(..).for_each(|answer| answer.send(has_arrived).unwrap_or(()));
        // What cannot be removed now goes with the folder.
        let _ = self.awaited.take().map(std::fs::remove_file);
    }
}
