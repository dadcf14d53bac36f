//! The boundary between the model and a programming language. Nothing else names `crate::python`.
//!
//! Without the `python` feature every file is plain text and no test is discovered; candidates
//! that are given by id are still ranked.

use crate::outline::Span;

/// One logical line of code, which is all that a chunk's context is built from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Statement {
    pub span: Span,
    pub indent: u32,
    /// The header of the block that it is in, as an index among the file's statements.
    pub parent: Option<usize>,
    /// For `else` and its like, the header that began the compound statement.
    pub continues: Option<usize>,
    pub opens_block: bool,
    pub is_documentation: bool,
}

#[cfg(feature = "python")]
pub(crate) use crate::python::{Modules, Rules, discover, is_code, locate, outline, resolve, statements};
#[cfg(not(feature = "python"))]
pub(crate) use plain::*;

#[cfg(not(feature = "python"))]
mod plain {
    use super::Statement;
    use crate::outline::{Outline, Span};
    use crate::snapshot::Sources;
    use crate::{Definition, SourceFile, TestCase, Warning};

    #[derive(Default)]
    pub(crate) struct Modules;

    impl Modules {
        pub fn new(_: &[SourceFile]) -> Self {
            Self
        }
    }

    #[derive(Clone, Default, PartialEq)]
    pub(crate) struct Rules;

    impl Rules {
        pub const FILES: [&str; 0] = [];

        pub fn read(_: impl Fn(&str) -> Option<String>, _: &mut Vec<Warning>) -> Self {
            Self
        }

        pub fn is_configured(_: impl Fn(&str) -> Option<String>) -> bool {
            false
        }

        pub fn expect(&mut self, _: &str, _: &str) {}

        pub fn fitted_to<'a>(&self, _: impl Iterator<Item = &'a str>) -> Self {
            Self
        }

        pub fn wants(&self, _: &str) -> bool {
            false
        }

        pub fn collects(&self, _: &str) -> Option<usize> {
            None
        }

        pub fn is_test_code(&self, _: &str) -> bool {
            false
        }
    }

    pub(crate) fn is_code(_: &str) -> bool {
        false
    }

    pub(crate) fn outline(_: &str, text: &str) -> Outline {
        Outline::plain(text)
    }

    pub(crate) fn statements(_: &str, _: Span, _: u32) -> Vec<Statement> {
        Vec::new()
    }

    pub(crate) fn discover(_: &Sources, _: &SourceFile) -> (Vec<TestCase>, Vec<SourceFile>) {
        (Vec::new(), Vec::new())
    }

    pub(crate) fn locate(_: &Sources, _: &SourceFile, _: &str) -> Option<TestCase> {
        None
    }

    pub(crate) fn resolve(_: &Sources, _: &SourceFile, _: &str) -> Option<Definition> {
        None
    }
}
