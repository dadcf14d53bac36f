//! pytest as a [`Runner`], and the interpreter that scratch copies use too.

mod bytecode;
pub(crate) mod interpreter;
mod lead;
pub(crate) mod messages;
mod plain;
mod pool;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};

use rtp_core::{Access, Cancel, Snapshot, TestId, Workspace};
use rtp_engine::{Batch, Ending, Neighbours, Runner};
use rtp_process::{Error, Result, WorkDir};
use rtp_trace::passes::Inputs;

use super::{PytestInputs, PytestStart, Python};
use crate::paths::inside;
use crate::toolchain::Setup;
use crate::{LanguageSupport, OTHERS};
use plain::{PlainRun, own_start};
use pool::Pool;

/// The marks of pytest-order and pytest-dependency, which can tie a test to one in any other file.
const ORDER_MARKS: [&str; 2] = ["order", "dependency"];
/// How long a run has the processors to itself before an interpreter is preloaded for the next.
const HEAD_START: Duration = Duration::from_millis(1500);

/// Runs a project's tests as `python -m pytest` does, in its own folder and environment. It installs nothing there.
///
/// It steers pytest 7 and later on Python 3.8 and later. Dropping it ends its interpreters, and all that the tests started.
pub(super) struct Pytest {
    setup: Setup,
    /// The interpreters for leads.
    pool: Option<Pool>,
    /// The next plain run, if it was started ahead.
    ahead: Option<PlainRun>,
    /// The folder of the Python files, and a temporary one that may hold them.
    library: Option<(PathBuf, WorkDir)>,
    has_begun: bool,
}

impl Pytest {
    /// `None` if it has nothing to do, beside other runners.
    pub fn for_project(setup: &Setup, workspace: &mut Workspace) -> rtp_core::Result<Option<Self>> {
        let (mut setup, mut paths) = (setup.clone(), setup.paths.clone());
        if setup.is_beside_others {
            let snapshot = workspace.snapshot(&Cancel::new())?;
            let files = snapshot.suite().files().iter().map(|file| file.path());
            let files = Vec::from_iter(files.filter(|path| Python.claims(path)).map(TestId::new));
            let has_tests =
                |place: &str| files.iter().any(|file| TestId::new(TestId::new(place).path()).contains(*file));
            paths.retain(|path| has_tests(path));
            let takes_all = setup.paths.is_empty() && (setup.folder.is_empty() || has_tests(&setup.folder));
            if paths.is_empty() && !takes_all {
                return Ok(None);
            }
        }
        if setup.command.is_none() {
            let from_folder = |path: &String| match inside(&setup.folder, path) {
                Some(rest) => format!("./{rest}"),
                None => format!("{}{path}", "../".repeat(setup.folder.split('/').count())),
            };
            setup.arguments.extend(paths.iter().map(from_folder));
        }
        Ok(Some(Self { setup, pool: None, ahead: None, library: None, has_begun: false }))
    }

    fn library(&mut self) -> Result<PathBuf> {
        if let Some((library, _)) = &self.library {
            return Ok(library.clone());
        }
        let spare = WorkDir::new()?;
        Ok(self.library.insert((interpreter::library(spare.path())?, spare)).0.clone())
    }

    fn plain_run(&mut self) -> Result<PlainRun> {
        let library = self.library()?;
        self.ahead.take().map_or_else(|| PlainRun::start(&self.setup, &library), Ok)
    }

    /// The pool for pytest as rtp itself would start it.
    fn own_pool(&mut self) -> Result<Option<&mut Pool>> {
        if self.pool.is_none() && self.setup.command.is_none() {
            let (library, start) = (self.library()?, own_start(&self.setup)?);
            self.pool = Some(Pool::new(&self.setup, start, &library)?);
        }
        Ok(self.pool.as_mut())
    }

    fn run_lead(&mut self, batch: &mut Batch<'_>) -> Result<()> {
        if has_order_marks(batch.snapshot()) {
            return Ok(());
        }
        // A script may clear away what the tests leave before it starts pytest, and would not do so again after a lead.
        let is_urgent = self.setup.editing.is_some() || batch.failures_left().is_some() || self.ahead.is_some();
        if self.setup.command.is_some() && !is_urgent {
            return Ok(());
        }
        // Only the user's command knows the interpreter, the arguments and the variables that the tests need.
        if self.setup.command.is_some() && self.ahead.is_none() {
            let (mut plain, library) = (self.plain_run()?, self.library()?);
            let start = plain.wait_for_pytest(batch, &self.setup)?;
            self.ahead = Some(plain);
            if let Some(start) = start {
                self.pool = Some(Pool::new(&self.setup, start, &library)?);
            }
        }
        match self.own_pool()? {
            Some(pool) if !pool.has_refused => lead::run(batch, pool),
            _ => Ok(()),
        }
    }

    fn run_plain(&mut self, batch: &mut Batch<'_>) -> Result<()> {
        if let Some(pool) = &mut self.pool {
            pool.make_way();
        }
        let (plain, started) = (self.plain_run()?, Instant::now());
        let (pool, setup) = (&mut self.pool, &self.setup);
        plain.run(batch, setup, &mut |has_session_hooks| {
            if let Some(pool) = pool {
                pool.has_session_hooks = Some(has_session_hooks);
                if started.elapsed() > HEAD_START {
                    pool.keep_preloaded(true);
                }
            }
        })
    }
}

impl Runner for Pytest {
    fn owns(&self, id: TestId<'_>) -> bool {
        !OTHERS.iter().any(|language| language.claims(id.path()))
    }

    fn lead(&self) -> Option<Neighbours> {
        Some(Neighbours::File)
    }

    fn start_early(&mut self, _workers: usize) -> rtp_core::Result<()> {
        // The user's own command may do anything, so it starts only once the run does.
        if self.setup.editing.is_some() || self.setup.command.is_some() {
            return self.start_lead_early();
        }
        self.ahead = Some(self.plain_run().map_err(rtp_core::Error::other)?);
        Ok(())
    }

    fn start_lead_early(&mut self) -> rtp_core::Result<()> {
        let started = self.own_pool().and_then(|pool| pool.map_or(Ok(()), Pool::keep_configured));
        started.map_err(rtp_core::Error::other)
    }

    fn records_inputs(&self) -> bool {
        true
    }

    fn inputs(&mut self) -> Option<Box<dyn Inputs>> {
        let start = own_start(&self.setup).ok().filter(|_| self.setup.command.is_none())?;
        let start = PytestStart { python: real_interpreter(start.python, &start.folder), ..start };
        Some(Box::new(PytestInputs::new(&self.setup.root, start, String::new(), SystemTime::now())))
    }

    fn is_warm(&mut self) -> bool {
        self.pool.as_mut().is_some_and(|pool| pool.preloaded().is_some())
    }

    fn files_changed(&mut self, paths: &[String], are_edits: bool) {
        self.ahead = None;
        paths.iter().for_each(|path| bytecode::remove_for(&self.setup.root.join(path)));
        if let Some(pool) = &mut self.pool {
            pool.files_changed(paths, are_edits);
        }
    }

    fn run(&mut self, batch: &mut Batch<'_>) -> rtp_core::Result<()> {
        if !std::mem::replace(&mut self.has_begun, true) {
            // An interpreter that outlives edits checks each file as it imports it.
            if self.setup.editing.is_none() {
                bytecode::remove_overtaken(&self.setup.root, batch.snapshot());
            }
            if let Some(pool) = self.pool.as_mut().filter(|pool| pool.preloads) {
                let mut seen = HashSet::new();
                let files = batch.progress().upcoming().map(|id| TestId::new(id).path());
                pool.best_files = files.filter(|file| seen.insert(*file)).map(str::to_owned).collect();
            }
        }
        if has_order_marks(batch.snapshot()) {
            batch.look_everywhere();
        }
        match if batch.lead().is_some() { self.run_lead(batch) } else { self.run_plain(batch) } {
            Ok(()) | Err(Error::Cancelled) => Ok(()),
            Err(error) => Err(rtp_core::Error::other(error)),
        }
    }

    fn finish(&mut self, batch: &mut Batch<'_>) -> rtp_core::Result<()> {
        (self.ahead, self.has_begun) = (None, false);
        if self.setup.command.is_some() {
            self.pool = None;
        }
        if let Some(pool) = self.pool.as_mut().filter(|_| self.setup.editing.is_some()) {
            // Whatever stops it from starting is reported by the next plain run.
            let _ = pool.keep_configured();
            pool.keep_preloaded(batch.ending() == Some(&Ending::Cancelled));
        }
        Ok(())
    }
}

/// A version manager's shim is a script that chooses the interpreter anew each time.
fn real_interpreter(python: PathBuf, folder: &Path) -> PathBuf {
    if !python.parent().is_some_and(|programs| programs.ends_with("shims")) {
        return python;
    }
    let mut question = Command::new(&python);
    let answer = question.args(["-I", "-S", "-c", "import sys; print(sys.executable)"]).current_dir(folder).output();
    let answer = answer.ok().filter(|answer| answer.status.success());
    answer.map_or(python, |answer| String::from_utf8_lossy(&answer.stdout).trim().into())
}

fn conftests(snapshot: &Snapshot) -> Vec<&str> {
    let paths = snapshot.files().iter().map(|file| file.path());
    paths.filter(|path| path.rsplit('/').next() == Some("conftest.py")).collect()
}

fn has_order_marks(snapshot: &Snapshot) -> bool {
    ORDER_MARKS.iter().any(|mark| {
        let mut uses = snapshot.files_mentioning(mark).into_iter().flat_map(|file| file.references(mark));
        uses.any(|found| found.access() == Access::Attribute(Some("mark")))
    })
}
