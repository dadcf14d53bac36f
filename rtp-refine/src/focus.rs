//! Finds the call that a test is about.

use crate::language::Test;
use crate::source::contains;

/// The call that a test is about: its last outside an assertion, else its last.
pub(crate) struct Focus {
    pub call: usize,
    pub statement: usize,
}

pub(crate) fn focus(test: &Test) -> Option<Focus> {
    let place = |call: usize| {
        let statement = test.statements.iter().position(|it| contains(&it.span, &test.calls[call].span))?;
        Some(Focus { call, statement })
    };
    (0..test.calls.len()).filter_map(place).max_by_key(|focus| {
        let span = &test.calls[focus.call].span;
        (!test.statements[focus.statement].asserts, span.end, span.len())
    })
}
