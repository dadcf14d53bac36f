//! Seeded combinations of runners, wrappers, workspaces, filters, set-up hooks and tests that depend on their order.

use super::{project, search_path};
use crate::differential::compare_with;
use crate::outcomes;

struct Runner {
    command: &'static str,
    header: &'static str,
    set_up: &'static str,
    filter: &'static str,
}

const RUNNERS: [Runner; 3] = [
    Runner { command: "jest", header: "", set_up: "--setupFiles=./setup.cjs", filter: "--testNamePattern=kept" },
    Runner { command: "vitest run", header: "VITEST", set_up: "--config=setup.mjs", filter: "--testNamePattern=kept" },
    Runner {
        command: "node --test",
        header: "NODE",
        set_up: "--require=./setup.cjs",
        filter: "--test-name-pattern=kept",
    },
];

const PACKAGE: &str = r#"
--- DIR/package.json
{ "name": "shop", "scripts": { "test": "SCRIPT", "unit": "COMMAND" } }
--- DIR/test.sh
PORT=2 COMMAND
--- DIR/setup.cjs
process.env.DB = "scratch";
--- DIR/setup.mjs
export default { test: { setupFiles: "./setup.cjs" } };
--- DIR/levy.js
exports.levy = (amount) => amount * 2;
--- DIR/cart.test.js
HEADER
it("kept cart", () => LOG(`cart ${process.env.DB} ${process.env.PORT}`));
it("live", () => LOG("live"));
--- DIR/tax.test.js
HEADER
const { levy } = require("./levy.js");
let amount;
it("kept first", () => { LOG("first"); amount = 2; });
it("kept second", () => { LOG("second"); require("node:assert").equal(levy(amount), 4); });"#;

/// Picks by a linear congruential generator, so that a seed means the same everywhere.
struct Dice(u64);

impl Dice {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        choices[(self.0 >> 33) as usize % choices.len()]
    }
}

#[test]
#[ignore = "needs Node.js, pnpm, Jest and Vitest"]
fn seeded_projects_do_what_their_command_does() {
    let seeds = std::env::var("RTP_TEST_SEEDS").map_or(9, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let (runner, mut dice) = (&RUNNERS[seed % RUNNERS.len()], Dice(seed as u64));
        let command = [runner.command, dice.pick(&["", runner.set_up]), dice.pick(&["", runner.filter])].join(" ");
        let script = dice.pick(&[
            "COMMAND",
            "PORT=1 npm run unit",
            "sh test.sh",
            "NODE_OPTIONS=--no-warnings COMMAND",
            "COMMAND && echo built > out.txt",
            "COMMAND && exit 4",
        ]);
        let (root, plain) = dice.pick(&[
            ("", "npm test"),
            ("\n--- package.json\n{ \"workspaces\": [\"docs\"] }", "npm test --workspaces"),
            ("\n--- package.json\n{}\n--- pnpm-workspace.yaml\npackages:\n  - docs", "pnpm -r test"),
        ]);
        let (folder, edit) =
            (if root.is_empty() { "" } else { "docs/" }, dice.pick(&["amount + amount", "amount * 3"]));
        let package = PACKAGE.replace("SCRIPT", script).replace("COMMAND", &command).replace("HEADER", runner.header);
        let make = || {
            let repo = project(&format!("{root}{}", package.replace("DIR/", folder)));
            repo.edit(&format!("{folder}levy.js"), "amount * 2", edit);
            repo
        };
        println!("seed {seed}: {plain}, {script}, {command}, {edit}");
        let both = compare_with(make, "", plain, &[], &[("PATH", &search_path(false))]);
        assert_eq!(both.passes, edit == "amount + amount" && !script.ends_with("exit 4"));
        let ran = outcomes(&both.events).into_iter().filter(|(_, outcome)| *outcome != "skipped");
        assert_eq!(ran.count(), both.log.len());
    }
}
