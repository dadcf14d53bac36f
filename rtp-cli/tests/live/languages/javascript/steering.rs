//! What the hook does inside a runner: it orders files, skips by name, stops, and leaves snapshots alone.

use super::super::failed_ids;
use super::{project, search_path};
use crate::{Repo, common, has, outcomes, ran};

/// Scripts, each with the first line of its test files.
const RUNNERS: [(&str, &str); 3] = [("jest", ""), ("vitest run", "VITEST"), ("node --test", "NODE")];

const POST: &str = r#"
--- package.json
{ "scripts": { "test": "SCRIPT" } }
--- postage.js
exports.postage = (grams) => grams / 100 + 4;
--- a.test.js
HEADER
const loaded = require("node:fs").appendFileSync(process.env.OUTSIDE + "/log", "a loaded\n");
function helper() { LOG("a works"); }
it("works", () => helper());
it("labels a long parcel with a title that makes this the largest file, which the runners would start first", () => {});
--- m.test.js
HEADER
const unseen = it;
it("works", () => LOG("m works"));
function declare() { unseen("is unknown", () => LOG("m unknown")); }
declare();
--- z.test.js
HEADER
const { postage } = require("./postage.js");
it("works", () => { LOG("z works"); require("node:assert").equal(postage(300), 7); });
it("(idles) $1.*", () => LOG("z idles"));"#;

fn faulty(script: &str, header: &str) -> Repo {
    let repo = project(&POST.replace("SCRIPT", script).replace("HEADER", header));
    repo.edit("postage.js", "+ 4", "+ 5");
    repo
}

#[test]
#[ignore = "needs Node.js, Jest and Vitest"]
fn the_best_file_is_first_and_a_failure_stops_the_run() {
    for (script, header) in RUNNERS {
        let repo = faulty(script, header);
        repo.test("-x -j 1").expect(1, "");
        let log = repo.take_log();
        assert!(log[0] == "z works" && !log.contains(&"m works".to_owned()), "{script}: {log:?}");
    }
}

#[test]
#[ignore = "needs Node.js, Jest and Vitest"]
fn a_limit_skips_by_file_and_name_and_loses_no_unknown_test() {
    for (script, header) in RUNNERS.into_iter().chain([("jest --no-cache --workerIdleMemoryLimit=1GB", "")]) {
        let repo = faulty(script, header);
        let events = repo.events("--top 1 -j 2");
        let (mut log, mut ran) = (repo.take_log(), outcomes(&events));
        log.sort();
        ran.sort();
        assert_eq!(log, ["m unknown", "z works"], "{script}");
        assert_eq!(ran, [("m.test.js::is unknown", "passed"), ("z.test.js::works", "failed")], "{script}");
    }
}

#[test]
#[ignore = "needs Node.js, Jest and Vitest"]
fn an_order_that_the_project_relies_on_is_kept() {
    let sequencer = "module.exports = class { sort(all) { return all.sort((a, b) => a.path.localeCompare(b.path)); } \
                     cacheResults() {} };";
    for (script, header) in [
        ("jest -i --testSequencer ./by-name.js", ""),
        ("vitest run --no-isolate --no-file-parallelism", "VITEST"),
        ("node --test --test-concurrency 1", "NODE"),
    ] {
        let repo = faulty(script, header);
        repo.save("by-name.js", sequencer);
        repo.edit("a.test.js", "it(\"works\"", &format!("/*{}*/ it(\"works\"", " ".repeat(500)));
        repo.git("commit -qm longer a.test.js");
        assert_eq!(outcomes(&repo.events("-j 2")).len(), 6);
        assert_eq!(repo.take_log()[..2], ["a loaded", "a works"], "{script}");
    }
}

#[test]
#[ignore = "needs Node.js, Jest and Vitest"]
fn files_run_side_by_side_if_the_user_says() {
    let meets = |own: &str, other: &str| {
        format!(
            r#"
--- {own}.test.js
HEADER
it("meets", async () => {{
  const fs = require("node:fs");
  fs.writeFileSync(process.env.OUTSIDE + "/{own}", "");
  while (!fs.existsSync(process.env.OUTSIDE + "/{other}")) await new Promise((done) => setTimeout(done, 10));
}});"#
        )
    };
    let files = format!(
        "\n--- package.json\n{{ \"scripts\": {{ \"test\": \"SCRIPT\" }} }}{}{}",
        meets("a", "b"),
        meets("b", "a")
    );
    for (script, header) in [("jest --testTimeout=60000", ""), ("vitest run --testTimeout=60000", "VITEST"), RUNNERS[2]]
    {
        let repo = project(&files.replace("SCRIPT", script).replace("HEADER", header));
        has(&repo.test("-j 2 --timeout 60s").expect(0, "").stdout, &["done 2 passed"]);
    }
}

#[test]
#[ignore = "needs Node.js 24, Jest and Vitest"]
fn a_limit_prunes_no_snapshot() {
    let files = r#"
--- package.json
{ "scripts": { "test": "SCRIPT" } }
--- a.test.js
HEADER
it("one", MATCH);
it("two", MATCH);
--- b.test.js
HEADER
it("three", MATCH);"#;
    let expects = "() => expect('x').toMatchSnapshot()";
    for (script, header, matches) in [
        ("jest -u", "", expects),
        ("vitest run -u", "VITEST", expects),
        ("node --test --test-update-snapshots", "NODE", "(t) => t.assert.snapshot('x')"),
    ] {
        let repo = project(&files.replace("SCRIPT", script).replace("HEADER", header).replace("MATCH", matches));
        let test =
            |words: &[&str]| ran::finish(repo.rtp("test").args(words).env("PATH", search_path(true))).expect(0, "");
        test(&[]);
        assert!(common::git(&repo.root, &["status", "--porcelain"]).contains("snapshot"));
        repo.commit();
        test(&["--top", "1"]);
        assert_eq!(common::git(&repo.root, &["status", "--porcelain"]), "", "{script}");
    }
}

#[test]
#[ignore = "needs Node.js and Vitest"]
fn a_wrapped_test_is_ranked_and_a_title_is_reported_whole() {
    let files = r#"
--- package.json
{ "scripts": { "test": "vitest run" } }
--- postage.js
export const postage = (grams) => grams / 100 + 4;
--- ip.test.js
VITEST
it("compresses ::1 to loopback", () => {});
--- kit.js
import { it as plain } from "vitest";
export const it = { inShop: (title, body) => plain(title, () => body({ grams: 300 })) };
--- parcel.test.js
import { expect } from "vitest";
import { it } from "./kit.js";
import { postage } from "./postage.js";
it.inShop("a parcel costs 7", ({ grams }) => expect(postage(grams)).toBe(7));"#;
    let repo = project(files);
    repo.edit("postage.js", "+ 4", "+ 5");
    let ids = ran::finish(repo.rtp("rank").args(["--format", "ids"])).expect(0, "").stdout;
    assert!(ids.starts_with("parcel.test.js::a parcel costs 7\n"), "{ids}");
    repo.test("--junit out.xml").expect(1, "");
    has(&repo.read("out.xml"), &[r#"name="compresses ::1 to loopback""#]);
}

#[test]
#[ignore = "needs Node.js, Jest and Vitest"]
fn a_test_that_hangs_is_named_and_the_others_still_run() {
    let files = r#"
--- package.json
{ "scripts": { "test": "SCRIPT" } }
--- a.test.js
HEADER
it("hangs", () => { for (;;); });
--- b.test.js
HEADER
it("ends", () => {});"#;
    for (script, header) in RUNNERS {
        let events = project(&files.replace("SCRIPT", script).replace("HEADER", header)).events("--timeout 6s -j 1");
        // Vitest may not have sent the name of the test before it hangs.
        let blamed = failed_ids(&events);
        assert!(blamed == ["a.test.js::hangs"] || (header == "VITEST" && blamed == ["a.test.js"]), "{events:#?}");
        assert!(outcomes(&events).contains(&("b.test.js::ends", "passed")), "{events:#?}");
    }
}
