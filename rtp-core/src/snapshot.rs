//! A project at one moment: its source files and its suite.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::language::{self, Modules, Rules};
use crate::suite::NodeId;
use crate::{Cancel, Candidate, Definition, Result, SourceFile, Suite, TestFile, Warning};

/// An immutable view of a project, from [`Workspace::snapshot`](crate::Workspace::snapshot). Cheap to clone.
#[derive(Clone)]
pub struct Snapshot(Arc<Inner>);

struct Inner {
    version: u64,
    sources: Sources,
    suite: Suite,
    warnings: Vec<Warning>,
}

/// The files, and the means to find one by path or by module name.
pub(crate) struct Sources {
    /// Sorted by path.
    pub files: Vec<SourceFile>,
    pub rules: Arc<Rules>,
    layout: Arc<Layout>,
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
        Self { files, rules: Arc::new(rules), layout: Arc::new(layout) }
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
        // A new or deleted file can change what any import means, so then everything is found again.
        let previous = previous.map(|snapshot| &*snapshot.0).filter(|previous| {
            let same_paths = previous.sources.files.iter().map(SourceFile::path).eq(files.iter().map(SourceFile::path));
            same_paths && previous.sources.layout.configured == rules
        });
        let sources = match previous {
            Some(Inner { sources, .. }) => {
                Sources { files, rules: sources.rules.clone(), layout: sources.layout.clone() }
            }
            None => Sources::new(files, rules),
        };
        let replaced: Vec<&SourceFile> = previous.map_or(Vec::new(), |previous| {
            previous
                .sources
                .files
                .iter()
                .zip(&sources.files)
                .filter(|(old, new)| old != new)
                .map(|(old, _)| old)
                .collect()
        });
        let mut found: Vec<Option<TestFile>> = match previous {
            Some(previous) => (previous.suite.files().iter())
                .map(|tests| (!tests.inputs().iter().any(|input| replaced.contains(&input))).then(|| tests.clone()))
                .collect(),
            None => vec![None; sources.layout.collected.len()],
        };
        let stale: Vec<_> =
            found.iter_mut().zip(&sources.layout.collected).filter(|(tests, _)| tests.is_none()).collect();
        stale.into_par_iter().try_for_each(|(slot, &position)| {
            let file = &sources.files[position];
            let (tests, read) = language::discover(&sources, file);
            *slot = Some(TestFile::new(file.clone(), tests, read));
            cancel.check()
        })?;
        let skipped =
            sources.files.iter().filter_map(|file| Some(Warning::new(file.path(), file.outline().skipped.as_ref()?)));
        warnings.extend(skipped);
        warnings.sort();
        static VERSIONS: AtomicU64 = AtomicU64::new(1);
        let version = VERSIONS.fetch_add(1, Ordering::Relaxed);
        Ok(Self(Arc::new(Inner {
            version,
            sources,
            suite: Suite::new(found.into_iter().flatten().collect()),
            warnings,
        })))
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
        let mut candidates = Vec::with_capacity(self.suite().len());
        let tests = self.suite().tests().enumerate();
        candidates
            .extend(tests.map(|(position, test)| Candidate::new(test.shared_id(), Some(test.clone()), Some(position))));
        candidates
    }

    /// One candidate for each node id, in the order given, with its source where that can be found.
    pub fn candidates_for<S: AsRef<str>>(&self, node_ids: impl IntoIterator<Item = S>) -> Vec<Candidate> {
        let mut located = FxHashMap::default();
        let candidate = |written: S| {
            let id = NodeId::parse(written.as_ref());
            if let Some((position, test)) = self.suite().lookup(&id) {
                return Candidate::new(written.as_ref().into(), Some(test.clone()), Some(position));
            }
            let locate = || language::locate(&self.0.sources, self.file(&id.path)?, &id.name);
            let test = located.entry((id.path.to_string(), id.name.to_string())).or_insert_with(locate).clone();
            Candidate::new(written.as_ref().into(), test, None)
        };
        node_ids.into_iter().map(candidate).collect()
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot").field("files", &self.files().len()).field("tests", &self.suite().len()).finish()
    }
}
