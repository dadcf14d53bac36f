//! Sorts the user's arguments for `cargo test` or `cargo nextest run`, so that a part of the run can be asked for.

const TARGETS: [&str; 7] = ["--lib", "--bins", "--tests", "--examples", "--benches", "--all-targets", "--doc"];
const NAMED_TARGETS: [&str; 4] = ["--bin", "--test", "--example", "--bench"];
const FILTERS: [&str; 6] = ["-E", "--filterset", "--filter-expr", "--partition", "--skip", "--exact"];
/// What `cargo nextest list` does not take.
const ONLY_FOR_RUNS: &str = "--fail-fast --failure-output --ff --final-status-level --flaky-result --hide-progress-bar \
    --jobs --max-fail --max-progress-running --nff --no-capture --no-fail-fast --no-input-handler --no-output-indent \
    --no-tests --nocapture --retries --show-progress --status-level --stress-count --stress-duration --success-output \
    --test-threads -j";
/// The other options that have a value in the next word.
const WITH_VALUE: &str = "-E -F -P -R -Z -j -p --archive-file --archive-format --binaries-metadata --build-dir-remap \
    --build-jobs --cargo-message-format --cargo-metadata --cargo-profile --color --config --config-file --debugger \
    --exclude --extract-to --failure-output --features --filter-expr --filterset --final-status-level --flaky-result \
    --format --jobs --lockfile-path --logfile --manifest-path --max-fail --max-progress-running --message-format \
    --message-format-version --no-tests --package --partition --platform-filter --profile --rerun --retries \
    --run-ignored --show-progress --shuffle-seed --skip --status-level --stress-count --stress-duration \
    --success-output --target --target-dir --target-dir-remap --test-threads --tool-config-file --tracer \
    --user-config-file --workspace-remap";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// It chooses targets.
    Target,
    /// It chooses tests.
    Filter,
    /// It says how nextest runs tests.
    ForRuns,
    /// It names the target folder.
    Folder,
    Other,
}

/// An option with its value, or a plain word.
#[derive(Clone, Debug)]
pub(super) struct Argument {
    pub kind: Kind,
    /// Empty for a plain word.
    pub name: String,
    pub value: String,
    pub words: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Arguments {
    /// Those before `--`.
    pub cargo: Vec<Argument>,
    /// Those after it, for the test binaries.
    pub harness: Vec<Argument>,
}

impl Arguments {
    pub fn sort(words: &[String]) -> Self {
        let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
        let mut harness = read(words.get(end + 1..).unwrap_or_default(), false);
        for argument in harness.iter_mut().filter(|argument| argument.kind != Kind::Filter) {
            argument.kind = Kind::Other;
        }
        Self { cargo: read(&words[..end], true), harness }
    }

    /// Whether Cargo or the test binaries get an option with one of these names.
    pub fn has(&self, names: &[&str]) -> bool {
        self.cargo.iter().chain(&self.harness).any(|argument| names.contains(&argument.name.as_str()))
    }

    pub fn values<'a>(&'a self, names: &'a [&str]) -> impl DoubleEndedIterator<Item = &'a str> {
        let named = self.cargo.iter().chain(&self.harness).filter(|argument| names.contains(&argument.name.as_str()));
        named.map(|argument| argument.value.as_str())
    }

    pub fn has_kind(&self, kind: Kind) -> bool {
        self.cargo.iter().chain(&self.harness).any(|argument| argument.kind == kind)
    }

    /// Removes the options that `is_dropped`, and says whether there was one.
    pub fn remove(&mut self, is_dropped: impl Fn(&Argument) -> bool) -> bool {
        let before = self.cargo.len() + self.harness.len();
        self.cargo.retain(|argument| !is_dropped(argument));
        self.harness.retain(|argument| !is_dropped(argument));
        self.cargo.len() + self.harness.len() < before
    }

    /// The words for Cargo and, after a `--`, those for the binaries, less those of some kinds.
    pub fn words_without(&self, kinds: &[Kind]) -> Vec<String> {
        let words = |arguments: &[Argument]| -> Vec<String> {
            arguments.iter().filter(|it| !kinds.contains(&it.kind)).flat_map(|it| it.words.clone()).collect()
        };
        [words(&self.cargo), vec!["--".to_owned()], words(&self.harness)].concat()
    }

    /// Cargo runs no doctests once it is given a target or a test's name.
    pub fn takes_doctests(&self) -> bool {
        self.has(&["--doc"]) || !self.cargo.iter().any(|it| matches!(it.kind, Kind::Target | Kind::Filter))
    }
}

fn read(words: &[String], is_for_cargo: bool) -> Vec<Argument> {
    let (mut arguments, mut words) = (Vec::new(), words.iter());
    let is_among = |names: &str, name: &str| names.split_whitespace().any(|known| known == name);
    let has_value = |name: &str| is_among(WITH_VALUE, name) || (is_for_cargo && NAMED_TARGETS.contains(&name));
    while let Some(word) = words.next() {
        let (name, attached) = if word.starts_with("--") {
            word.split_once('=').map_or((word.clone(), None), |(name, value)| (name.to_owned(), Some(value)))
        } else if let Some(letters) = word.strip_prefix('-') {
            // In `-rp shop` the last option has the value, and in `-pshop` the first.
            let with_value = letters.char_indices().find(|(_, letter)| has_value(&format!("-{letter}")));
            with_value.map_or((word.clone(), None), |(at, letter)| {
                let rest = &letters[at + 1..];
                (format!("-{letter}"), Some(rest.trim_start_matches('=')).filter(|_| !rest.is_empty()))
            })
        } else {
            (String::new(), Some(word.as_str()))
        };
        let next = if attached.is_none() && has_value(&name) { words.next() } else { None };
        let kind = match name.as_str() {
            name if name.is_empty() || FILTERS.contains(&name) => Kind::Filter,
            name if TARGETS.contains(&name) || NAMED_TARGETS.contains(&name) => Kind::Target,
            name if is_among(ONLY_FOR_RUNS, name) => Kind::ForRuns,
            "--target-dir" => Kind::Folder,
            _ => Kind::Other,
        };
        let value = attached.or(next.map(String::as_str)).unwrap_or_default().to_owned();
        arguments.push(Argument { kind, name, value, words: [word].into_iter().chain(next).cloned().collect() });
    }
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_no_filter() {
        let line = "-rp shop -pmoney --features a --test it cart -- --test-threads 1 --skip slow --test";
        let arguments = Arguments::sort(&Vec::from_iter(line.split(' ').map(str::to_owned)));
        assert_eq!(arguments.words_without(&[]).join(" "), line);
        assert_eq!(Vec::from_iter(arguments.values(&["-p"])), ["shop", "money"]);
        let rest = arguments.words_without(&[Kind::Target, Kind::Filter]).join(" ");
        assert_eq!(rest, "-rp shop -pmoney --features a -- --test-threads 1 --test");
    }
}
