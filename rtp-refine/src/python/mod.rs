//! pytest files, Pynguin's among them.

mod body;
mod file;
mod guard;
mod literals;
mod names;
pub(crate) mod pynguin;

use crate::language::{Guard, Language, Setup, TestFile};
use crate::literal::Literal;
use crate::{Result, tree};

const KEYWORDS: &[&str] = &[
    "False", "None", "True", "and", "as", "assert", "async", "await", "break", "case", "class", "continue", "def",
    "del", "elif", "else", "except", "finally", "for", "from", "global", "if", "import", "in", "is", "lambda", "match",
    "nonlocal", "not", "or", "pass", "raise", "return", "try", "type", "while", "with", "yield",
];

pub(crate) struct Python;

impl Language for Python {
    fn name(&self) -> &'static str {
        "python"
    }

    fn grammar(&self) -> tree_sitter::Language {
        tree_sitter_python::LANGUAGE.into()
    }

    fn keywords(&self) -> &'static [&'static str] {
        KEYWORDS
    }

    fn parse(&self, text: &str) -> Result<TestFile, usize> {
        let tree = tree::parse(&self.grammar(), text).ok_or(1_usize)?;
        tree::first_error(tree.root_node()).map_or_else(|| Ok(file::read(tree.root_node(), text)), Err)
    }

    fn literal(&self, value: &Literal, replaced: &str) -> Option<String> {
        literals::write(value, replaced)
    }

    fn identifier(&self, words: &[String]) -> String {
        words.join("_")
    }

    fn comment(&self, text: &str) -> String {
        format!("# {text}")
    }

    fn probe(&self, number: usize, actual: &str) -> String {
        format!("_rtp_probe({number}, ({actual}))")
    }

    fn guard(&self, setup: &Setup<'_>) -> Result<Option<Box<dyn Guard>>> {
        Ok(Some(Box::new(guard::Pytest::new(setup)?)))
    }
}
