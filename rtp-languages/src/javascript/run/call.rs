//! One call of Vitest, Jest or `node:test`, with rtp's reporter inside it.

use std::path::Path;
use std::process::Command;

use rtp_engine::WorkDir;
use rtp_run::toolchain::{Job, Line, Part, find_program};
use rtp_run::{Error, Result};
use serde_json::json;

use super::Package;
use super::names::Names;
use super::script::Runner;
use crate::events::Event;
use crate::javascript::NAME;
use crate::javascript::titles::Title;

macro_rules! scripts {
    ($($name:literal),+) => { [$(($name, include_str!(concat!("../../../reporters/", $name)))),+] };
}

const SCRIPTS: [(&str, &str); 5] =
    scripts!("plan.cjs", "vitest-reporter.mjs", "jest-reporter.cjs", "jest-sequencer.cjs", "node-test.mjs");
/// A longer filter would not fit on a command line of Windows. Its files then run whole.
const LONGEST_PATTERN: usize = 24_000;

impl Package {
    pub(super) fn call(&self, parts: &[&Part], is_filtered: bool, job: &mut Job<'_>) -> Result<()> {
        let (snapshot, manifest) = (job.snapshot(), self.manifest());
        let titles = parts.iter().flat_map(|part| &part.tests).filter_map(|id| snapshot.suite().find(id));
        let pattern = Vec::from_iter(titles.map(|test| self.pattern_for(test.definition()))).join("|");
        let pattern = Some(pattern).filter(|it| is_filtered && !it.is_empty() && it.len() <= LONGEST_PATTERN);
        let absolute = |path: &String| self.setup.root.join(path);
        let plan = json!({
            "files": Vec::from_iter(parts.iter().map(|part| &part.path).filter(|path| **path != manifest).map(absolute)),
            "skipped": parts.iter().any(|part| part.path == manifest).then(|| Vec::from_iter(self.known.iter().map(absolute))),
            "pattern": pattern,
            "arguments": self.script.arguments.len(),
            "failures": job.failures_left(),
            "workers": job.workers(),
        });
        let home = WorkDir::new().map_err(Error::at(&std::env::temp_dir()))?;
        // Vite serves no file from outside the project, but leaves those in a `node_modules` to Node.
        let (folder, plan) = (&home.path().join("node_modules/rtp"), plan.to_string());
        std::fs::create_dir_all(folder).map_err(Error::at(folder))?;
        for (name, text) in SCRIPTS.into_iter().chain([("plan.json", &*plan), ("events.jsonl", "")]) {
            std::fs::write(folder.join(name), text).map_err(Error::at(folder))?;
        }

        let command = self.command(folder, pattern.as_deref(), job)?;
        let mut process = job.start(command)?.with_events(&folder.join("events.jsonl"))?;
        let (mut names, mut has_begun, mut is_done, mut has_failure) = (Names::default(), false, false, false);
        while let Some(line) = process.next_line(job)? {
            let Line::Event(event) = line else { continue };
            let Some(event) = Event::parse(&event) else { continue };
            let path = event.file.as_deref().and_then(|file| self.setup.relative(Path::new(file)));
            let path = path.unwrap_or_else(|| manifest.clone());
            has_failure |= event.is_failure();
            match &*event.event {
                "test" => event.report(&names.id(&path, &event.names, event.line, &snapshot), &self.folder, job),
                "broken" if event.details.contains("error TS") => {
                    job.not_compiled(event.failure(&path, &self.folder, job), false)
                }
                "broken" => job.broken(event.failure(&path, &self.folder, job)),
                "done" => is_done = true,
                _ => {
                    has_begun = true;
                    job.tests_began();
                }
            }
        }
        let exit = process.finish();
        match (is_done, exit.is_success || has_failure) {
            (true, true) => {}
            // Jest says nothing to its reporters if it has no file to run.
            (false, _) if exit.is_success && !has_begun => {}
            _ if !has_begun && !job.has_died() => return Err(Error::tool(self.script.runner.name(), &exit.output)),
            _ => job.died(&exit),
        }
        Ok(())
    }

    /// Vitest and Jest match a test's titles together, and Node its own. A helper may add groups that the source does not show.
    fn pattern_for(&self, test: &rtp_core::Definition) -> String {
        let mut titles = Vec::from_iter(test.names_outward().map(|name| Title::of(name).pattern()));
        let own = titles.remove(0);
        titles.reverse();
        match self.script.runner {
            Runner::Node => format!("^{own}$"),
            _ if titles.is_empty() => format!("(^|\\s){own}$"),
            _ => format!("{}[^]*\\s{own}$", titles.join("[^]*")),
        }
    }

    fn command(&self, scripts: &Path, pattern: Option<&str>, job: &Job<'_>) -> Result<Command> {
        let mut command = self.setup.command(find_program("node", NAME)?, &self.folder);
        // As `npm test` would, so that the tests find the programs of their packages.
        let folder = self.setup.root.join(&self.folder);
        let programs = folder.ancestors().map(|folder| folder.join("node_modules/.bin")).filter(|it| it.is_dir());
        let path = std::env::var_os("PATH").unwrap_or_default();
        command.envs(std::env::join_paths(programs.chain(std::env::split_paths(&path))).map(|path| ("PATH", path)));
        command.envs(self.script.variables.iter().cloned()).args(&self.script.node_options).args(self.program()?);
        let option = |name: &str, script: &str| format!("--{name}={}", scripts.join(script).display());
        match self.script.runner {
            Runner::Node => {
                command.arg(scripts.join("node-test.mjs"));
                return Ok(command);
            }
            Runner::Vitest => {
                command.arg("run").args(&self.script.arguments).arg(option("reporter", "vitest-reporter.mjs"));
                command.args(["--includeTaskLocation", "--coverage.enabled=false"]);
            }
            Runner::Jest => {
                command.args(&self.script.arguments).arg(option("reporters", "jest-reporter.cjs"));
                command
                    .arg(option("testSequencer", "jest-sequencer.cjs"))
                    .args(["--testLocationInResults", "--coverage=false"]);
            }
        }
        command.arg("--passWithNoTests").args(pattern.map(|pattern| format!("--testNamePattern={pattern}")));
        command.args(job.failures_left().map(|failures| format!("--bail={failures}")));
        let is_in_band = self.script.arguments.iter().any(|word| word == "-i" || word == "--runInBand");
        command.args(job.workers().filter(|_| !is_in_band).map(|workers| format!("--maxWorkers={workers}")));
        Ok(command)
    }
}
