//! Joins the parts of this folder into the traits [`Language`] and [`Discovery`].

use super::context::Context;
use super::imports::Resolver;
use super::lines::PythonLines;
use super::modules::Modules;
use super::rules::{Rules, is_python_file};
use super::{discovery, outliner, suite_inputs, syntax, unimported};
use crate::lines::LineSyntax;
use crate::{Definition, Discovery, FileChange, Language, Outline, Project, Resolve, SourceFile, Sources, TestCase};

/// Outlines are only as good as the code that made them, so any edit to that code is a new version.
const VERSION: u64 = xxhash_rust::const_xxh3::xxh3_64(
    concat!(include_str!("scanner.rs"), include_str!("outliner.rs"), include_str!("decorators.rs")).as_bytes(),
);

/// Python, with the tests that pytest would collect. Every [`Workspace`](crate::Workspace) starts with it.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Python;

impl Python {
    /// The language `python`.
    pub fn new() -> Self {
        Self
    }
}

impl Language for Python {
    fn name(&self) -> &str {
        "python"
    }

    fn version(&self) -> u64 {
        VERSION
    }

    fn claims(&self, path: &str) -> bool {
        is_python_file(path)
    }

    fn suite_input(&self, file: &FileChange) -> Option<&'static str> {
        suite_inputs::kind_of(file)
    }

    fn outline(&self, _path: &str, text: &str) -> Outline {
        outliner::outline(text)
    }

    fn discover(&self, project: &Project<'_>) -> Box<dyn Discovery> {
        Box::new(Pytest { rules: Rules::read(project), modules: Modules::new(project.paths()) })
    }

    fn syntax_error(&self, _path: &str, text: &str) -> Option<(u32, String)> {
        syntax::first_error(text)
    }

    fn unimported<'p>(&self, paths: &[&'p str], files: &[SourceFile], resolve: &Resolve<'_>) -> Option<Vec<&'p str>> {
        Some(unimported::among(paths, files, resolve))
    }

    fn is_calibrated(&self) -> bool {
        true
    }

    /// Other modules are collected only for their doctests.
    fn may_hide_tests(&self, path: &str) -> bool {
        path.rsplit('/').next().is_some_and(|name| name.starts_with("test_") || name.ends_with("_test.py"))
    }

    fn has_recorder(&self) -> bool {
        true
    }

    fn line_syntax(&self) -> &dyn LineSyntax {
        &PythonLines
    }
}

struct Pytest {
    rules: Rules,
    modules: Modules,
}

impl Pytest {
    fn context<'a, 'files: 'a>(&'a self, sources: &Sources<'files>) -> Context<'a> {
        Context { files: sources.files, rules: &self.rules, modules: &self.modules }
    }
}

impl Discovery for Pytest {
    fn test_files<'a>(&self, paths: &[&'a str]) -> Vec<&'a str> {
        self.rules.collected(paths)
    }

    fn needs_text_file(&self, path: &str) -> bool {
        self.rules.needs_text_file(path)
    }

    fn is_test_code(&self, path: &str) -> bool {
        self.rules.is_test_code(path)
    }

    fn tests(&self, file: &SourceFile, sources: &mut Sources<'_>) -> Vec<TestCase> {
        discovery::discover(&self.context(sources), file, sources)
    }

    fn locate(&self, file: &SourceFile, name: &str, sources: &mut Sources<'_>) -> Option<TestCase> {
        discovery::locate(&self.context(sources), file, name)
    }

    fn resolve(&self, file: &SourceFile, name: &str, sources: &mut Sources<'_>) -> Option<Definition> {
        Resolver::new(&self.context(sources)).resolve(&file.module(), name)
    }

    /// Any class may lend its methods to a test class by inheritance, so only the name and the file can tell.
    fn is_test(&self, definition: &Definition) -> bool {
        definition.name().starts_with("test") && self.rules.is_test_code(definition.file().path())
    }
}
