//! Follows the tasks of a build that is recorded, and keeps what they show.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use rtp_core::TestId;
use serde::{Deserialize, Serialize};

use super::choice::Chosen;
use super::ids::Ids;
use crate::inputs::results::keep_with;
use crate::java::inputs::{Compiled, Lines, Outcomes, Project, Task};
use crate::toolchain::{Hook, Job, Setup};

/// The id of a [`Listing`] is this, and its JSON.
const LISTING: &str = "junit:";

/// A result of its own: that a task has these test functions.
#[derive(Serialize, Deserialize)]
struct Listing {
    task: String,
    tests: BTreeSet<String>,
}

pub(super) struct Recorder<'a> {
    setup: &'a Setup,
    project: &'a Arc<Project>,
    tasks: HashMap<String, Arc<Compiled>>,
    /// The task against whose inputs the kept passes were last held.
    current: String,
}

impl<'a> Recorder<'a> {
    pub fn new(setup: &'a Setup, project: &'a Arc<Project>) -> Self {
        Self { setup, project, tasks: HashMap::new(), current: String::new() }
    }

    /// Returns the task's tests, if they are known and it need not start unless one of them is to run.
    pub fn begin(&mut self, task: Task, hook: &Hook, job: &mut Job<'_, '_>) -> Option<Vec<String>> {
        let announced = |task: Arc<Compiled>| task.announce_in(hook.path()).map(|()| task);
        let task = Compiled::read(task, &self.setup.root, self.project).and_then(announced);
        let task = task.inspect_err(|error| job.batch.warn(&format!("Java's tests are not recorded: {error}"))).ok()?;
        self.tasks.insert(task.about.id.clone(), task.clone());
        self.turn_to(&task.about.id, job);
        let listings = job.batch.kept_passes().filter_map(|id| serde_json::from_str(id.strip_prefix(LISTING)?).ok());
        let listing: Listing = listings.into_iter().find(|it: &Listing| it.task == task.name)?;
        // The agent does not see TestNG's tests.
        let has_others = task.about.class_path.iter().any(|path| path.to_string_lossy().contains("testng"));
        (task.about.may_spare && !has_others).then(|| listing.tests.into_iter().collect())
    }

    /// Has the engine go by the kept passes of this task. Several may run at once, and have the same tests.
    pub fn turn_to(&mut self, task: &str, job: &mut Job<'_, '_>) {
        // What altered code does says nothing of the project's passes.
        if self.current == task || self.setup.copy.is_some() {
            return;
        }
        self.current = task.to_owned();
        match self.tasks.get(task) {
            Some(task) => job.batch.session_began(&|| task.inputs()),
            None => job.batch.forget_kept_passes(),
        }
    }

    /// `is_through` says that every JVM has come to its end.
    pub fn finish(
        self,
        chosen: &HashMap<String, Chosen>,
        is_through: bool,
        ids: &Ids,
        hook: &Hook,
        job: &mut Job<'_, '_>,
    ) {
        let failures = job.batch.progress().failures().iter().map(|failure| TestId::new(failure.id()));
        let broken = BTreeSet::from_iter(failures.filter(|id| id.name().is_empty()).map(|id| id.path().to_owned()));
        let (mut lines, mut build_files) = (Lines::new(job.snapshot(), self.setup.copy.is_some()), None);
        keep_with(job.batch, |tests| {
            // Such a failure is of no class.
            for (id, task) in self.tasks.iter().filter(|_| !broken.contains(&ids.manifest)) {
                let Some(chosen) = chosen.get(id) else { continue };
                let module = self.setup.relative(&task.about.folder).unwrap_or_default();
                let listing = Listing { task: task.name.clone(), tests: chosen.found().cloned().collect() };
                let outcomes = Outcomes {
                    tests: &tests,
                    broken: &broken,
                    not_found: chosen.not_found().filter(|_| is_through).collect(),
                    listing: is_through
                        .then(|| serde_json::to_string(&listing))
                        .transpose()?
                        .map(|it| LISTING.to_owned() + &it),
                    id_of: &|class, method| ids.test(class, method, &module),
                };
                task.keep(hook.path(), &outcomes, &mut build_files, &mut lines)?;
            }
            Ok(lines.spool.into_text())
        });
    }
}
