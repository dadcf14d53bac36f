//! A proposed version of one test, and which of its expected values may follow the change.

use std::collections::HashSet;

use crate::language::{Language, Observation, Span, Test};
use crate::literal::Literal;
use crate::source::{Edit, Parsed, contains, splice};

pub(crate) struct Version<'a> {
    parsed: &'a Parsed,
    pub test: usize,
    edits: Vec<Edit>,
    /// The expectations that depend on a change.
    dependent_expectations: Vec<usize>,
    /// Each old input with its new value, which is all there is to go by when tests cannot be run.
    pub swaps: Vec<(Literal, Literal)>,
}

/// A version with its expected values filled in.
pub(crate) struct Derived {
    pub code: String,
    /// How many expected values changed.
    pub expected: usize,
}

impl<'a> Version<'a> {
    /// The test with `edits` made. Expected values may change if they depend on one of the spans `changed`.
    pub fn new(parsed: &'a Parsed, test: usize, edits: Vec<Edit>, changed: &[Span]) -> Self {
        Self {
            parsed,
            test,
            edits,
            dependent_expectations: dependent(&parsed.file.tests[test], changed),
            swaps: Vec::new(),
        }
    }

    fn original_test(&self) -> &'a Test {
        &self.parsed.file.tests[self.test]
    }

    fn code_with(&self, more: impl IntoIterator<Item = Edit>) -> String {
        let edits: Vec<Edit> = self.edits.iter().cloned().chain(more).collect();
        splice(&self.parsed.text, &self.original_test().span, &edits)
    }

    /// Its code, with a probe in the place of each assertion that may change.
    pub fn code_with_probes(&self, language: &dyn Language) -> String {
        self.code_with(self.dependent_expectations.iter().map(|&number| {
            let expectation = &self.original_test().expectations[number];
            let actual = splice(&self.parsed.text, &expectation.actual, &self.edits);
            (expectation.statement.clone(), language.probe(number, &actual))
        }))
    }

    /// Its code, expecting what the probes saw. The error completes "it ...".
    pub fn derive(&self, language: &dyn Language, probed: &Observation) -> Result<Derived, String> {
        let seen = |number| probed.seen.iter().find(|(seen, _)| *seen == number)?.1.clone();
        self.with_expected_values(language, |number, _| seen(number))
    }

    /// Its code, expecting each new input wherever it expected the old one.
    pub fn guess(&self, language: &dyn Language) -> Result<Derived, String> {
        self.with_expected_values(language, |_, expected| {
            let whole = self.swaps.iter().find(|(old, _)| old == expected).map(|(_, new)| new.clone());
            whole.or_else(|| {
                let Literal::Text(text) = expected else { return None };
                // A short string occurs in others by chance.
                let swap = |text: String, swap: &(Literal, Literal)| match swap {
                    (Literal::Text(old), Literal::Text(new)) if old.len() > 2 => text.replace(old, new),
                    _ => text,
                };
                Some(Literal::Text(self.swaps.iter().fold(text.clone(), swap)))
            })
        })
    }

    fn with_expected_values(
        &self,
        language: &dyn Language,
        new: impl Fn(usize, &Literal) -> Option<Literal>,
    ) -> Result<Derived, String> {
        let mut edits = Vec::new();
        for &number in &self.dependent_expectations {
            let expectation = &self.original_test().expectations[number];
            let old = &expectation.value;
            let Some(new) = new(number, old).filter(|new| !is_equal(new, old)) else { continue };
            // Such a test would check something else, whatever it covers. A variable that is only
            // compared with its own literal checks nothing either way.
            let is_constant = self
                .original_test()
                .variables
                .iter()
                .any(|it| it.constant.is_some() && it.uses.contains(&expectation.actual));
            let is_alike =
                new.is_same_kind(old) && new.is_empty() == old.is_empty() && !(is_answer(old) && is_answer(&new));
            let code =
                language.literal(&new, self.parsed.at(&expectation.expected)).filter(|_| is_alike || is_constant);
            let code = code.ok_or_else(|| format!("would expect {} in place of {}", new.brief(), old.brief()))?;
            edits.push((expectation.expected.clone(), code));
        }
        Ok(Derived { expected: edits.len(), code: self.code_with(edits) })
    }
}

/// Yes or no, or the result of a comparison.
fn is_answer(value: &Literal) -> bool {
    matches!(value, Literal::Bool(_) | Literal::Int(-1..=1))
}

fn is_equal(left: &Literal, right: &Literal) -> bool {
    match (left, right) {
        (Literal::Set(left), Literal::Set(right)) => {
            left.len() == right.len() && left.iter().all(|one| right.contains(one))
        }
        _ => left == right,
    }
}

/// The expectations that data from the `changed` spans can flow to. A statement that it reaches may alter
/// any variable that it mentions, but for a constant.
fn dependent(test: &Test, changed: &[Span]) -> Vec<usize> {
    let mut altered: HashSet<usize> = HashSet::new();
    let mut reached = Vec::new();
    for statement in &test.statements {
        let is_inside = |span: &Span| contains(&statement.span, span);
        let mentioned =
            || test.variables.iter().enumerate().filter(|(_, variable)| variable.uses.iter().any(is_inside));
        let is_changed = changed.iter().any(is_inside);
        if is_changed || mentioned().any(|(index, _)| altered.contains(&index)) {
            reached.push(&statement.span);
            let alterable = mentioned().filter(|(_, variable)| match &variable.constant {
                Some(constant) => is_inside(&constant.literal),
                None => is_changed || !statement.asserts,
            });
            altered.extend(alterable.map(|(index, _)| index));
        }
    }
    let is_reached = |number: &usize| reached.iter().any(|span| contains(span, &test.expectations[*number].statement));
    (0..test.expectations.len()).filter(is_reached).collect()
}
