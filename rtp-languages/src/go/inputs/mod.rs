//! What a test of Go depends on, so that its result can carry over. `docs/architecture.md` has the rules.

pub(super) mod build;
mod graph;
mod hooks;
mod kept;
mod key;
mod libraries;
mod lines;
mod overlay;
mod project;
mod reader;
mod recording;
mod source;
mod steps;
mod today;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;
use std::{fs, io};

use rtp_trace::passes::{Cause, Inputs, Ledger, Verdict};
use serde::{Deserialize, Serialize};

use self::build::{Build, binary_of};
use self::key::Key;
use self::project::{Id, Project};
use self::recording::{Places, Recording};
use self::today::Today;
use crate::inputs::disk::Disk;
use crate::inputs::results::TestResult;
use crate::inputs::variables;
use crate::inputs::world::Fact;

/// A run of `go test` that is about to begin.
#[derive(Clone)]
pub(super) struct Start {
    root: PathBuf,
    time: SystemTime,
    project: Arc<Project>,
    /// Those that may alter a result.
    flags: Vec<String>,
    /// It is filled at the end of the run.
    ledger: Arc<Mutex<Option<Ledger>>>,
}

/// What a ledger's keys are read with.
#[derive(Serialize, Deserialize)]
struct Scope {
    /// The import paths of the packages that were tested.
    tested: Vec<String>,
    salt: String,
}

/// What `go test` has reported.
#[derive(Default)]
pub(super) struct Outcomes {
    pub tests: HashMap<String, TestResult>,
    /// The import paths of the packages that passed, and of those that failed in a way that no test accounts for.
    pub passed: HashSet<String>,
    pub broken: HashSet<String>,
    /// Whether each test runs several times, and whether the first failure cuts the others short.
    pub repeats: bool,
    pub fails_fast: bool,
}

/// One test binary that has run.
struct Binary {
    package: usize,
    recording: Recording,
    kept: HashMap<Id, kept::Work>,
    /// Whether the value of one of its variables [sees everything](source::Part::sees_everything).
    has_seeing_variable: bool,
    /// Those that may be kept.
    results: Vec<(String, TestResult)>,
}

/// A package has a result of its own, under this id: that it builds, passes vet, and starts and ends.
pub(super) fn id_of_package(import_path: &str) -> String {
    format!("go:{import_path}")
}

impl Start {
    /// `environment` and `listing` are the output of `go env -json`, and of `go list -deps -test` with [`build::FIELDS`].
    /// No file had been read at `time`.
    pub fn new(
        root: &Path,
        time: SystemTime,
        environment: &str,
        listing: &str,
        flags: Vec<String>,
    ) -> serde_json::Result<Self> {
        let mut disk = Disk::without_environment(root, time);
        let project = Arc::new(Project::new(Build::read(environment, listing)?, &mut disk));
        disk.save();
        Ok(Self { root: root.to_owned(), time, project, flags, ledger: Arc::default() })
    }

    pub fn inputs(&self) -> Box<dyn Inputs> {
        Box::new(GoInputs { start: self.clone(), today: None })
    }

    /// Whether the tests of a package count allocations or look at stacks, which the recorder's flags may alter.
    pub fn is_sensitive(&self, import_path: &str) -> bool {
        let packages = [format!("{import_path}.tests"), binary_of(import_path)];
        let packages = packages.iter().filter_map(|name| self.project.build.packages.get_index_of(name));
        packages
            .flat_map(|it| self.project.declarations_in(it))
            .any(|id| self.project.declaration(id).body.sees_everything)
    }

    /// Reads what the recorders have written to `folder`. The [inputs](Self::inputs) get the ledger, unless the run
    /// `is_for_mutants`. Returns the lines that ran, as the text of a spool.
    pub fn keep(
        &self,
        folder: &Path,
        outcomes: &Outcomes,
        has_lines: bool,
        is_for_mutants: bool,
    ) -> io::Result<String> {
        let (project, places, mut binaries) = (&*self.project, Places::of(&self.project), Vec::new());
        let real = |path: &String| dunce::canonicalize(&project.build.packages.get(path)?.folder).ok();
        let tested: HashMap<PathBuf, &String> =
            project.build.tested.iter().filter_map(|it| Some((real(it)?, it))).collect();
        for entry in folder.read_dir()? {
            let text = String::from_utf8_lossy(&fs::read(entry?.path())?).into_owned();
            let recording = Recording::read(&text, project, &places);
            binaries.extend(recording.and_then(|it| Binary::new(tested.get(&it.folder)?, it, project, outcomes)));
        }
        let mut today = Today::new(self);
        let is_as_built = project.read_by_go.iter().all(|(path, hash)| today.world.disk.file(path).0 == *hash);
        if is_as_built
            && !is_for_mutants
            && let Ok(mut ledger) = self.ledger.lock()
        {
            today.world.salt = variables::new_salt();
            let scope =
                serde_json::to_string(&Scope { tested: project.build.tested.clone(), salt: today.world.salt.clone() })?;
            *ledger = Some(graph::ledger(&mut today, scope, &binaries, outcomes.passed.iter()));
        }
        Ok(lines::spool(project, &self.root, &binaries, has_lines, is_for_mutants))
    }
}

impl Binary {
    fn new(import_path: &String, recording: Recording, project: &Project, outcomes: &Outcomes) -> Option<Self> {
        let package = project.build.packages.get_index_of(&binary_of(import_path))?;
        let (has_passed, mut results) = (outcomes.passed.contains(import_path), Vec::new());
        for (id, test) in &recording.tests {
            // After a failure under `-failfast`, a parallel test passes without its further subtests.
            let may_be_cut = outcomes.repeats || (outcomes.fails_fast && test.is_parallel);
            let is_sure = has_passed || !(may_be_cut || outcomes.broken.contains(import_path));
            let result = outcomes.tests.get(id).filter(|result| is_sure || result.verdict == Verdict::Failed);
            results.extend(result.map(|result| (id.clone(), *result)));
        }
        let linked = project.build.linked(package);
        let kept = kept::find(project, &recording, &linked);
        let mut declarations = linked.iter().flat_map(|&package| project.declarations_in(package));
        let has_seeing_variable = declarations.any(|id| project.declaration(id).head.sees_everything);
        Some(Self { package, recording, kept, has_seeing_variable, results })
    }

    /// Whether code that has set these flags may notice any edit in the binary.
    fn sees_everything(&self, probes: &[(usize, usize)], project: &Project) -> bool {
        let is_seeing = |&(file, probe): &(usize, usize)| project.files[file].source.probes[probe].sees_everything;
        self.has_seeing_variable || probes.iter().any(is_seeing)
    }
}

struct GoInputs {
    start: Start,
    today: Option<Today>,
}

impl Inputs for GoInputs {
    fn values(&mut self, scope: &str, keys: &[&str]) -> Vec<u64> {
        let is_ours = |scope: &Scope| {
            scope.tested.iter().any(|it| self.start.project.build.packages.contains_key(&binary_of(it)))
        };
        let Some(scope) = serde_json::from_str(scope).ok().filter(is_ours) else { return Vec::new() };
        let today = self.today.get_or_insert_with(|| Today::new(&self.start));
        today.world.salt = scope.salt;
        keys.iter().map(|key| Key::parse(key).map_or(Ledger::UNKNOWN, |key| today.value(&key))).collect()
    }

    fn cause(&self, key: &str) -> Cause {
        let (key, project) = (Key::parse(key).unwrap_or(Key::World(Fact::Rules)), &self.start.project);
        let declared = match &key {
            Key::Code(scope, name) | Key::Name(scope, name) => project.declared(scope, name).first(),
            _ => None,
        };
        key.cause(declared.map(|(file, _)| project.files[*file].path.as_str()))
    }

    fn recorded(&mut self, _spool: &Path) -> io::Result<Option<Ledger>> {
        Ok(self.start.ledger.lock().ok().and_then(|mut ledger| ledger.take()))
    }

    fn were_edited(&self) -> bool {
        let mut disk = Disk::without_environment(&self.start.root, self.start.time);
        let has_changed = self.start.project.files.iter().any(|file| disk.file(&file.path).0 != file.hash);
        has_changed || self.today.as_ref().is_some_and(|today| today.world.disk.has_seen_an_edit)
    }
}
