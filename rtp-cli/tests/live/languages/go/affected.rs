//! `--affected` and `--record` under `go test`.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use super::super::{hard_cases, needless_and_wrong};
use crate::{Repo, has, outcomes, ran};

const IMPORTS: &str = "encoding/json errors fmt os os/exec regexp runtime strings sync testing time";

/// The files of the cases, before or after their edits.
fn case_files(is_edited: bool) -> Vec<(String, String)> {
    let mut files = Vec::new();
    for (_, mut path, mut text) in hard_cases(include_str!("affected_cases.txt"), is_edited) {
        if path.ends_with("/tests") {
            let checks = text.lines().map(|line| line.split_once(": ").unwrap());
            text = checks
                .map(|(name, check)| format!("func Test{name}(t *testing.T) {{ if !({check}) {{ t.Fail() }} }}\n"))
                .collect();
            path += "_test.go";
        }
        if path.ends_with(".go") {
            let package = if path.ends_with("/main.go") { "main" } else { path.rsplit('/').nth(1).unwrap() };
            let named = IMPORTS.split(' ').filter(|it| text.contains(&format!("{}.", it.rsplit('/').next().unwrap())));
            let named = named.filter(|it| *it != "time" || text.contains(" time."));
            let imports = String::from_iter(named.map(|import| format!("; import \"{import}\"")));
            let (tags, code) =
                text.split_at(if text.starts_with("//go:build") { text.find('\n').unwrap() + 1 } else { 0 });
            text = format!("{}package {package}{imports}\n{code}", tags.replace('\n', "\n\n"));
        }
        files.push((path, text));
    }
    files
}

fn ids(events: &[Value]) -> BTreeSet<&str> {
    outcomes(events).into_iter().map(|(id, _)| id).collect()
}

/// The names of the tests that ran, and the exit code.
fn affected(repo: &Repo, words: &str) -> (String, i64) {
    let events = repo.events(&format!("--affected {words}"));
    let names = Vec::from_iter(ids(&events).into_iter().map(|id| id.rsplit("::Test").next().unwrap()));
    (names.join(" "), events.last().unwrap()["exit_code"].as_i64().unwrap())
}

fn check_cases(words: &str) {
    let (repo, before, after) =
        (Repo::new("\n--- go.mod\nmodule shop\n\ngo 1.21"), case_files(false), case_files(true));
    before.iter().for_each(|(path, text)| repo.write(path, text));
    let first = repo.events(words);
    assert!(first.last().unwrap()["exit_code"] == 0 && first.iter().all(|it| it["event"] != "warning"), "{first:#?}");
    assert_eq!(affected(&repo, ""), (String::new(), 0));

    after.iter().filter(|file| !before.contains(file)).for_each(|(path, text)| repo.write(path, text));
    assert_eq!(needless_and_wrong(&first, &repo.events("--affected")), (vec![], vec![]));
}

#[test]
#[ignore = "needs Go"]
fn hard_cases_with_functions() {
    check_cases("--affected");
}

#[test]
#[ignore = "needs Go"]
fn hard_cases_with_lines() {
    check_cases("--record");
}

const SHOP: &str = r#"
--- go.mod
module example.org/shop

go 1.14

require example.org/lib v1.0.0

replace example.org/lib => ../lib
--- tax/tax.go
package tax

func Levy(amount int) int {
	if amount < 0 {
		return 0
	}
	return amount * 2
}

func Unused() int { return 1 }
--- tax/tax_test.go
package tax

import (
	"os"
	"testing"
)

func TestDoubles(t *testing.T) {
	if Levy(2) != 4 {
		t.Fail()
	}
}

func TestLogs(t *testing.T) {
	log, _ := os.OpenFile(os.Getenv("TMPDIR")+"/log", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0600)
	log.WriteString("ran\n")
}
--- cart/cart_test.go
package cart_test

import (
	"os"
	"testing"

	"example.org/lib"
)

func TestCart(t *testing.T) {
	t.Run("a", func(*testing.T) {})
	t.Run("b", func(t *testing.T) {
		if lib.Size != 1 || os.Getenv("CURRENCY") == "none" {
			t.Fail()
		}
	})
}
--- tool/main.go
package main

func main() {}"#;

fn shop() -> Repo {
    let repo = Repo::new(SHOP);
    repo.write("../lib/go.mod", "module example.org/lib\n");
    repo.write("../lib/lib.go", "package lib\n\nconst Size = 1\n");
    repo
}

#[test]
#[ignore = "needs Go"]
fn a_package_is_built_and_vetted_even_if_no_test_of_it_is_affected() {
    let repo = shop();
    assert_eq!(affected(&repo, ""), ("Cart Doubles Logs".into(), 0));
    let screen = repo.test("--affected").expect(0, "").stdout;
    assert!(!screen.contains("example.org/shop"), "{screen}");
    let faults = [
        ("tax/tax.go", "return 1 }", "return none }", "tax.go:10:28: undefined: none"),
        ("tax/tax.go", "return 1 }", "if Levy == nil { return 2 }; return 1 }", "Levy == nil is always false"),
        ("tax/tax.go", "func Unused", "var _ = []int{}[len(\"a\"):]\nfunc Unused", "out of range"),
        ("tool/main.go", "{}", "{ none() }", "undefined: none"),
    ];
    for (path, old, new, message) in faults {
        repo.edit(path, old, new);
        for _ in 0..2 {
            has(&repo.test("--affected").expect(1, "").stdout, &[message]);
        }
        repo.edit(path, new, old);
    }
    repo.edit("tax/tax.go", "return 1 }", "return 2 }");
    assert_eq!(affected(&repo, ""), (String::new(), 0));
    assert_eq!(crate::common::git(&repo.root, &["status", "--porcelain"]).trim(), "M tax/tax.go");
}

#[test]
#[ignore = "needs Go"]
fn libraries_variables_and_flags_are_inputs() {
    let repo = shop();
    assert_eq!(affected(&repo, "-- -run Cart/a"), ("Cart".into(), 0));
    assert_eq!(affected(&repo, "-- -run Doubles"), ("Doubles".into(), 0));
    assert_eq!(affected(&repo, "-- -v -count=1"), ("Cart Logs".into(), 0));
    assert_eq!(affected(&repo, "-- -ldflags=-s -trimpath"), ("Cart Doubles Logs".into(), 0));
    let with = |name| ran::finish(repo.rtp("test").arg("--affected").env(name, "none"));
    has(&with("LANGUAGE").expect(0, "").stdout, &["3 results"]);
    has(&with("CURRENCY").expect(1, "").stdout, &["TestCart/b"]);
    assert_eq!(affected(&repo, ""), ("Cart".into(), 0));
    repo.edit("../lib/lib.go", "1", "2");
    assert_eq!(affected(&repo, ""), ("Cart".into(), 1));
    repo.test("--affected -- -cover").expect(1, "not recorded with `-cover`");
}

#[test]
#[ignore = "needs Go"]
fn recorded_lines_rank_tests_and_choose_those_of_a_mutant() {
    let repo =
        Repo::new(SHOP.split("\n--- cart").next().unwrap().replace("require", "//").replace("replace", "//").as_str());
    let rtp = |command: &str, words: &str| ran::finish(repo.rtp(command).args(words.split(' ')));
    rtp("test", "--record").expect(0, "");
    repo.edit("tax/tax.go", "amount * 2", "amount + amount");
    has(&rtp("rank", "--explain --top 1").expect(0, "").stdout, &["TestDoubles", "ran "]);
    let listed = rtp("rank", "--affected --explain").expect(0, "").stdout;
    assert!(
        listed.contains("the function `Levy` in tax/tax.go has changed") && !listed.contains("TestLogs"),
        "{listed}"
    );

    repo.edit("tax/tax.go", "return 0", "return 1 - 1");
    fs::remove_file(repo.beside("tmp/log")).unwrap();
    has(&rtp("mutate", "--control-runs=1").stdout, &["no passing test reaches it", "1 killed, 3 survived"]);
    assert_eq!(repo.read("../tmp/log"), "ran\n", "only the control run has the other test");
}

#[test]
#[ignore = "needs Go"]
fn a_listing_has_the_affected_tests_of_every_module() {
    let module = |name: &str| {
        let test = "import \"testing\"\nconst size = 1\nfunc TestSize(t *testing.T) { _ = size }\nfunc TestOther(t *testing.T) {}";
        format!("\n--- {name}/go.mod\nmodule {name}\n--- {name}/a_test.go\npackage a\n{test}")
    };
    let repo = Repo::new(&(module("one") + &module("two")));
    assert_eq!(affected(&repo, "").1, 0);
    repo.edit("two/a_test.go", "= 1", "= 2");
    let listed = ran::finish(repo.rtp("rank").args(["--affected", "--format=ids"]));
    assert_eq!(listed.stdout, "two/a_test.go::TestSize\n");
}

#[test]
#[ignore = "needs Go"]
fn a_confidence_level_has_the_cuts_of_go_and_passes_strict() {
    let tests = String::from_iter((0..200).map(|number| format!("func TestN{number}(t *testing.T) {{}}\n")));
    let repo = shop();
    repo.write("tax/more_test.go", &format!("package tax\nimport \"testing\"\n{tests}"));
    repo.commit();
    repo.edit("tax/tax.go", "amount * 2", "amount + amount");
    let count = |words: &[&str]| {
        let listed = ran::finish(repo.rtp("rank").args(["--confidence=0.95", "--format=ids"]).args(words));
        listed.expect(0, "leaves out").stdout.lines().count()
    };
    // Any other number makes the cuts from Python a project's own.
    repo.write("../python.toml", &include_str!("../../../../../src/weights.toml").replace("[[0.5, ", "[[0.49, "));
    assert!(count(&[]) > 2 * count(&["--weights=../python.toml"]));
    repo.test("--confidence 0.95 --strict").expect(0, "");
}
