//! The environment variables that a search for an interpreter reads, held as a value so that tests can set them.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;

pub(super) struct Variables {
    values: HashMap<OsString, OsString>,
    home: Option<PathBuf>,
}

impl Variables {
    pub(super) fn of_process() -> Self {
        // Windows ignores the case of a name, and spells one of them `Path`.
        let spelling = |name: OsString| if cfg!(windows) { name.to_ascii_uppercase() } else { name };
        Self::new(std::env::vars_os().map(|(name, value)| (spelling(name), value)), std::env::home_dir())
    }

    /// An empty variable counts as unset, because that is how `conda deactivate` leaves some.
    pub(super) fn new(values: impl Iterator<Item = (OsString, OsString)>, home: Option<PathBuf>) -> Self {
        Self { values: values.filter(|(_, value)| !value.is_empty()).collect(), home }
    }

    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.values.get(&OsString::from(name))?.to_str()
    }

    pub(super) fn path(&self, name: &str) -> Option<PathBuf> {
        self.values.get(&OsString::from(name)).map(PathBuf::from)
    }

    /// The entries of a list such as `PATH`.
    pub(super) fn paths(&self, name: &str) -> Vec<PathBuf> {
        self.path(name).map(|list| std::env::split_paths(&list).collect()).unwrap_or_default()
    }

    pub(super) fn in_home(&self, path: &str) -> Option<PathBuf> {
        Some(self.home.as_ref()?.join(path))
    }

    /// A path from a settings file, where it may start with `~/`.
    pub(super) fn expand_home(&self, path: &str) -> PathBuf {
        path.strip_prefix("~/").and_then(|rest| self.in_home(rest)).unwrap_or_else(|| path.into())
    }
}
