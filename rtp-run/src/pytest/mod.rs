//! pytest as a [`Runner`], and the interpreter that scratch copies use too.

mod batch;
mod bytecode;
pub(crate) mod interpreter;
pub(crate) mod messages;
mod pool;
mod reports;
mod session;
mod setup;

use std::collections::HashSet;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use rtp_core::{Access, Error, Result, Snapshot, TestId};
use rtp_engine::{Batch, Ending, Runner};

use batch::{BatchRun, RunFiles};
use pool::Pool;
#[doc(hidden)]
pub use setup::Notice;
use setup::Setup;

/// The marks of pytest-order and pytest-dependency, which can tie a test to one in any other file.
const ORDER_MARKS: [&str; 2] = ["order", "dependency"];

/// Runs a project's tests with pytest, in its own folder and environment. It installs nothing there.
///
/// It needs Python 3.8 and pytest 7. Dropping it ends its interpreters, and all that the tests started.
pub struct Pytest {
    setup: Setup,
    /// Made when it is first needed, so that a session which never runs tests looks for no interpreter.
    pool: Option<Pool>,
    runs: u64,
    run: Option<RunFiles>,
}

impl Pytest {
    /// For the project at `root`, with the interpreter of its environment.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        let root = root.into();
        // Tracebacks and pytest's nodes name the real path.
        let root = dunce::canonicalize(&root).unwrap_or(root);
        let setup = Setup {
            folder: root.clone(),
            root,
            python: None,
            arguments: Vec::new(),
            forks: true,
            is_live: false,
            preloads: false,
            observer: None,
        };
        Self { setup, pool: None, runs: 0, run: None }
    }

    /// Uses this interpreter: a path, a command, or an environment's folder.
    pub fn with_python(mut self, python: impl Into<String>) -> Self {
        self.setup.python = Some(python.into());
        self
    }

    /// Gives pytest these arguments in every session.
    pub fn with_arguments(mut self, arguments: Vec<String>) -> Self {
        self.setup.arguments = arguments;
        self
    }

    /// Starts pytest in this folder instead of the project's root.
    pub fn with_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.setup.folder = folder.into();
        self
    }

    /// Starts a new interpreter for each batch even where the platform can fork.
    pub fn with_spawn(mut self, spawn: bool) -> Self {
        self.setup.forks = !spawn;
        self
    }

    /// Makes it fit for one run after another while the project is edited: it checks that its interpreters are up to
    /// date, and writes no coverage or JUnit report. With `preloads`, it imports the project ahead of a run.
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
}

fn pool_of<'a>(pool: &'a mut Option<Pool>, setup: &Setup) -> Result<&'a mut Pool> {
    match pool {
        Some(pool) => Ok(pool),
        none => {
            let preloads = setup.preloads && setup.forks && cfg!(unix);
            Ok(none.insert(Pool::new(&Setup { preloads, ..setup.clone() }).map_err(Error::other)?))
        }
    }
}

impl Runner for Pytest {
    fn start_early(&mut self, workers: usize) -> Result<()> {
        pool_of(&mut self.pool, &self.setup)?.keep_configured(workers).map_err(Error::other)
    }

    fn is_warm(&mut self) -> bool {
        self.pool.as_mut().is_some_and(|pool| pool.preloaded().is_some())
    }

    fn files_changed(&mut self, paths: &[String], are_edits: bool) {
        if let Some(pool) = &mut self.pool {
            pool.files_changed(paths, are_edits);
        }
    }

    fn run(&mut self, batch: &mut Batch<'_>) -> Result<()> {
        let pool = pool_of(&mut self.pool, &self.setup)?;
        let run = self.run.get_or_insert_with(|| {
            self.runs += 1;
            // An interpreter that outlives edits checks each file as it imports it.
            if !self.setup.is_live {
                bytecode::remove_overtaken(&self.setup.root, batch.snapshot());
            }
            if self.setup.preloads {
                let mut seen = HashSet::new();
                let files = batch.progress().upcoming().map(|id| TestId::new(id).path());
                pool.best_files = files.filter(|file| seen.insert(*file)).map(str::to_owned).collect();
            }
            RunFiles { folder: pool.folder().join(format!("r{}", self.runs)), ..RunFiles::default() }
        });
        let needs_whole_suite = batch.may_widen() && has_order_marks(batch.snapshot());
        let files = batch.files().filter(|_| !needs_whole_suite).map(<[String]>::to_vec);
        BatchRun { batch, pool, run, is_live: self.setup.is_live }.run_tests(files.as_deref())
    }

    fn finish(&mut self, batch: &mut Batch<'_>) -> Result<()> {
        let (Some(pool), Some(mut run)) = (&mut self.pool, self.run.take()) else { return Ok(()) };
        let written = run.reports.write_junit(batch.progress()).map_err(Error::other);
        if run.reports.has_coverage && batch.has_run_whole_suite() {
            BatchRun { batch, pool, run: &mut run, is_live: false }.close_coverage()?;
        } else if run.reports.has_coverage {
            batch.warn("coverage was neither reported nor held to its floor, since only a part of the suite ran");
        }
        if batch.ending() != Some(&Ending::Cancelled) {
            // What cannot be removed now goes with the pool's folder.
            let _ = std::fs::remove_dir_all(&run.folder);
            if self.setup.is_live {
                let _ = pool.keep_configured(batch.workers().unwrap_or(1));
                if batch.workers().is_none_or(|workers| workers == 1) {
                    pool.keep_preloaded();
                }
            }
        }
        written
    }
}

fn has_order_marks(snapshot: &Snapshot) -> bool {
    ORDER_MARKS.iter().any(|mark| {
        let mut uses = snapshot.files_mentioning(mark).into_iter().flat_map(|file| file.references(mark));
        uses.any(|found| found.access() == Access::Attribute(Some("mark")))
    })
}

impl fmt::Debug for Pytest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Pytest").field("root", &self.setup.root).finish_non_exhaustive()
    }
}
