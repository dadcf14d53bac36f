//! What a test of Rust depends on, so that its result can carry over. `docs/architecture.md` has the rules.

mod builds;
mod copies;
mod kept;
mod key;
mod lines;
mod log;
mod meanings;
mod part;
mod probes;
mod reader;
mod run;
mod source;
mod sources;
mod things;
mod today;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;
use std::{fs, io};

use rtp_core::TestId;
use rtp_trace::passes::{Cause, Inputs, Ledger, Verdict};
use serde::{Deserialize, Serialize};

use self::builds::Builds;
pub(super) use self::copies::Copies;
use self::key::Key;
use self::meanings::Crate;
use self::run::Run;
use self::sources::Sources;
use self::things::{Thing, Things};
use self::today::Today;
use crate::inputs::results::TestResult;
use crate::inputs::variables;
use crate::inputs::world::Fact;

/// A run of Cargo's tests that is about to begin.
#[derive(Clone)]
pub(super) struct Start {
    pub root: PathBuf,
    /// No file had been read at this time.
    pub time: SystemTime,
    /// The folder of the workspace, and the manifests of it and of its members.
    pub workspace: PathBuf,
    pub manifests: Vec<PathBuf>,
    /// Those that may alter a result, each with its value.
    pub settings: Vec<(String, String)>,
    /// The targets that there are, and the arguments that choose among them and their tests.
    pub selection: String,
    /// It is filled at the end of the run.
    pub ledger: Arc<Mutex<Option<Ledger>>>,
}

/// What a ledger's keys are read with.
#[derive(Serialize, Deserialize)]
struct Scope {
    workspace: String,
    crates: Vec<Crate>,
    salt: String,
}

/// What the runner has reported.
#[derive(Default)]
pub(super) struct Outcomes {
    pub tests: HashMap<String, TestResult>,
    /// The binaries and libraries that Cargo has named.
    pub products: Vec<PathBuf>,
    /// The binaries that failed in a way that no test accounts for.
    pub broken: HashSet<PathBuf>,
    /// The id of a result that says which tests a binary has, with that binary. The documentation has none.
    pub listings: Vec<(String, Option<PathBuf>)>,
    pub examples: Vec<Example>,
}

/// An example of the documentation that has run.
pub(super) struct Example {
    pub id: String,
    pub path: String,
    pub line: u32,
    /// How the name of its function begins.
    pub symbol: String,
}

/// It gives the id of a test from the name and the root file of its crate, and its own name. That is `None` to ask for
/// the one test of a binary without a harness.
pub(super) type IdOf<'a> = &'a dyn Fn(&str, &str, Option<&str>) -> Option<String>;

impl Start {
    pub fn inputs(&self) -> Box<dyn Inputs> {
        Box::new(RustInputs { start: self.clone(), today: None })
    }

    /// Writes the copies of the `modules`, each of which comes with whether it is a crate's root.
    pub fn copy(&self, copies: &mut Copies, modules: &HashMap<&str, bool>, has_lines: bool) -> io::Result<()> {
        copies.write(&self.root, modules, &mut Sources::new(&self.root), has_lines)
    }

    /// Reads the log of a run that was built from `copies`. The [inputs](Self::inputs) get the ledger, unless the run
    /// `is_for_mutants`. Returns the lines that ran, as the text of a spool.
    pub fn keep(
        &self,
        copies: &Copies,
        outcomes: &Outcomes,
        id_of: IdOf<'_>,
        has_lines: bool,
        is_for_mutants: bool,
    ) -> io::Result<String> {
        let (mut today, processes) = (Today::new(self), log::read(&copies.log())?);
        let mut builds = Builds::new(copies, &self.workspace, &today.world.disk);
        outcomes.products.iter().for_each(|product| _ = builds.of(product));
        let processes = Vec::from_iter(
            processes.into_iter().map(|it| (builds.of(&it.program), it)).map(|(within, it)| (it, within)),
        );
        let listings = outcomes.listings.iter().filter_map(|(id, binary)| match binary {
            Some(binary) => Some((id, Some(builds.of(binary)?))),
            None => Some((id, None)),
        });
        let (listings, mut of_all) =
            (Vec::from_iter(listings), vec![Key::World(Fact::Rules), Key::World(Fact::Command), Key::Packages]);
        of_all.extend(builds.other_packages().into_iter().map(Key::Below));
        let Builds { crates, details, .. } = builds;
        if crates.is_empty() && !outcomes.tests.is_empty() {
            return Err(io::Error::other("Cargo has built nothing with probes"));
        }
        today.turn_to(crates);
        // A file that has been saved since may have other items than those that ran.
        let disk = &mut today.world.disk;
        let is_as_built =
            |path: &String| copies.hashes.get(path).map_or(!disk.file(path).1, |hash| disk.file(path).0 == *hash);
        if !today.meanings.sources.keys().all(is_as_built) {
            return Ok(crate::inputs::spool::Spool::new().into_text());
        }
        today.world.passing.push(copies.folder.clone());

        let (meanings, world) = (&today.meanings, &today.world);
        let things = Things { meanings, builds: &details, world };
        let mut run = Run::new(&things, &processes, of_all);
        run.add_tests(outcomes, &|within, name| id_of(&details[within].name, &details[within].root, name));
        run.add_examples(&outcomes.examples);
        let of_kind =
            |is_test: bool| (0..details.len()).filter(move |&within| meanings.crates[within].is_test == is_test);
        for (id, result) in &outcomes.tests {
            let has_it =
                |&within: &usize| meanings.crates[within].files.iter().any(|path| path == TestId::new(id).path());
            if let Some(test) = run.tests.get(id) {
                run.graph.add_result(id.clone(), result.verdict, test.node);
            } else if result.verdict == Verdict::Skipped && of_kind(true).any(|within| has_it(&within)) {
                run.add_result(id.clone(), result.verdict, of_kind(true).filter(has_it).map(Thing::Compiles).collect());
            }
        }
        for (id, within) in listings {
            let of_documentation = || of_kind(false).map(Thing::Whole).chain([Thing::Input(Key::Selection)]).collect();
            run.add_result(
                id.clone(),
                Verdict::Passed,
                within.map_or_else(of_documentation, |it| vec![Thing::Compiles(it)]),
            );
        }
        run.graph.follow(|thing| things.behind(thing));
        let (spool, graph) = (lines::spool(&run, &outcomes.tests, has_lines, is_for_mutants), run.graph);

        if !is_for_mutants && let Ok(mut ledger) = self.ledger.lock() {
            today.world.salt = variables::new_salt();
            let (workspace, salt) = (today.world.disk.portable(&self.workspace), today.world.salt.clone());
            let scope = serde_json::to_string(&Scope { workspace, crates: today.meanings.crates.clone(), salt })?;
            *ledger = Some(graph.into_ledger(scope, |thing| match thing {
                Thing::Input(key) => Some((serde_json::to_string(key).ok()?, today.value_in_run(key))),
                _ => None,
            }));
        }
        Ok(spool)
    }
}

impl Copies {
    /// From now on the recorders write to a new log in `folder`. Without one they sleep.
    pub fn record_in(&self, folder: Option<&Path>) -> io::Result<()> {
        let _ = fs::remove_file(self.log());
        let Some(path) = folder.map(|folder| folder.join("log")) else { return Ok(()) };
        log::create(&path)?;
        copies::symlink(path, self.log())
    }
}

struct RustInputs {
    start: Start,
    today: Option<Today>,
}

impl Inputs for RustInputs {
    fn values(&mut self, scope: &str, keys: &[&str]) -> Vec<u64> {
        let Ok(Scope { workspace, crates, salt }) = serde_json::from_str(scope) else { return Vec::new() };
        let today = self.today.get_or_insert_with(|| Today::new(&self.start));
        let is_whole = crates.iter().flat_map(|it| &it.libraries).all(|&library| library < crates.len());
        if workspace != today.world.disk.portable(&self.start.workspace) || !is_whole {
            return Vec::new();
        }
        today.world.salt = salt;
        today.turn_to(crates);
        keys.iter().map(|key| serde_json::from_str(key).map_or(Ledger::UNKNOWN, |key| today.value(&key))).collect()
    }

    fn cause(&self, key: &str) -> Cause {
        serde_json::from_str(key).unwrap_or(Key::World(Fact::Rules)).cause()
    }

    fn recorded(&mut self, _spool: &Path) -> io::Result<Option<Ledger>> {
        Ok(self.start.ledger.lock().ok().and_then(|mut ledger| ledger.take()))
    }

    fn were_edited(&self) -> bool {
        self.today.as_ref().is_some_and(|today| today.world.disk.has_seen_an_edit)
    }
}
