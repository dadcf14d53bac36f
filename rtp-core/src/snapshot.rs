//! A project at one moment: its source files and its suite.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::discoveries::Discoveries;
use crate::files::Files;
use crate::id_spelling::plain_path_and_name;
use crate::mentions::Mentions;
use crate::suite::Paths;
use crate::{
    Cancel, Candidate, Chunk, Definition, Language, Result, SourceFile, Sources, Suite, TestFile, TestId, Warning,
};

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
    contents: Contents,
    suite: Arc<Suite>,
    /// Those of the contents, and those of the test files.
    warnings: Vec<Warning>,
}

/// What a snapshot's suite is found from.
#[derive(Clone)]
struct Contents {
    files: Files,
    mentions: Mentions,
    discoveries: Arc<Discoveries>,
    /// In the suite's order. They depend on paths alone, and so survive edits to the files' text.
    test_files: Arc<[TestFilePlace]>,
    warnings: Vec<Warning>,
}

struct TestFilePlace {
    /// The position among the files.
    file: usize,
    /// The position of the language that collects from it.
    language: usize,
}

impl Contents {
    fn new(files: Vec<SourceFile>, discoveries: Arc<Discoveries>, warnings: Vec<Warning>) -> Self {
        let files = Files::new(files);
        let paths: Vec<&str> = files.sorted.iter().map(SourceFile::path).collect();
        let mut test_files = Vec::new();
        // Ids must be unique, so a file is collected once, however often it is listed.
        let mut is_collected = vec![false; paths.len()];
        for (language, discovery) in discoveries.each.iter().enumerate() {
            for file in discovery.test_files(&paths).into_iter().filter_map(|path| files.position(path)) {
                let is_foreign = discoveries.languages.position_for(paths[file]).is_some_and(|own| own != language);
                if !is_foreign && !is_collected[file] {
                    is_collected[file] = true;
                    test_files.push(TestFilePlace { file, language });
                }
            }
        }
        Self { mentions: Mentions::new(paths.len()), files, discoveries, test_files: test_files.into(), warnings }
    }

    fn find_tests(&self, place: &TestFilePlace) -> TestFile {
        let file = &self.files.sorted[place.file];
        let mut sources = Sources::new(&self.files);
        sources.read.push(file.clone());
        let tests = self.discoveries.each[place.language].tests(file, &mut sources);
        TestFile::new(file.clone(), tests, sources)
    }
}

impl Snapshot {
    /// Discovers the tests of `files`, keeping those of `previous` that no edit can have touched.
    pub(crate) fn build(
        files: Vec<SourceFile>,
        discoveries: Arc<Discoveries>,
        mut warnings: Vec<Warning>,
        previous: Option<&Snapshot>,
        cancel: &Cancel,
    ) -> Result<Self> {
        let skipped = files.iter().filter_map(|file| Some(Warning::new(file.path(), file.outline().skipped.as_ref()?)));
        warnings.extend(skipped);
        warnings.extend(discoveries.warnings.iter().cloned());
        // A new or deleted file can change what any import means, so then everything is found again.
        let previous = previous.filter(|previous| {
            let same_paths = previous.files().iter().map(SourceFile::path).eq(files.iter().map(SourceFile::path));
            same_paths && Arc::ptr_eq(&previous.0.contents.discoveries, &discoveries)
        });
        match previous {
            Some(previous) => previous.with_files(files.into_iter().enumerate().collect(), warnings, cancel),
            None => {
                let contents = Contents::new(files, discoveries, warnings);
                let found = vec![None; contents.test_files.len()];
                Self::discover(contents, found, cancel)
            }
        }
    }

    /// Where a new version of a file goes, if nothing but its text and its tests can differ.
    pub(crate) fn place_for(&self, file: &SourceFile) -> Option<usize> {
        let is_plain = |file: &SourceFile| file.outline().skipped.is_none();
        self.0.contents.files.position(file.path()).filter(|&at| is_plain(file) && is_plain(&self.files()[at]))
    }

    /// This snapshot with other versions of some files, each at the position that [`place_for`](Self::place_for) gave.
    pub(crate) fn replacing(&self, files: Vec<(usize, SourceFile)>, cancel: &Cancel) -> Result<Self> {
        self.with_files(files, self.0.contents.warnings.clone(), cancel)
    }

    fn with_files(&self, mut files: Vec<(usize, SourceFile)>, warnings: Vec<Warning>, cancel: &Cancel) -> Result<Self> {
        files.retain(|(at, file)| self.files()[*at] != *file);
        let replaced: Paths = files.iter().map(|(_, file)| file.path()).collect();
        let mut contents = Contents { warnings, ..self.0.contents.clone() };
        let mut have_names_changed = false;
        for (at, file) in files {
            contents.mentions.replace(at, &file);
            have_names_changed |= contents.files.replace(at, file);
        }
        let is_stale = |tests: &TestFile| tests.depends_on(&replaced) || (have_names_changed && tests.has_searched());
        let kept = self.suite().files().iter().map(|tests| (!is_stale(tests)).then(|| tests.clone()));
        Self::discover(contents, kept.collect(), cancel)
    }

    /// Fills the gaps in `found`, which has a place for each test file.
    fn discover(contents: Contents, mut found: Vec<Option<TestFile>>, cancel: &Cancel) -> Result<Self> {
        let stale: Vec<_> = found.iter_mut().zip(&*contents.test_files).filter(|(tests, _)| tests.is_none()).collect();
        stale.into_par_iter().with_min_len(FILES_PER_THREAD).try_for_each(|(slot, place)| {
            *slot = Some(contents.find_tests(place));
            cancel.check()
        })?;
        static VERSIONS: AtomicU64 = AtomicU64::new(1);
        let version = VERSIONS.fetch_add(1, Ordering::Relaxed);
        let suite = Arc::new(Suite::new(found.into_iter().flatten().collect()));
        let mut warnings = contents.warnings.clone();
        warnings.extend(suite.files().iter().flat_map(TestFile::warnings).cloned());
        warnings.sort();
        warnings.dedup();
        Ok(Self(Arc::new(Inner { version, contents, suite, warnings })))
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

    /// Every source file, and the text files that a language needs, such as doctests and templates, sorted by path.
    pub fn files(&self) -> &[SourceFile] {
        &self.0.contents.files.sorted
    }

    /// The file at `path`, relative to the project's root.
    pub fn file(&self, path: &str) -> Option<&SourceFile> {
        self.0.contents.files.get(path)
    }

    /// The language that claims `path`, whether or not there is such a file.
    pub fn language(&self, path: &str) -> Option<&dyn Language> {
        self.0.contents.discoveries.languages.claiming(path)
    }

    /// The name of that language.
    pub fn language_of(&self, path: &str) -> Option<&str> {
        self.language(path).map(Language::name)
    }

    /// Like [`Workspace::outline_change`](crate::Workspace::outline_change).
    pub fn outline_change(&self, change: crate::Change) -> crate::Change {
        self.0
            .contents
            .discoveries
            .languages
            .outline_change(change, &|side| self.file(side.path()).filter(|known| *known == side).cloned())
    }

    /// What any of the languages says of a file in [`Language::suite_input`](crate::Language::suite_input).
    pub fn suite_input(&self, file: &crate::FileChange) -> Option<&'static str> {
        self.0.contents.discoveries.languages.0.iter().find_map(|language| language.suite_input(file))
    }

    /// The paths that any of the languages gives in [`Discovery::loaded_for_all`](crate::Discovery::loaded_for_all).
    pub fn loaded_for_all(&self) -> Vec<String> {
        let Contents { discoveries, files, .. } = &self.0.contents;
        discoveries.each.iter().flat_map(|discovery| discovery.loaded_for_all(&mut Sources::new(files))).collect()
    }

    /// What its language says of a file in [`Discovery::has_unresolved_import`](crate::Discovery::has_unresolved_import).
    pub fn has_unresolved_import(&self, file: &SourceFile) -> bool {
        self.0.contents.discoveries.of_file(file.path()).is_some_and(|discovery| discovery.has_unresolved_import(file))
    }

    /// The files that [mention](SourceFile::mentions) `name`, sorted by path. An index finds them.
    pub fn files_mentioning(&self, name: &str) -> Vec<&SourceFile> {
        self.0.contents.mentions.find(self.files(), name)
    }

    /// Whether `path` is test code. In Python that is a test module, a `conftest.py`, or a file in a folder of tests.
    pub fn is_test_code(&self, path: &str) -> bool {
        self.0.contents.discoveries.is_test_code(path)
    }

    /// Whether `chunk` edits nothing but tests and their support, which may share a file with the product's code.
    pub fn edits_test_code(&self, chunk: &Chunk) -> bool {
        let edited = chunk.definitions();
        self.is_test_code(chunk.path()) || (!edited.is_empty() && edited.iter().all(Definition::belongs_to_tests))
    }

    /// Whether `definition` is a test, which no other code calls. It may be from an old version of its file.
    pub fn is_test(&self, definition: &Definition) -> bool {
        let discovery = self.0.contents.discoveries.of_file(definition.file().path());
        discovery.is_some_and(|discovery| discovery.is_test(definition))
    }

    /// The definition that a dotted `name` means in `file`, through imports, re-exports and aliases.
    /// `None` if it is not defined in the project.
    pub fn resolve(&self, file: &SourceFile, name: &str) -> Option<Definition> {
        let Contents { discoveries, files, .. } = &self.0.contents;
        discoveries.of_file(file.path())?.resolve(file, name, &mut Sources::new(files))
    }

    /// The files that were skipped, the settings that could not be read, and the limits that discovery met.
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
            let id = TestId::new(written.as_ref());
            if let Some((position, test)) = self.suite().lookup(id) {
                return Candidate::named(written.as_ref(), Some(test.clone()), Some(position));
            }
            let (path, name) = plain_path_and_name(id);
            let Contents { discoveries, files, .. } = &self.0.contents;
            let locate = || discoveries.of_file(&path)?.locate(self.file(&path)?, &name, &mut Sources::new(files));
            let test = located.entry((path.to_string(), name.to_string())).or_insert_with(locate).clone();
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
