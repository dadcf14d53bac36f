//! JUnit 4 and 5 files, as EvoSuite writes them.

mod body;
mod file;
mod guard;
mod junit;
mod literals;
mod mutants;
#[cfg(test)]
mod tests;

use crate::Result;
use crate::language::{Guard, Language, Setup, TestFile};
use crate::literal::Literal;

pub(crate) struct Java;

#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "abstract", "assert", "boolean", "break", "byte", "case", "catch", "char", "class", "const", "continue",
    "default", "do", "double", "else", "enum", "extends", "false", "final", "finally", "float", "for", "goto", "if",
    "implements", "import", "instanceof", "int", "interface", "long", "native", "new", "null", "package", "private",
    "protected", "public", "return", "short", "static", "strictfp", "super", "switch", "synchronized", "this",
    "throw", "throws", "transient", "true", "try", "void", "volatile", "while",
];

impl Language for Java {
    fn name(&self) -> &'static str {
        "java"
    }

    fn grammar(&self) -> tree_sitter::Language {
        file::grammar()
    }

    fn keywords(&self) -> &'static [&'static str] {
        KEYWORDS
    }

    fn parse(&self, text: &str) -> Result<TestFile, usize> {
        file::parse(text)
    }

    fn literal(&self, value: &Literal, replaced: &str) -> Option<String> {
        literals::write(value, replaced)
    }

    fn identifier(&self, words: &[String]) -> String {
        let mut name = String::new();
        for word in words {
            let mut letters = word.chars();
            let first = letters.next().map(|first| if name.is_empty() { first } else { first.to_ascii_uppercase() });
            name.extend(first.into_iter().chain(letters));
        }
        name
    }

    fn comment(&self, text: &str) -> String {
        // The compiler reads Unicode escapes before it reads comments, so one could end the line.
        format!("// {}", text.replace("\\u", "\\ u"))
    }

    fn probe(&self, number: usize, actual: &str) -> String {
        format!("rtp_junit.Probe.see({number}, {actual});")
    }

    fn guard(&self, setup: &Setup<'_>) -> Result<Option<Box<dyn Guard>>> {
        let Some(classpath) = &setup.options.classpath else { return Ok(None) };
        Ok(Some(Box::new(guard::JunitGuard::new(&Java, setup, classpath)?)))
    }
}
