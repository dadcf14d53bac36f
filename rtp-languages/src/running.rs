//! Gives a session, or a scratch copy, the runners of the chosen languages.

use std::path::Path;

use rtp_core::{Cancel, Snapshot, Workspace};
use rtp_engine::Session;
use rtp_run::toolchain::{Setup, Tool, ToolRunner, Toolchains};

use crate::Languages;
use crate::paths::inside;

/// Makes one tool for each project of a language. It gets the language's files.
pub(crate) type MakeTools = fn(&Setup, &Files<'_>) -> rtp_run::Result<Vec<Box<dyn Tool>>>;

/// The source files of one language, and a way to read the manifests beside them.
pub(crate) struct Files<'a> {
    pub paths: Vec<&'a str>,
    /// Those of them that have tests.
    pub with_tests: Vec<&'a str>,
    snapshot: &'a Snapshot,
    on_disk: Workspace,
}

impl<'a> Files<'a> {
    pub fn new(language: &str, setup: &Setup, snapshot: &'a Snapshot) -> Self {
        let files = snapshot.files().iter().filter(|file| file.language() == Some(language));
        let with_tests =
            snapshot.suite().files().iter().filter(|file| !file.tests().is_empty()).map(|file| file.path());
        Self {
            paths: files.map(|file| file.path()).collect(),
            with_tests: with_tests.filter(|path| snapshot.language_of(path) == Some(language)).collect(),
            snapshot,
            on_disk: Workspace::open(&setup.root),
        }
    }

    /// Whether a file with tests in `folder` imports `module`.
    pub fn import_any(&self, folder: &str, module: &str) -> bool {
        let files = self.with_tests.iter().filter(|path| inside(folder, path).is_some());
        files.filter_map(|path| self.snapshot.file(path)).any(|file| file.imports().any(|it| it.module() == module))
    }

    pub fn read(&self, path: &str) -> Option<String> {
        self.on_disk.read(path).ok().flatten()
    }
}

impl Languages {
    /// Adds the runners of all but Python to a session whose workspace reads these languages.
    #[doc(hidden)]
    pub fn add_runners(&self, mut session: Session, setup: &Setup) -> rtp_core::Result<Session> {
        if self.has_others() {
            let snapshot = session.workspace().snapshot(&Cancel::new())?;
            let tools = self.tools(setup, &snapshot).map_err(rtp_core::Error::other)?;
            if tools.is_empty() && !self.has_python() {
                return Err(rtp_core::Error::other(format!("found no tests to run in {}", self.names().join(" or "))));
            }
            for tool in tools {
                session = session.with_further_runner(ToolRunner::new(tool, setup));
            }
        }
        Ok(session.with_left_out_languages(self.left_out().iter().map(|&name| name.to_owned()).collect()))
    }
}

impl Toolchains for Languages {
    fn workspace(&self, root: &Path) -> Workspace {
        self.apply(Workspace::open(root))
    }

    fn tools(&self, setup: &Setup, snapshot: &Snapshot) -> rtp_run::Result<Vec<Box<dyn Tool>>> {
        let (mut tools, setup) = (Vec::new(), &Setup { runners: self.runners.clone(), ..setup.clone() });
        for language in self.built_in() {
            tools.extend((language.tools)(setup, &Files::new(language.name, setup, snapshot))?);
        }
        Ok(tools)
    }
}

/// The ids of the tests that the source shows in the files that are wanted.
pub(crate) fn tests_in_source(snapshot: &Snapshot, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let files = snapshot.suite().files().iter().filter(|file| is_wanted(file.path()));
    files.flat_map(|file| file.tests()).map(|test| test.id().to_owned()).collect()
}

/// Splits `words` so that no command line gets longer than Windows allows.
pub(crate) fn in_short_lines<S: AsRef<str>>(words: &[S]) -> Vec<&[S]> {
    const MOST_BYTES: usize = 24_000;
    let (mut lines, mut start, mut bytes) = (Vec::new(), 0, 0);
    for (at, word) in words.iter().enumerate() {
        bytes += word.as_ref().len() + 12;
        if bytes > MOST_BYTES && at > start {
            lines.push(&words[start..at]);
            (start, bytes) = (at, word.as_ref().len() + 12);
        }
    }
    lines.extend(words.get(start..).filter(|rest| !rest.is_empty()));
    lines
}
