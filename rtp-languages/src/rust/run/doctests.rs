//! `cargo test --doc`. It is a runner of its own, so that no other test waits for rustdoc.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use rtp_core::{DOCTEST_NAME, Snapshot, TestId};
use rtp_run::Result;
use rtp_run::toolchain::{Job, Line, Part, Style, Tool, find_program};

use super::cargo::Cargo;
use super::libtest::{self, Results};
use crate::running::in_short_lines;
use crate::rust::NAME;

pub(super) struct Doctests {
    cargo: Cargo,
    /// Whether the user's arguments are meant for nextest, which runs no doctests.
    is_beside_nextest: bool,
    /// The name and the id of each example.
    tests: Vec<(String, String)>,
}

impl Doctests {
    pub fn new(cargo: Cargo, is_beside_nextest: bool) -> Self {
        Self { cargo, is_beside_nextest, tests: Vec::new() }
    }

    /// The id of the documentation that `src/cart.rs - cart::Cart::total (line 12)` is an example in, and its line.
    fn place_of(&self, name: &str, snapshot: &Snapshot) -> Option<(String, u32)> {
        let (start, line) = name.strip_suffix(')')?.rsplit_once("(line ")?;
        let (written, item) = start.split_once(" - ")?;
        let (path, line) = (self.cargo.path_of(written).unwrap_or_else(|| written.to_owned()), line.parse().ok()?);
        let documented = snapshot.file(&path).map(|file| file.definition_at(line).unwrap_or_else(|| file.module()));
        let outward = std::iter::successors(documented, |definition| definition.parent());
        let known = outward
            .map(|it| format!("{}::{DOCTEST_NAME}", it.id_in_file()))
            .find(|id| snapshot.suite().find(id).is_some());
        let item = item.trim().replace(['[', ']'], "");
        Some((known.unwrap_or_else(|| format!("{path}::{item}::{DOCTEST_NAME}").replace("::::", "::")), line))
    }

    /// rustdoc splits its filters at spaces, so no filter can be a whole name. This is the word that fewest others have.
    fn filter_for<'a>(&self, name: &'a str) -> &'a str {
        let words = name.split(' ').filter(|word| !word.is_empty() && !word.starts_with('-'));
        words.min_by_key(|word| self.tests.iter().filter(|(other, _)| other.contains(word)).count()).unwrap_or(name)
    }

    fn call(&self, filters: &[&str], job: &mut Job<'_>) -> Result<()> {
        let (mut command, asked) = (self.cargo.test()?, self.cargo.arguments.threads());
        command.args(["--doc", "--no-fail-fast", "--"]).args(&self.cargo.arguments.harness).args(filters);
        command.args(job.workers().filter(|_| asked.is_none()).map(|threads| format!("--test-threads={threads}")));
        let will_run = |name: &str| filters.is_empty() || filters.iter().any(|filter| name.contains(filter));
        let tests =
            Vec::from_iter(self.tests.iter().filter(|(name, _)| will_run(name)).map(|(name, id)| (&**name, &**id)));
        let threads = asked.or(job.workers()).unwrap_or_else(libtest::default_threads);

        let mut results = Results::new(&tests, threads, &self.cargo.project.folder);
        let mut process = job.start(command)?;
        while let Some(Line::Output(line)) = process.next_line(job)? {
            results.read(&line, job);
        }
        let (is_whole, exit) = (results.finish(job), process.finish());
        if !is_whole || !(exit.is_success || results.has_failure) {
            job.died(&exit);
        }
        Ok(())
    }
}

impl Tool for Doctests {
    fn owns(&self, id: TestId<'_>) -> bool {
        self.cargo.owns(id) && id.names().last() == Some(DOCTEST_NAME)
    }

    fn style(&self) -> Style {
        Style { is_from_source: false, first_call: 4 }
    }

    /// Each example is compiled and linked by itself, or at least started as a process.
    fn typical_test(&self) -> Duration {
        Duration::from_millis(100)
    }

    fn check(&self) -> Result<()> {
        find_program("cargo", NAME).map(drop)
    }

    fn list(&mut self, files: Option<&[String]>, job: &mut Job<'_>) -> Result<Vec<String>> {
        let (snapshot, arguments) = (job.snapshot(), &self.cargo.arguments);
        self.tests.clear();
        if self.is_beside_nextest && !self.cargo.setup.arguments.is_empty() {
            job.warn("the doctests are left out, since the arguments are for nextest, which runs none");
            return Ok(Vec::new());
        } else if !arguments.targets.is_empty() && !arguments.asks_for_doctests() {
            return Ok(Vec::new());
        }
        let mut command = self.cargo.test()?;
        command
            .args(["--doc", "--message-format=json"])
            .args(&arguments.filters)
            .args(["--", "--list", "--format", "terse"]);
        command.args(&arguments.harness).args(&arguments.harness_filters);
        let lines = match self.cargo.build(command, job) {
            // The packages that the user named are all programs.
            Err(error) if error.to_string().contains("no library targets found") => Vec::new(),
            build => build?.map_or_else(Vec::new, |build| build.lines),
        };

        let names = indexmap::IndexSet::<&str>::from_iter(lines.iter().filter_map(|line| libtest::listed_name(line)));
        let places = Vec::from_iter(names.into_iter().filter_map(|name| Some((name, self.place_of(name, &snapshot)?))));
        let mut siblings: HashMap<&str, Vec<(u32, &str)>> = HashMap::new();
        places.iter().for_each(|(name, (id, line))| siblings.entry(id).or_default().push((*line, name)));
        for (name, (id, line)) in &places {
            // Several examples of one item are its cases, numbered so that their ids outlast edits above them.
            let number = 1 + siblings[&**id].iter().filter(|&&other| other < (*line, *name)).count();
            self.tests.push((
                name.to_string(),
                if siblings[&**id].len() > 1 { format!("{id}[{number}]") } else { id.clone() },
            ));
        }
        let ids = self.tests.iter().map(|(_, id)| id.clone());
        Ok(ids.filter(|id| files.is_none_or(|files| files.iter().any(|file| file == TestId::new(id).path()))).collect())
    }

    fn run(&mut self, parts: &[Part], job: &mut Job<'_>) -> Result<()> {
        let chosen: HashSet<&String> = parts.iter().flat_map(|part| &part.tests).collect();
        if chosen.len() == self.tests.len() && !self.cargo.arguments.has_filters() {
            return self.call(&[], job);
        }
        let filters = self.tests.iter().filter(|(_, id)| chosen.contains(id)).map(|(name, _)| self.filter_for(name));
        for filters in in_short_lines(&Vec::from_iter(indexmap::IndexSet::<&str>::from_iter(filters))) {
            if !job.should_stop() {
                self.call(filters, job)?;
            }
        }
        Ok(())
    }
}
