//! Finds the compile errors in what Cargo prints while it builds.

use crate::toolchain::{Exit, Job};

use super::cargo::Cargo;
use crate::paths::join;

/// What Cargo says of a build that failed.
const FAILED: [&str; 2] = ["failed to run custom build command", "could not compile"];

#[derive(Default)]
pub(super) struct CompileErrors {
    /// The lines of the error that is being printed.
    lines: Vec<String>,
    has_reported: bool,
    cause: Option<&'static str>,
}

impl CompileErrors {
    /// Reports each error as soon as it is whole.
    pub fn read(&mut self, line: &str, cargo: &Cargo, job: &mut Job<'_, '_>) {
        let is_start = line.starts_with("error: ") || line.starts_with("error[");
        if is_start || line.is_empty() {
            let lines = std::mem::take(&mut self.lines);
            let place = lines.iter().find_map(|line| line.trim_start().strip_prefix("--> "));
            if let Some(place) = place {
                let path = place.rsplitn(3, ':').last().and_then(|written| cargo.path_of(written));
                let message = lines[0].split_once(": ").map_or("", |(_, message)| message);
                self.report(path, message, &lines.join("\n"), cargo, job);
            }
        }
        if is_start {
            self.cause = self.cause.or(FAILED.into_iter().find(|words| line.contains(words)));
        }
        if is_start || !self.lines.is_empty() {
            self.lines.push(line.to_owned());
        }
    }

    /// Reports a build that failed at no place in the source, as in a build script or the linker.
    pub fn finish(mut self, exit: &Exit, cargo: &Cargo, job: &mut Job<'_, '_>) {
        if let Some(cause) = self.cause.filter(|_| !self.has_reported && !exit.is_success()) {
            self.report(None, cause, &exit.output, cargo, job);
        }
    }

    fn report(&mut self, path: Option<String>, message: &str, details: &str, cargo: &Cargo, job: &mut Job<'_, '_>) {
        let path = path.unwrap_or_else(|| join(&cargo.folder, "Cargo.toml"));
        job.not_compiled(job.failure(&path, message, details, cargo.workspace()));
        self.has_reported = true;
    }
}
