//! What rtp needs to know of a programming language.

use super::defaults;
use super::project::{Project, Sources};
use crate::lines::{FromOutline, LineSyntax};
use crate::{Definition, DefinitionRole, FileChange, Outline, SourceFile, TestCase};

/// Gives the definition that a dotted name means in a file, as [`Snapshot::resolve`](crate::Snapshot::resolve) does.
pub type Resolve<'a> = dyn Fn(&SourceFile, &str) -> Option<Definition> + 'a;

/// A programming language: which files are written in it, what is in one, and where a project's tests are.
///
/// Add one to a workspace with [`Workspace::with_language`](crate::Workspace::with_language).
///
/// ```
/// use rtp_core::*;
///
/// /// Each line of a `.checks` file is a test, such as `totals: sum lines`.
/// struct Checks;
///
/// impl Language for Checks {
///     fn name(&self) -> &str {
///         "checks"
///     }
///
///     fn version(&self) -> u64 {
///         1
///     }
///
///     fn claims(&self, path: &str) -> bool {
///         path.ends_with(".checks")
///     }
///
///     fn outline(&self, _path: &str, text: &str) -> Outline {
///         let mut outline = OutlineBuilder::new(text, "#");
///         let mut start = 0;
///         for line in text.split_inclusive('\n') {
///             if let Some((name, _)) = line.split_once(':') {
///                 outline.define(name, DefinitionKind::Function, Some(DefinitionRole::Test), start..start + line.len());
///             }
///             start += line.len();
///         }
///         outline.finish()
///     }
///
///     fn discover(&self, _project: &Project<'_>) -> Box<dyn Discovery> {
///         Box::new(Checks)
///     }
/// }
///
/// impl Discovery for Checks {
///     fn test_files<'a>(&self, paths: &[&'a str]) -> Vec<&'a str> {
///         paths.iter().copied().filter(|path| self.claims(path)).collect()
///     }
/// }
///
/// let mut workspace = Workspace::in_memory().with_language(Checks);
/// workspace.set_buffer("cart.checks", "totals: sum lines\n");
/// assert!(workspace.snapshot(&Cancel::new())?.suite().find("cart.checks::totals").is_some());
/// # Ok::<(), Error>(())
/// ```
pub trait Language: Send + Sync {
    /// A short name in lower case, such as `python`.
    fn name(&self) -> &str;

    /// A number that changes whenever [`outline`](Self::outline) may give another answer for the same text.
    /// Cached outlines of any other version are not used.
    fn version(&self) -> u64;

    /// Whether the file at `path` is source code in this language.
    fn claims(&self, path: &str) -> bool;

    /// The definitions, imports and uses of names in a claimed file, from an [`OutlineBuilder`](crate::OutlineBuilder).
    ///
    /// The outline is cached, so it must depend on nothing but the text and the path's extension.
    /// Broken source is ordinary input: keep what can be made out.
    fn outline(&self, path: &str, text: &str) -> Outline;

    /// Reads a project's settings and layout. It is called again when a claimed file appears or goes,
    /// and when a file that it [read](Project::read) changes.
    fn discover(&self, project: &Project<'_>) -> Box<dyn Discovery>;

    /// The line, from 1, and a description of the first syntax error in a claimed file.
    /// It is asked only about changed files, and becomes one of the change's warnings.
    fn syntax_error(&self, _path: &str, _text: &str) -> Option<(u32, String)> {
        None
    }

    /// What a changed file alters that any test may depend on without naming it, such as "the test settings" or
    /// "the installed packages". A confidence level then runs every test. It is asked about files of any language.
    fn suite_input(&self, _file: &FileChange) -> Option<&'static str> {
        None
    }

    /// Whether a claimed file only describes code, so that a confidence level need not relate it to any test.
    fn only_describes(&self, _path: &str) -> bool {
        false
    }

    /// Those of `paths` that none of the project's `files` loads. They are new files, and changed ones outside the
    /// project, which start with `../`. The default ranking gives them little room.
    ///
    /// With `None`, every new file counts as loaded, and one outside does if the project uses a name that it defines.
    fn unimported<'p>(
        &self,
        _paths: &[&'p str],
        _files: &[SourceFile],
        _resolve: &Resolve<'_>,
    ) -> Option<Vec<&'p str>> {
        None
    }

    /// Whether the shipped confidence levels were measured on projects in this language.
    fn is_calibrated(&self) -> bool {
        false
    }

    /// Whether recorded runs tell which of its lines a test ran. Without that, they know its files only as data.
    fn has_recorder(&self) -> bool {
        false
    }

    /// Whether the runner takes a test file at this path, and may find tests in it that no outline shows.
    fn may_hide_tests(&self, _path: &str) -> bool {
        false
    }

    /// How the statements and strings around an edit are found. By default the outline has them. A language that
    /// scans for them instead keeps its outlines small.
    fn line_syntax(&self) -> &dyn LineSyntax {
        &FromOutline
    }
}

/// What a [`Language`] knows of one project: where its tests are, and what its imports mean.
///
/// The provided methods go by the [roles](DefinitionRole) and imports in outlines.
pub trait Discovery: Send + Sync {
    /// Those of `paths` that may hold tests, in the order in which the test framework would run them.
    /// `paths` has every file of the snapshot, whatever its language, sorted.
    fn test_files<'a>(&self, paths: &[&'a str]) -> Vec<&'a str>;

    /// Whether a snapshot should hold a file that the language does not claim, such as a template.
    /// The answer must depend on the settings alone.
    fn needs_text_file(&self, _path: &str) -> bool {
        false
    }

    /// Whether the whole file at `path` is tests or their support. A file that has tests beside the
    /// product's code is not: its outline gives those definitions their roles.
    fn is_test_code(&self, _path: &str) -> bool {
        false
    }

    /// The path of the file that `module` names in an import in the file at `from`.
    fn imported_file(&self, _from: &str, _module: &str) -> Option<String> {
        None
    }

    /// The tests of one of the [`test_files`](Self::test_files), in order. The answer is kept until
    /// `file` changes, or a file that was taken from `sources`.
    ///
    /// By default these are the definitions with the role [`Test`](DefinitionRole::Test), and an id is
    /// the file's path and the names that lead to the test, joined by `::`.
    fn tests(&self, file: &SourceFile, sources: &mut Sources<'_>) -> Vec<TestCase> {
        outlined_tests(self, file, sources)
    }

    /// The source of a test that a runner named and [`tests`](Self::tests) did not list.
    /// `name` is the part of its id between the path and the case.
    fn locate(&self, _file: &SourceFile, _name: &str, _sources: &mut Sources<'_>) -> Option<TestCase> {
        None
    }

    /// The definition that `name` means in `file`. The parts of a qualified name are joined by dots in every language.
    ///
    /// By default it follows imports and re-exports through [`imported_file`](Self::imported_file), for at most 64 steps.
    fn resolve(&self, file: &SourceFile, name: &str, sources: &mut Sources<'_>) -> Option<Definition> {
        defaults::resolve(file, name, &mut |from, module| sources.file(&self.imported_file(from, module)?).cloned())
    }

    /// The paths of the files that the runner's settings load for every test, with all that those import.
    /// A confidence level runs every test after an edit to one.
    fn loaded_for_all(&self, _sources: &mut Sources<'_>) -> Vec<String> {
        Vec::new()
    }

    /// Whether a test file imports something that may be the project's own, but that could not be found.
    /// A confidence level then keeps its tests.
    fn has_unresolved_import(&self, _file: &SourceFile) -> bool {
        false
    }

    /// Whether `definition` is a test, which no other code calls. It may be from an old version of its file.
    fn is_test(&self, definition: &Definition) -> bool {
        definition.role() == Some(DefinitionRole::Test)
    }
}

/// What [`Discovery::tests`] gives by default, for a language that starts from it.
pub fn outlined_tests<D: Discovery + ?Sized>(
    discovery: &D,
    file: &SourceFile,
    sources: &mut Sources<'_>,
) -> Vec<TestCase> {
    defaults::tests(file, &mut |name| discovery.resolve(file, name, sources), &|path| discovery.is_test_code(path))
}
