//! Reads what `reporters/record.cjs` has written, and finds it in the project's source.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::{fs, io};

use rayon::prelude::*;
use serde::Deserialize;

use super::key::Place;
use super::packages::is_installed;
use super::script::Script;
use super::today::Today;
use super::{FileRun, RunnerRun};

/// What one test file did, or without a file, a runner's own process.
#[derive(Deserialize)]
pub(super) struct Record {
    pid: u32,
    ppid: u32,
    file: Option<String>,
    #[serde(default)]
    scripts: Vec<Counted>,
    /// Each is a kind, a colon and a name.
    reads: Vec<String>,
}

#[derive(Deserialize)]
struct Counted {
    file: String,
    /// The name of the file with its code.
    code: String,
    unrun: Vec<(u32, u32)>,
    #[serde(default)]
    blocks: Vec<(u32, u32, u64)>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Read {
    File(Place),
    Absent(Place),
    Folder(Place),
    Below(Place),
    /// A package that was loaded, and one of which a file was only read or looked for.
    Package(Place),
    InPackage(Place),
    Tree,
    Network(String),
}

/// What ran of a module.
#[derive(Default)]
pub(super) struct Loaded {
    /// For each part, whether it is a function that may have run. `None` if the file counts as a whole.
    pub ran: Option<Vec<bool>>,
    pub is_linked: bool,
    /// The lines of those functions that did not run, if lines were recorded.
    pub unrun_lines: Option<BTreeSet<u32>>,
}

#[derive(Default)]
pub(super) struct Activity {
    pub modules: BTreeMap<Place, Loaded>,
    pub reads: BTreeSet<Read>,
}

/// What one process of a runner, and each test file that has a whole record, did.
pub(super) struct Recording<'a> {
    pub runner: Activity,
    pub files: Vec<(&'a str, &'a FileRun, Activity)>,
}

/// The records in a folder, by the process of their runner. One that was cut short is passed over.
pub(super) fn read_all(folder: &Path, is_runner: impl Fn(u32) -> bool) -> io::Result<HashMap<u32, Vec<Record>>> {
    let mut paths = Vec::from_iter(folder.read_dir()?.flatten().map(|entry| entry.path()));
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    let records: Vec<Record> =
        paths.par_iter().filter_map(|path| serde_json::from_slice(&fs::read(path).ok()?).ok()).collect();
    let mut by_runner: HashMap<u32, Vec<Record>> = HashMap::new();
    for record in records {
        by_runner.entry(if is_runner(record.pid) { record.pid } else { record.ppid }).or_default().push(record);
    }
    Ok(by_runner)
}

impl<'a> Recording<'a> {
    /// `None` if the runner has left no record of its own.
    pub fn of(records: Vec<Record>, run: &'a RunnerRun, folder: &Path, today: &mut Today) -> Option<Self> {
        let mut places = Places { today, known: HashMap::new() };
        let mut by_file: HashMap<Option<Place>, Vec<&Record>> = HashMap::new();
        let mut codes: HashSet<(Place, &str)> = HashSet::new();
        for record in &records {
            let file = record.file.as_deref().map(|file| places.of(file).unwrap_or_default());
            by_file.entry(file).or_default().push(record);
            codes.extend(record.scripts.iter().filter_map(|it| Some((places.of(&it.file)?, &*it.code))));
        }
        places.today.parse_all(codes.iter().map(|(place, _)| place.clone()));
        let modules = Vec::from_iter(codes.into_iter().filter_map(|key| Some((places.today.module(&key.0)?, key))));
        let scripts: HashMap<(Place, &str), Script> = (modules.into_par_iter())
            .filter_map(|(module, key)| {
                Some((Script::new(&fs::read_to_string(folder.join(key.1)).ok()?, &module), key))
            })
            .map(|(script, key)| (key, script))
            .collect();

        let mut recording = Self { runner: places.activity(by_file.get(&None)?, &scripts), files: Vec::new() };
        for (path, file) in &run.files {
            let records = by_file.get(&Some(path.as_str().into())).filter(|records| records.len() == file.times);
            if let Some(records) = records.filter(|_| file.has_failed || file.closed == file.times) {
                let mut activity = places.activity(records, &scripts);
                activity.modules.entry(path.as_str().into()).or_default().ran = None;
                recording.files.push((path, file, activity));
            }
        }
        Some(recording)
    }
}

struct Places<'a> {
    today: &'a mut Today,
    known: HashMap<String, Option<Place>>,
}

impl Places<'_> {
    /// How a ledger spells a path, unless it is no path, or one of those that belong to the moment.
    fn of(&mut self, name: &str) -> Option<Place> {
        if !self.known.contains_key(name) {
            let (disk, path) = (&self.today.disk, Path::new(name));
            let place = path.is_absolute().then(|| disk.portable(path));
            let temporary = dunce::canonicalize(std::env::temp_dir()).unwrap_or_else(|_| "/tmp".into());
            let of_the_moment = [&*temporary, Path::new("/dev"), Path::new("/proc"), Path::new("/sys")];
            let is_lasting = |place: &String| !of_the_moment.iter().any(|it| Path::new(place).starts_with(it));
            self.known.insert(name.to_owned(), place.filter(is_lasting).map(Into::into));
        }
        self.known[name].clone()
    }

    fn activity(&mut self, records: &[&Record], scripts: &HashMap<(Place, &str), Script>) -> Activity {
        let (mut activity, mut whole) = (Activity::default(), Vec::new());
        for record in records {
            let mut counted = BTreeSet::new();
            for Counted { file, code, unrun, blocks } in &record.scripts {
                let Some(place) = self.of(file) else { continue };
                let Some((script, module)) = scripts.get(&(place.clone(), code)).zip(self.today.module(&place)) else {
                    continue;
                };
                let unrun_lines = script.lines_run(blocks).into_iter().filter(|(_, ran)| !ran).map(|(line, _)| line);
                let unrun_lines = (!blocks.is_empty()).then(|| unrun_lines.collect());
                let loaded = Loaded { ran: Some(script.ran(&module, unrun)), is_linked: script.is_linked, unrun_lines };
                let earlier = activity.modules.remove(&place);
                activity.modules.insert(place.clone(), earlier.into_iter().fold(loaded, Loaded::join));
                counted.insert(place);
            }
            let named = record.scripts.iter().map(|script| ("module", script.file.as_str()));
            for (kind, name) in record.reads.iter().filter_map(|read| read.split_once(':')).chain(named) {
                let read = match kind {
                    "tree" => Some(Read::Tree),
                    "network" => (!is_local(name)).then(|| Read::Network(name.to_owned())),
                    "module" if is_installed(&name.replace('\\', "/")) => self.of(name).map(Read::Package),
                    _ if is_installed(&name.replace('\\', "/")) => self.of(name).map(Read::InPackage),
                    "file" => self.of(name).map(Read::File),
                    "absent" => self.of(name).map(Read::Absent),
                    "below" => self.of(name).map(Read::Below),
                    "folder" => self.of(name).map(Read::Folder),
                    // With a query, as in `?raw`, the code is made from the file in some other way.
                    _ => {
                        let (file, query) =
                            name.split_once('?').filter(|_| !Path::new(name).exists()).unwrap_or((name, ""));
                        let place = self
                            .of(file)
                            .filter(|place| !counted.contains(place) || !query.is_empty() || kind != "module");
                        whole.extend(place);
                        None
                    }
                };
                activity.reads.extend(read);
            }
        }
        activity
            .modules
            .extend(whole.into_iter().map(|place| (place, Loaded { is_linked: true, ..Loaded::default() })));
        activity
    }
}

impl Loaded {
    /// A module may be loaded more than once.
    fn join(self, other: Self) -> Self {
        Self {
            ran: self
                .ran
                .zip(other.ran)
                .map(|(one, two)| one.into_iter().zip(two).map(|(one, two)| one || two).collect()),
            is_linked: self.is_linked || other.is_linked,
            unrun_lines: self.unrun_lines.zip(other.unrun_lines).map(|(one, two)| &one & &two),
        }
    }
}

/// Whether a host's name or address stands for this machine. It looks nothing up.
fn is_local(host: &str) -> bool {
    let address = host.parse::<std::net::IpAddr>().map(|address| address.to_canonical());
    let last_name = host.trim_end_matches('.').rsplit('.').next();
    address.is_ok_and(|it| it.is_loopback() || it.is_unspecified())
        || last_name.is_some_and(|it| it.eq_ignore_ascii_case("localhost"))
}

#[test]
fn only_this_machine_is_local() {
    assert!(
        ["localhost", "shop.LOCALHOST.", "127.8.0.1", "::1", "::ffff:127.0.0.1", "0.0.0.0"].into_iter().all(is_local)
    );
    assert!(
        !["192.0.2.1", "127.example.invalid", "localhost.example.invalid", "2001:db8::1"].into_iter().any(is_local)
    );
}
