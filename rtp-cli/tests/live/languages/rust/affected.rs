//! `--affected` and `--record` under `cargo test` and nextest.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use super::super::{hard_cases, needless_and_wrong};
use crate::{Repo, has, outcomes, ran};

/// The files of the cases, before or after their edits.
fn case_files(is_edited: bool) -> Vec<(String, String)> {
    let (cases, mut files) = (hard_cases(include_str!("affected_cases.txt"), is_edited), Vec::new());
    for (_, path, text) in &cases {
        let (case, name) = path.split_once('/').unwrap();
        if name == "lib" {
            let more = cases.iter().find(|it| it.1 == format!("{case}/manifest")).map_or("", |it| &it.2);
            let (test, doctest) = (text.contains("#[test]"), text.contains("```"));
            let manifest = format!(
                "[package]\nname = '{case}'\nedition = '2021'\n[lib]\ntest = {test}\ndoctest = {doctest}\n{more}"
            );
            files.extend([(format!("{case}/Cargo.toml"), manifest), (format!("{case}/src/lib.rs"), text.clone())]);
        } else if name == "tests" {
            let checks = text.lines().map(|line| line.split_once(": ").unwrap());
            let tests =
                String::from_iter(checks.map(|(name, check)| format!("#[test] fn {name}() {{ assert!({check}) }}\n")));
            files.push((
                format!("{case}/tests/{case}_tests.rs"),
                format!("use {{{case}::*, std::future::Future}};\n{tests}"),
            ));
        } else {
            files.push((path.clone(), text.clone()));
        }
    }
    let members = Vec::from_iter(files.iter().filter_map(|(path, _)| path.strip_suffix("/Cargo.toml")));
    files.push(("Cargo.toml".into(), format!("[workspace]\nresolver = '2'\nmembers = {members:?}")));
    files
}

/// The names of the tests that ran, and the exit code.
fn affected(repo: &Repo, words: &str) -> (String, i64) {
    let events: Vec<Value> = repo.events(&format!("--affected {words}"));
    let names = BTreeSet::from_iter(outcomes(&events).into_iter().map(|(id, _)| id.rsplit("::").next().unwrap()));
    (Vec::from_iter(names).join(" "), events.last().unwrap()["exit_code"].as_i64().unwrap())
}

fn check_cases(words: &str) {
    let (repo, before, after) =
        (Repo::new("\n--- .gitignore\ntarget\nCargo.lock"), case_files(false), case_files(true));
    before.iter().for_each(|(path, text)| repo.write(path, text));
    let first = repo.events(words);
    let trouble = Vec::from_iter(first.iter().filter(|it| it["event"] == "warning" || it["event"] == "failure"));
    assert!(first.last().unwrap()["exit_code"] == 0 && trouble.is_empty(), "{trouble:#?}");
    assert_eq!(affected(&repo, ""), (String::new(), 0));

    after.iter().filter(|file| !before.contains(file)).for_each(|(path, text)| repo.write(path, text));
    let now = repo.events("--affected");
    let others = Vec::from_iter(now.iter().filter(|it| it["event"] != "test" && it["event"] != "failure"));
    assert_eq!(needless_and_wrong(&first, &now), (vec![], vec![]), "{others:#?}");
}

#[test]
#[ignore = "slow"]
fn hard_cases_with_functions() {
    check_cases("--affected");
}

#[test]
#[ignore = "slow"]
fn hard_cases_with_lines() {
    check_cases("--record");
}

const SHOP: &str = r#"
--- .gitignore
target
Cargo.lock
--- Cargo.toml
[package]
name = "shop"
version = "0.1.0"
edition = "2021"

[features]
free = []

[dependencies]
rates = { path = "../rates" }
--- src/lib.rs
pub fn levy(amount: i32) -> i32 {
    if amount < 0 {
        return 0;
    }
    amount * 2
}

pub fn unused() -> i32 { 1 }

pub fn held() -> impl Sized { std::sync::Arc::new(1) }

pub const IS_FREE: bool = cfg!(feature = "free");
pub use rates::RATE;
--- tests/tax.rs
#[test]
fn doubles() {
    assert_eq!(shop::levy(2), 4);
}

#[test]
fn logs() {
    let log = std::fs::File::options().append(true).create(true).open(std::env::temp_dir().join("log"));
    std::io::Write::write_all(&mut log.unwrap(), b"ran\n").unwrap();
}
--- tests/cart.rs
#[test]
fn costs() {
    assert!(!shop::IS_FREE && shop::RATE == 1 && std::env::var("CURRENCY").is_err());
}

#[allow(dead_code)]
fn helper() -> i32 {
    shop::unused()
}

#[allow(dead_code)]
fn sent() -> impl Send {
    shop::held()
}
--- examples/demo.rs
fn main() {}"#;

fn shop() -> Repo {
    let repo = Repo::new(SHOP);
    repo.write("../rates/Cargo.toml", "[package]\nname = 'rates'\nedition = '2021'\n");
    repo.write("../rates/src/lib.rs", "pub const RATE: u32 = 1;\n");
    repo
}

/// Whether the last recorded run has compiled this test binary, or was content with an earlier build of it.
fn is_built(repo: &Repo, name: &str) -> bool {
    let products = fs::read_dir(repo.root.join("target/rtp/debug/deps")).unwrap().map(|entry| entry.unwrap().path());
    let mut binaries = products
        .filter(|path| path.extension().is_none() && path.file_name().unwrap().to_str().unwrap().starts_with(name));
    fs::read(binaries.next().unwrap()).unwrap().starts_with(b"\x7fELF")
}

#[test]
#[ignore = "needs cargo-nextest"]
fn an_unaffected_binary_is_not_built_unless_it_may_no_longer_compile() {
    for runner in ["--runner cargo", "--runner nextest"] {
        let repo = shop();
        assert_eq!(affected(&repo, runner), ("costs doubles logs".into(), 0));
        repo.edit("src/lib.rs", "amount * 2", "amount + amount");
        assert_eq!(affected(&repo, runner), ("doubles".into(), 0));
        assert!(is_built(&repo, "tax-") && !is_built(&repo, "cart-"));
        repo.test(&format!("--affected {runner}")).expect(0, "");
        has(&repo.test(&format!("--affected {runner}")).stdout, &["3 results"]);

        let faults = [
            ("src/lib.rs", "unused() -> i32", "unused() -> u8", "tests/cart.rs:8:5"),
            ("src/lib.rs", "{ 1 }", "{ none }", "pub fn unused() -> i32 { none }"),
            ("src/lib.rs", "sync::Arc", "rc::Rc", "cannot be sent between threads"),
            ("tests/cart.rs", "held()\n}", "held()\n}\n#[test]\n// fn gone() {}", "expected item after attributes"),
            ("examples/demo.rs", "{}", "{ none() }", "examples/demo.rs:1:13"),
        ];
        for (path, old, new, message) in faults {
            repo.edit(path, old, new);
            for _ in 0..2 {
                has(&repo.test(&format!("--affected {runner}")).expect(1, "").stdout, &[message]);
            }
            repo.edit(path, new, old);
        }
        repo.edit("src/lib.rs", "cfg!(", "!cfg!(");
        assert_eq!(affected(&repo, runner), ("costs".into(), 1));
    }
}

#[test]
#[ignore = "slow"]
fn packages_variables_and_features_are_inputs() {
    let repo = shop();
    assert_eq!(affected(&repo, "-- doubles"), ("doubles".into(), 0));
    assert_eq!(affected(&repo, "-- --locked"), ("costs logs".into(), 0));
    assert!(!repo.root.join("target/debug").exists(), "the user's own builds are left alone");
    assert_eq!(affected(&repo, "-- --features free"), ("costs doubles logs".into(), 1));
    assert_eq!(affected(&repo, ""), ("costs".into(), 0));
    let with = |name| ran::finish(repo.rtp("test").arg("--affected").env(name, "none"));
    has(&with("LANGUAGE").expect(0, "").stdout, &["3 results"]);
    has(&with("CURRENCY").expect(1, "").stdout, &["tests/cart.rs::costs"]);
    repo.edit("Cargo.toml", "0.1.0\"", "0.2.0\"\ndescription = 'A shop'");
    assert_eq!(affected(&repo, ""), ("costs".into(), 0));
    repo.edit("Cargo.toml", "free = []", "free = []\ndefault = ['free']");
    assert_eq!(affected(&repo, "").1, 1);
    repo.edit("Cargo.toml", "\ndefault = ['free']", "");
    assert_eq!(affected(&repo, ""), ("costs".into(), 0));
    repo.edit("../rates/src/lib.rs", "1", "2");
    assert_eq!(affected(&repo, "").1, 1);
}

#[test]
#[ignore = "slow"]
fn a_project_that_cannot_be_recorded_still_gets_its_verdict() {
    let repo = shop();
    repo.write("tests/bare.rs", "#![no_implicit_prelude]\nfn one() {}\n");
    repo.test("--affected").expect(0, "they do not build with probes");
    repo.write("tests/bare.rs", "const _: &str = \"target/debug/shop\";\n");
    repo.test("--affected").expect(0, "tests/bare.rs has a path into the target folder");
    repo.write("tests/bare.rs", "#[test]\nfn is_in_place() { assert_eq!(column!(), 31) }\n");
    repo.test("--affected").expect(0, "the code asks for columns");
}

#[test]
#[ignore = "slow"]
fn recorded_lines_rank_tests_and_choose_those_of_a_mutant() {
    let files = SHOP.split("\n--- tests/cart").next().unwrap();
    let repo = Repo::new(&files.replace("rates = ", "# ").replace("pub use", "//"));
    let rtp = |command: &str, words: &str| ran::finish(repo.rtp(command).args(words.split(' ')));
    rtp("test", "--record").expect(0, "");
    repo.edit("src/lib.rs", "amount * 2", "amount + amount");
    has(&rtp("rank", "--explain --top 1").expect(0, "").stdout, &["doubles", "ran "]);
    let listed = rtp("rank", "--affected --explain").expect(0, "").stdout;
    assert!(listed.contains("`levy` in src/lib.rs has changed") && !listed.contains("logs"), "{listed}");

    repo.edit("src/lib.rs", "return 0", "return 1 - 1");
    fs::remove_file(repo.beside("tmp/log")).unwrap();
    has(&rtp("mutate", "--control-runs=1").stdout, &["no passing test reaches it", "1 killed, 3 survived"]);
    assert_eq!(repo.read("../tmp/log"), "ran\n", "only the control run has the other test");
}
