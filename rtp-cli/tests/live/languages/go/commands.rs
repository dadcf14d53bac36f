//! `rtp test` against `go test`, on small projects.

use std::collections::BTreeSet;

use super::super::{failed_ids, sorted_outcomes};
use crate::differential::{compare, compare_with};
use crate::{Repo, has, outcomes, ran};

/// `TestRead` needs `TestWrite`, which runs before it and stands after it in the source. Both packages have `TestSame`.
const PROJECT: &str = r#"
--- go.mod
module example.org/m

go 1.21
--- log/log.go
package log

import "os"

func Add(line string) {
	file, _ := os.OpenFile(os.Getenv("OUTSIDE")+"/log", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	file.WriteString(line + "\n")
	file.Close()
}
--- a/a.go
package a

var Stored bool

func Rate() int { return 2 }
--- a/read_test.go
package a_test

import (
	"testing"

	"example.org/m/a"
	"example.org/m/log"
)

func TestRead(t *testing.T) {
	log.Add("a read")
	if !a.Stored || a.Rate() != 2 {
		t.Fatal("missing")
	}
}
--- a/write_test.go
package a

import (
	"flag"
	"os"
	"testing"

	"example.org/m/log"
)

var db = flag.String("db", "real", "")

func TestMain(m *testing.M) {
	flag.Parse()
	log.Add("set up " + *db)
	code := m.Run()
	log.Add("torn down")
	os.Exit(code)
}

func TestWrite(t *testing.T) { log.Add("a write"); Stored = true }

func TestSame(t *testing.T) {
	t.Run("quick", func(t *testing.T) { log.Add("a quick") })
	t.Run("live", func(t *testing.T) { log.Add("a live"); Rate() })
}
--- b/b.go
package b

func One() int { return 1 }
--- b/b_test.go
package b

import (
	"fmt"
	"testing"

	"example.org/m/log"
)

func TestSame(t *testing.T) { log.Add("b same") }

func TestLive(t *testing.T) { log.Add("b live") }

func ExampleOne() {
	log.Add("b example")
	fmt.Println(One())
	//Output: 1
}
--- _examples/x/go.mod
module x
--- _examples/x/x_test.go
it does not compile
--- e2e/go.mod
module e2e

go 1.21
--- e2e/e2e_test.go
package e2e

import "testing"

func TestDeployed(t *testing.T) { t.Fatal("no cluster") }"#;

/// The project with an edit that puts `TestRead` first.
fn edited(more: &str) -> Repo {
    let repo = Repo::new(&format!("{PROJECT}{more}"));
    repo.edit("a/read_test.go", "missing", "missing key");
    repo
}

#[test]
#[ignore = "needs Go"]
fn a_test_that_needs_an_earlier_one_passes_and_other_modules_are_left_alone() {
    let run = compare(|| edited(""), "", "go test ./...", &["-x"]);
    assert!(run.passes && outcomes(&run.events).contains(&("b/b_test.go::ExampleOne", "passed")), "{:#?}", run.events);
}

#[test]
#[ignore = "needs Go"]
fn the_modules_of_a_workspace_all_run() {
    let repo = edited("\n--- go.work\ngo 1.21\n\nuse (\n\t.\n\t./e2e // against the cluster\n)");
    let events = repo.events("");
    assert_eq!((failed_ids(&events), outcomes(&events).len()), (vec!["e2e/e2e_test.go::TestDeployed"], 7));
}

#[test]
#[ignore = "needs Go"]
fn a_flag_of_the_test_binary_keeps_its_value() {
    for words in [&["--", "./a", "-db", "scratch"][..], &["--command", "go test ./a", "--", "-db", "scratch"]] {
        let run = compare(|| edited(""), "", "go test ./a -db scratch", words);
        assert!(run.passes && run.log.contains("set up scratch") && outcomes(&run.events).len() == 3);
    }
    assert!(compare(|| edited(""), "a", "go test ./... -db scratch", &["--", "-db", "scratch"]).passes);
    let line = "go test ./b && false";
    assert!(!compare(|| edited(""), "", line, &["--command", line]).passes);
}

#[test]
#[ignore = "needs Go"]
fn an_example_and_the_second_test_of_a_name_fail_with_their_reasons() {
    let twin = "package b_test\nimport \"testing\"\nfunc TestSame(t *testing.T) { t.Fatal(\"the real reason\") }";
    let repo = Repo::new(&format!("{PROJECT}\n--- b/a_test.go\n{twin}"));
    repo.edit("b/b.go", "return 1", "return 2");
    let events = repo.events("-- ./b");
    let expected = ["a_test.go::TestSame (failed)", "b_test.go::ExampleOne (failed)", "b_test.go::TestLive"];
    assert_eq!(sorted_outcomes(&events)[..3], expected.map(|id| format!("b/{id}")));
    assert!(events.iter().any(|it| it["message"].as_str().is_some_and(|text| text.contains("the real reason"))));
}

#[test]
#[ignore = "needs Go"]
fn passes_from_the_cache_are_counted_apart() {
    let quiet = "package m\nimport \"testing\"\nfunc TestOne(t *testing.T) {}\nfunc TestTwo(t *testing.T) {}";
    let repo = Repo::new(&format!("\n--- go.mod\nmodule m\n--- m_test.go\n{quiet}"));
    has(&repo.test("").expect(0, "").stdout, &["done 2 passed in"]);
    has(&repo.test("").expect(0, "").stdout, &["(cached)", "done 2 passed (2 cached)"]);
    has(&repo.test("-- -count=1").expect(0, "").stdout, &["done 2 passed in"]);
}

#[test]
#[ignore = "needs Go"]
fn a_limit_tells_tests_of_one_name_apart_and_keeps_the_users_skip() {
    let repo = edited("");
    let chosen = "a/write_test.go::TestSame b/b_test.go::ExampleOne";
    let events = repo.events(&format!("{chosen} -- -skip Same/live -coverprofile=../cover.out"));
    assert_eq!(sorted_outcomes(&events).join(" "), chosen);
    let log = BTreeSet::from_iter(repo.take_log());
    assert_eq!(Vec::from_iter(log), ["a quick", "b example", "set up real", "torn down"]);
    let profile = repo.read("../cover.out");
    has(&profile, &["m/a/a.go", "m/b/b.go"]);
    assert_eq!(profile.matches("mode:").count(), 1);
}

#[test]
#[ignore = "needs Go"]
fn a_hang_is_blamed_on_its_test() {
    let repo = edited("");
    repo.edit("b/b_test.go", "log.Add(\"b live\")", "select {}");
    let events = repo.events("--timeout 5s -- ./b");
    let expected = ["ExampleOne", "TestLive (timed-out)", "TestSame"];
    assert_eq!(sorted_outcomes(&events), expected.map(|name| format!("b/b_test.go::{name}")));
}

#[test]
#[ignore = "needs Go"]
fn a_study_runs_the_tests_after_a_panic() {
    let tests = "package m\nimport \"testing\"\nvar all = []int{1, 2}\nfunc TestA(t *testing.T) { _ = all[At()] }\n\
        func TestB(t *testing.T) { _ = all[At()] }\nfunc TestC(t *testing.T) {}";
    let source = "package m\n\nfunc At() int {\n\treturn 0\n}";
    let repo = Repo::new(&format!("\n--- go.mod\nmodule m\n--- m.go\n{source}\n--- m_test.go\n{tests}"));
    repo.edit("m.go", "return 0", "return 1");
    repo.commit();
    let words = ["HEAD", "--operators", "basic", "--control-runs", "1", "-o", "../d.jsonl"];
    ran::finish(repo.rtp("study").args(words)).expect(0, "");
    let report = ran::finish(repo.rtp("eval").args(["../d.jsonl", "--scorer", "auto", "--format", "json"]));
    has(&report.stdout, &["\"failed\": 2", "\"tests\": 3"]);
}

#[test]
#[ignore = "needs Go"]
fn seeded_combinations_agree() {
    for seed in 0..6_usize {
        // Each choice takes other bits of the seed's hash.
        let pick = |place: usize, count: usize| (seed.wrapping_mul(0x9E37_79B9) >> (3 * place + 2)) % count;
        let filter = ["", "-run Read|Same/quick", "-skip Live|Same/live", "-run Write|Read|Live -skip Live"][seed % 4];
        let (folder, packages) = [("", "./..."), ("a", "./..."), ("", "./b ./a")][pick(0, 3)];
        let goflags = ["", "-skip=TestSame", "-coverprofile=coverage"][pick(1, 3)];
        let make = || {
            let repo = edited("");
            if pick(2, 3) == 0 {
                repo.edit("b/b.go", "return 1", "return 2");
            }
            repo
        };
        let arguments = Vec::from_iter(packages.split(' ').chain(filter.split_whitespace()));
        let plain = format!("go test '{}'", arguments.join("' '"));
        // A limit on failures that is never reached brings a lead, and changes nothing else.
        let words = [&["--max-failures", "9", "--"], &arguments[..]].concat();
        compare_with(make, folder, &plain, &words, &[("GOFLAGS", goflags)]);
    }
}
