//! The folder of kept passes. A run adds files and never changes them, so writers need no lock, a run that is
//! killed leaves all of a file or none, and merging is copying.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rtp_core::{StateDir, replace_file};

use super::ledger::{self, Ledger};
use crate::Error;

const FOLDER: &str = "passes";
const EXTENSION: &str = "ledger";
/// The tests that once failed although a pass of theirs matched, one a line.
const MISSED: &str = "missed.txt";
/// Past either bound, the files that have been of no use for longest go.
const MOST_RUNS: usize = 100;
const MOST_BYTES: u64 = 256 << 20;
/// A temporary file of this age is one that a killed run left.
const ABANDONED: Duration = Duration::from_secs(60 * 60);

/// A project's kept passes.
#[derive(Clone, Debug)]
pub struct Passes {
    state: StateDir,
}

/// A ledger's file, of which the header has been read.
pub(super) struct Stored {
    file: File,
    pub header: Vec<u8>,
    /// When its run ended, in microseconds since 1970, and the time since then.
    pub run: u64,
    pub age: Duration,
}

impl Passes {
    /// Those of the project at `root`. All worktrees of a repository have the same.
    pub fn of_project(root: &Path) -> Self {
        Self { state: StateDir::shared(root) }
    }

    /// Whether no run has left any.
    pub fn is_empty(&self) -> bool {
        ledgers_in(&self.folder()).is_empty()
    }

    fn folder(&self) -> PathBuf {
        self.state.path().join(FOLDER)
    }

    fn write(&self, name: &Path, bytes: &[u8]) -> Result<(), Error> {
        let path = self.folder().join(name);
        self.state
            .create()
            .map_err(io::Error::other)
            .and_then(|()| replace_file(&path, bytes))
            .map_err(Error::io(&path))
    }

    /// Keeps a run's results.
    pub fn add(&self, ledger: Ledger) -> Result<(), Error> {
        self.add_to_run(ledger, SystemTime::now())
    }

    /// Keeps some results of the run that `ended` then. A build has a ledger for each module, and they count as one run.
    pub fn add_to_run(&self, ledger: Ledger, ended: SystemTime) -> Result<(), Error> {
        if !ledger.has_results() {
            return Ok(());
        }
        let bytes = ledger.into_bytes().map_err(io::Error::other).map_err(Error::io(&self.folder()))?;
        let now = ended.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_micros();
        let hash = xxhash_rust::xxh3::xxh3_64(&bytes);
        self.write(Path::new(&format!("{now:020}-{hash:016x}.{EXTENSION}")), &bytes)?;
        self.keep_within_bounds();
        Ok(())
    }

    /// Adds the passes in another state folder, which is only read.
    pub fn merge(&self, state_dir: &Path) -> Result<(), Error> {
        let other = Self { state: StateDir::at(state_dir) };
        // The earliest first, so that they are the first to go.
        for path in ledgers_in(&other.folder()).into_iter().rev() {
            let name = Path::new(path.file_name().unwrap_or_default());
            if !self.folder().join(name).exists() {
                self.write(name, &fs::read(&path).map_err(Error::io(&path))?)?;
            }
        }
        self.add_missed(other.missed())?;
        self.keep_within_bounds();
        Ok(())
    }

    /// The file that lists the [missed](Self::add_missed) tests.
    pub fn missed_file(&self) -> PathBuf {
        self.folder().join(MISSED)
    }

    pub(super) fn missed(&self) -> BTreeSet<String> {
        let text = fs::read(self.missed_file()).ok().and_then(|bytes| rtp_core::decode(&bytes)).unwrap_or_default();
        text.lines().filter(|line| !line.is_empty()).map(str::to_owned).collect()
    }

    /// Notes tests that have failed although they were not affected. No result of theirs carries over from now on.
    pub fn add_missed(&self, ids: impl IntoIterator<Item = String>) -> Result<(), Error> {
        let mut all = self.missed();
        let known = all.len();
        all.extend(ids);
        if all.len() == known {
            return Ok(());
        }
        self.write(Path::new(MISSED), String::from_iter(all.into_iter().map(|id| id + "\n")).as_bytes())
    }

    /// The latest first. A file that cannot be read is passed over, which only makes its tests run.
    pub(super) fn ledgers(&self) -> impl Iterator<Item = Stored> {
        ledgers_in(&self.folder()).into_iter().filter_map(|path| Stored::open(&path))
    }

    fn keep_within_bounds(&self) {
        let mut files = Vec::new();
        for entry in self.folder().read_dir().into_iter().flatten().flatten() {
            let Ok((used, size)) = entry.metadata().and_then(|about| Ok((about.modified()?, about.len()))) else {
                continue;
            };
            let is_temporary = entry.file_name().as_encoded_bytes().starts_with(b".tmp");
            if is_ledger(&entry.path()) {
                files.push((used, entry.path(), size));
            } else if is_temporary && used.elapsed().is_ok_and(|age| age > ABANDONED) {
                let _ = fs::remove_file(entry.path());
            }
        }
        files.sort_unstable_by(|a, b| b.cmp(a));
        let (mut bytes, mut runs) = (0, BTreeSet::new());
        for (place, (_, path, size)) in files.into_iter().enumerate() {
            bytes += size;
            let run = run_of(&path);
            runs.extend((runs.len() < MOST_RUNS).then_some(run));
            if !runs.contains(&run) || (place > 0 && bytes > MOST_BYTES) {
                // Another run may have removed it already.
                let _ = fs::remove_file(path);
            }
        }
    }
}

impl Stored {
    fn open(path: &Path) -> Option<Self> {
        let (mut file, mut prefix, mut header) = (File::open(path).ok()?, [0; ledger::PREFIX_BYTES], Vec::new());
        file.read_exact(&mut prefix).ok()?;
        (&file).take(ledger::header_length(&prefix)?).read_to_end(&mut header).ok()?;
        let micros = run_of(path)?;
        Some(Self { file, header, run: micros, age: since_1970().saturating_sub(Duration::from_micros(micros)) })
    }

    pub fn body(&self) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        (&self.file).read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }

    /// Makes it one of the last to go. In a folder that cannot be written, nothing goes.
    pub fn mark_as_used(&self) {
        let _ = self.file.set_modified(SystemTime::now());
    }
}

fn run_of(ledger: &Path) -> Option<u64> {
    ledger.file_name()?.to_str()?.split('-').next()?.parse().ok()
}

fn since_1970() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

fn is_ledger(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == EXTENSION)
}

/// The latest first, since a name begins with the time of its run.
fn ledgers_in(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut ledgers = Vec::from_iter(paths.filter(|path| is_ledger(path)));
    ledgers.sort_unstable_by(|a, b| b.cmp(a));
    ledgers
}
