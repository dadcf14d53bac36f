//! Sorts the user's arguments for `cargo test` or `cargo nextest run`, since rtp chooses targets and tests itself.

const TARGETS: [&str; 7] = ["--lib", "--bins", "--tests", "--examples", "--benches", "--all-targets", "--doc"];
const NAMED_TARGETS: [&str; 4] = ["--bin", "--test", "--example", "--bench"];
const PACKAGES: [&str; 5] = ["-p", "--package", "--workspace", "--all", "--manifest-path"];
const FILTERS: [&str; 6] = ["-E", "--filterset", "--filter-expr", "--partition", "--skip", "--exact"];
/// rtp reads the output and stops the run itself.
const DROPPED: [&str; 9] = [
    "-q",
    "--quiet",
    "--color",
    "--message-format",
    "--format",
    "--no-fail-fast",
    "--fail-fast",
    "--max-fail",
    "--list",
];
/// What `cargo nextest list` does not take.
const ONLY_FOR_RUNS: [&str; 8] = [
    "--no-capture",
    "--nocapture",
    "--retries",
    "--test-threads",
    "--status-level",
    "--final-status-level",
    "--failure-output",
    "--success-output",
];
/// The other options that have a value in the next word.
const WITH_VALUE: &str = "-E -F -P -Z -j -p --build-jobs --cargo-profile --color --config --config-file --exclude \
    --failure-output --features --filter-expr --filterset --final-status-level --format --jobs --logfile --manifest-path \
    --max-fail --message-format --package --partition --profile --retries --run-ignored --shuffle-seed --skip \
    --status-level --success-output --target --target-dir --test-threads";

#[derive(Clone, Debug, Default)]
pub(super) struct Arguments {
    /// For every call of Cargo.
    pub general: Vec<String>,
    /// For nextest's runs, and not its lists.
    pub for_runs: Vec<String>,
    pub targets: Vec<String>,
    /// They apply to the list. A run then names its tests.
    pub filters: Vec<String>,
    /// The same, from after the `--`.
    pub harness_filters: Vec<String>,
    /// For every call of a test binary.
    pub harness: Vec<String>,
    pub names_packages: bool,
}

impl Arguments {
    pub fn sort(words: &[String]) -> Self {
        let (mut sorted, mut words, mut is_for_harness) = (Self::default(), words.iter(), false);
        while let Some(word) = words.next() {
            if word == "--" && !is_for_harness {
                is_for_harness = true;
                continue;
            }
            let is_short = word.starts_with('-') && !word.starts_with("--");
            let name = if is_short { word.get(..2) } else { word.split('=').next() }.unwrap_or(word);
            let has_value =
                name == word && (WITH_VALUE.split(' ').any(|it| it == name) || NAMED_TARGETS.contains(&name));
            let option = [word].into_iter().chain(has_value.then(|| words.next()).flatten()).cloned();
            let is_filter = !name.starts_with('-') || FILTERS.contains(&name);
            sorted.names_packages |= PACKAGES.contains(&name);
            match is_for_harness {
                _ if DROPPED.contains(&name) => {}
                true if is_filter => sorted.harness_filters.extend(option),
                true => sorted.harness.extend(option),
                false if is_filter => sorted.filters.extend(option),
                false if TARGETS.contains(&name) || NAMED_TARGETS.contains(&name) => sorted.targets.extend(option),
                false if ONLY_FOR_RUNS.contains(&name) => sorted.for_runs.extend(option),
                false => sorted.general.extend(option),
            }
        }
        sorted
    }

    pub fn has_filters(&self) -> bool {
        !self.filters.is_empty() || !self.harness_filters.is_empty()
    }

    pub fn asks_for_doctests(&self) -> bool {
        self.targets.iter().any(|target| target == "--doc")
    }

    /// The value of libtest's `--test-threads`.
    pub fn threads(&self) -> Option<usize> {
        let at = self.harness.iter().position(|word| word.starts_with("--test-threads"))?;
        self.harness[at]
            .split_once('=')
            .map(|(_, value)| value)
            .or(self.harness.get(at + 1).map(String::as_str))?
            .parse()
            .ok()
    }
}
