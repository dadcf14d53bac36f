//! The inputs that are no code: files, folders, variables, programs and the command. Go, Rust and Java share them.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use rtp_trace::passes::{Cause, Ledger};
use serde::{Deserialize, Serialize};

use super::disk::{ABSENT, Disk};
use super::variables::{self, is_lasting, salted};

/// What a recorder has seen a test ask for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Read {
    Opened(PathBuf),
    /// Only its size, kind or mode was asked for.
    Seen(PathBuf),
    Absent(PathBuf),
    Program(PathBuf),
    Network,
}

/// Its paths are [portable](Disk::portable).
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Fact {
    File(String),
    NoFile(String),
    Folder(String),
    /// All files of the project.
    Tree,
    Variable(String),
    AllVariables,
    /// The flags and the toolchain.
    Command,
    Network,
    Rules,
}

/// How one language differs from the others.
pub(crate) struct Habits {
    /// Raised whenever a test comes to depend on something that earlier versions did not record.
    pub rules: u64,
    /// Whether a file or folder is of a kind that running the tests leaves behind.
    pub is_litter: fn(&str) -> bool,
}

/// The value that each fact has now.
pub(crate) struct World {
    pub disk: Disk,
    pub salt: String,
    /// What is in these folders belongs to the toolchain or the build, and is no input of its own.
    pub passing: Vec<PathBuf>,
    habits: Habits,
    variables: BTreeMap<String, String>,
    command: BTreeMap<String, String>,
    known: HashMap<Fact, (u64, bool)>,
}

impl Fact {
    pub fn cause(&self) -> Cause {
        let (kind, text) = match self {
            Self::File(path) | Self::NoFile(path) => ("a file", format!("{path} has changed")),
            Self::Folder(path) if path.is_empty() => ("a file", "a file was added to or removed from the root".into()),
            Self::Folder(path) => ("a file", format!("a file was added to or removed from {path}")),
            Self::Tree => ("another program", "it starts a program, and a file has changed".into()),
            Self::Variable(name) => ("a variable", format!("the variable {name} has changed")),
            Self::AllVariables => ("a variable", "it takes the whole environment, and a variable has changed".into()),
            Self::Command => ("settings", "the command's flags, settings or toolchain have changed".into()),
            Self::Network => ("the outside world", "it depends on the network".into()),
            Self::Rules => ("no record", "another version of rtp has recorded it".into()),
        };
        Cause::new(kind, text)
    }
}

impl World {
    /// `command` has a name and a value for each setting that may alter a result.
    pub fn new(disk: Disk, habits: Habits, command: impl IntoIterator<Item = (String, String)>) -> Self {
        let command = command.into_iter().map(|(name, value)| (disk.mask(&name), disk.mask(&value))).collect();
        let (variables, (salt, passing, known)) = (variables::ours(&disk), Default::default());
        Self { disk, salt, passing, habits, variables, command, known }
    }

    /// The value of a fact, and whether what it comes from was edited since the start.
    pub fn value(&mut self, fact: &Fact) -> (u64, bool) {
        if let Some(&known) = self.known.get(fact) {
            return known;
        }
        let is_litter = self.habits.is_litter;
        let value = match fact {
            Fact::Variable(name) => return (salted(&self.variables, &self.salt, |other| other == name), false),
            Fact::AllVariables => return (salted(&self.variables, &self.salt, is_lasting), false),
            Fact::Command => return (salted(&self.command, &self.salt, |_| true), false),
            Fact::File(path) | Fact::NoFile(path) => self.disk.file_with_mode(path),
            Fact::Folder(path) => self.disk.folder(path, |name| name == ".git" || is_litter(name)),
            Fact::Tree => {
                let paths = self.disk.unignored_paths(is_litter);
                self.disk.files(paths.iter().map(String::as_str).collect())
            }
            Fact::Rules => (self.habits.rules, false),
            Fact::Network => (Ledger::NEVER, false),
        };
        self.known.insert(fact.clone(), value);
        value
    }

    /// The value that a ledger keeps for the run that has just ended.
    pub fn value_in_run(&mut self, fact: &Fact) -> u64 {
        match (fact, self.value(fact)) {
            (Fact::NoFile(_), _) => ABSENT,
            // A file that a test has read may be gone.
            (_, (_, true)) | (Fact::File(_), (ABSENT, _)) => Ledger::UNKNOWN,
            (_, (value, _)) => value,
        }
    }

    pub fn facts_of(&self, read: &Read) -> Vec<Fact> {
        let file = |path: &Path| self.place_of(path).map(Fact::File);
        match read {
            Read::Opened(path) if path.is_dir() => Vec::from_iter(self.place_of(path).map(Fact::Folder)),
            Read::Opened(path) | Read::Seen(path) => Vec::from_iter(file(path)),
            Read::Absent(path) => Vec::from_iter(self.place_of(path).map(Fact::NoFile)),
            Read::Program(path) => {
                file(path).filter(|_| path.is_file()).into_iter().chain([Fact::Tree, Fact::AllVariables]).collect()
            }
            Read::Network => vec![Fact::Network],
        }
    }

    /// How a ledger spells a path, unless it is one that belongs to the moment or to the toolchain.
    fn place_of(&self, path: &Path) -> Option<String> {
        let path = Path::new("/").join(crate::paths::join("", &path.to_string_lossy()));
        let (temporary, place) = (std::env::temp_dir(), self.disk.portable(&path));
        let mut of_the_moment = ["/proc", "/dev", "/sys", "/tmp"].into_iter().map(Path::new).chain([&*temporary]);
        let is_of_the_moment = place.starts_with('/') && of_the_moment.any(|folder| path.starts_with(folder));
        let is_passing = |folder: &PathBuf| path.starts_with(folder) && !self.disk.root.starts_with(folder);
        (!is_of_the_moment && !self.passing.iter().any(is_passing)).then_some(place)
    }
}

impl Drop for World {
    fn drop(&mut self) {
        self.disk.save();
    }
}
