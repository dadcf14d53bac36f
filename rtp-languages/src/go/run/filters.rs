//! The patterns of `-run` and `-skip`: which tests the user's take, and ours that narrow them further.

use indexmap::IndexSet;
use regex::Regex;

use super::arguments::Arguments;
use super::listing::Package;

/// The longest pattern, and the longest list of packages. Linux limits each argument, and Windows the whole line.
const MOST_BYTES: usize = if cfg!(windows) { 12_000 } else { 100_000 };

/// The user's own filters, as far as they concern whole tests.
pub(super) struct Filters {
    run: Option<Vec<Regex>>,
    skip: Vec<Regex>,
}

impl Filters {
    /// A pattern that cannot be read here takes all tests. Go still applies it.
    pub fn new(arguments: &Arguments) -> Self {
        let run = arguments.value("run").map(alternatives);
        let skip = arguments.value("skip").map(alternatives).unwrap_or_default();
        Self {
            run: run.and_then(|all| all.iter().map(|levels| Regex::new(&levels[0]).ok()).collect()),
            skip: skip.iter().filter(|levels| levels.len() == 1).filter_map(|it| Regex::new(&it[0]).ok()).collect(),
        }
    }

    pub fn take(&self, name: &str) -> bool {
        let any_matches = |patterns: &Vec<Regex>| patterns.iter().any(|pattern| pattern.is_match(name));
        self.run.as_ref().is_none_or(any_matches) && !any_matches(&self.skip)
    }
}

/// Splits a pattern as Go does: at `|` into alternatives, and each at `/` into its levels of subtests.
fn alternatives(pattern: &str) -> Vec<Vec<String>> {
    let (mut all, mut levels, mut level) = (Vec::new(), Vec::new(), String::new());
    let (mut brackets, mut parentheses, mut letters) = (0_usize, 0, pattern.chars());
    while let Some(letter) = letters.next() {
        match letter {
            '/' | '|' if brackets == 0 && parentheses == 0 => {
                levels.push(std::mem::take(&mut level));
                if letter == '|' {
                    all.push(std::mem::take(&mut levels));
                }
                continue;
            }
            '[' => brackets += 1,
            ']' => brackets = brackets.saturating_sub(1),
            '(' if brackets == 0 => parentheses += 1,
            ')' if brackets == 0 => parentheses -= 1,
            _ => {}
        }
        level.push(letter);
        if letter == '\\' {
            level.extend(letters.next());
        }
    }
    levels.push(level);
    all.push(levels);
    all
}

/// Packages that one `go test` can run a part of. Its patterns hold for all, so they must agree on every name.
#[derive(Default)]
pub(super) struct Group<'a> {
    pub packages: Vec<String>,
    kept: IndexSet<&'a str>,
    skipped: IndexSet<&'a str>,
    bytes: usize,
}

impl<'a> Group<'a> {
    /// Groups that run the tests whose ids are wanted. A package with none of those is only built and started.
    pub fn all(packages: impl Iterator<Item = &'a Package>, is_wanted: impl Fn(&str) -> bool) -> Vec<Self> {
        let mut groups: Vec<Self> = Vec::new();
        for package in packages {
            let names = || package.tests.iter().map(|(name, ids)| (name.as_str(), ids.iter().any(|id| is_wanted(id))));
            let kept = Vec::from_iter(names().filter(|(_, is_kept)| *is_kept).map(|(name, _)| name));
            let skipped = Vec::from_iter(names().filter(|(_, is_kept)| !is_kept).map(|(name, _)| name));
            let bytes = package.import_path.len() + skipped.iter().map(|name| name.len() + 1).sum::<usize>();
            let fits = |group: &Self| {
                group.bytes + bytes <= MOST_BYTES
                    && !kept.iter().any(|name| group.skipped.contains(name))
                    && !skipped.iter().any(|name| group.kept.contains(name))
            };
            let at = groups.iter().position(fits).unwrap_or(groups.len());
            if at == groups.len() {
                groups.push(Self::default());
            }
            let group = &mut groups[at];
            group.packages.extend(package.arguments.iter().cloned());
            group.kept.extend(kept);
            group.skipped.extend(skipped);
            group.bytes += bytes;
        }
        groups
    }

    /// The flag that leaves out the other tests. It replaces the user's flag of its name, and includes that.
    pub fn filter(&self, arguments: &Arguments, is_lead: bool) -> Option<(&'static str, String)> {
        if self.skipped.is_empty() {
            return None;
        }
        let (skip, run) = (pattern(&self.skipped), pattern(&self.kept));
        let can_name_kept = !arguments.has("run") && run.len() <= MOST_BYTES;
        if can_name_kept && (is_lead || skip.len() > MOST_BYTES) {
            return Some(("run", run));
        }
        // If the names do not all fit, more tests run than were asked for.
        let fitting = skip.get(..MOST_BYTES).and_then(|start| start.rsplit_once('|'));
        let skip = fitting.map(|(start, _)| format!("{start})$")).unwrap_or(skip);
        // Go takes the first alternative that matches, and one of the user's may be only for a subtest.
        Some(("skip", arguments.value("skip").map(|own| format!("{skip}|{own}")).unwrap_or(skip)))
    }
}

/// The names are Go's identifiers, so they need no escapes.
fn pattern(names: &IndexSet<&str>) -> String {
    format!("^({})$", Vec::from_iter(names.iter().copied()).join("|"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_for_subtests_takes_their_test_and_does_not_skip_it() {
        let words = ["-run", "A/x|(B|C)$|[/|]|E", "-skip", r"A/y|C|E\|"].map(str::to_owned);
        let filters = Filters::new(&Arguments::read(&words));
        let taken = ["TestA", "TestB", "TestB2", "TestC", "TestD", "TestE"].map(|name| filters.take(name));
        assert_eq!(taken, [true, true, false, false, false, true]);
    }
}
