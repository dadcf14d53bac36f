//! Reads a package's script `test` as a shell would, as far as that can be done without running it.

use std::collections::VecDeque;
use std::path::Path;

use globset::{GlobBuilder, GlobSet};
use serde_json::Value;

const MAX_SCRIPTS: usize = 16;

/// One command of a script.
pub(super) struct Command {
    pub words: Vec<String>,
    /// The script that it is from, which tells whether a word was in quotes.
    script: String,
}

/// The commands that `npm test` runs, with those of the scripts that it calls in their place.
pub(super) fn commands(manifest: &Value) -> Vec<Command> {
    let of = |name: &str| {
        let script = manifest["scripts"][name].as_str().unwrap_or_default();
        let words = shlex::split(&script.replace("; ", " ; ")).unwrap_or_default();
        let commands =
            words.split(|word| ["&&", "||", ";", "|", "&"].contains(&word.as_str())).filter(|it| !it.is_empty());
        Vec::from_iter(commands.map(|words| Command { words: words.to_vec(), script: script.to_owned() }))
    };
    let (mut waiting, mut found, mut scripts) =
        (VecDeque::from_iter(of("pretest").into_iter().chain(of("test"))), Vec::new(), 0);
    while let Some(command) = waiting.pop_front() {
        let words = &command.words;
        let caller = words.iter().position(|word| ["npm", "yarn", "pnpm", "bun"].contains(&word.as_str()));
        let is_name = |at: &usize| !["run", "run-script"].contains(&&*words[*at]) && !words[*at].starts_with('-');
        let called = caller.and_then(|caller| Some((caller, (caller + 1..words.len()).find(is_name)?)));
        let Some((caller, name)) =
            called.filter(|(_, at)| manifest["scripts"][&words[*at]].is_string() && scripts < MAX_SCRIPTS)
        else {
            found.push(command);
            continue;
        };
        scripts += 1;
        // What stands before the call applies to each of the script's commands, and what follows it to the last.
        let mut inner = of(&words[name]);
        inner.iter_mut().for_each(|inner| drop(inner.words.splice(..0, words[..caller].iter().cloned())));
        inner
            .last_mut()
            .into_iter()
            .for_each(|last| last.words.extend(words[name + 1..].iter().filter(|it| *it != "--").cloned()));
        inner.into_iter().rev().for_each(|inner| waiting.push_front(inner));
    }
    found
}

impl Command {
    fn is_quoted(&self, word: &str, quote: char) -> bool {
        self.script.contains(&format!("{word}{quote}"))
    }

    /// `word` with the values of its variables. `set` are those that the script has set so far.
    pub fn expanded(&self, word: &str, set: &[(String, String)]) -> String {
        if self.is_quoted(word.rsplit('=').next().unwrap_or(word), '\'') {
            return word.to_owned();
        }
        let own = |name: &str| set.iter().rfind(|(known, _)| known == name).map(|(_, value)| value.clone());
        let value = |name: &str| own(name).or_else(|| std::env::var(name).ok());
        // The first pass keeps a name without a value, so that its default counts. Without one it is empty.
        let with_values = shellexpand::env_with_context_no_errors(word, value);
        shellexpand::env_with_context_no_errors(&with_values, |name| value(name).is_none().then_some("")).into_owned()
    }

    /// The files in `folder` that `word` stands for, or the word itself.
    pub fn globbed(&self, word: String, folder: &Path) -> Vec<String> {
        let is_pattern = word.contains(['*', '?'])
            && !word.starts_with('-')
            && !['"', '\''].iter().any(|it| self.is_quoted(&word, *it));
        // To `sh`, two stars are one.
        let set = is_pattern.then(|| glob_set(&[word.replace("**", "*")]).ok()).flatten();
        set.map(|set| files_matching(folder, &set)).filter(|files| !files.is_empty()).unwrap_or(vec![word])
    }
}

pub(super) fn glob_set(patterns: &[String]) -> Result<GlobSet, globset::Error> {
    let glob = |pattern: &String| GlobBuilder::new(&crate::paths::join("", pattern)).literal_separator(true).build();
    GlobSet::new(patterns.iter().map(glob).collect::<Result<Vec<_>, _>>()?)
}

/// The files in `folder` whose paths from there match, sorted. What git ignores counts too, as compiled tests often are.
pub(super) fn files_matching(folder: &Path, set: &GlobSet) -> Vec<String> {
    let is_searched = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name == "node_modules" || name.starts_with('.'))
    };
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_searched).flatten();
    let relative =
        |entry: walkdir::DirEntry| Some(entry.path().strip_prefix(folder).ok()?.to_str()?.replace('\\', "/"));
    entries.filter(|entry| !entry.file_type().is_dir()).filter_map(relative).filter(|path| set.is_match(path)).collect()
}
