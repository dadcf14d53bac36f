//! The boundary that a language implements: it reads tests, spells values and names, and runs trials.
//!
//! Everything is a span of the file's text, so that matching, editing and naming are done once for all languages.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::path::Path;

use crate::literal::Literal;
use crate::{Options, Result};

/// Bytes of the whole file's text, whose lines end in `\n`.
pub(crate) type Span = Range<usize>;

pub(crate) trait Language {
    /// As after the backticks of a fenced block: `python` or `java`.
    fn name(&self) -> &'static str;

    fn grammar(&self) -> tree_sitter::Language;

    /// The reserved words, which are never names and weigh more in CodeBLEU.
    fn keywords(&self) -> &'static [&'static str];

    /// The file's tests, or the line (from 1) of its first syntax error.
    fn parse(&self, text: &str) -> Result<TestFile, usize>;

    /// `value` as an escaped literal on one line, which can stand where the literal `replaced` stood.
    fn literal(&self, value: &Literal, replaced: &str) -> Option<String>;

    /// Lower-case ASCII words as one name: `first_owner` or `firstOwner`. A test's first word is `test`.
    fn identifier(&self, words: &[String]) -> String;

    /// A comment of one line, without its line end. `text` has no control characters, and is otherwise anything.
    fn comment(&self, text: &str) -> String;

    /// A statement that checks nothing, and reports the value of the expression `actual` as [`Observation::seen`].
    fn probe(&self, number: usize, actual: &str) -> String;

    /// What runs this file's tests, or `None` if they cannot be run and the result is unverified.
    fn guard(&self, setup: &Setup<'_>) -> Result<Option<Box<dyn Guard>>>;
}

#[derive(Clone, Debug, Default)]
pub(crate) struct TestFile {
    /// In the order of the text.
    pub tests: Vec<Test>,
    /// Names that a new name must not hide or repeat: imports, fields, helpers, built-in names.
    pub reserved: HashSet<String>,
    /// Numbered names of the whole file, such as `module_0`. Their `type_name` says what they stand for.
    pub aliases: Vec<Variable>,
}

/// One test. Its lists are in the order of the text, and refer to each other by index.
#[derive(Clone, Debug, Default)]
pub(crate) struct Test {
    /// From the start of the line of its first decorator or annotation, to its last character.
    pub span: Span,
    pub name: Span,
    /// The classes around it, outermost first.
    pub classes: Vec<String>,
    /// The outermost statements of its body.
    pub statements: Vec<Statement>,
    pub variables: Vec<Variable>,
    pub calls: Vec<CallSite>,
    pub inputs: Vec<Input>,
    pub expectations: Vec<Expectation>,
    /// How many assertions it has at any depth, an expected exception among them.
    pub assertions: usize,
    /// The simple name of the exception that it expects.
    pub raises: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Statement {
    pub span: Span,
    /// Whether it is an assertion. A block that expects an exception is not.
    pub asserts: bool,
}

/// A local variable that can be renamed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Variable {
    /// Every occurrence of its name, the definition first.
    pub uses: Vec<Span>,
    /// The simple name of its type, where the source tells.
    pub type_name: Option<String>,
    /// The call whose result it is given.
    pub call: Option<usize>,
    /// Set if it is assigned once, a literal that is no container, by an outermost statement that does nothing else.
    pub constant: Option<Constant>,
}

#[derive(Clone, Debug)]
pub(crate) struct Constant {
    /// The statement, which goes when nothing uses the variable any more.
    pub statement: Span,
    pub literal: Span,
    pub value: Literal,
}

/// A call to anything but an assertion.
#[derive(Clone, Debug, Default)]
pub(crate) struct CallSite {
    pub span: Span,
    /// The receiver's class, or the function's module, where the source tells. It may be qualified.
    pub owner: Option<String>,
    /// The method or function. For a constructor it is the class's simple name.
    pub name: String,
    /// How many arguments are written.
    pub arity: usize,
}

/// One use of a literal that is no container as an argument, written in place or through a constant.
#[derive(Clone, Debug)]
pub(crate) struct Input {
    /// The literal, or this use of the variable's name.
    pub span: Span,
    pub value: Literal,
    /// The variable, which has a `constant`, if it comes through one.
    pub variable: Option<usize>,
    pub call: usize,
    pub slot: Slot,
    /// Whether it is only an element of the argument, which is a container.
    pub nested: bool,
}

/// Which parameter an argument is for. The receiver is not counted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Slot {
    Position(usize),
    Keyword(String),
}

/// An assertion that an expression equals a literal.
#[derive(Clone, Debug)]
pub(crate) struct Expectation {
    /// The whole statement, which a probe can replace.
    pub statement: Span,
    pub actual: Span,
    pub expected: Span,
    pub value: Literal,
}

/// What a guard is made for.
pub(crate) struct Setup<'a> {
    pub root: &'a Path,
    /// Relative to the root, with `/`. With `--generate` the file is not on disk.
    pub path: &'a str,
    pub text: &'a str,
    pub file: &'a TestFile,
    pub options: &'a Options,
}

/// Runs versions of one file's tests, never in the user's folder.
pub(crate) trait Guard {
    /// One observation for each trial. Trials must not affect each other, and many may be of one test.
    /// `mutant` is an index into what [`mutants`](Self::mutants) returned.
    fn run(&mut self, trials: &[Trial], mutant: Option<usize>) -> Result<Vec<Observation>>;

    /// Runs a whole version of the file as its user would, and gives the outcome of each of `file.tests`.
    fn run_file(&mut self, text: &str, file: &TestFile) -> Result<Vec<Outcome>>;

    /// The mutants of the code that these branches are in.
    fn mutants(&mut self, branches: &BTreeSet<Branch>) -> Result<Vec<MutantSite>>;

    /// Why [`mutants`](Self::mutants) could make none of some of the code that these branches are in, if so.
    fn unmutated(&self, _branches: &BTreeSet<Branch>) -> Option<String> {
        None
    }
}

/// The original file with one test's `span` replaced by `code`, which keeps the test's name.
#[derive(Clone, Debug)]
pub(crate) struct Trial {
    pub test: usize,
    pub code: String,
}

/// A number that stands for one branch for as long as the guard lives.
pub(crate) type Branch = u64;

#[derive(Clone, Debug, Default)]
pub(crate) struct Observation {
    pub outcome: Outcome,
    /// What it covered of the code under test.
    pub branches: BTreeSet<Branch>,
    /// Each probe that was reached, by its number, with its value if that can be a literal.
    pub seen: Vec<(usize, Option<Literal>)>,
    /// How many assertions and probes were reached, or 0 if the guard does not count them.
    pub reached: usize,
    /// Numbers that the covered code holds, where known. An input at or beside one is a boundary value.
    pub limits: Vec<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Outcome {
    #[default]
    Passed,
    /// It failed as it is marked to, with this type of exception.
    Expected(String),
    /// It failed with this type of exception.
    Failed(String),
    Skipped,
    /// It did not compile, hung or crashed; the text completes "it ...".
    Broken(String),
}

/// A mutant, as the pipeline needs to know it.
#[derive(Clone, Debug)]
pub(crate) struct MutantSite {
    pub description: String,
    /// A test that covers none of these cannot notice it.
    pub branches: BTreeSet<Branch>,
}

impl MutantSite {
    pub fn new(mutant: &rtp_mutate::Mutant, branches: BTreeSet<Branch>) -> Self {
        Self { description: format!("{}:{} ({})", mutant.path(), mutant.line(), mutant.operator()), branches }
    }
}
