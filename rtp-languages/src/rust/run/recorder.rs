//! Prepares a run in which each test is recorded, and keeps what it shows.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use rtp_process::WorkDir;
use serde::{Deserialize, Serialize};

use super::cargo::Cargo;
use super::names::Names;
use super::settings::Settings;
use crate::inputs::results::keep_with;
use crate::rust::inputs::{Copies, Outcomes};
use crate::rust::packages::Target;
use crate::toolchain::Job;

/// The id of a [`Listing`] is this, and its JSON.
const LISTING: &str = "cargo:";

/// The name and the id of each test. A binary without a harness is one test without a name.
pub(super) type Tests = Vec<(Option<String>, String)>;

/// A result of its own: that a binary builds, and has these tests. For the documentation, `binary` is empty.
#[derive(Serialize, Deserialize)]
struct Listing {
    binary: String,
    tests: Tests,
}

pub(super) struct Recorder {
    settings: Settings,
    copies: Copies,
    /// It has the log, once the run proper has begun.
    folder: Option<WorkDir>,
    /// The listings that still hold, by their binaries.
    kept: HashMap<String, Tests>,
    pub outcomes: Outcomes,
}

impl Recorder {
    /// Makes `recorder` ready for a lead or a run, if that is to be recorded and can be.
    pub fn prepare(recorder: &mut Option<Self>, cargo: &Cargo, runner: &str, names: &Names, job: &mut Job<'_, '_>) {
        let is_wanted = job.batch.run_wants_inputs() && recorder.is_none();
        let prepared = (|| {
            if let Some(settings) = is_wanted.then(|| Settings::of(cargo, runner)).flatten() {
                *recorder = Some(Self::new(settings, cargo, names, job)?);
            }
            recorder.as_mut().map_or(Ok(()), |recorder| recorder.begin(cargo, job))
        })();
        if let Err(error) = prepared {
            job.batch.warn(&format!("Rust's tests are not recorded: {error}"));
            *recorder = None;
        }
    }

    fn new(settings: Settings, cargo: &Cargo, names: &Names, job: &Job<'_, '_>) -> io::Result<Self> {
        let (snapshot, modules) = (job.snapshot(), names.all_files());
        // Such a test would start what the user has last built, and not what this run builds.
        let names_target = |line: &str| {
            let from_a_string = line.find('"').map_or("", |at| &line[at..]);
            ["target/debug", "target/release", "\"target\").join(\"debug"].iter().any(|it| from_a_string.contains(it))
        };
        let in_code = |path: &&&str| {
            snapshot
                .file(path)
                .is_some_and(|it| it.text().lines().any(|it| !it.trim_start().starts_with("//") && names_target(it)))
        };
        let is_tested = |path: &&&str| !path.split('/').any(|folder| matches!(folder, "benches" | "examples"));
        if let Some(path) = modules.keys().filter(is_tested).filter(in_code).min() {
            return Err(io::Error::other(format!(
                "{path} has a path into the target folder, and recording builds elsewhere"
            )));
        } else if std::env::var_os("RUSTC_WORKSPACE_WRAPPER").is_some()
            || cargo.arguments.has(&["--target", "--archive-file"])
        {
            return Err(io::Error::other("the command has a `--target`, an archive or a wrapper of its own"));
        }
        let mut copies = Copies::open(&settings.target, &settings.compiler, &|| cargo.rustc())?;
        settings.start.copy(&mut copies, &modules, job.batch.wants_lines())?;
        Ok(Self { settings, copies, folder: None, kept: HashMap::new(), outcomes: Outcomes::default() })
    }

    fn begin(&mut self, cargo: &Cargo, job: &mut Job<'_, '_>) -> io::Result<()> {
        // What altered code does says nothing of the project's passes.
        if cargo.setup.copy.is_none() {
            job.batch.session_began(&|| self.settings.start.inputs());
        }
        let listings =
            job.batch.kept_passes().filter_map(|id| serde_json::from_str::<Listing>(id.strip_prefix(LISTING)?).ok());
        self.kept = listings.map(|listing| (listing.binary, listing.tests)).collect();
        let spared = self.kept.iter().filter(|(_, tests)| tests.iter().all(|(_, id)| job.batch.has_kept_pass(id)));
        let line = |binary: &String| {
            binary.split_once(' ').map(|(name, root)| format!("{name} {}", cargo.setup.root.join(root).display()))
        };
        self.copies.spare(spared.filter_map(|(binary, _)| line(binary)))?;
        self.folder = job.batch.wants_inputs().then(WorkDir::new).transpose().map_err(io::Error::other)?;
        self.copies.record_in(self.folder.as_ref().map(WorkDir::path))
    }

    /// Has a command of Cargo build with probes. These are no variables, which a test's own Cargo would inherit.
    pub fn add_to(&self, command: &mut Command) {
        let mut set = |name: &str, path: &Path| {
            command
                .arg("--config")
                .arg(format!("build.{name}={}", toml::Value::String(path.to_string_lossy().into_owned())));
        };
        set("rustc-workspace-wrapper", &self.copies.wrapper);
        if self.settings.has_build_folder {
            set("build-dir", &self.copies.folder);
        }
        command.arg("--target-dir").arg(&self.copies.folder);
    }

    /// The project builds only without probes, and `output` is from the build with them.
    pub fn warn_of_build(output: &str, job: &mut Job<'_, '_>) {
        let error = Vec::from_iter(output.lines().skip_while(|line| !line.starts_with("error")).take(2)).join("\n");
        job.batch.warn(&format!("Rust's tests are not recorded, since they do not build with probes:\n{error}"));
    }

    /// The tests of a binary, or else of the documentation, if they are known without asking.
    pub fn kept_tests(&self, target: Option<&Target>) -> Option<&Tests> {
        self.kept.get(&binary_of(target))
    }

    /// Takes the tests that a binary, or else the documentation, has listed. For one that was not built, it returns
    /// those that it last had.
    pub fn listed(&mut self, binary: Option<(&Target, &PathBuf)>, tests: Tests) -> Tests {
        let (target, path) = binary.unzip();
        if let Some(kept) = self.kept_tests(target) {
            return if tests.is_empty() { kept.clone() } else { tests };
        }
        let listing = Listing { binary: binary_of(target), tests };
        let id = serde_json::to_string(&listing).map(|json| (format!("{LISTING}{json}"), path.cloned()));
        self.outcomes.listings.extend(id);
        listing.tests
    }

    pub fn finish(mut self, cargo: &Cargo, names: &Names, job: &mut Job<'_, '_>) {
        let (snapshot, has_lines) = (job.snapshot(), job.batch.wants_lines());
        let targets: HashMap<String, &Target> =
            names.targets().map(|(_, target)| (binary_of(Some(target)), target)).collect();
        let id_of = |binary: &str, root: &str, name: Option<&str>| {
            let target = targets.get(&format!("{binary} {root}"))?;
            name.map_or_else(|| target.main(), |name| Some(names.id(target, name, &snapshot)))
        };
        if self.folder.is_some() {
            keep_with(job.batch, |tests| {
                self.outcomes.tests = tests;
                self.settings.start.keep(&self.copies, &self.outcomes, &id_of, has_lines, cargo.setup.copy.is_some())
            });
        }
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        let _ = self.copies.record_in(None);
    }
}

/// The name and the root file of a crate.
fn binary_of(target: Option<&Target>) -> String {
    target.map(|target| format!("{} {}", target.name.replace('-', "_"), target.root)).unwrap_or_default()
}
