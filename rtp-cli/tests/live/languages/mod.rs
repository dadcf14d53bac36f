//! What every runner of a language other than Python must do, checked on a small project with the real tool.
//!
//! Those that need more than Rust are ignored by default. `.ci/run` installs their tools and runs them.

mod go;
mod java;
mod javascript;
mod mixed;
mod rust;

use std::collections::BTreeSet;

use serde_json::Value;

use crate::{Repo, common, has, outcomes, ran};

/// An edit: in this file, this text becomes that.
type Edit = [&'static str; 3];

struct Sample {
    files: String,
    /// For every `rtp test`.
    words: &'static str,
    /// The program that must be on `PATH`.
    program: &'static str,
    /// Every test, sorted. Those that are skipped end in ` (skipped)`.
    tests: &'static [&'static str],
    /// It breaks only the test `noticer`, at this line of its file.
    fault: Edit,
    noticer: (&'static str, u32),
    /// It keeps the file from compiling or loading.
    typo: Edit,
    /// It ends the process of the test or file that gets the blame.
    crash: (Edit, &'static str),
}

/// The files in a list of hard cases, before or after their edits. Each has its case's needs, its path and its text.
fn hard_cases(cases: &str, is_edited: bool) -> Vec<(Vec<&str>, String, String)> {
    let mut files = Vec::new();
    for case in cases.split("\n== ").skip(1) {
        let mut parts = case.split("\n-- ");
        let title = Vec::from_iter(parts.next().unwrap().split(' '));
        for part in parts {
            let (name, text) = part.trim_end().split_once('\n').unwrap_or((part.trim_end(), ""));
            let pieces = text.split(['«', '»']).enumerate();
            let text = String::from_iter(
                pieces.map(|(at, it)| if at % 2 == 0 { it } else { it.split('|').nth(is_edited.into()).unwrap() }),
            );
            if is_edited || !name.ends_with(" added") {
                let path = format!("{}/{}", title[0], name.trim_end_matches(" added"));
                files.push((title[1..].to_vec(), path, text.replace('¶', "\n") + "\n"));
            }
        }
    }
    files
}

/// Of the hard cases that ran at `first` and are edited `now`: the tests that ran although they are named as spared, and
/// those that have failed or are named as hit, but not both.
fn needless_and_wrong(first: &[Value], now: &[Value]) -> (Vec<String>, Vec<String>) {
    let named = |events: &[Value], word: &str| {
        let ids = outcomes(events).into_iter().map(|(id, _)| id.to_owned());
        BTreeSet::from_iter(ids.filter(|id| id.split_once("::").unwrap().1.to_lowercase().contains(word)))
    };
    let failed = BTreeSet::from_iter(failed_ids(now).into_iter().map(str::to_owned));
    (named(now, "spared").into_iter().collect(), named(first, "hit").symmetric_difference(&failed).cloned().collect())
}

fn sorted_outcomes(events: &[Value]) -> Vec<String> {
    let line =
        |(id, outcome): (&str, &str)| if outcome == "passed" { id.to_owned() } else { format!("{id} ({outcome})") };
    let mut lines = Vec::from_iter(outcomes(events).into_iter().map(line));
    lines.sort();
    lines
}

fn failures(events: &[Value]) -> Vec<&Value> {
    events.iter().filter(|event| event["event"] == "failure").collect()
}

fn failed_ids(events: &[Value]) -> Vec<&str> {
    failures(events).iter().map(|failure| failure["id"].as_str().unwrap()).collect()
}

impl Sample {
    fn events(&self, repo: &Repo, words: &str) -> Vec<Value> {
        repo.events(&format!("{words} {}", self.words))
    }

    fn check(&self, repo: &Repo) {
        self.runs_every_test_once_and_changes_no_file(repo);
        self.shards_share_the_tests(repo);
        self.the_test_that_notices_a_fault_is_first(repo);
        self.a_typo_and_a_crash_are_failures(repo);
        let mut without_tools = repo.rtp("test");
        without_tools.args(self.words.split_whitespace()).env("PATH", repo.beside("tmp"));
        has(&ran::finish(&mut without_tools).expect(3, "").stdout, &[&format!("`{}` is not on PATH", self.program)]);
    }

    fn runs_every_test_once_and_changes_no_file(&self, repo: &Repo) {
        let events = self.events(repo, "");
        assert_eq!(sorted_outcomes(&events), self.tests, "{events:#?}");
        let summary = events.last().unwrap();
        assert!(summary["exit_code"] == 0 && summary["ending"] == "complete", "{summary}");
        assert_eq!(common::git(&repo.root, &["status", "--porcelain"]), "");
    }

    fn shards_share_the_tests(&self, repo: &Repo) {
        let shards = ["1/2", "2/2"].map(|shard| self.events(repo, &format!("--shard {shard}")));
        assert_eq!(sorted_outcomes(&shards.concat()), self.tests);
        assert!(shards.iter().all(|events| !outcomes(events).is_empty()));
    }

    fn the_test_that_notices_a_fault_is_first(&self, repo: &Repo) {
        let ([path, old, new], (noticer, line)) = (self.fault, self.noticer);
        repo.edit(path, old, new);
        let events = self.events(repo, "--top 1");
        assert_eq!(outcomes(&events), [(noticer, "failed")], "{events:#?}");
        let frames = failures(&events)[0]["frames"].as_array().unwrap();
        let place = serde_json::json!({ "path": noticer.split("::").next(), "line": line });
        assert!(frames.contains(&place), "{events:#?}");
        assert!(events.last().unwrap()["not_run"].as_u64() > Some(2));

        let expected =
            self.tests.iter().map(|&id| if id == noticer { format!("{id} (failed)") } else { id.to_owned() });
        let mut expected = Vec::from_iter(expected);
        expected.sort();
        assert_eq!(sorted_outcomes(&self.events(repo, "")), expected);
        let events = self.events(repo, "-x");
        assert_eq!((failed_ids(&events), &events.last().unwrap()["exit_code"]), (vec![noticer], &1.into()));
        repo.git("checkout -q .");
    }

    fn a_typo_and_a_crash_are_failures(&self, repo: &Repo) {
        let [path, old, new] = self.typo;
        repo.edit(path, old, new);
        let events = self.events(repo, "");
        assert_eq!((failed_ids(&events), &events.last().unwrap()["exit_code"]), (vec![path], &1.into()), "{events:#?}");
        repo.git("checkout -q .");

        let ([path, old, new], blamed) = self.crash;
        repo.edit(path, old, new);
        let events = self.events(repo, "");
        assert_eq!(
            (failed_ids(&events), &events.last().unwrap()["exit_code"]),
            (vec![blamed], &1.into()),
            "{events:#?}"
        );
        let (ran, others) = (sorted_outcomes(&events), self.tests.iter().filter(|id| !id.starts_with(blamed)));
        assert!(others.into_iter().all(|id| ran.contains(&id.to_string())), "{ran:#?}");
        repo.git("checkout -q .");
    }
}

/// Runs `rtp mutate` on an edit, and checks its last line.
#[track_caller]
fn mutates(repo: &Repo, [path, old, new]: Edit, totals: &str) {
    repo.edit(path, old, new);
    let before = repo.read(path);
    let ran = ran::finish(repo.rtp("mutate").args(["--operators", "basic", "--control-runs", "1"]));
    has(&format!("{}{}", ran.stdout, ran.stderr), &[totals]);
    assert_eq!(repo.read(path), before);
    repo.git("checkout -q .");
}
