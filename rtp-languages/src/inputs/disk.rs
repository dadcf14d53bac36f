//! Hashes files and lists folders, by paths that mean the same in every checkout.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, Metadata};
use std::hash::{Hash, Hasher};
use std::io::{BufRead, BufReader};
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rtp_core::{StateDir, Workspace};
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::Xxh3;

/// The values of a path where there is nothing, and of one where there is something but no file to read.
pub(crate) const ABSENT: u64 = 0;
pub(crate) const PRESENT: u64 = 1;
/// It stands for the folder of the interpreter's environment.
const ENVIRONMENT: &str = "<env>";
/// File times lag behind the clock by a few milliseconds, and by two seconds where they have no fractions.
const FINE_STEP: Duration = Duration::from_millis(10);
const COARSE_STEP: Duration = Duration::from_secs(2);
/// Raised whenever a hash or a cached type changes.
const CACHE_VERSION: u32 = 5;

/// The sorted names in a folder, each with whether it is a folder.
pub(crate) type Listing = Arc<Vec<(String, bool)>>;

pub(crate) struct Disk {
    pub root: PathBuf,
    pub environment: PathBuf,
    /// The top of the repository, if that is above the root.
    top: Option<PathBuf>,
    started: SystemTime,
    pub has_seen_an_edit: bool,
    /// The files whose times have changed since the start although nobody has edited them.
    pub restored: HashSet<String>,
    /// For each path a [stamp](Stamp) and the hash of the content that it had then, as earlier processes found them.
    known: Cached<HashMap<String, (u64, u64)>>,
    /// For each path that was looked at, its value and whether it was edited since the start.
    files: HashMap<String, (u64, bool)>,
    listings: HashMap<String, Listing>,
}

/// What the file system says of a file without it being read.
#[derive(Clone, Copy)]
pub(crate) struct Stamp {
    /// Of its size and times. A program can set back the time of the last write, but on Unix not that of the last change.
    pub hash: u64,
    /// No later than this, it was last altered.
    altered: SystemTime,
}

impl Stamp {
    pub fn of(about: &Metadata) -> Self {
        let modified = about.modified().unwrap_or(SystemTime::UNIX_EPOCH);
        #[cfg(unix)]
        let (changed, number) = {
            use std::os::unix::fs::MetadataExt;
            let time = Duration::new(about.ctime().unsigned_abs(), about.ctime_nsec().unsigned_abs() as u32);
            (SystemTime::UNIX_EPOCH + time, about.ino())
        };
        #[cfg(not(unix))]
        let (changed, number) = (modified.max(about.created().unwrap_or(modified)), 0);
        let is_coarse = changed.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|time| time.subsec_nanos() == 0);
        let altered = changed + if is_coarse { COARSE_STEP } else { FINE_STEP };
        Self { hash: hash_of(&(about.len(), modified, changed, number)), altered }
    }
}

/// A hash that is the same in every process, and is none of the special values.
pub(crate) fn hash_of(value: &(impl Hash + ?Sized)) -> u64 {
    let mut hasher = Xxh3::new();
    value.hash(&mut hasher);
    ordinary(hasher.finish())
}

pub(crate) fn hash_of_bytes(bytes: &[u8]) -> u64 {
    ordinary(xxhash_rust::xxh3::xxh3_64(bytes))
}

fn ordinary(hash: u64) -> u64 {
    hash >> 2 | 2
}

pub(crate) fn hash_of_file(path: &Path) -> std::io::Result<u64> {
    let (mut reader, mut hasher) = (BufReader::with_capacity(1 << 16, File::open(path)?), Xxh3::new());
    loop {
        let bytes = reader.fill_buf()?;
        if bytes.is_empty() {
            return Ok(ordinary(hasher.digest()));
        }
        hasher.update(bytes);
        let length = bytes.len();
        reader.consume(length);
    }
}

impl Disk {
    /// A file that is altered after `started` counts as edited.
    pub fn new(root: &Path, environment: &Path, started: SystemTime) -> Self {
        Self {
            root: root.to_owned(),
            environment: environment.to_owned(),
            top: root.ancestors().find(|folder| folder.join(".git").exists()).map(Path::to_owned),
            started,
            has_seen_an_edit: false,
            restored: HashSet::new(),
            known: Cached::read(root, "files"),
            files: HashMap::new(),
            listings: HashMap::new(),
        }
    }

    /// The same for a language that installs nothing in a folder of its own.
    pub fn without_environment(root: &Path, started: SystemTime) -> Self {
        Self::new(root, &root.join(ENVIRONMENT), started)
    }

    /// How a ledger spells an absolute path.
    pub fn portable(&self, path: &Path) -> String {
        let is_known = path.starts_with(&self.root) || path.starts_with(&self.environment);
        let real = || Some(dunce::canonicalize(path.parent()?).ok()?.join(path.file_name()?));
        let path =
            if is_known { None } else { dunce::canonicalize(path).ok().or_else(real) }.unwrap_or(path.to_owned());
        let text = |path: &Path| path.to_string_lossy().replace(MAIN_SEPARATOR, "/");
        // The environment may be in the project, and the project in a prefix such as `/usr`.
        if let Some(inside) = path.strip_prefix(&self.environment).ok().filter(|_| !self.is_in_environment(&path)) {
            return format!("{ENVIRONMENT}/{}", text(inside));
        }
        let above = self
            .root
            .ancestors()
            .take_while(|it| **it == self.root || self.top.as_ref().is_some_and(|top| it.starts_with(top)));
        let relative = above
            .enumerate()
            .find_map(|(steps, folder)| Some("../".repeat(steps) + &text(path.strip_prefix(folder).ok()?)));
        relative.map_or_else(|| text(&path), |relative| relative.trim_end_matches('/').to_owned())
    }

    /// Whether a path is in a project that itself lies in the environment's folder.
    fn is_in_environment(&self, path: &Path) -> bool {
        self.root.starts_with(&self.environment) && path.starts_with(&self.root)
    }

    pub fn absolute(&self, path: &str) -> PathBuf {
        match path.strip_prefix(ENVIRONMENT) {
            Some(inside) => self.environment.join(inside.trim_start_matches('/')),
            None => self.root.join(path),
        }
    }

    /// Text without the places of the project and of its environment.
    pub fn mask(&self, text: &str) -> String {
        let mut masks = [(self.environment.to_string_lossy(), ENVIRONMENT), (self.root.to_string_lossy(), "<root>")];
        masks.sort_by_key(|(folder, _)| std::cmp::Reverse(folder.len()));
        let masks = masks.iter().filter(|(folder, _)| folder.len() > 1);
        masks.fold(text.to_owned(), |text, (folder, mask)| text.replace(&**folder, mask))
    }

    /// Whether a file with this stamp was altered since the start. If not, any later edit gives it another stamp.
    pub fn is_edited(&mut self, stamp: Stamp) -> bool {
        self.has_seen_an_edit |= stamp.altered > self.started;
        stamp.altered > self.started
    }

    /// The hash of a file's content, and whether it was edited since the start.
    pub fn file(&mut self, path: &str) -> (u64, bool) {
        let (hash, is_edited) = self.files.get(path).copied().unwrap_or_else(|| {
            let state = self.read_file(path);
            self.files.insert(path.to_owned(), state);
            state
        });
        (hash, is_edited && !self.restored.contains(path))
    }

    /// The same, with whether the file may be executed.
    pub fn file_with_mode(&mut self, path: &str) -> (u64, bool) {
        let (hash, is_edited) = self.file(path);
        #[cfg(unix)]
        let is_program = {
            use std::os::unix::fs::MetadataExt;
            hash > PRESENT && fs::metadata(self.absolute(path)).is_ok_and(|about| about.mode() & 0o100 != 0)
        };
        #[cfg(not(unix))]
        let is_program = false;
        (if is_program { hash_of(&hash) } else { hash }, is_edited)
    }

    fn read_file(&mut self, path: &str) -> (u64, bool) {
        let absolute = self.absolute(path);
        let stamp = match fs::metadata(&absolute) {
            Err(_) => return (ABSENT, false),
            Ok(about) if !about.is_file() => return (PRESENT, false),
            Ok(about) => Stamp::of(&about),
        };
        if let Some(&(_, hash)) = self.known.value.get(path).filter(|(known, _)| *known == stamp.hash) {
            return (hash, self.is_edited(stamp));
        }
        let Ok(hash) = hash_of_file(&absolute) else { return (PRESENT, false) };
        let is_edited = fs::metadata(&absolute).map_or(true, |about| self.is_edited(Stamp::of(&about)));
        if !is_edited {
            self.known.edit().insert(path.to_owned(), (stamp.hash, hash));
        }
        (hash, is_edited)
    }

    pub fn text(&mut self, path: &str) -> Option<String> {
        (self.file(path).0 > PRESENT).then(|| rtp_core::decode(&fs::read(self.absolute(path)).ok()?))?
    }

    /// It is empty for a folder that is not there.
    pub fn listing(&mut self, path: &str) -> Listing {
        if !self.listings.contains_key(path) {
            let entries = self.absolute(path).read_dir().into_iter().flatten().flatten().map(|entry| {
                let is_folder =
                    entry.file_type().is_ok_and(|it| it.is_dir() || (it.is_symlink() && entry.path().is_dir()));
                (entry.file_name().to_string_lossy().into_owned(), is_folder)
            });
            let mut entries = Vec::from_iter(entries);
            entries.sort_unstable();
            self.listings.insert(path.to_owned(), Arc::new(entries));
        }
        self.listings[path].clone()
    }

    /// A hash of the names in a folder that are not litter, and whether the folder was altered since the start.
    pub fn folder(&mut self, path: &str, is_litter: impl Fn(&str) -> bool) -> (u64, bool) {
        let entries = self.listing(path);
        let names = Vec::from_iter(entries.iter().map(|(name, _)| name).filter(|name| !is_litter(name)));
        (hash_of(&names), self.was_altered(path))
    }

    /// Whether a file or the list of a folder was altered since the start.
    pub fn was_altered(&mut self, path: &str) -> bool {
        self.absolute(path).metadata().is_ok_and(|about| self.is_edited(Stamp::of(&about)))
    }

    /// The sorted paths of the files that git does not ignore, and that are not in or among the litter.
    pub fn unignored_paths(&self, is_litter: fn(&str) -> bool) -> Vec<String> {
        let mut workspace = Workspace::open(&self.root);
        let paths = workspace.paths().unwrap_or_default().into_iter().filter(|path| !path.split('/').any(is_litter));
        let mut paths = Vec::from_iter(paths.map(str::to_owned));
        paths.sort_unstable();
        paths
    }

    /// The files at any depth in a package, but for those in folders of one name. With them come a hash of their
    /// stamps, and whether one was edited since the start.
    pub fn files_in(&mut self, top: &Path, without: &str) -> (Vec<(PathBuf, Stamp)>, u64, bool) {
        let mut files = Vec::new();
        list_files(top, fs::metadata(top).ok(), without, &mut files);
        files.sort_unstable_by(|a, b| a.0.as_os_str().cmp(b.0.as_os_str()));
        let is_edited = files.iter().any(|(_, stamp)| self.is_edited(*stamp));
        let stamp = hash_of(&Vec::from_iter(files.iter().map(|(path, stamp)| (path.as_os_str(), stamp.hash))));
        (files, stamp, is_edited)
    }

    /// One hash of these files, and whether one was edited since the start.
    pub fn files(&mut self, mut paths: Vec<&str>) -> (u64, bool) {
        paths.sort_unstable();
        let files = Vec::from_iter(paths.into_iter().map(|path| (path, self.file_with_mode(path))));
        let is_edited = files.iter().any(|(_, (_, is_edited))| *is_edited);
        // A link to nothing, or to a folder, has no content but its target.
        let target = |path: &str, hash: u64| (hash <= PRESENT).then(|| fs::read_link(self.absolute(path)).ok());
        (hash_of(&Vec::from_iter(files.iter().map(|&(path, (hash, _))| (path, hash, target(path, hash))))), is_edited)
    }

    pub fn save(&mut self) {
        if self.known.value.len() > 4 * self.files.len() + 10_000 {
            self.known.edit().retain(|path, _| self.files.contains_key(path));
        }
        self.known.save();
    }
}

fn list_files(path: &Path, about: Option<Metadata>, without: &str, files: &mut Vec<(PathBuf, Stamp)>) {
    match about {
        Some(about) if about.is_dir() => {
            for entry in path.read_dir().into_iter().flatten().flatten().filter(|it| it.file_name() != without) {
                let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
                // A link to a folder may lead in a circle.
                let about = if is_link {
                    fs::metadata(entry.path()).ok().filter(|it| it.is_file())
                } else {
                    entry.metadata().ok()
                };
                list_files(&entry.path(), about, without, files);
            }
        }
        Some(about) if about.is_file() => files.push((path.to_owned(), Stamp::of(&about))),
        _ => {}
    }
}

/// Whether a file or folder is of a kind that running the tests leaves behind.
pub(crate) fn is_output(name: &str) -> bool {
    let starts = [
        ".coverage",
        ".hypothesis",
        ".pytest_cache",
        ".rtp",
        "__pycache__",
        "coverage.",
        "htmlcov",
        "junit",
        "report.",
    ];
    starts.iter().any(|start| name.starts_with(start)) && !name.ends_with(".py") || name.ends_with(".log")
}

/// A folder and a name in it as one path.
pub(crate) fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

/// A value that is kept in the project's cache. Losing it costs only time.
pub(crate) struct Cached<T> {
    pub value: T,
    state: StateDir,
    name: String,
    is_edited: bool,
}

impl<T: Default + Serialize + DeserializeOwned> Cached<T> {
    pub fn read(root: &Path, name: &str) -> Self {
        let (state, name) = (StateDir::locate(root), format!("cache/inputs/{name}.bin"));
        let value = fs::read(state.path().join(&name)).ok().and_then(|bytes| {
            let (body, hash) = bytes.split_last_chunk()?;
            (seal(body) == *hash).then(|| postcard::from_bytes(body).ok())?
        });
        Self { value: value.unwrap_or_default(), state, name, is_edited: false }
    }

    pub fn edit(&mut self) -> &mut T {
        self.is_edited = true;
        &mut self.value
    }

    pub fn save(&mut self) {
        if std::mem::take(&mut self.is_edited)
            && let Ok(mut bytes) = postcard::to_stdvec(&self.value)
        {
            bytes.extend(seal(&bytes));
            let _ = self.state.write(&self.name, &bytes);
        }
    }
}

fn seal(bytes: &[u8]) -> [u8; 8] {
    hash_of(&(CACHE_VERSION, env!("CARGO_PKG_VERSION"), hash_of_bytes(bytes))).to_le_bytes()
}
