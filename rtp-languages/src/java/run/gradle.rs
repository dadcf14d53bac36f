//! One call of `gradle test`, with an init script that chooses classes and reports tests.

use std::path::Path;

use rtp_engine::WorkDir;
use rtp_run::toolchain::{Job, Line};
use rtp_run::{Error, Result};
use serde_json::json;

use super::surefire::without_framework;
use super::{Build, Selection};
use crate::events::Event;

const SCRIPT: &str = include_str!("../../../reporters/rtp.init.gradle");
const LINES_KEPT: usize = 5_000;

impl Build {
    /// Two lists of `--tests` would both run.
    pub(super) fn may_name_for_gradle(&self) -> bool {
        !self.setup.arguments.iter().any(|word| word.starts_with("--tests"))
    }

    pub(super) fn call_gradle(&self, selection: &Selection, job: &mut Job<'_>) -> Result<()> {
        let (plan, methods) = match selection {
            Selection::Classes(classes) => (json!({ "only": classes }), &[][..]),
            Selection::AllClassesBut(classes) => (json!({ "allBut": classes }), &[][..]),
            Selection::Methods(methods) => (json!({}), &methods[..]),
        };
        let home = WorkDir::new().map_err(Error::at(&std::env::temp_dir()))?;
        let home = home.path();
        for (name, text) in [("rtp.init.gradle", SCRIPT), ("plan.json", &plan.to_string()), ("events.jsonl", "")] {
            std::fs::write(home.join(name), text).map_err(Error::at(home))?;
        }
        let mut command = self.setup.command(self.program()?, &self.folder);
        command.arg("--init-script").arg(home.join("rtp.init.gradle")).env("RTP_GRADLE_FOLDER", home);
        command.args(["--console=plain", "--continue", "-Dorg.gradle.configuration-cache=false"]);
        // A daemon would run a mutant outside its sandbox and its limits.
        command.args(self.setup.copy.as_ref().map(|_| "--no-daemon")).arg("test");
        command.args(methods.iter().flat_map(|(class, method)| ["--tests".to_owned(), format!("{class}.{method}")]));
        command.args((job.failures_left() == Some(1)).then_some("--fail-fast")).args(&self.setup.arguments);

        let mut process = job.start(command)?.with_events(&home.join("events.jsonl"))?;
        let (mut lines, mut has_begun, mut has_failure) = (Vec::new(), false, false);
        while let Some(line) = process.next_line(job)? {
            let event = match line {
                Line::Event(event) => Event::parse(&event).unwrap_or_default(),
                Line::Output(line) => {
                    lines.extend(Some(line).filter(|_| lines.len() < LINES_KEPT));
                    continue;
                }
            };
            has_failure |= event.is_failure();
            match &*event.event {
                "test" => {
                    let module = event.file.as_deref().and_then(|folder| self.setup.relative(Path::new(folder)));
                    self.report(
                        &Event { details: without_framework(&event.details), ..event },
                        &module.unwrap_or_default(),
                        job,
                    );
                }
                "done" => job.stop_clock(),
                _ => {
                    has_begun = true;
                    job.tests_began();
                }
            }
        }
        let exit = process.finish();
        let has_crashed =
            ["Gradle Test Executor", "Test process encountered"].iter().any(|words| exit.output.contains(words));
        match exit.is_success || self.report_compile_errors(&lines, job) {
            true => {}
            false if has_failure && !has_crashed && !job.has_died() => {}
            false if has_begun => job.died(&exit),
            false => return Err(Error::tool("gradle test", exit.output.split("* Try:").next().unwrap_or_default())),
        }
        Ok(())
    }
}
