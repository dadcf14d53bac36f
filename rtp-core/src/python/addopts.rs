//! Reads the arguments that the setting `addopts` gives pytest.

/// pytest's own long options that take no value, and those of common plugins.
const FLAGS: [&str; 43] = [
    "--cache-clear",
    "--collect-in-virtualenv",
    "--continue-on-collection-errors",
    "--cov-append",
    "--cov-branch",
    "--disable-plugin-autoload",
    "--disable-pytest-warnings",
    "--disable-warnings",
    "--doctest-continue-on-failure",
    "--doctest-ignore-import-errors",
    "--doctest-modules",
    "--exitfirst",
    "--failed-first",
    "--ff",
    "--force-short-summary",
    "--full-trace",
    "--keep-duplicates",
    "--last-failed",
    "--lf",
    "--new-first",
    "--nf",
    "--no-cov",
    "--no-fold-skipped",
    "--no-header",
    "--no-showlocals",
    "--no-summary",
    "--noconftest",
    "--pdb",
    "--quiet",
    "--reuse-db",
    "--rtp",
    "--rtp-record",
    "--rtp-strict",
    "--runxfail",
    "--setup-show",
    "--showlocals",
    "--stepwise",
    "--strict",
    "--strict-config",
    "--strict-markers",
    "--sw",
    "--verbose",
    "--xfail-tb",
];

/// The letters of the short options that take no value.
const SHORT_FLAGS: [char; 5] = ['l', 'q', 's', 'v', 'x'];

#[derive(Default)]
pub(super) struct Addopts {
    /// The paths and node ids to collect.
    pub targets: Vec<String>,
    /// Each option's name, with its value or an empty one.
    options: Vec<(String, String)>,
}

impl Addopts {
    /// Only a plugin knows whether its option takes a value. So the word after an unknown option is
    /// taken for its value and not for a path, which may list too many tests but loses none.
    pub fn parse(words: Vec<String>) -> Self {
        let mut found = Self::default();
        let mut words = words.into_iter().peekable();
        while let Some(word) = words.next() {
            if word == "--" {
                found.targets.extend(words.by_ref());
            } else if !word.starts_with('-') {
                found.targets.push(word);
            } else if let Some((name, value)) = name_and_value(&word) {
                let value = value.map(str::to_owned).or_else(|| words.next_if(|next| !next.starts_with('-')));
                found.options.push((name, value.unwrap_or_default()));
            }
        }
        found
    }

    pub fn has(&self, name: &str) -> bool {
        self.values(name).next().is_some()
    }

    pub fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        self.options.iter().filter(move |(option, _)| option == name).map(|(_, value)| value.as_str())
    }
}

/// An option's name, and its value unless that is the next word. `None` for short flags alone, such as `-xq`.
fn name_and_value(word: &str) -> Option<(String, Option<&str>)> {
    if word.starts_with("--") {
        return Some(match word.split_once('=') {
            Some((name, value)) => (name.to_owned(), Some(value)),
            None => (word.to_owned(), FLAGS.contains(&word).then_some("")),
        });
    }
    let mut letters = word[1..].trim_start_matches(SHORT_FLAGS).chars();
    let name = format!("-{}", letters.next()?);
    Some((name, Some(letters.as_str().trim_start_matches('=')).filter(|value| !value.is_empty())))
}
