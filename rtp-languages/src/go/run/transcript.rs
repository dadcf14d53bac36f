//! Rebuilds from the events of `go test -json` what `go test` prints without that flag.

use std::collections::HashMap;

/// Output beyond this is dropped, for each test and for the package.
const MOST_OUTPUT: usize = 1 << 20;

/// What one package has printed, less that of the tests that passed.
#[derive(Default)]
pub(super) struct Transcript {
    /// The output of each test and subtest that is running or has failed, and how many had started before it.
    tests: HashMap<String, (usize, String)>,
    started: usize,
    /// The accounts of the tests that have failed, and what was printed outside any test.
    settled: String,
    /// The package's own last line, which is Go's verdict on it.
    pub last_line: String,
}

impl Transcript {
    /// Adds what `test` printed. An empty name stands for the package.
    pub fn add(&mut self, test: &str, text: &str) {
        if test.is_empty() {
            let earlier = std::mem::replace(&mut self.last_line, text.to_owned());
            append(&mut self.settled, &earlier);
            return;
        }
        self.started += usize::from(text.starts_with("=== RUN "));
        let (_, output) = self.tests.entry(test.to_owned()).or_insert((self.started, String::new()));
        if !["=== RUN ", "=== PAUSE ", "=== CONT ", "=== NAME "].iter().any(|start| text.starts_with(start)) {
            append(output, text);
        }
    }

    pub fn forget(&mut self, test: &str) {
        self.tests.remove(test);
    }

    fn in_order(&self, is_wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = (&str, &str)> {
        let mut tests = Vec::from_iter(self.tests.iter().filter(|(name, _)| is_wanted(name)));
        tests.sort_unstable_by_key(|(_, (place, _))| *place);
        tests.into_iter().map(|(name, (_, output))| (name.as_str(), output.as_str()))
    }

    /// The account of a test that failed or never ended, with those of its subtests.
    pub fn account_of(&self, test: &str) -> String {
        let mut account = String::new();
        let mut parents: Vec<&str> = Vec::new();
        for (name, output) in self.in_order(|name| is_part_of(name, test)) {
            // A subtest's own name may have slashes, so they do not tell its depth.
            parents.retain(|parent| is_part_of(name, parent));
            let heading = format!("--- FAIL: {name} (");
            let (headings, rest): (Vec<&str>, Vec<&str>) = output.lines().partition(|line| line.contains(&heading));
            for line in headings.into_iter().chain(rest) {
                account.extend([&"    ".repeat(parents.len()), line, "\n"]);
            }
            parents.push(name);
        }
        account
    }

    /// Moves the account of a top-level test to what the package will show, and returns it.
    pub fn settle(&mut self, test: &str) -> String {
        let account = self.account_of(test);
        self.tests.retain(|name, _| !is_part_of(name, test));
        let earlier = std::mem::take(&mut self.last_line);
        append(&mut self.settled, &earlier);
        append(&mut self.settled, &account);
        account
    }

    /// All that Go shows of a package that failed.
    pub fn whole(&self) -> String {
        let unfinished = self.in_order(|_| true).map(|(_, output)| output);
        [self.settled.as_str()].into_iter().chain(unfinished).chain([self.last_line.as_str()]).collect()
    }
}

fn is_part_of(name: &str, test: &str) -> bool {
    name.strip_prefix(test).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub(super) fn append(output: &mut String, text: &str) {
    if output.len() < MOST_OUTPUT {
        output.push_str(text);
    }
}
