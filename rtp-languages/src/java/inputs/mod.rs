//! What a test of Java depends on, so that its result can carry over. `docs/architecture.md` has the rules.

mod class;
mod class_path;
mod fields;
mod kept;
mod key;
mod lines;
mod log;
mod run;
mod things;
mod today;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;
use std::{fs, io};

use rtp_core::TestId;
use rtp_trace::passes::{Cause, Inputs, Ledger, Verdict};
use serde::{Deserialize, Serialize};

use self::class_path::ClassPath;
pub(super) use self::class_path::Project;
use self::key::Key;
pub(super) use self::lines::Lines;
use self::log::Log;
use self::run::Run;
use self::things::Thing;
use self::today::Today;
use crate::inputs::disk::Disk;
use crate::inputs::results::TestResult;
use crate::inputs::variables;
use crate::inputs::world::Fact;

/// One run of Surefire or Failsafe in a module, or one of Gradle's test tasks, as its hook describes it.
#[derive(Debug, Default, Deserialize)]
pub(super) struct Task {
    /// It is new in each run, and its JVMs name their logs by it.
    pub id: String,
    pub name: String,
    /// That of the module, and the one in which it is built.
    pub folder: PathBuf,
    pub build: PathBuf,
    pub class_path: Vec<PathBuf>,
    /// Those entries in which it looks for tests.
    pub test_folders: Vec<PathBuf>,
    /// Where the build tool puts its own jars for a JVM of tests. It does so only when the first one starts.
    pub runner_folder: PathBuf,
    /// Whether it can be left out when it has no test to run.
    pub may_spare: bool,
    /// All that may alter a result.
    pub settings: String,
}

/// A task whose classes are compiled, and whose tests are about to begin.
pub(super) struct Compiled {
    pub about: Task,
    /// It tells the task from the others of the build, in any checkout.
    pub name: String,
    root: PathBuf,
    time: SystemTime,
    classes: ClassPath,
    /// It is filled at the end of the run.
    ledger: Mutex<Option<Ledger>>,
}

/// What a ledger's keys are read with.
#[derive(Serialize, Deserialize)]
struct Scope {
    task: String,
    salt: String,
    /// For a listing, which starts no build: these, and the value that the settings had.
    class_path: Vec<String>,
    settings: u64,
}

/// What the runner has reported.
pub(super) struct Outcomes<'a> {
    pub tests: &'a HashMap<String, TestResult>,
    /// The files that have failed outside their tests.
    pub broken: &'a BTreeSet<String>,
    /// The test functions that the source shows and the runner does not have.
    pub not_found: Vec<&'a String>,
    /// The id of a result that says which tests the task has, if it has seen them all.
    pub listing: Option<String>,
    /// It gives the id of a class's method, or of its file.
    pub id_of: &'a dyn Fn(&str, &str) -> String,
}

fn is_build_folder(name: &str) -> bool {
    matches!(name, "target" | "build")
}

impl Compiled {
    pub fn read(about: Task, root: &Path, project: &Arc<Project>) -> io::Result<Arc<Self>> {
        let mut disk = Disk::without_environment(root, SystemTime::now());
        let classes = ClassPath::read(&about.class_path, project, &mut disk)?;
        disk.save();
        let name = format!("{} {}", disk.portable(&about.folder), about.name);
        let (root, time, ledger) = (root.to_owned(), SystemTime::now(), Mutex::default());
        Ok(Arc::new(Self { about, name, root, time, classes, ledger }))
    }

    pub fn inputs(self: &Arc<Self>) -> Box<dyn Inputs> {
        Box::new(JavaInputs { today: Some(Today::new(self, false)), presumed: None })
    }

    /// Tells its JVMs, which talk with rtp through `folder`, which classes are to get probes.
    pub fn announce_in(&self, folder: &Path) -> io::Result<()> {
        fs::write(folder.join(format!("{}.classes", self.about.id)), Vec::from_iter(self.classes.names()).join("\n"))
    }

    /// Reads the logs of its JVMs in `folder`. The [inputs](Self::inputs) get the ledger.
    ///
    /// `build_files` is worked out once for all tasks.
    pub fn keep(
        self: &Arc<Self>,
        folder: &Path,
        outcomes: &Outcomes<'_>,
        build_files: &mut Option<u64>,
        lines: &mut Lines,
    ) -> io::Result<()> {
        let (mut logs, mut today) = (Vec::new(), Today::new(self, false));
        for path in folder.read_dir()?.flatten().map(|entry| entry.path()) {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if name.starts_with(&self.about.id) && name.ends_with(".log") {
                logs.push(Log::read(&String::from_utf8_lossy(&fs::read(&path)?), outcomes.id_of));
            }
        }
        if logs.is_empty()
            || logs.iter().any(|log| log.home.is_none())
            || !self.classes.is_as_read(&mut today.world.disk)
        {
            return Ok(());
        }
        let build_files = *build_files.get_or_insert_with(|| today::build_files(&mut today.world.disk));
        let of_all = [Key::World(Fact::Rules), Key::World(Fact::Command), Key::Libraries, Key::BuildFiles(build_files)];
        today.world.passing.push(self.about.runner_folder.clone());
        let mut run = Run::new(&logs, &mut today, of_all.into());
        self.add_results(&mut run, outcomes);
        run.follow(&logs, &mut today);
        lines.add(&run, &logs, &self.classes, outcomes.tests);

        today.world.salt = variables::new_salt();
        let class_path = self.about.class_path.iter().map(|path| today.world.disk.portable(path)).collect();
        let (salt, settings) = (today.world.salt.clone(), today.world.value(&Fact::Command).0);
        let scope = serde_json::to_string(&Scope { task: self.name.clone(), salt, class_path, settings })?;
        let ledger = run.graph.into_ledger(scope, |thing| match thing {
            Thing::Input(key) => Some((serde_json::to_string(key).ok()?, today.value_in_run(key))),
            _ => None,
        });
        self.ledger.lock().into_iter().zip([ledger]).for_each(|(mut place, ledger)| *place = Some(ledger));
        Ok(())
    }

    /// The tests of a class may share its fields, so each depends on all that its file does.
    fn add_results(&self, run: &mut Run, outcomes: &Outcomes<'_>) {
        let mut listed = vec![Key::TestClasses.into()];
        for class in self.classes.names_in(&self.about.test_folders) {
            if let Some(&file) = run.tests.get(&(outcomes.id_of)(&class.replace('/', "."), "")) {
                let class = run.graph.node(Thing::Reflected(class.to_owned()));
                run.graph.link(file, class);
            }
            listed.push(Thing::Listed(class.to_owned()));
        }
        if let Some(id) = &outcomes.listing {
            let node = run.graph.group(listed, [run.of_all]);
            run.graph.add_result(id.clone(), Verdict::Passed, node);
        }
        let mut verdicts: HashMap<&str, Verdict> =
            outcomes.not_found.iter().map(|id| (id.as_str(), Verdict::Skipped)).collect();
        for (id, result) in outcomes.tests {
            verdicts.insert(id, result.verdict);
            // The source shows only the function of a case.
            let of_function = verdicts.entry(TestId::new(id).without_case().as_str()).or_insert(result.verdict);
            if result.verdict == Verdict::Failed {
                *of_function = Verdict::Failed;
            }
        }
        for (id, verdict) in verdicts {
            let path = TestId::new(id).path();
            let verdict = if outcomes.broken.contains(path) { Verdict::Failed } else { verdict };
            run.files.get(path).into_iter().for_each(|&node| run.graph.add_result(id.to_owned(), verdict, node));
        }
    }
}

/// The inputs of every task as the last build has left them, for a listing.
pub(super) fn presumed(root: &Path, project: &Arc<Project>) -> Box<dyn Inputs> {
    Box::new(JavaInputs { today: None, presumed: Some((root.to_owned(), project.clone())) })
}

struct JavaInputs {
    today: Option<Today>,
    presumed: Option<(PathBuf, Arc<Project>)>,
}

impl Inputs for JavaInputs {
    fn values(&mut self, scope: &str, keys: &[&str]) -> Vec<u64> {
        let Ok(scope) = serde_json::from_str::<Scope>(scope) else { return Vec::new() };
        if let Some((root, project)) = &self.presumed {
            let class_path = Vec::from_iter(scope.class_path.iter().map(|path| root.join(path)));
            if self.today.as_ref().is_none_or(|today| today.task.about.class_path != class_path) {
                let task = Compiled::read(Task { class_path, ..Task::default() }, root, project);
                self.today = task.ok().map(|task| Today::new(&task, true));
            }
        }
        let Some(today) = self.today.as_mut().filter(|it| it.is_presumed || it.task.name == scope.task) else {
            return Vec::new();
        };
        today.world.salt = scope.salt;
        let value = |key: &&str| match serde_json::from_str(key) {
            Ok(Key::World(Fact::Command)) if today.is_presumed => scope.settings,
            Ok(key) => today.value(&key),
            Err(_) => Ledger::UNKNOWN,
        };
        keys.iter().map(value).collect()
    }

    fn cause(&self, key: &str) -> Cause {
        let key = serde_json::from_str(key).unwrap_or(Key::World(Fact::Rules));
        key.cause(self.today.as_ref().map(|today| &today.task.classes))
    }

    fn recorded(&mut self, _spool: &Path) -> io::Result<Option<Ledger>> {
        Ok(self.today.as_ref().and_then(|today| today.task.ledger.lock().ok()?.take()))
    }

    fn were_edited(&self) -> bool {
        self.today.as_ref().is_some_and(|today| today.world.disk.has_seen_an_edit)
    }
}
