//! pytest as a [`Runner`], and the interpreter that scratch copies use too.

mod bytecode;
pub(crate) mod interpreter;
mod lead;
pub(crate) mod messages;
mod plain;
mod pool;
mod setup;

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rtp_core::{Access, Snapshot, TestId};
use rtp_engine::{Batch, Ending, Neighbours, Runner};

use crate::toolchain::Setup;
use crate::workdir::{WorkDir, new_work_dir};
use crate::{Error, Result};
use messages::Start;
use plain::PlainRun;
use pool::Pool;
#[doc(hidden)]
pub use setup::Notice;
use setup::PytestSetup;

/// The marks of pytest-order and pytest-dependency, which can tie a test to one in any other file.
const ORDER_MARKS: [&str; 2] = ["order", "dependency"];
/// How long a run has the processors to itself before an interpreter is preloaded for the next.
const HEAD_START: Duration = Duration::from_millis(1500);

/// Runs a project's tests as `python -m pytest` does, in its own folder and environment. It installs nothing there.
///
/// It steers pytest 7 and later on Python 3.8 and later. Dropping it ends its interpreters, and all that the tests started.
pub struct Pytest {
    setup: PytestSetup,
    /// The interpreters for leads.
    pool: Option<Pool>,
    /// The next plain run, if it was started ahead.
    ahead: Option<PlainRun>,
    /// The folder of the Python files, and a temporary one that may hold them.
    library: Option<(PathBuf, WorkDir)>,
    has_begun: bool,
    is_foreign: fn(&str) -> bool,
}

impl Pytest {
    /// For the project at `root`, with the interpreter of its environment.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        let general = Setup::new(&root.into());
        let setup = PytestSetup { general, python: None, forks: true, is_live: false, preloads: false, observer: None };
        Self { setup, pool: None, ahead: None, library: None, has_begun: false, is_foreign: |_| false }
    }

    /// Takes its folder, its arguments and any command of the user's from `setup`. `is_foreign` tells the files of
    /// other languages.
    #[doc(hidden)]
    pub fn with_setup(mut self, setup: Setup, is_foreign: fn(&str) -> bool) -> Self {
        self.setup.general = setup;
        self.is_foreign = is_foreign;
        self
    }

    /// Uses this interpreter: a path, a command, or an environment's folder.
    pub fn with_python(mut self, python: impl Into<String>) -> Self {
        self.setup.python = Some(python.into());
        self
    }

    /// Gives pytest these arguments in every session.
    pub fn with_arguments(mut self, arguments: Vec<String>) -> Self {
        self.setup.general.arguments = arguments;
        self
    }

    /// Starts a new interpreter for each lead even where the platform can fork.
    pub fn with_spawn(mut self, spawn: bool) -> Self {
        self.setup.forks = !spawn;
        self
    }

    /// Makes it fit for one run after another while the project is edited: it checks that its interpreters are up to
    /// date. With `preloads`, it imports the project ahead of a run.
    pub fn for_editing(mut self, preloads: bool) -> Self {
        self.setup.is_live = true;
        self.setup.preloads = preloads;
        self
    }

    /// Calls `observer`, on another thread, with what watch mode has to know at once.
    #[doc(hidden)]
    pub fn with_observer(mut self, observer: impl Fn(Notice<'_>) + Send + Sync + 'static) -> Self {
        self.setup.observer = Some(Arc::new(observer));
        self
    }

    fn library(&mut self) -> Result<PathBuf> {
        if let Some((library, _)) = &self.library {
            return Ok(library.clone());
        }
        let spare = new_work_dir()?;
        Ok(self.library.insert((interpreter::library(spare.path())?, spare)).0.clone())
    }

    fn plain_run(&mut self) -> Result<PlainRun> {
        let library = self.library()?;
        self.ahead.take().map_or_else(|| PlainRun::start(&self.setup, &library), Ok)
    }

    fn open_pool(&mut self, start: Start, library: &Path) -> Result<()> {
        let PytestSetup { general, forks, preloads, .. } = &self.setup;
        let preloads = *preloads && *forks && general.command.is_none() && cfg!(unix);
        self.pool = Some(Pool::new(&PytestSetup { preloads, ..self.setup.clone() }, start, library)?);
        Ok(())
    }

    /// The pool for pytest as rtp itself would start it.
    fn own_pool(&mut self) -> Result<Option<&mut Pool>> {
        if self.pool.is_none() && self.setup.general.command.is_none() {
            let Setup { root, folder, arguments, .. } = self.setup.general.clone();
            let start = Start { python: self.setup.python()?, folder: root.join(folder), arguments, variables: None };
            let library = self.library()?;
            self.open_pool(start, &library)?;
        }
        Ok(self.pool.as_mut())
    }

    fn run_lead(&mut self, batch: &mut Batch<'_>) -> Result<()> {
        if has_order_marks(batch.snapshot()) {
            return Ok(());
        }
        // A script may clear away what the tests leave before it starts pytest, and would not do so again after a lead.
        let is_urgent = self.setup.is_live || batch.failures_left().is_some() || self.ahead.is_some();
        if self.setup.general.command.is_some() && !is_urgent {
            return Ok(());
        }
        // Only the user's command knows the interpreter, the arguments and the variables that the tests need.
        if self.setup.general.command.is_some() && self.ahead.is_none() {
            let (mut plain, library) = (self.plain_run()?, self.library()?);
            let start = plain.wait_for_pytest(batch, &self.setup)?;
            self.ahead = Some(plain);
            start.into_iter().try_for_each(|start| self.open_pool(start, &library))?;
        }
        match self.own_pool()? {
            Some(pool) if !pool.has_refused => lead::run(batch, pool),
            _ => Ok(()),
        }
    }

    fn run_plain(&mut self, batch: &mut Batch<'_>) -> Result<()> {
        self.pool.iter_mut().for_each(Pool::make_way);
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
        !(self.is_foreign)(id.path())
    }

    fn lead(&self) -> Option<Neighbours> {
        Some(Neighbours::File)
    }

    fn start_early(&mut self, _workers: usize) -> rtp_core::Result<()> {
        // The user's own command may do anything, so it starts only once the run does.
        if self.setup.is_live || self.setup.general.command.is_some() {
            return self.start_lead_early();
        }
        self.ahead = Some(self.plain_run().map_err(rtp_core::Error::other)?);
        Ok(())
    }

    fn start_lead_early(&mut self) -> rtp_core::Result<()> {
        let started = self.own_pool().and_then(|pool| pool.map_or(Ok(()), Pool::keep_configured));
        started.map_err(rtp_core::Error::other)
    }

    fn is_warm(&mut self) -> bool {
        self.pool.as_mut().is_some_and(|pool| pool.preloaded().is_some())
    }

    fn files_changed(&mut self, paths: &[String], are_edits: bool) {
        self.ahead = None;
        paths.iter().for_each(|path| bytecode::remove_for(&self.setup.general.root.join(path)));
        if let Some(pool) = &mut self.pool {
            pool.files_changed(paths, are_edits);
        }
    }

    fn run(&mut self, batch: &mut Batch<'_>) -> rtp_core::Result<()> {
        if !std::mem::replace(&mut self.has_begun, true) {
            // An interpreter that outlives edits checks each file as it imports it.
            if !self.setup.is_live {
                bytecode::remove_overtaken(&self.setup.general.root, batch.snapshot());
            }
            if let Some(pool) = self.pool.as_mut().filter(|_| self.setup.preloads) {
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
        if self.setup.general.command.is_some() {
            self.pool = None;
        }
        if let Some(pool) = self.pool.as_mut().filter(|_| self.setup.is_live) {
            // Whatever stops it from starting is reported by the next plain run.
            let _ = pool.keep_configured();
            pool.keep_preloaded(batch.ending() == Some(&Ending::Cancelled));
        }
        Ok(())
    }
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

impl fmt::Debug for Pytest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Pytest").field("root", &self.setup.general.root).finish_non_exhaustive()
    }
}
