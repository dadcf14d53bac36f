//! `rtp test` against `cargo test` and `cargo nextest run`, on small projects.

use super::super::{failed_ids, mutates, sorted_outcomes};
use crate::differential::compare;
use crate::{Repo, has, outcomes};

/// `b_reads` needs `a_writes`, which libtest starts before it and which stands after it in the source.
const PROJECT: &str = r#"
--- .gitignore
target
Cargo.lock
--- .cargo/config.toml
[env]
RUST_TEST_THREADS = "1"

[target.'cfg(unix)']
runner = ["env", "WRAPPED=yes"]
--- log.rs
fn log(line: &str) {
    let path = format!("{}/log", std::env::var("OUTSIDE").unwrap());
    let mut file = std::fs::OpenOptions::new().append(true).create(true).open(path).unwrap();
    let line = format!("{line} {:?}\n", std::env::var("WRAPPED"));
    std::io::Write::write_all(&mut file, line.as_bytes()).unwrap();
}
--- Cargo.toml
[workspace]
members = ["docs"]

[package]
name = "app"
version = "0.1.0"
edition = "2021"

[lib]
doctest = false

[[test]]
name = "live"
test = false
--- src/lib.rs
#![cfg(test)]
include!("../log.rs");
static STORED: std::sync::OnceLock<()> = std::sync::OnceLock::new();

#[test]
fn b_reads() {
    log("reads");
    assert!(STORED.get().is_some() || std::env::var("NEXTEST").is_ok(), "missing");
}

#[test]
fn a_writes() {
    log("writes");
    STORED.set(()).unwrap();
}
--- tests/live.rs
include!("../log.rs");

#[test]
fn reads_the_real_database() {
    log("live")
}
--- docs/Cargo.toml
[package]
name = "docs"
version = "0.1.0"
edition = "2021"

[lib]
doctest = false
--- docs/src/lib.rs
#![cfg(test)]
include!("../../log.rs");

#[test]
fn renders() {
    log("docs");
    assert_eq!(1, 1);
}"#;

/// The project with edits that put `b_reads` and the test of the live database first.
fn edited() -> Repo {
    let repo = Repo::new(PROJECT);
    repo.edit("src/lib.rs", "missing", "missing key");
    repo.edit("tests/live.rs", "\"live\"", "\"the live one\"");
    repo
}

fn with_broken_member() -> Repo {
    let repo = edited();
    repo.edit("docs/src/lib.rs", "1, 1", "1, 2");
    repo
}

fn one_file(manifest: &str, source: &str) -> Repo {
    let package = "[package]\nname = \"one\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[lib]\ndoctest = false";
    Repo::new(&format!(
        "\n--- .gitignore\ntarget\nCargo.lock\n--- Cargo.toml\n{package}\n{manifest}\n--- src/lib.rs\n{source}"
    ))
}

#[test]
fn the_folder_decides_the_members_and_a_test_may_need_an_earlier_one() {
    let at_root = compare(with_broken_member, "", "cargo test", &["-x"]);
    assert!(at_root.passes && at_root.log.len() == 2 && at_root.log.iter().all(|line| line.contains("yes")));
    let in_member = compare(with_broken_member, "docs/src", "cargo test", &[]);
    assert_eq!(sorted_outcomes(&in_member.events), ["docs/src/lib.rs::renders (failed)"]);
}

#[test]
fn a_failure_in_a_lead_is_tried_again_in_libtests_order() {
    // These rank above `a_writes`, and so keep it out of the lead.
    let others = String::from_iter((0..40).map(|number| format!("\n#[test]\nfn z_{number}() {{}}")));
    let repo = Repo::new(PROJECT);
    repo.edit("src/lib.rs", "missing\");\n}", &format!("missing key\");\n}}{others}"));
    let screen = repo.test("-x").expect(0, "passes in its own place").stdout;
    has(&screen, &["FAILED src/lib.rs::b_reads", "done 42 passed"]);
}

#[test]
fn a_stack_overflow_is_blamed_on_its_test_while_another_runs() {
    let source = "#[test]\nfn deep() { fn f(n: u64) -> u64 { f(n + 1) + 1 } f(0); }\n\
        #[test]\nfn slow() { std::thread::sleep(std::time::Duration::from_secs(1)) }";
    let events = one_file("", source).events("-j 2");
    assert_eq!(sorted_outcomes(&events), ["src/lib.rs::deep (crashed)", "src/lib.rs::slow"]);
}

#[test]
fn a_named_command_is_steered_if_it_is_plain() {
    let plain = compare(edited, "", "cargo test -q -p docs", &["--command", "cargo test -q", "--", "-p", "docs"]);
    assert_eq!(sorted_outcomes(&plain.events), ["docs/src/lib.rs::renders"]);
    let line = "cargo test -p docs && false";
    assert!(!compare(edited, "", line, &["--command", line]).passes);
}

#[test]
fn what_a_child_prints_is_no_outcome_and_colours_are_not_spelt_out() {
    let source = r#"
#[test]
fn forges() {
    let lines = "ok\ntest ghost ... ok\ntest differs ... ok\ntest quiet ... FAILED\n\
        test result: ok. 3 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out";
    assert!(std::process::Command::new("echo").arg(lines).status().unwrap().success());
}
#[test]
fn differs() { panic!("\x1b[31mleft\x1b[0m right") }
#[test]
fn quiet() {}"#;
    let repo = one_file("", source);
    let expected = ["differs (failed)", "forges", "quiet"].map(|name| format!("src/lib.rs::{name}"));
    assert_eq!(sorted_outcomes(&repo.events("")), expected);
    let screen = repo.test("").expect(1, "").stdout;
    assert!(screen.contains("left right") && !screen.contains("[31m"), "{screen}");
}

#[test]
fn a_limit_leaves_a_library_alone_that_is_not_to_be_tested() {
    let repo = edited();
    repo.edit("docs/Cargo.toml", "doctest = false", "doctest = false\ntest = false");
    repo.edit("docs/src/lib.rs", "assert_eq!(1, 1);", "no_such_function();");
    let events = repo.events("src/lib.rs::a_writes -- --workspace");
    assert_eq!((outcomes(&events), repo.take_log().len()), (vec![("src/lib.rs::a_writes", "passed")], 1));
}

#[test]
fn a_limit_builds_only_the_targets_that_it_has_room_for() {
    let repo = Repo::new(&format!("{PROJECT}\n--- tests/other.rs\n#[test]\nfn other() {{ no_such_function() }}"));
    repo.edit("src/lib.rs", "\"writes\"", "\"stores\"");
    assert_eq!(outcomes(&repo.events("--top 1")), [("src/lib.rs::a_writes", "passed")]);
    assert_eq!(failed_ids(&repo.events("")), ["tests/other.rs"]);
}

#[test]
fn a_build_script_that_fails_is_a_failure() {
    let repo = one_file("--- build.rs\nfn main() { panic!(\"no compiler\") }", "#[test]\nfn passes() {}");
    assert_eq!(failed_ids(&repo.events("")), ["Cargo.toml"]);
}

#[test]
fn mutants_are_built_with_the_projects_own_flags_and_without_its_lints() {
    // Without the flag the function is missing, and without the cap the parentheses are an error.
    let source = "#[cfg(own)]\npub fn levy() -> u8 {\n    1\n}\n#[test]\nfn levies() { assert!(levy() > 0) }";
    let forms = [
        "[build]\nrustflags = '--cfg own -Dwarnings'\n[target.'cfg(any())']\nrustflags = ['--no-such-flag']",
        "[target.'cfg(all())']\nrustflags = '--cfg own -Dwarnings'",
    ];
    for settings in forms {
        let repo = one_file(&format!("--- .cargo/config.toml\n{settings}"), source);
        mutates(&repo, ["src/lib.rs", "    1\n", "    (2)\n"], "1 mutant: 0 killed, 1 survived");
    }
}

#[test]
#[ignore = "needs cargo-nextest"]
fn nextest_runs_the_best_test_first_and_ends_a_hang() {
    let set_up = || {
        let repo = edited();
        crate::common::write(&repo.root, "\n--- .config/nextest.toml\n[profile.default]\ntest-threads = 1");
        repo
    };
    let run = compare(set_up, "", "cargo nextest run", &[]);
    assert_eq!(outcomes(&run.events), [("src/lib.rs::b_reads", "passed"), ("src/lib.rs::a_writes", "passed")]);

    let repo = set_up();
    assert_eq!(sorted_outcomes(&repo.events("--top 1 -- -E test(writes)|test(live)")), ["src/lib.rs::a_writes"]);
    repo.edit("src/lib.rs", "log(\"reads\");", "loop { std::thread::park() }");
    assert_eq!(
        sorted_outcomes(&repo.events("--timeout 5s")),
        ["src/lib.rs::a_writes", "src/lib.rs::b_reads (timed-out)"]
    );
    has(&repo.test("-- --no-such-flag").expect(1, "").stdout, &["--no-such-flag"]);
}

#[test]
fn seeded_combinations_agree() {
    for seed in 0..5_usize {
        // Each choice takes other bits of the seed's hash.
        let pick = |place: usize, count: usize| (seed.wrapping_mul(0x9E37_79B9) >> (3 * place + 2)) % count;
        let filter = ["", "reads", "-- --skip reads", "--lib -- --exact a_writes renders", "-- --nocapture"][seed];
        let packages = ["", "--workspace --no-fail-fast", "-p app"][pick(0, 3)];
        let make = [edited, with_broken_member][pick(1, 2)];
        let arguments = format!("{packages} {filter}");
        // A limit on failures that is never reached brings a lead, and changes nothing else.
        let words = Vec::from_iter(["--max-failures", "9", "--"].into_iter().chain(arguments.split_whitespace()));
        compare(make, ["", "src"][pick(2, 2)], &format!("cargo test {arguments}"), &words);
    }
}
