//! The folder through which a hook inside a runner talks with rtp. Files work from any language, behind any wrapper.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rtp_process::{At, Result, WorkDir};
use serde_json::Value;

/// The hook appends JSON lines to `events.jsonl` in the folder, each in one write. To ask something, it adds a unique
/// name to a line, and waits for the file of that name. The file `stop` tells it to start no further test.
#[derive(Debug)]
pub struct Hook {
    folder: WorkDir,
}

impl Hook {
    /// The variable that names the folder.
    pub const VARIABLE: &str = "RTP_HOOK";

    /// A new folder with these files, each a path inside it and its text.
    pub fn new(files: &[(&str, &str)]) -> Result<Self> {
        let hook = Self { folder: WorkDir::new()? };
        for (name, text) in files.iter().chain(&[("events.jsonl", "")]) {
            let path = hook.path().join(name);
            fs::create_dir_all(path.parent().unwrap_or(&path)).and_then(|()| fs::write(&path, text)).at(&path)?;
        }
        Ok(hook)
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Names the folder to a command.
    pub fn announce_to(&self, command: &mut Command) {
        command.env(Self::VARIABLE, self.path());
    }

    /// Answers the question that has the name `reply`.
    pub fn answer(&self, reply: &str, answer: &Value) -> Result<()> {
        let name = Path::new(reply).file_name().unwrap_or_default();
        // It is written by rename, because the hook is already looking for it.
        let (draft, path) = (self.path().join("draft"), self.path().join(name));
        fs::write(&draft, answer.to_string()).and_then(|()| fs::rename(&draft, &path)).at(&path)
    }

    pub(super) fn events_file(&self) -> PathBuf {
        self.path().join("events.jsonl")
    }

    pub(super) fn stop_file(&self) -> PathBuf {
        self.path().join("stop")
    }
}
