//! One call of `mvn test`.

use std::collections::BTreeSet;

use rtp_engine::WorkDir;
use rtp_run::toolchain::{Job, Line};
use rtp_run::{Error, Result};

use super::surefire::Reports;
use super::{Build, Selection};
use crate::java::MAVEN;
use crate::paths::{self, join};

const LINES_KEPT: usize = 5_000;
const LATER_PHASES: [&str; 5] = ["package", "integration-test", "verify", "install", "deploy"];

impl Build {
    /// Whether tests of this file may be named with `-Dtest`, which overrules what the build includes and excludes.
    pub(super) fn may_name_for_maven(&self, path: &str) -> bool {
        let name = paths::split(path).1.trim_end_matches(".java");
        let is_included =
            name.starts_with("Test") || ["Test", "Tests", "TestCase"].iter().any(|end| name.ends_with(end));
        let chooses_tests = |folder: &str| {
            let text = std::fs::read_to_string(self.setup.root.join(join(folder, MAVEN))).unwrap_or_default();
            let mut settings =
                text.split("maven-surefire-plugin").skip(1).filter_map(|rest| rest.split("</plugin>").next());
            settings.any(|settings| settings.contains("cludes")) || text.contains("<surefire.")
        };
        is_included && !self.user_names_tests() && !paths::folders_around(path).any(chooses_tests)
    }

    fn user_names_tests(&self) -> bool {
        self.setup.arguments.iter().any(|word| word.starts_with("-Dtest=") || word.starts_with("-Dsurefire.excludes"))
    }

    pub(super) fn call_maven(&self, selection: &Selection, job: &mut Job<'_>) -> Result<()> {
        if let Some(phase) = self.setup.arguments.iter().find(|word| LATER_PHASES.contains(&word.as_str())) {
            return Err(Error::tool(
                "mvn test",
                &format!("rtp runs only the phase `test`, in parts, and so cannot go on to `{phase}`"),
            ));
        }
        let home = WorkDir::new().map_err(Error::at(&std::env::temp_dir()))?;
        let mut command = self.setup.command(self.program()?, &self.folder);
        command.args([
            "--batch-mode",
            "-Dstyle.color=never",
            "-DfailIfNoTests=false",
            "-Dsurefire.failIfNoSpecifiedTests=false",
        ]);
        // Without this, a failure in one module would keep the tests of the later ones from running.
        command.arg("-Dmaven.test.failure.ignore=true");
        let files = |classes: &[String]| {
            Vec::from_iter(classes.iter().map(|class| class.replace('.', "/").replace('$', r"\$"))).join("|")
        };
        let excluded = match selection {
            Selection::Methods(methods) => {
                let names =
                    Vec::from_iter(methods.iter().map(|(class, method)| format!("{class}#{method}+{method}[*]")));
                command.arg(format!("-Dtest={}", names.join(",")));
                None
            }
            // Surefire refuses the `!` of a look-ahead. This takes a chosen name for good, and then finds nothing left.
            Selection::Classes(classes) => Some(format!(r"(({})(\$.*)?\.class)?+.+", files(classes))),
            Selection::AllClassesBut(classes) => {
                (!classes.is_empty()).then(|| format!(r"({})(\$.*)?\.class", files(classes)))
            }
        };
        if let Some(excluded) = excluded {
            // A file of exclusions takes the place of the default one, which is that of nested classes.
            let path = home.path().join("excluded.txt");
            std::fs::write(&path, format!("%regex[{excluded}]\n**/*$*\n")).map_err(Error::at(&path))?;
            command.arg(format!("-Dsurefire.excludesFile={}", path.display()));
        }
        command
            .args(self.setup.arguments.iter().filter(|word| !["-q", "--quiet"].contains(&word.as_str())))
            .arg("test");

        let snapshot = job.snapshot();
        let folders = snapshot.suite().files().iter().flat_map(|file| paths::folders_around(file.path()));
        let mut modules = BTreeSet::from_iter(folders.chain([&*self.folder]));
        modules.retain(|folder| self.setup.root.join(join(folder, MAVEN)).is_file());
        let mut reports = Reports::before_a_run(&self.setup.root, modules);
        let (mut process, mut lines, mut results) = (job.start(command)?, Vec::new(), 0);
        let (mut has_run_tests, mut has_crashed) = (false, false);
        let (mut failures, mut has_failed) = (0, false);
        loop {
            let line = process.next_line(job)?.map(|(Line::Output(line) | Line::Event(line))| line);
            let text = line.as_deref().map(|line| line.split_once("] ").map_or(line, |(_, text)| text));
            // Surefire writes the report of a class before it names the next.
            if text
                .is_none_or(|text| ["Running ", "Tests run: ", "Results"].iter().any(|start| text.starts_with(start)))
            {
                for (module, event) in reports.new_results() {
                    self.report(&event, module, job);
                    results += 1;
                    failures += usize::from(event.is_failure());
                }
            }
            match text {
                None => break,
                Some(text) if text.starts_with("Running ") => job.tests_began(),
                Some(text) if text.starts_with("Results") => job.stop_clock(),
                Some(text) => {
                    has_run_tests |= text.starts_with("Tests run: ") && !text.starts_with("Tests run: 0");
                    has_failed |= text.starts_with("There are test failures");
                    has_crashed |=
                        ["The forked VM terminated", "error in the forked process"].iter().any(|it| text.contains(it));
                }
            }
            lines.extend(line.filter(|line| lines.len() < LINES_KEPT && !line.starts_with("[WARNING]")));
        }
        let exit = process.finish();
        if has_crashed || job.has_died() {
            job.died(&exit);
        } else if (has_run_tests && results == 0) || (has_failed && failures == 0) {
            return Err(Error::tool(
                "mvn test",
                "tests have run, but target/surefire-reports has no XML report of them",
            ));
        } else if !exit.is_success && !self.report_compile_errors(&lines, job) {
            lines.retain(|line| line.starts_with("[ERROR]"));
            let errors = lines[..lines.len().min(5)].join("\n");
            return Err(Error::tool("mvn test", if errors.is_empty() { &exit.output } else { &errors }));
        }
        Ok(())
    }
}
