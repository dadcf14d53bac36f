//! Words what a run has left out, for every front end.

use std::fmt;

const FILES_NAMED: usize = 20;
const TESTS_NAMED: usize = 3;

/// Something that a run cannot vouch for. It displays as one sentence, whose first words a terminal may stress.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caveat {
    /// The first words.
    pub label: &'static str,
    /// The rest.
    pub text: String,
}

impl Caveat {
    /// For the languages that were left out in favour of the default one, if there are any.
    pub fn languages(names: &[String]) -> Option<Self> {
        let text = format!("only Python's tests are taken; `--language {}` takes the others", names.join(","));
        (!names.is_empty()).then_some(Self { label: "languages:", text })
    }

    /// For the changed files that no test is related to, if there are any.
    pub fn unrelated(files: &[String]) -> Option<Self> {
        let named = first_few(files, FILES_NAMED);
        let text = format!("to any test, so one that was left out may notice the change: {named}");
        (!files.is_empty()).then_some(Self { label: "unrelated", text })
    }

    /// For tests that were left out although recorded runs cannot clear them, for this reason.
    pub fn uncleared(reason: &str, ids: &[String]) -> Self {
        let text = format!("by recorded runs, since {reason}, and left out: {}", first_few(ids, TESTS_NAMED));
        Self { label: "not cleared", text }
    }
}

impl fmt::Display for Caveat {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.label, self.text)
    }
}

/// Lists at most `most` of the names, as in "a.py, b.py and 3 more".
pub fn first_few(names: &[impl AsRef<str>], most: usize) -> String {
    let named = Vec::from_iter(names.iter().take(most).map(AsRef::as_ref)).join(", ");
    match names.len().saturating_sub(most) {
        0 => named,
        others => format!("{named} and {others} more"),
    }
}
