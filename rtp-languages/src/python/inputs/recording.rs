//! What the processes of one pytest session have spooled. `python/pytest_rtp/recorder/inputs.py` is the other side.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use rtp_trace::passes::{Family, Verdict};
use serde::Deserialize;

/// The body of a function, class or module: an index into the [files](Recording::files), and its first line or 0.
pub(super) type Body = (usize, u32);

/// What was run and read during a test, or during work that tests share.
#[derive(Clone, Default)]
pub(super) struct Activity {
    /// Indices into the recording's [bodies](Recording::bodies) and [reads](Recording::reads).
    pub ran: Vec<u32>,
    pub read: Vec<u32>,
    /// Whether it also ran a file that was saved during the run.
    pub has_lost_a_file: bool,
}

impl Activity {
    fn add(&mut self, other: Self) {
        self.ran.extend(other.ran);
        self.read.extend(other.read);
        self.has_lost_a_file |= other.has_lost_a_file;
    }
}

pub(super) struct Test {
    pub id: String,
    pub verdict: Verdict,
    pub family: Option<Family>,
    pub activity: Activity,
    /// The shared fixtures that it used, and the names of all its fixtures.
    pub fixtures: Vec<(usize, u64)>,
    pub fixture_names: Vec<String>,
}

/// The functions and the package that were at work when a body first ran, or when something was read.
pub(super) struct Origin {
    pub what: Activity,
    pub callers: Vec<u32>,
    pub package: Option<String>,
}

#[derive(Default)]
pub(super) struct Recording {
    /// The project's files that ran, and their texts.
    pub files: IndexSet<String>,
    pub texts: HashMap<String, String>,
    pub bodies: IndexSet<Body>,
    pub reads: IndexSet<String>,
    pub tests: Vec<Test>,
    /// By the number of the process, and that of the instance.
    pub fixtures: HashMap<(usize, u64), Activity>,
    pub children: HashMap<u32, Activity>,
    /// By the file and a line of the statement, which is 0 where that is not known.
    pub statements: HashMap<Body, Activity>,
    /// What was done to collect each file, and outside all files and tests.
    pub collecting: HashMap<String, Activity>,
    pub session: Activity,
    /// What pytest has read to find the tests, if the same would find them again.
    pub searched: Option<Activity>,
    /// The files that had been imported before the first test.
    pub imported_early: BTreeSet<usize>,
    pub origins: Vec<Origin>,
    /// The folders of the search path, the project's plugins, and its files that ran as installed copies.
    pub places: BTreeSet<PathBuf>,
    pub plugins: BTreeSet<String>,
    pub copies: BTreeSet<(String, PathBuf)>,
    /// The files that tests have written or touched, and have left as they found them.
    pub restored: Vec<String>,
    pub settings_file: Option<PathBuf>,
    pub has_collected: bool,
}

/// The fields of every event.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    event: String,
    path: String,
    text: String,
    id: String,
    file: usize,
    first: u32,
    line: u32,
    code: Option<usize>,
    ran: Vec<usize>,
    read: Vec<usize>,
    lost: bool,
    callers: Vec<Option<usize>>,
    package: Option<String>,
    outcome: Option<Verdict>,
    retried: bool,
    family: Option<Family>,
    instance: u64,
    fixtures: Vec<u64>,
    names: Vec<String>,
    pid: u32,
    folder: PathBuf,
    installed: PathBuf,
    settings: Option<PathBuf>,
    is_repeatable: bool,
}

/// What the numbers in one process's file stand for.
#[derive(Default)]
struct Process {
    number: usize,
    files: Vec<usize>,
    bodies: Vec<u32>,
    reads: Vec<u32>,
    has_begun_tests: bool,
}

impl Recording {
    /// Reads the files in a spool folder whose names begin with `token`.
    pub fn read(spool: &Path, token: &str) -> io::Result<Self> {
        let mut recording = Self::default();
        for (number, entry) in spool.read_dir()?.enumerate() {
            let entry = entry?;
            if !entry.file_name().to_string_lossy().starts_with(token) {
                continue;
            }
            let (mut reader, mut line) = (BufReader::new(File::open(entry.path())?), Vec::new());
            let mut process = Process { number, ..Process::default() };
            // A process that was killed leaves half a line, and the lines before it still hold.
            while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
                let known = recording.add(serde_json::from_slice(&line)?, &mut process);
                known.ok_or_else(|| io::Error::other("an event names something that came in no earlier line"))?;
                line.clear();
            }
        }
        Ok(recording)
    }

    fn add(&mut self, event: Event, process: &mut Process) -> Option<()> {
        let numbers =
            |all: &[u32], numbers: &[usize]| numbers.iter().map(|&it| all.get(it).copied()).collect::<Option<_>>();
        let (ran, read) = (numbers(&process.bodies, &event.ran)?, numbers(&process.reads, &event.read)?);
        let mut activity = Activity { ran, read, has_lost_a_file: event.lost };
        if !process.has_begun_tests && matches!(&*event.event, "session" | "collecting" | "statement") {
            let bodies = activity.ran.iter().map(|&body| self.bodies[body as usize]);
            self.imported_early.extend(bodies.filter(|(_, first)| *first == 0).map(|(file, _)| file));
        }
        match &*event.event {
            "file" => {
                process.files.push(self.files.insert_full(event.path.clone()).0);
                self.texts.insert(event.path, event.text);
            }
            "trace" => {
                process.bodies.push(self.bodies.insert_full((*process.files.get(event.file)?, event.first)).0 as u32)
            }
            "read" => process.reads.push(self.reads.insert_full(event.text).0 as u32),
            "plugin" => _ = self.plugins.insert(event.path),
            "restored" => self.restored.push(event.path),
            "place" => _ = self.places.insert(event.folder),
            "copy" => _ = self.copies.insert((event.path, event.installed)),
            "collecting" => self.collecting.entry(event.path).or_default().add(activity),
            "session" => {
                self.session.add(activity);
                self.settings_file = event.settings;
            }
            "searched" if event.is_repeatable => self.searched.get_or_insert_default().add(activity),
            "collected" => (process.has_begun_tests, self.has_collected) = (true, true),
            "statement" => {
                // A file that was lost is unknown as a whole.
                if let Some(module) = event.code {
                    let (file, _) = self.bodies[*process.bodies.get(module)? as usize];
                    self.statements.entry((file, event.line)).or_default().add(activity);
                }
            }
            "origin" => {
                activity.ran.extend(event.code.and_then(|body| process.bodies.get(body)));
                let callers = numbers(&process.bodies, &Vec::from_iter(event.callers.into_iter().flatten()))?;
                self.origins.push(Origin { what: activity, callers, package: event.package });
            }
            "child" => self.children.entry(event.pid).or_default().add(activity),
            "fixture" => self.fixtures.entry((process.number, event.instance)).or_default().add(activity),
            "test" => self.tests.push(Test {
                id: event.id,
                verdict: if event.retried { Verdict::Failed } else { event.outcome? },
                family: event.family,
                activity,
                fixtures: event.fixtures.into_iter().map(|instance| (process.number, instance)).collect(),
                fixture_names: event.names,
            }),
            _ => {}
        }
        Some(())
    }
}
