#[cfg(target_os = "linux")]
mod affected;
mod commands;

use super::{Sample, failed_ids, mutates, sorted_outcomes};
use crate::lsp::Editor;
use crate::{Repo, has, outcomes, ran};

pub const SHOP: &str = r#"
--- .gitignore
target
Cargo.lock
--- Cargo.toml
[workspace]
members = ["money"]
default-members = [".", "money"]

[package]
name = "shop"
version = "0.1.0"
edition = "2021"

[dependencies]
money = { path = "money" }
--- money/Cargo.toml
[package]
name = "money"
version = "0.1.0"
edition = "2021"
--- money/src/lib.rs
pub fn levy(amount: u32) -> u32 {
    amount * 2
}

#[cfg(test)]
mod tests {
    #[test]
    fn same_name() {}
}
--- src/lib.rs
pub mod cart;

#[cfg(test)]
mod tests {
    #[test]
    fn same_name() {}
}
--- src/cart.rs
/// ```
/// assert_eq!(shop::cart::total(&[1]), 1);
/// ```
pub fn total(prices: &[u32]) -> u32 {
    prices.iter().sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    macro_rules! totals {
        ($($name:ident: $prices:expr => $sum:expr,)*) => { $(#[test] fn $name() { assert_eq!(total(&$prices), $sum); })* };
    }
    totals! {
        empty: [] => 0,
        two: [1, 2] => 3,
    }

    #[test]
    #[should_panic]
    fn overflows() {
        total(&[u32::MAX, 1]);
    }

    #[test]
    #[ignore = "slow"]
    fn many() {}
}
--- tests/tax.rs
#[test]
fn doubles() {
    assert_eq!(money::levy(2), 4);
}

#[test]
fn noisy() {
    std::io::Write::write_all(&mut std::io::stdout(), b"test result: ok. 9 passed").unwrap();
}
include!("parts/hidden.in");
--- tests/parts/hidden.in
#[test]
fn unseen() {}"#;

const TESTS: [&str; 10] = [
    "money/src/lib.rs::tests::same_name",
    "src/cart.rs::tests::empty",
    "src/cart.rs::tests::many (skipped)",
    "src/cart.rs::tests::overflows",
    "src/cart.rs::tests::two",
    "src/cart.rs::total::{doc}",
    "src/lib.rs::tests::same_name",
    "tests/tax.rs::doubles",
    "tests/tax.rs::noisy",
    "tests/tax.rs::unseen",
];

fn sample(words: &'static str, tests: &'static [&'static str]) -> Sample {
    Sample {
        files: SHOP.to_owned(),
        words,
        program: "cargo",
        tests,
        fault: ["money/src/lib.rs", "amount * 2", "amount * 3"],
        noticer: ("tests/tax.rs::doubles", 3),
        typo: ["src/cart.rs", ".sum()", ".summ()"],
        crash: (["tests/tax.rs", "assert_eq!(money::levy(2), 4);", "std::process::abort();"], "tests/tax.rs::doubles"),
    }
}

#[test]
fn cargo_test() {
    // Of tests that run side by side, libtest does not tell which one has crashed.
    let sample = sample("-- --no-fail-fast -- --test-threads=1", &TESTS);
    sample.check(&Repo::new(&sample.files));
}

#[test]
#[ignore = "needs cargo-nextest"]
fn nextest() {
    let without_doctests = Vec::from_iter(TESTS.into_iter().filter(|id| !id.contains("{doc}")));
    let sample = sample("--runner nextest -- --no-fail-fast", without_doctests.leak());
    sample.check(&Repo::new(&sample.files));
}

#[test]
fn arguments_choose_targets_and_tests() {
    let repo = Repo::new(SHOP);
    assert_eq!(sorted_outcomes(&repo.events("-- -p money")), ["money/src/lib.rs::tests::same_name"]);
    assert_eq!(sorted_outcomes(&repo.events("-- --doc")), ["src/cart.rs::total::{doc}"]);
    assert_eq!(sorted_outcomes(&repo.events("-- --lib cart -- --ignored")), ["src/cart.rs::tests::many"]);
    let rest = sorted_outcomes(&repo.events("-- --test tax -- --skip noisy --test-threads 1"));
    assert_eq!(rest, ["tests/tax.rs::doubles", "tests/tax.rs::unseen"]);
    has(&repo.test("-- --no-such-flag").expect(1, "").stdout, &["--no-such-flag"]);
}

#[test]
fn a_module_that_two_targets_share_has_a_case_for_each() {
    let uses = "#[path = \"PATH\"]\nmod shared;";
    let (here, there) = (uses.replace("PATH", "parts/shared.rs"), uses.replace("PATH", "../../tests/parts/shared.rs"));
    let shared = "#[test]\nfn named() { assert_eq!(env!(\"CARGO_PKG_NAME\"), \"shop\") }";
    let repo = Repo::new(&format!(
        "{SHOP}\n--- tests/it.rs\n{here}\n--- money/tests/it.rs\n{there}\n--- tests/parts/shared.rs\n{shared}"
    ));
    let cases = ["[money/tests/it.rs::shared] (failed)", "[tests/it.rs::shared]"];
    assert_eq!(
        sorted_outcomes(&repo.events("-- --test it --no-fail-fast")),
        cases.map(|case| format!("tests/parts/shared.rs::named{case}"))
    );
}

#[test]
fn a_binary_without_a_harness_runs_once_and_a_hang_is_ended() {
    let own = "\n--- tests/own.rs\nfn main() { std::fs::OpenOptions::new().create_new(true).write(true).open(\"target/once\").unwrap(); }";
    let repo = Repo::new(&format!("{SHOP}{own}"));
    repo.edit("Cargo.toml", "[dependencies]", "[[test]]\nname = \"own\"\nharness = false\n\n[dependencies]");
    repo.edit("tests/tax.rs", "assert_eq!(money::levy(2), 4);", "loop { std::thread::park() }");
    let events = repo.events("--timeout 5s -- --tests");
    assert_eq!(failed_ids(&events), ["tests/tax.rs::doubles"]);
    for expected in
        [("tests/tax.rs::doubles", "timed-out"), ("tests/own.rs::main", "passed"), ("tests/tax.rs::unseen", "passed")]
    {
        assert!(outcomes(&events).contains(&expected), "{events:#?}");
    }
}

#[test]
fn a_mutant_that_does_not_compile_is_neither_killed_nor_survived() {
    let repo = Repo::new(SHOP);
    let edit = "let _: [u8; 1] = [0; 1];\n    2 * amount";
    mutates(
        &repo,
        ["money/src/lib.rs", "amount * 2", edit],
        "4 mutants: 2 killed, 1 survived, 0 timed out, 0 crashed, 1 did not compile",
    );
    assert!(!repo.root.join("target").exists());
}

#[test]
fn a_study_writes_a_dataset_that_eval_ranks() {
    // In a copy the members' tests run although `cargo test` would take only the root's.
    let repo = Repo::new(&SHOP.replace("default-members", "# default-members"));
    repo.edit("money/src/lib.rs", "amount * 2", "amount + amount + 1");
    repo.edit("tests/tax.rs", "levy(2), 4", "levy(2), 5");
    repo.commit();
    let words = ["HEAD", "--reverts", "--control-runs", "1", "--max-mutants", "1", "-o", "../d.jsonl", "--", "--tests"];
    has(
        &ran::finish(repo.rtp("study").args(words)).expect(0, "").stdout,
        &["1 mutant: 1 killed", "1 revert: 1 killed"],
    );
    let report =
        ran::finish(repo.rtp("eval").args(["../d.jsonl", "--scorer", "auto", "--format", "json"])).expect(0, "");
    assert!(!report.stderr.contains("source of none"), "{}", report.stderr);
    // Eight tests pass, and the one that fails is first.
    has(&report.stdout, &[&(1.0 - 1.0 / 16.0).to_string()]);
}

#[test]
fn watch_mode_and_the_language_server_run_them() {
    let repo = Repo::new(SHOP);
    let watch = repo.watch(&["--", "--tests", "--no-fail-fast"]);
    watch.ends("done 8 passed, 1 skipped");
    repo.edit("money/src/lib.rs", "amount * 2", "amount * 3");
    has(&watch.ends("done 7 passed, 1 failed"), &["FAILED tests/tax.rs::doubles", "left: 6"]);
    drop(watch);

    let mut editor = Editor::start(&repo);
    let lens = editor.lenses("money/src/lib.rs").remove(0);
    assert_eq!(lens["command"]["arguments"][0], "tests/tax.rs::doubles");
    editor.ask(
        "workspace/executeCommand",
        serde_json::json!({ "command": lens["command"]["command"], "arguments": ["tests/tax.rs::doubles"] }),
    );
    assert_eq!(editor.diagnostics("tests/tax.rs")[0]["range"]["start"]["line"], 2);
}
