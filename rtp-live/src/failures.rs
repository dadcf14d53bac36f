//! Finds where a failure happened, and the two values that its assertion compared.

use std::sync::LazyLock;

use regex::Regex;
use rtp_core::{Snapshot, TestId};
use rtp_engine::Failure;

/// How Rust, Jest, Vitest, JUnit, Go's testify, and then unittest and `node:assert` word a failed comparison.
const COMPARISONS: [&str; 6] = [
    r"(?m)^ +left: (?<actual>.*)\n +right: (?<expected>.*)",
    r"(?m)^\s*Expected: (?<expected>.*)\n\s*Received: (?<actual>.*)",
    r"expected (?<actual>.*) to (?:be|(?:deeply |strictly )?equal) (?<expected>.*?)(?: // Object.is equality)?(?m:$)",
    r"expected: ?<(?<expected>.*)> but was: ?<(?<actual>.*)>",
    r"(?m)^\s*expected: (?<expected>.*)\n\s*actual +: (?<actual>.*)",
    r"(?m)^(?:AssertionError: (?:\w+ differ: )?(?<actual>.*?) != (?<expected>.*?)(?: : .*)?|(?<left>\S+) !== (?<right>\S+))$",
];

/// The expected and the actual value.
pub(crate) fn comparison(failure: &Failure) -> Option<(String, String)> {
    static PATTERNS: LazyLock<Vec<Regex>> =
        LazyLock::new(|| COMPARISONS.iter().filter_map(|pattern| Regex::new(pattern).ok()).collect());
    let read = |pattern: &Regex| {
        let found = pattern.captures(failure.message()).or_else(|| pattern.captures(failure.details()))?;
        let side = |name, other_name| Some(found.name(name).or(found.name(other_name))?.as_str().to_owned());
        side("expected", "right").zip(side("actual", "left"))
    };
    // pytest's own assertions come with their values, or else compare nothing for equality.
    let is_pytests = failure.message().trim_start_matches("AssertionError: ").starts_with("assert ");
    failure.comparison().cloned().or_else(|| PATTERNS.iter().filter(|_| !is_pytests).find_map(read))
}

/// A failure's places, each a path and a line from 1.
pub(crate) struct Places<'a> {
    /// The line of the test's own file that failed, or else where the test starts.
    pub in_test: (&'a str, u32),
    /// The traceback inside the project, outermost first.
    pub frames: Vec<(&'a str, u32)>,
}

impl<'a> Places<'a> {
    pub fn of(failure: &'a Failure, snapshot: &'a Snapshot) -> Self {
        let test = snapshot.suite().find(failure.id());
        let start = test.map_or((TestId::new(failure.id()).path(), 1), |test| (test.path(), *test.lines().start()));
        let frames = failure.frames().iter().map(|(path, line)| (path.as_str(), *line));
        // An environment inside the project's folder has frames there too.
        let frames = Vec::from_iter(frames.filter(|(path, _)| snapshot.file(path).is_some()));
        Self { in_test: frames.iter().copied().find(|(path, _)| *path == start.0).unwrap_or(start), frames }
    }

    /// Where the project's code raised the exception, if that is elsewhere.
    pub fn raised(&self) -> Option<(&'a str, u32)> {
        self.frames.last().copied().filter(|last| *last != self.in_test)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_runners_wording_gives_the_expected_and_the_actual_value() {
        for message in [
            "assertion `left == right` failed\n  left: 3\n right: 4",
            "expect(received).toBe(expected) // Object.is equality\n\nExpected: 4\nReceived: 3",
            "expected 3 to be 4 // Object.is equality",
            "AssertionError: expected 3 to deeply equal 4",
            "expected: <4> but was: <3>",
            "expected:<4> but was:<3>",
            "Error: \tNot equal:\n\t\texpected: 4\n\t\tactual  : 3",
            "AssertionError: 3 != 4",
            "AssertionError: Lists differ: 3 != 4 : the total\n\nFirst differing element",
            "Expected values to be strictly equal:\n\n3 !== 4\n",
        ] {
            assert_eq!(comparison(&Failure::new("id", message)), Some(("4".into(), "3".into())), "{message}");
        }
    }

    #[test]
    fn other_failures_have_no_comparison() {
        for message in ["KeyError: 2", "AssertionError: assert 'a' != 'a'", "assertion failed: total > 3"] {
            assert_eq!(comparison(&Failure::new("id", message)), None, "{message}");
        }
    }
}
