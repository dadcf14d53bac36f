//! Gives a session, or a scratch copy, the runners of the chosen languages.

use std::path::Path;

use rtp_core::{Cancel, Snapshot, TestId, Workspace};
use rtp_engine::Session;
use rtp_run::Pytest;
use rtp_run::toolchain::{Setup, Tool, ToolRunner, Toolchains};

use crate::Languages;
use crate::paths::inside;

/// Makes one tool for each test command of a language, and none if it finds no command. It gets the language's files.
/// Only the first is used for a command that the user has named.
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
    /// Gives a session, whose workspace reads these languages, a runner for each of the project's commands.
    /// `paths` are the files and folders that the user has confined the run to.
    #[doc(hidden)]
    pub fn add_runners(
        &self,
        mut session: Session,
        setup: &Setup,
        pytest: Pytest,
        paths: &[String],
    ) -> rtp_core::Result<Session> {
        let (mut tools, mut for_pytest) = (Vec::new(), self.has_python().then(|| paths.to_vec()));
        if self.has_others() {
            let snapshot = session.workspace().snapshot(&Cancel::new())?;
            let steered = setup.command.as_ref().map_or_else(|| self.clone(), |line| self.steered_in(line, &snapshot));
            tools = steered.tools(setup, &snapshot).map_err(rtp_core::Error::other)?;
            if setup.command.is_some() {
                tools.truncate(1);
                for_pytest = tools.is_empty().then(Vec::new);
            } else if !tools.is_empty() {
                for_pytest = for_pytest.and_then(|_| paths_for_pytest(&setup.folder, paths, &snapshot));
            }
        }
        if tools.is_empty() && for_pytest.is_none() {
            let names = self.names().join(" or ");
            return Err(rtp_core::Error::other(format!("found no test command for {names}; name one with --command")));
        }
        if let Some(paths) = for_pytest {
            let mut setup = setup.clone();
            let from_folder = |path: &String| match inside(&setup.folder, path) {
                Some(rest) => format!("./{rest}"),
                None => format!("{}{path}", "../".repeat(setup.folder.split('/').count())),
            };
            let named = Vec::from_iter(paths.iter().filter(|_| setup.command.is_none()).map(from_folder));
            setup.arguments.extend(named);
            let is_foreign = |path: &str| crate::BUILT_IN.iter().any(|language| (language.claims)(path));
            session = session.with_runner(pytest.with_setup(setup, is_foreign));
        }
        for tool in tools {
            session = session.with_further_runner(ToolRunner::new(tool, setup));
        }
        Ok(session.with_left_out_languages(self.left_out().iter().map(|&name| name.to_owned()).collect()))
    }

    /// The one language whose runner is steered inside a command of the user's: that of a program which the command
    /// names, or else the one with most tests.
    fn steered_in(&self, line: &str, snapshot: &Snapshot) -> Self {
        let words = Vec::from_iter(line.split_whitespace().filter_map(|word| word.rsplit('/').next()));
        let claim = |name: &&str| {
            let programs = self.built_in().find(|it| it.name == *name).map_or(&["pytest", "tox"][..], |it| it.programs);
            let files = snapshot.suite().files().iter().filter(|file| snapshot.language_of(file.path()) == Some(name));
            (programs.iter().any(|it| words.contains(it)), files.map(|file| file.tests().len()).sum::<usize>())
        };
        let name = self.names().into_iter().max_by_key(claim);
        Self::named(name.as_slice()).unwrap_or_default().with_runners(self.runners.clone())
    }
}

/// Those of `paths` that have Python's tests. `None` if pytest has nothing to do, beside the other runners.
fn paths_for_pytest(folder: &str, paths: &[String], snapshot: &Snapshot) -> Option<Vec<String>> {
    let files = snapshot.suite().files().iter().map(|file| file.path());
    let files = Vec::from_iter(files.filter(|path| snapshot.language_of(path) == Some("python")));
    let has_tests = |place: &str| {
        let place = TestId::new(TestId::new(place).path());
        place.as_str().is_empty() || files.iter().any(|file| place.contains(TestId::new(file)))
    };
    let ours = Vec::from_iter(paths.iter().filter(|path| has_tests(path)).cloned());
    (!ours.is_empty() || (paths.is_empty() && has_tests(folder))).then_some(ours)
}

/// Those of the `projects` that a user who stands in `folder` means: the nearest one around it, and those inside it.
pub(crate) fn projects_from<'a>(folder: &str, projects: &[&'a str]) -> Vec<&'a str> {
    let around = projects.iter().filter(|project| TestId::new(project).contains(TestId::new(folder)));
    let within = projects.iter().filter(|project| **project != folder && inside(folder, project).is_some());
    around.max_by_key(|project| project.len()).into_iter().chain(within).copied().collect()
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
