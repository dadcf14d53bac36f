//! The runners for Java. Neither build tool can list its tests, and a call of either takes seconds to start.
//!
//! Classes are chosen by excluding the others, so that one which the build excludes never runs.

mod gradle;
mod maven;
mod surefire;

use std::path::PathBuf;

use rtp_core::{Snapshot, TestId};
use rtp_run::toolchain::{Job, Part, Setup, Style, Tool, find_program};
use rtp_run::{Error, Result};

use super::classes::{Classes, package_of};
use super::{MANIFESTS, MAVEN, NAME, project_folders};
use crate::events::Event;
use crate::paths::{self, inside, join};
use crate::running::{Files, tests_in_source};

pub(super) fn tools(setup: &Setup, files: &Files<'_>) -> Result<Vec<Box<dyn Tool>>> {
    let folders = project_folders(&files.paths, &|path| files.read(path));
    if folders.is_empty() {
        return Err(Error::tool("mvn test", "the project has no pom.xml, and no build.gradle either"));
    }
    let tool = |folder: &str| -> Box<dyn Tool> {
        let found =
            Vec::from_iter(MANIFESTS.map(|name| join(folder, name)).into_iter().filter(|it| files.read(it).is_some()));
        let manifest = found.get(usize::from(setup.prefers("gradle"))).or(found.first()).cloned().unwrap_or_default();
        Box::new(Build {
            setup: setup.clone(),
            folder: folder.to_owned(),
            manifest,
            classes: Classes::new(&[], Vec::new()),
        })
    };
    Ok(folders.into_iter().map(tool).collect())
}

/// One project, with all its modules.
struct Build {
    setup: Setup,
    folder: String,
    /// Among the tests, it stands for the classes that only the build knows of, such as Kotlin's.
    manifest: String,
    classes: Classes,
}

/// What one call runs. A class is written as in `shop.CartTest`, and stands for its nested classes too.
enum Selection {
    Classes(Vec<String>),
    AllClassesBut(Vec<String>),
    /// Each with its own class, as in `shop.CartTest$WhenEmpty`.
    Methods(Vec<(String, String)>),
}

impl Build {
    fn is_maven(&self) -> bool {
        paths::split(&self.manifest).1 == MAVEN
    }

    /// The project's own wrapper, or else the installed tool.
    fn program(&self) -> Result<PathBuf> {
        let (installed, wrapper, end) =
            if self.is_maven() { ("mvn", "mvnw", ".cmd") } else { ("gradle", "gradlew", ".bat") };
        let wrapper =
            self.setup.root.join(&self.folder).join(format!("{wrapper}{}", if cfg!(windows) { end } else { "" }));
        if wrapper.is_file() { Ok(wrapper) } else { find_program(installed, NAME) }
    }

    /// The name by which Java knows the class that `names` lead to in the file at `path`.
    fn class_name(path: &str, names: &[&str], snapshot: &Snapshot) -> String {
        let package = snapshot.file(path).map_or("", package_of);
        format!("{package}.{}", names.join("$")).trim_start_matches('.').to_owned()
    }

    fn classes_in(path: &str, snapshot: &Snapshot) -> Vec<String> {
        let outermost = snapshot.file(path).map_or_else(Vec::new, |file| file.module().children().collect());
        outermost.iter().map(|class| Self::class_name(path, &[class.name()], snapshot)).collect()
    }

    /// Reports the end of a test. Its names are its class and its method, such as `sums(int)[2]`. `module` is the
    /// folder of the module that ran it, as far as that is known.
    fn report(&self, event: &Event, module: &str, job: &mut Job<'_>) {
        let ([class, method], snapshot) = (&event.names[..], job.snapshot()) else { return };
        let (package, nested) = class.rsplit_once('.').unwrap_or(("", class));
        let outermost = nested.split('$').next().unwrap_or(nested);
        let is_its =
            |path: &&str| Self::classes_in(path, &snapshot).iter().any(|it| class.split('$').next() == Some(it));
        let named = self.classes.files_of(package, outermost).max_by_key(|path| inside(module, path).is_some());
        // A class that is not public may be in a file of another name.
        let path = named
            .or_else(|| snapshot.suite().files().iter().map(|file| file.path()).find(is_its))
            .unwrap_or(&self.manifest);
        let (name, case) = method.split_at(method.find(['(', '[', '{']).unwrap_or(method.len()));
        if name.is_empty() || name == class || ["initializationError", "classMethod", "executionError"].contains(&name)
        {
            if event.is_failure() {
                job.broken(event.failure(path, &self.folder, job));
            }
            return;
        }
        let (parameters, numbers) = case.split_at(case.find('[').unwrap_or(case.len()));
        let is_overloaded = snapshot.file(path).is_some_and(|file| {
            let own = file
                .definitions_named(name)
                .filter(|it| it.parent().is_some_and(|class| nested.ends_with(class.name())));
            own.filter(|it| snapshot.is_test(it)).count() > 1
        });
        let case = match (is_overloaded, numbers.trim_matches(['[', ']'])) {
            (true, _) if !case.is_empty() => format!("[{parameters}{numbers}]"),
            (_, "") => String::new(),
            (_, numbers) => format!("[{}]", numbers.replace(char::is_control, " ")),
        };
        event.report(&format!("{path}::{}::{name}{case}", nested.replace('$', "::")), &self.folder, job);
    }

    /// Reports the compile errors in a failed build's lines, and returns whether there are any.
    fn report_compile_errors(&self, lines: &[String], job: &mut Job<'_>) -> bool {
        let place = |line: &str| {
            let (stem, rest) = line.trim_start_matches("[ERROR] ").trim_start().split_once(".java:")?;
            let path = self.setup.relative(std::path::Path::new(&format!("{stem}.java")))?;
            let is_error = line.starts_with("[ERROR]") || rest.contains(": error:");
            is_error.then(|| (path, rest.split_once(' ').map_or(rest, |(_, message)| message).to_owned()))
        };
        let Some((at, (path, message))) = lines.iter().enumerate().find_map(|(at, line)| Some((at, place(line)?)))
        else {
            return false;
        };
        let is_of_compiler = |line: &&String| !line.starts_with("[INFO]") && !line.starts_with("FAILURE:");
        let details = Vec::from_iter(lines[at..].iter().take_while(is_of_compiler).map(String::as_str)).join("\n");
        job.not_compiled(job.failure(&path, &message, &details, &self.folder), true);
        true
    }
}

impl Tool for Build {
    fn owns(&self, id: TestId<'_>) -> bool {
        id.path().ends_with(".java") && inside(&self.folder, id.path()).is_some()
    }

    fn style(&self) -> Style {
        Style { is_from_source: true, first_call: usize::MAX }
    }

    fn check(&self) -> Result<()> {
        self.program().map(drop)
    }

    fn list(&mut self, files: Option<&[String]>, job: &mut Job<'_>) -> Result<Vec<String>> {
        let snapshot = job.snapshot();
        let own = Vec::from_iter(
            snapshot.suite().files().iter().map(|file| file.path()).filter(|it| self.owns(TestId::new(it))),
        );
        self.classes = Classes::new(&own, Vec::new());
        let is_asked = |path: &str| {
            self.owns(TestId::new(path)) && files.is_none_or(|files| files.iter().any(|file| file == path))
        };
        Ok([tests_in_source(&snapshot, is_asked), Vec::from_iter(files.is_none().then(|| self.manifest.clone()))]
            .concat())
    }

    fn run(&mut self, parts: &[Part], job: &mut Job<'_>) -> Result<()> {
        let snapshot = job.snapshot();
        let can_filter = |part: &&Part| {
            !part.is_whole
                && if self.is_maven() { self.may_name_for_maven(&part.path) } else { self.may_name_for_gradle() }
        };
        let (filtered, whole): (Vec<&Part>, Vec<&Part>) = parts.iter().partition(can_filter);
        let method = |id: &String| {
            let (id, mut names) = (TestId::new(id), Vec::from_iter(TestId::new(id).names()));
            let method = names.pop()?.to_owned();
            Some((Self::class_name(id.path(), &names, &snapshot), method))
        };
        let methods = Selection::Methods(filtered.iter().flat_map(|part| &part.tests).filter_map(method).collect());
        let chosen = Vec::from_iter(whole.iter().flat_map(|part| Self::classes_in(&part.path, &snapshot)));
        let classes = if whole.iter().any(|part| part.path == self.manifest) {
            let known = snapshot
                .suite()
                .files()
                .iter()
                .filter(|it| !it.tests().is_empty() && self.owns(TestId::new(it.path())));
            let known = known.flat_map(|file| Self::classes_in(file.path(), &snapshot));
            Selection::AllClassesBut(known.filter(|class| !chosen.contains(class)).collect())
        } else {
            Selection::Classes(chosen)
        };
        for (selection, parts) in [(methods, filtered), (classes, whole)] {
            if !parts.is_empty() && !job.should_stop() {
                if self.is_maven() { self.call_maven(&selection, job) } else { self.call_gradle(&selection, job) }?;
            }
        }
        Ok(())
    }
}
