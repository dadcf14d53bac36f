//! Projects whose command does more than start a runner, each held to what that command does.

use std::process::Command;

use super::{project, same, search_path};
use crate::differential::{Comparison, compare_with};
use crate::{Repo, has, outcomes, ran};

#[track_caller]
fn gives(comparison: &Comparison, passes: bool, log: &[&str]) {
    assert_eq!((comparison.passes, Vec::from_iter(comparison.log.iter().map(String::as_str))), (passes, log.to_vec()));
}

/// A package with these scripts, a unit test that passes and an end-to-end test that fails.
fn with_scripts(scripts: &str, header: &str) -> String {
    format!(
        r#"
--- package.json
{{ "scripts": {{ {scripts} }} }}
--- unit/a.test.js
{header}
it("is small", () => LOG("unit " + (process.env.DB ?? "dev")));
--- e2e/b.test.js
{header}
it("is large", () => {{ LOG("e2e"); throw new Error("it broke"); }});"#
    )
}

#[test]
#[ignore = "needs Node.js"]
fn every_step_of_a_script_runs_and_counts() {
    for scripts in [
        r#""test": "node --test unit/a.test.js && node --test e2e/b.test.js""#,
        r#""test": "node --test unit/a.test.js", "posttest": "node --test e2e/b.test.js""#,
    ] {
        let both = same(&with_scripts(scripts, "NODE"), "", "npm test", &[]);
        gives(&both, false, &["e2e", "unit dev"]);
        assert_eq!(
            outcomes(&both.events),
            [("unit/a.test.js::is small", "passed"), ("e2e/b.test.js::is large", "failed")]
        );
    }
    let built = r#"
--- package.json
{ "scripts": { "pretest": "cp add.js built.js", "test": "node --test" } }
--- add.js
module.exports = (a, b) => a - b;
--- built.js
module.exports = (a, b) => a + b;
--- add.test.js
NODE
it("adds", () => require("node:assert").equal(require("./built.js")(1, 2), 3));"#;
    assert!(!same(built, "", "npm test", &[]).passes);
}

#[test]
#[ignore = "needs Node.js"]
fn a_process_that_may_not_load_the_hook_runs_without_it() {
    let files = r#"
--- package.json
{ "scripts": { "test": "sh test.sh" } }
--- test.sh
flag=$(node --help | grep -oE -e '--(experimental-)?permission' | head -1)
node "$flag" --allow-fs-read="$PWD" check.js
--- check.js
require("node:assert").ok(process.permission);"#;
    assert!(same(files, "", "npm test", &[]).passes);
}

#[test]
#[ignore = "needs Node.js and Vitest"]
fn vitest_gets_the_scripts_own_words_and_settings() {
    for scripts in [
        r#""test": "npm run a && npm run b", "a": "vitest run unit", "b": "vitest run e2e""#,
        r#""test": "vitest run --coverage.include unit""#,
    ] {
        gives(&same(&with_scripts(scripts, "VITEST"), "", "npm test", &[]), false, &["e2e", "unit dev"]);
    }
    let unhandled = r#"
--- package.json
{ "scripts": { "test": "vitest run --reporter=junit --outputFile=report.xml" } }
--- vitest.config.mjs
export default { test: { dangerouslyIgnoreUnhandledErrors: true } };
--- a.test.js
VITEST
it("leaks", async () => { Promise.reject(new Error("late")); await new Promise((done) => setTimeout(done, 50)); });"#;
    assert!(same(unhandled, "", "npm test", &[]).passes);
}

#[test]
#[ignore = "needs Node.js and Jest"]
fn jest_has_its_set_up_and_keeps_its_filter() {
    let projects = r#"
--- package.json
{ "workspaces": ["packages/*"], "scripts": { "test": "sh test.sh" } }
--- test.sh
NODE_OPTIONS=--no-warnings PORT=1 jest "$@"
--- jest.config.js
module.exports = { projects: ["<rootDir>/packages/a"], globalSetup: "./setup.js", testNamePattern: "^(?!.*@live)" };
--- setup.js
module.exports = () => { process.env.DB = "scratch"; };
--- packages/a/package.json
{ "name": "a", "jest": {} }
--- packages/a/db.test.js
it("empties", () => LOG(`${process.env.DB} ${process.env.PORT} ${process.env.NODE_OPTIONS}`));
it("reads", () => LOG("read"));
it("charges @live", () => LOG("charged"));"#;
    let both = same(projects, "", "npm test", &[]);
    gives(&both, true, &["read", "scratch 1 --no-warnings"]);
    assert_eq!(outcomes(&both.events).len(), 3);
    gives(&same(projects, "", "npm test -- -t reads", &["--", "-t", "reads"]), true, &["read"]);

    // The best test is one that the project excludes, and takes no place from the others.
    let repo = project(projects);
    repo.edit("packages/a/db.test.js", "\"charged\"", "\"charged twice\"");
    repo.test("--top 1").expect(0, "");
    let log = repo.take_log();
    assert!(log.len() == 1 && !log[0].starts_with("charged"), "{log:?}");
}

#[test]
#[ignore = "needs Node.js and c8"]
fn a_coverage_floor_holds_for_the_whole_and_not_for_a_part() {
    let files = r#"
--- package.json
{ "scripts": { "test": "SCRIPT" }, "jest": { "coverageThreshold": { "global": { "lines": 100 } } } }
--- lib.js
exports.used = () => 1;
exports.unused = () => {
  return 2;
};
--- lib.test.js
HEADER
it("uses", () => { require("./lib.js").used(); });
it("idles", () => {});"#;
    for (script, header) in [
        ("c8 --100 --temp-directory node_modules/.c8 node --test", "NODE"),
        ("jest --coverage --coverageReporters=text", ""),
        (
            "vitest run --coverage --coverage.reporter=text --coverage.include=lib.js --coverage.thresholds.100",
            "VITEST",
        ),
    ] {
        let files = files.replace("SCRIPT", script).replace("HEADER", header);
        assert!(!same(&files, "", "npm test", &[]).passes);
        has(&project(&files).test("--top 1").expect(0, "").stdout, &["1 passed", "not held to its floor"]);
    }
}

#[test]
#[ignore = "needs Node.js 24"]
fn node_24_has_its_patterns_and_global_set_up() {
    let path = search_path(true);
    let same = |files: &str| compare_with(|| project(files), "", "npm test", &[], &[("PATH", &path)]);
    let set_up = "\n--- setup.mjs\nexport function globalSetup() { process.env.DB = 'scratch'; }";
    for options in ["--test-global-setup=./setup.mjs", "--test-global-setup=./setup.mjs --test-isolation=none"] {
        let script = format!(r#""test": "node --test {options} 'unit/*.js' 'e2e/*.test.?(c|m)js'""#);
        let both = same(&(with_scripts(&script, "NODE") + set_up));
        gives(&both, false, &["e2e", "unit scratch"]);
        assert_eq!(outcomes(&both.events).len(), 2);
    }
}

const WORKSPACE: &str = r#"
--- pnpm-workspace.yaml
packages: ["packages/*", "apps/*"]
--- package.json
{ "name": "root", "workspaces": ["packages/*", "apps/*"], "packageManager": "MANAGER", "scripts": { ROOT } }
--- .npmrc
manage-package-manager-versions=false
--- packages/cli/package.json
{ "name": "cli", "scripts": { "test": "node --test" } }
--- packages/cli/test/cli.test.js
NODE
it("parses", () => LOG("cli"));
--- packages/legacy/package.json
{ "name": "legacy", "scripts": { "test": "mocha" } }
--- packages/legacy/test/a.js
it("is old", () => LOG("mocha"));
--- packages/gen/package.json
{ "name": "gen", "scripts": { "test": "node check.js" } }
--- packages/gen/check.js
LOG("check");
--- packages/e2e/package.json
{ "name": "e2e", "scripts": { E2E } }
--- packages/e2e/test/live.test.js
NODE
it("is live", () => { LOG("live"); throw new Error("it is offline"); });
--- apps/docs/package.json
{ "name": "docs", "scripts": { "test": "jest --watchAll false" } }
--- apps/docs/cart.test.js
it("renders", () => LOG("docs"));"#;
const MEMBERS: [&str; 4] = ["check", "cli", "docs", "mocha"];

fn workspace(manager: &str, root: &str, e2e: &str) -> String {
    WORKSPACE.replace("MANAGER", &format!("{manager}@10.0.0")).replace("ROOT", root).replace("E2E", e2e)
}

#[test]
#[ignore = "needs Node.js, pnpm, Jest and Mocha"]
fn pnpm_decides_which_members_are_tested() {
    let filtered = workspace("pnpm", r#""test": "pnpm -r --filter=!e2e test""#, r#""test": "node --test""#);
    let both = same(&filtered, "", "pnpm test", &[]);
    gives(&both, true, &MEMBERS);
    assert!(outcomes(&both.events).contains(&("apps/docs/cart.test.js::renders", "passed")));
    let warnings = both.events.iter().filter(|event| event["event"] == "warning");
    assert!(matches!(Vec::from_iter(warnings)[..], [only] if only.to_string().contains("cannot steer mocha")));
    gives(&same(&filtered, "packages/cli/test", "pnpm test", &[]), true, &["cli"]);
    gives(&same(&workspace("pnpm", "", r#""e2e": "node --test""#), "", "pnpm -r test", &[]), true, &MEMBERS);
}

#[test]
#[ignore = "needs Node.js and pnpm"]
fn mutants_are_tested_with_the_programs_that_pnpm_has_installed() {
    let repo = Repo::new(
        r#"
--- .gitignore
node_modules
pnpm-lock.yaml
--- package.json
{ "scripts": { "test": "pnpm -r test" } }
--- pnpm-workspace.yaml
packages: [shop]
--- tool/package.json
{ "name": "tool", "version": "1.0.0", "bin": "cli.js" }
--- tool/cli.js
#!/usr/bin/env node
--- shop/package.json
{ "name": "shop", "scripts": { "test": "tool && node --test" }, "devDependencies": { "tool": "file:../tool" } }
--- shop/levy.js
exports.levy = (amount) => amount * 2;
--- shop/levy.test.js
require("node:test")("doubles", () => require("node:assert").equal(require("./levy.js").levy(2), 4));"#,
    );
    let (mut install, path) = (Command::new("pnpm"), search_path(false));
    install.args(["install", "--offline", "--store-dir"]).arg(repo.beside("store"));
    ran::finish(install.current_dir(&repo.root).env("PATH", &path)).expect(0, "");
    repo.edit("shop/levy.js", "amount * 2", "amount + amount");
    let ran = ran::finish(repo.rtp("mutate").args(["--operators", "basic", "--control-runs", "1"]).env("PATH", &path));
    has(&format!("{}{}", ran.stdout, ran.stderr), &["1 mutant: 1 killed"]);
}

#[test]
#[ignore = "needs Node.js, Jest and Mocha"]
fn npm_tests_the_members_that_have_a_real_script() {
    let plain = "npm test --workspaces --if-present";
    assert!(!same(&workspace("npm", "", r#""test": "node --test""#), "", plain, &[]).passes);
    let placeholder = r#""test": "echo \"Error: no test specified\" && exit 1""#;
    let files = workspace("npm", placeholder, placeholder);
    gives(&same(&files, "", "npm test -w cli -w legacy -w gen -w docs", &[]), true, &MEMBERS);
}

#[test]
#[ignore = "needs Node.js and Jest"]
fn without_a_script_the_installed_or_the_named_runner_runs() {
    let files =
        |manifest: &str| format!("\n--- package.json\n{manifest}\n--- a.test.js\nit('runs', () => LOG('ran'));");
    gives(&same(&files(r#"{ "devDependencies": { "jest": "*" } }"#), "", "jest", &[]), true, &["ran"]);
    gives(&same(&files(r#"{ "scripts": { "test": "vitest" } }"#), "", "jest", &["--runner", "jest"]), true, &["ran"]);
    gives(&same(&files("{}"), "", "jest", &["--command", "jest"]), true, &["ran"]);
    let repo = project(&files("{}"));
    assert!(repo.test("").stderr.contains("found no test command"));
    has(&repo.test("--runner jest").expect(0, "npm exec --no -- jest").stdout, &["done 1 passed"]);
}

#[test]
#[ignore = "needs Node.js, Jest, Vitest and Mocha"]
fn a_watch_mode_runs_once() {
    for (runner, header) in
        [("jest --watchAll", ""), ("vitest watch", "VITEST"), ("node --test --watch", "NODE"), ("mocha -w", "")]
    {
        let repo = project(&with_scripts(&format!(r#""test": "{runner} unit/a.test.js""#), header));
        repo.test("").expect(0, "");
        assert_eq!(repo.take_log(), ["unit dev"], "{runner}");
    }
}

#[test]
#[ignore = "needs Node.js, Jest and Mocha"]
fn a_runner_that_a_test_starts_is_not_steered_and_the_users_options_stay() {
    let files = r#"
--- package.json
{ "scripts": { "test": "SCRIPT test/outer.test.js" } }
--- own.js
process.env.OWN = "loaded";
--- test/outer.test.js
HEADER
it("starts a failing suite", () => {
  const env = { ...process.env, NODE_TEST_CONTEXT: undefined, JEST_WORKER_ID: undefined };
  const { status } = require("node:child_process").spawnSync("node", ["--test", "inner.js"], { env });
  LOG(`${status} ${process.env.OWN} ${process.env.NODE_OPTIONS}`);
});
--- inner.js
NODE
it("fails", () => { throw new Error("on purpose"); });"#;
    for (script, header) in [("node --test", "NODE"), ("jest", ""), ("mocha --timeout 0", "")] {
        let repo = project(&files.replace("SCRIPT", script).replace("HEADER", header));
        let ran = ran::finish(repo.rtp("test").env("NODE_OPTIONS", "--require ./own.js")).expect(0, "");
        assert!(!ran.stdout.contains("inner.js"), "{}", ran.stdout);
        assert_eq!(repo.take_log(), ["1 loaded --require ./own.js"]);
    }
}
