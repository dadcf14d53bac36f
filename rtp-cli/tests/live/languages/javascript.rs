use std::path::Path;

use super::{Sample, mutates};
use crate::{Repo, has, ran};

const SHOP: &str = r#"
--- .gitignore
node_modules
--- package.json
{ "type": "TYPE", "scripts": { "test": "npm run unit", "unit": "CURRENCY=EUR SCRIPT" } }
--- src/money.js
function levy(amount) {
  return amount * 2;
}
EXPORT { levy };
--- test/cart.test.js
HEADER
describe("Cart", () => {
  describe("a::b [c] (d)", () => {
    it("is empty", () => assert.equal(process.env.CURRENCY, "EUR"));
  });
  it("repeats", () => {});
  it("repeats", () => {});
  it.skip("waits", () => {});
  for (const count of [1, 2]) {
    it(`holds ${count}`, () => {});
  }
});
--- test/tax.test.js
HEADER
IMPORT
it("doubles", () => {
  assert.equal(levy(2), 4);
});
it("is there", () => assert.ok(!process.argv.join().includes("--passWithNoTests")));
const unseen = it;
unseen("is not in the source", () => {});
--- test/post.test.js
HEADER
it("stamps", () => assert.ok(true));"#;

fn sample(script: &str, header: &str, crash: &'static str) -> Sample {
    let is_module = header.starts_with("import");
    let files = SHOP
        .replace("SCRIPT", script)
        .replace("HEADER", header)
        .replace("TYPE", if is_module { "module" } else { "commonjs" })
        .replace("EXPORT", if is_module { "export" } else { "module.exports =" })
        .replace(
            "IMPORT",
            if is_module {
                "import { levy } from '../src/money.js';"
            } else {
                "const { levy } = require('../src/money');"
            },
        );
    Sample {
        files,
        words: "",
        program: "node",
        tests: &[
            "test/cart.test.js::Cart::a::b [c] (d)::is empty",
            "test/cart.test.js::Cart::holds ${count}[Cart > holds 1]",
            "test/cart.test.js::Cart::holds ${count}[Cart > holds 2]",
            "test/cart.test.js::Cart::repeats",
            "test/cart.test.js::Cart::repeats #2",
            "test/cart.test.js::Cart::waits (skipped)",
            "test/post.test.js::stamps",
            "test/tax.test.js::doubles",
            "test/tax.test.js::is not in the source",
            "test/tax.test.js::is there",
        ],
        fault: ["src/money.js", "amount * 2", "amount * 3"],
        noticer: ("test/tax.test.js::doubles", 4),
        typo: ["test/post.test.js", "(true));", "(true);"],
        crash: (["test/post.test.js", "it(\"stamps\"", crash], "test/post.test.js"),
    }
}

/// The sample, with the runners that `npm ci` has installed for the reporters' own checks.
fn check(sample: &Sample) -> Repo {
    let repo = Repo::new(&sample.files);
    let installed = std::env::var_os("RTP_TEST_NODE_MODULES").map(Into::into);
    let installed =
        installed.unwrap_or(Path::new(env!("CARGO_MANIFEST_DIR")).join("../rtp-languages/reporters/node_modules"));
    #[cfg(unix)]
    std::os::unix::fs::symlink(installed, repo.root.join("node_modules")).unwrap();
    #[cfg(not(unix))]
    std::os::windows::fs::symlink_dir(installed, repo.root.join("node_modules")).unwrap();
    sample.check(&repo);
    mutates(&repo, ["src/money.js", "amount * 2", "amount + amount"], "1 mutant: 1 killed");
    repo
}

#[test]
#[ignore = "needs Node.js and Vitest"]
fn vitest() {
    let header = "import assert from 'node:assert'; import { describe, it } from 'vitest';";
    let repo = check(&sample("vitest run --coverage", header, "process.exit(7); it(\"stamps\""));
    // The runner's own settings decide what a test file is.
    repo.save("vitest.config.js", "export default { test: { include: ['src/*.check.js', 'test/post*'] } };");
    repo.save("src/odd.check.js", "import { it } from 'vitest'; it('is odd', () => {});");
    has(&repo.test("").expect(0, "").stdout, &["coverage is neither measured", "done 2 passed"]);
}

#[test]
#[ignore = "needs Node.js and Jest"]
fn jest() {
    check(&sample("jest --runInBand", "const assert = require('node:assert');", "process.exit(7); it(\"stamps\""));
}

#[test]
#[ignore = "needs Node.js"]
fn node_test() {
    let header = "import assert from 'node:assert'; import { describe, it } from 'node:test';";
    check(&sample("node --test", header, "process.exit(7); it(\"stamps\""));
}

#[test]
fn mocha_is_ranked_and_a_run_says_that_it_cannot_be() {
    let repo = Repo::new(&sample("mocha", "const assert = require('assert');", "").files);
    repo.edit("src/money.js", "* 2", "* 3");
    let ids = ran::finish(repo.rtp("rank").args(["--format", "ids"])).expect(0, "").stdout;
    assert!(ids.starts_with("test/tax.test.js::doubles\n"), "{ids}");
    repo.test("").expect(3, "rtp runs Vitest, Jest and node:test");
}

#[test]
#[ignore = "needs Node.js"]
fn the_script_is_followed_or_what_is_left_of_it_is_named() {
    let files = r#"
--- .gitignore
dist
--- package.json
{ "scripts": { "test": "export DB=${RTP_UNSET:-test} && npm run unit -- dist/*.js && node --test e2e",
  "unit": "URL=db/$DB node --test --test-timeout 5000 test/a.js" } }
--- test/a.js
require("node:test")("has its database", () => require("node:assert").equal(process.env.URL, "db/test"));
--- dist/built.js
require("node:test")("is ignored by git", () => {});"#;
    let repo = Repo::new(files);
    has(&repo.test("--strict").expect(3, "").stdout, &["also runs `node --test e2e`", "done 2 passed"]);
    repo.edit("package.json", "5000", "300");
    repo.edit("dist/built.js", "() => {}", "() => new Promise((done) => setTimeout(done, 20000))");
    has(&repo.test("").expect(1, "").stdout, &["FAILED dist/built.js"]);

    repo.edit("package.json", "URL=db/$DB", "dotenv -e .env.test --");
    repo.test("").expect(3, "uses `dotenv`, which rtp cannot follow");
    has(&ran::finish(repo.rtp("test").args(["--runner", "node"]).env("URL", "db/test")).stdout, &["done 1 passed"]);
}
