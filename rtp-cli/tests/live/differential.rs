//! Holds `rtp test` to a project's own command: the same verdict, the same tests, and the same files left behind.
//!
//! A project's tests and set-up hooks each add a line to the file `$OUTSIDE/log`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::{Repo, ran};

/// What differs between any two runs. Of a file in or under one of these, only the name is compared.
const UNSTEADY: [&str; 7] =
    ["coverage", ".coverage", "report.xml", "surefire-reports", "test-results", "reports", "lcov.info"];
/// Caches and build products, which are not compared at all, unless they hold reports.
const CACHES: [&str; 8] =
    [".git", ".rtp", "node_modules", "__pycache__", ".pytest_cache", "target", "build", ".gradle"];

/// The runs of both commands.
pub struct Comparison {
    pub passes: bool,
    /// The lines that the project logged, each once.
    pub log: BTreeSet<String>,
    /// Those of `rtp test`.
    pub events: Vec<Value>,
}

/// Runs the shell line `plain` in one repository and `rtp test WORDS` in another, both in `folder`, and checks that
/// they agree. `make` is called for each, and should leave an uncommitted edit if rtp is to have a lead.
#[track_caller]
pub fn compare(make: impl Fn() -> Repo, folder: &str, plain: &str, words: &[&str]) -> Comparison {
    compare_with(make, folder, plain, words, &[])
}

/// Like [`compare`], with further variables for both commands.
#[track_caller]
pub fn compare_with(
    make: impl Fn() -> Repo,
    folder: &str,
    plain: &str,
    words: &[&str],
    variables: &[(&str, &str)],
) -> Comparison {
    let (theirs, ours) = (make(), make());
    let mut shell = Command::new("/bin/sh");
    for (name, value) in theirs.rtp("test").get_envs() {
        match value {
            Some(value) => shell.env(name, value),
            None => shell.env_remove(name),
        };
    }
    let run = |command: &mut Command, repo: &Repo| {
        ran::finish(command.current_dir(repo.root.join(folder)).envs(variables.iter().copied()))
    };
    let by_plain = run(shell.args(["-c", &format!("{plain} || exit 1")]), &theirs);
    let by_rtp = run(ours.rtp("test").args(["--format", "json"]).args(words), &ours);

    let both = format!("{plain}:\n{}{}\nrtp:\n{}{}", by_plain.stdout, by_plain.stderr, by_rtp.stdout, by_rtp.stderr);
    assert_eq!(by_rtp.code == 0, by_plain.code == 0, "the verdicts differ\n{both}");
    let [log, our_log] = [&theirs, &ours].map(|repo| BTreeSet::from_iter(repo.take_log()));
    assert_eq!(our_log, log, "other tests ran\n{both}");
    assert_eq!(files_in(&ours.root), files_in(&theirs.root), "other files were left\n{both}");

    let events: Vec<Value> = by_rtp.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let ids = Vec::from_iter(events.iter().filter(|it| it["event"] == "test").map(|it| it["id"].as_str().unwrap()));
    assert_eq!(BTreeSet::from_iter(&ids).len(), ids.len(), "a test was reported twice\n{both}");
    Comparison { passes: by_plain.code == 0, log, events }
}

fn files_in(root: &Path) -> BTreeMap<String, Option<String>> {
    let (mut files, mut waiting) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(folder) = waiting.pop() {
        for entry in std::fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let name = entry.path().strip_prefix(root).unwrap().to_string_lossy().into_owned();
            let is_among = |names: &[&str]| name.split('/').any(|part| names.contains(&part));
            if entry.file_type().unwrap().is_dir() {
                waiting.extend((!is_among(&CACHES[..5])).then(|| entry.path()));
            } else if name.split('/').any(|part| part == "tmp") {
                // Such files have a process's number in their names.
            } else if name.ends_with("-jvmRun1.dump") {
                // Surefire leaves this in some runs and not in others, with the time in its name.
            } else if is_among(&UNSTEADY) {
                files.insert(name, None);
            } else if !is_among(&CACHES) {
                files.insert(name, std::fs::read(entry.path()).ok().map(|it| String::from_utf8_lossy(&it).into()));
            }
        }
    }
    files
}
