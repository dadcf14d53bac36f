//! Mutation operators: what to put in the place of a piece of code.

use std::sync::Arc;

use rtp_languages::SiteKind;

/// Proposes faults. It sees only sites on changed lines, outside docstrings, type annotations and
/// `while` conditions, and a proposal that changes nothing or does not parse is dropped.
///
/// It gets the text as the source has it. A proposal of `True`, `False` or `None` is written as the language writes that.
pub trait Operator: Send + Sync {
    /// The name in reports and datasets.
    fn name(&self) -> &str;

    /// What to write in the place of `text`, one mutant each. Only ASCII is used, since it reads
    /// the same in every source encoding.
    fn replacements(&self, kind: SiteKind, text: &str) -> Vec<String>;
}

struct BuiltIn(&'static str, fn(SiteKind, &str) -> &'static [&'static str]);

impl Operator for BuiltIn {
    fn name(&self) -> &str {
        self.0
    }

    fn replacements(&self, kind: SiteKind, text: &str) -> Vec<String> {
        self.1(kind, text).iter().map(|text| (*text).to_owned()).collect()
    }
}

fn shared(operators: [BuiltIn; 4]) -> Vec<Arc<dyn Operator>> {
    operators.into_iter().map(|operator| Arc::new(operator) as _).collect()
}

/// The four operators of change-based mutation testing: `binary`, `string`, `number`, `condition`.
pub fn basic_operators() -> Vec<Arc<dyn Operator>> {
    use SiteKind::{Arithmetic, Bytes, Condition, Number, Text};
    shared([
        // `%` is left alone, because it mostly formats strings.
        BuiltIn("binary", |kind, text| match (kind, text) {
            (Arithmetic, "+") => &["-"],
            (Arithmetic, "-") => &["+"],
            (Arithmetic, "*") => &["/"],
            (Arithmetic, "/" | "//" | "**") => &["*"],
            (Arithmetic, "|" | "^") => &["&"],
            (Arithmetic, "&") => &["|"],
            (Arithmetic, "<<") => &[">>"],
            (Arithmetic, ">>") => &["<<"],
            _ => &[],
        }),
        BuiltIn("string", |kind, _| match kind {
            Text => &["\"\""],
            Bytes => &["b\"\""],
            _ => &[],
        }),
        BuiltIn("number", |kind, text| match kind {
            Number if text.parse() != Ok(42.0) => &["42"],
            _ => &[],
        }),
        BuiltIn("condition", |kind, _| if kind == Condition { &["True", "False"] } else { &[] }),
    ])
}

/// The basic operators, and `boundary`, `logic`, `not` and `return`.
pub fn all_operators() -> Vec<Arc<dyn Operator>> {
    use SiteKind::{Comparison, Logic, Negation, Returned};
    let further = shared([
        BuiltIn("boundary", |kind, text| match (kind, text) {
            (Comparison, "<") => &["<="],
            (Comparison, "<=") => &["<"],
            (Comparison, ">") => &[">="],
            (Comparison, ">=") => &[">"],
            _ => &[],
        }),
        BuiltIn("logic", |kind, text| match (kind, text) {
            (Logic, "and") => &["or"],
            (Logic, "or") => &["and"],
            (Logic, "&&") => &["||"],
            (Logic, "||") => &["&&"],
            _ => &[],
        }),
        BuiltIn("not", |kind, _| if kind == Negation { &[""] } else { &[] }),
        BuiltIn("return", |kind, text| match (kind, text) {
            (Returned, "True" | "true") => &["False"],
            (Returned, "False" | "false") => &["True"],
            (Returned, _) => &["None"],
            _ => &[],
        }),
    ]);
    [basic_operators(), further].concat()
}
