//! A project at one moment: its source files and its suite.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::language::{self, Modules, Rules};
use crate::mentions::Mentions;
use crate::suite::{NodeId, Paths};
use crate::{Cancel, Candidate, Definition, Result, SourceFile, Suite, TestFile, Warning};

/// Fewer files than this are discovered sooner than other threads wake up.
const FILES_PER_THREAD: usize = 2;

/// An immutable view of a project, from [`Workspace::snapshot`](crate::Workspace::snapshot). Cheap to clone.
///
/// ```
/// # use rtp_core::{Cancel, Workspace};
/// let mut workspace = Workspace::in_memory();
/// workspace.set_buffer("tax.py", "def gross(net): return net * 1.19\n");
/// workspace.set_buffer("test_tax.py", "from tax import gross as g\ndef test_it(): g(1)\n");
/// let snapshot = workspace.snapshot(&Cancel::new())?;
///
/// let meant = snapshot.resolve(snapshot.file("test_tax.py").unwrap(), "g").unwrap();
/// assert_eq!((meant.file().path(), meant.name()), ("tax.py", "gross"));
/// assert_eq!(snapshot.files_mentioning("gross").len(), 2);
/// # Ok::<(), rtp_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Snapshot(Arc<Inner>);

struct Inner {
    version: u64,
    sources: Sources,
    suite: Arc<Suite>,
    warnings: Vec<Warning>,
}

/// The files, and the means to find one by path or by module name.
#[derive(Clone)]
pub(crate) struct Sources {
    /// Sorted by path.
    pub files: Vec<SourceFile>,
    pub rules: Arc<Rules>,
    layout: Arc<Layout>,
    mentions: Mentions,
}

/// What depends on the files' paths alone, and so survives edits to their text.
struct Layout {
    configured: Arc<Rules>,
    positions: FxHashMap<Box<str>, usize>,
    modules: Modules,
    /// The positions of the files that pytest collects, in its order.
    collected: Vec<usize>,
}

impl Sources {
    fn new(files: Vec<SourceFile>, configured: Arc<Rules>) -> Self {
        let rules = configured.fitted_to(files.iter().map(SourceFile::path));
        let mut collected: Vec<_> =
            files.iter().enumerate().filter_map(|(at, file)| Some((rules.collects(file.path())?, at))).collect();
        // pytest sorts each folder by name, which is not the order of whole paths.
        collected
            .sort_by(|a, b| a.0.cmp(&b.0).then_with(|| files[a.1].path().split('/').cmp(files[b.1].path().split('/'))));
        let layout = Layout {
            configured,
            positions: files.iter().enumerate().map(|(at, file)| (file.path().into(), at)).collect(),
            modules: Modules::new(&files),
            collected: collected.into_iter().map(|(_, at)| at).collect(),
        };
        Self { mentions: Mentions::new(files.len()), files, rules: Arc::new(rules), layout: Arc::new(layout) }
    }

    pub fn position(&self, path: &str) -> Option<usize> {
        self.layout.positions.get(path).copied()
    }

    pub fn file(&self, path: &str) -> Option<&SourceFile> {
        self.position(path).map(|position| &self.files[position])
    }

    #[cfg(feature = "python")]
    pub fn modules(&self) -> &Modules {
        &self.layout.modules
    }
}

impl Snapshot {
    /// Discovers the tests of `files`, keeping those of `previous` that no edit can have touched.
    pub(crate) fn build(
        files: Vec<SourceFile>,
        rules: Arc<Rules>,
        mut warnings: Vec<Warning>,
        previous: Option<&Snapshot>,
        cancel: &Cancel,
    ) -> Result<Self> {
        let skipped = files.iter().filter_map(|file| Some(Warning::new(file.path(), file.outline().skipped.as_ref()?)));
        warnings.extend(skipped);
        warnings.sort();
        // A new or deleted file can change what any import means, so then everything is found again.
        let previous = previous.filter(|previous| {
            let same_paths = previous.files().iter().map(SourceFile::path).eq(files.iter().map(SourceFile::path));
            same_paths && previous.0.sources.layout.configured == rules
        });
        match previous {
            Some(previous) => previous.replacing(files.into_iter().enumerate().collect(), warnings, cancel),
            None => {
                let sources = Sources::new(files, rules);
                let found = vec![None; sources.layout.collected.len()];
                Self::discover(sources, found, warnings, cancel)
            }
        }
    }

    /// Where a new version of a file goes, if nothing but its text and its tests can differ.
    pub(crate) fn place_for(&self, file: &SourceFile) -> Option<usize> {
        let is_plain = |file: &SourceFile| file.outline().skipped.is_none();
        self.0.sources.position(file.path()).filter(|&at| is_plain(file) && is_plain(&self.files()[at]))
    }

    /// This snapshot with other versions of the files at some positions.
    pub(crate) fn replacing(
        &self,
        mut files: Vec<(usize, SourceFile)>,
        warnings: Vec<Warning>,
        cancel: &Cancel,
    ) -> Result<Self> {
        files.retain(|(at, file)| self.files()[*at] != *file);
        let replaced: Paths = files.iter().map(|(_, file)| file.path()).collect();
        let mut sources = self.0.sources.clone();
        for (at, file) in files {
            sources.mentions.replace(at, &file);
            sources.files[at] = file;
        }
        let kept = self.suite().files().iter().map(|tests| (!tests.depends_on(&replaced)).then(|| tests.clone()));
        Self::discover(sources, kept.collect(), warnings, cancel)
    }

    /// Fills the gaps in `found`, which has a place for each collected file.
    fn discover(
        sources: Sources,
        mut found: Vec<Option<TestFile>>,
        warnings: Vec<Warning>,
        cancel: &Cancel,
    ) -> Result<Self> {
        let stale: Vec<_> =
            found.iter_mut().zip(&sources.layout.collected).filter(|(tests, _)| tests.is_none()).collect();
        stale.into_par_iter().with_min_len(FILES_PER_THREAD).try_for_each(|(slot, &position)| {
            let file = &sources.files[position];
            let (tests, read) = language::discover(&sources, file);
            *slot = Some(TestFile::new(file.clone(), tests, &read));
            cancel.check()
        })?;
        static VERSIONS: AtomicU64 = AtomicU64::new(1);
        let version = VERSIONS.fetch_add(1, Ordering::Relaxed);
        let suite = Arc::new(Suite::new(found.into_iter().flatten().collect()));
        Ok(Self(Arc::new(Inner { version, sources, suite, warnings })))
    }

    pub(crate) fn shared_suite(&self) -> &Arc<Suite> {
        &self.0.suite
    }

    /// A number above zero that only this snapshot and its clones have in this process.
    /// A scorer that has prepared for it has nothing to catch up on.
    pub fn version(&self) -> u64 {
        self.0.version
    }

    /// The tests.
    pub fn suite(&self) -> &Suite {
        &self.0.suite
    }

    /// Every Python file, doctest file and template, sorted by path.
    pub fn files(&self) -> &[SourceFile] {
        &self.0.sources.files
    }

    /// The file at `path`, relative to the project's root.
    pub fn file(&self, path: &str) -> Option<&SourceFile> {
        self.0.sources.file(path)
    }

    /// The files that [mention](SourceFile::mentions) `name`, sorted by path. An index finds them.
    pub fn files_mentioning(&self, name: &str) -> Vec<&SourceFile> {
        self.0.sources.mentions.find(self.files(), name)
    }

    /// Whether `path` is test code: a test module, a `conftest.py`, or a file in a folder of tests.
    pub fn is_test_code(&self, path: &str) -> bool {
        self.0.sources.rules.is_test_code(path)
    }

    /// The definition that a dotted `name` means in `file`, through imports, re-exports and aliases.
    /// `None` if it is not defined in the project.
    pub fn resolve(&self, file: &SourceFile, name: &str) -> Option<Definition> {
        language::resolve(&self.0.sources, file, name)
    }

    /// The files that were skipped, and the settings that could not be read.
    pub fn warnings(&self) -> &[Warning] {
        &self.0.warnings
    }

    /// One candidate for each test of the suite, in its order.
    pub fn candidates(&self) -> Vec<Candidate> {
        Candidate::all_of(&self.0.suite)
    }

    /// One candidate for each node id, in the order given, with its source where that can be found.
    pub fn candidates_for<S: AsRef<str>>(&self, node_ids: impl IntoIterator<Item = S>) -> Vec<Candidate> {
        let mut located = FxHashMap::default();
        let candidate = |written: S| {
            let id = NodeId::parse(written.as_ref());
            if let Some((position, test)) = self.suite().lookup(&id) {
                return Candidate::named(written.as_ref(), Some(test.clone()), Some(position));
            }
            let locate = || language::locate(&self.0.sources, self.file(&id.path)?, &id.name);
            let test = located.entry((id.path.to_string(), id.name.to_string())).or_insert_with(locate).clone();
            Candidate::named(written.as_ref(), test, None)
        };
        node_ids.into_iter().map(candidate).collect()
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot").field("files", &self.files().len()).field("tests", &self.suite().len()).finish()
    }
}
