//! Finds in a build's output what no test can tell: compile errors, and test tasks that Gradle did not run.

use std::path::Path;

use crate::toolchain::{Job, Setup};

const COMPILER_LINES_KEPT: usize = 200;

#[derive(Default)]
pub(super) struct Output {
    /// The file and message of the first compile error.
    error: Option<(String, String)>,
    /// What the compiler said from there on.
    compiler_lines: Vec<String>,
    is_compiler_done: bool,
    /// A test may print what looks like a compile error, so the build must say so too.
    has_compiling_failed: bool,
    /// The test tasks whose earlier result Gradle took, such as `:cart:test`.
    pub up_to_date: Vec<String>,
    /// The names of those whose reports it brought back from its build cache.
    pub restored: Vec<String>,
}

impl Output {
    pub fn take(&mut self, line: &str, setup: &Setup) {
        if let Some((task, state)) = line.strip_prefix("> Task ").and_then(|rest| rest.split_once(' ')) {
            let name = task.rsplit(':').next().unwrap_or(task);
            if (name == "test" || name.ends_with("Test")) && ["UP-TO-DATE", "FROM-CACHE"].contains(&state) {
                self.up_to_date.push(task.to_owned());
                if state == "FROM-CACHE" {
                    self.restored.push(name.to_owned());
                }
            }
        }
        self.has_compiling_failed |= line.contains("COMPILATION ERROR") || line.contains("Compilation fail");
        if self.error.is_none() {
            self.error = compile_error(line, setup);
        }
        if self.error.is_some() {
            self.is_compiler_done |= line.starts_with("[INFO]") || line.starts_with("FAILURE:");
            if !self.is_compiler_done && self.compiler_lines.len() < COMPILER_LINES_KEPT {
                self.compiler_lines.push(line.to_owned());
            }
        }
    }

    /// For a build that has failed.
    pub fn report_compile_error(&self, folder: &str, job: &mut Job<'_, '_>) {
        if let Some((path, message)) = self.error.as_ref().filter(|_| self.has_compiling_failed) {
            job.not_compiled(job.failure(path, message, &self.compiler_lines.join("\n"), folder));
        }
    }
}

/// Maven writes `[ERROR] /shop/Cart.java:[3,9] message`, and Gradle `/shop/Cart.java:3: error: message`.
fn compile_error(line: &str, setup: &Setup) -> Option<(String, String)> {
    let (stem, rest) = line.trim_start_matches("[ERROR] ").trim_start().split_once(".java:")?;
    let is_error = (line.starts_with("[ERROR]") && rest.starts_with('[')) || rest.contains(": error:");
    if !is_error {
        return None;
    }
    let path = setup.relative(Path::new(&format!("{stem}.java")))?;
    Some((path, rest.split_once(' ').map_or(rest, |(_, message)| message).to_owned()))
}
