/**
 * The packaged extension, as a user drives it. RTP_BINARY names rtp, and RTP_TEST_PYTHON an interpreter with pytest and
 * debugpy. With SCREENSHOTS naming a folder, the README's pictures are written there.
 */

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import * as path from "node:path";
import { test, type TestContext } from "node:test";

import { Editor, type Options, REPOSITORY, scratch } from "./editor";

const RTP = process.env.RTP_BINARY ?? path.join(REPOSITORY, "target/debug/rtp");
const PYTHON = process.env.RTP_TEST_PYTHON ?? path.join(REPOSITORY, ".venv/bin/python");
const SOUND = "        cost += cost // 2";
const BROKEN = "        cost += cost // 3";

/** The sample, in a repository of its own whose last commit changes nothing. */
function sample(name = "bookshop"): string {
  const root = path.join(scratch(), name);
  const isLeftover = (file: string) => [".rtp", "__pycache__", ".pytest_cache"].includes(path.basename(file));
  fs.cpSync(path.join(REPOSITORY, "examples/bookshop"), root, { recursive: true, filter: (file) => !isLeftover(file) });
  fs.writeFileSync(path.join(root, ".gitignore"), "__pycache__/\n.vscode/\n");
  const git = "git -c user.name=test -c user.email=test@example.invalid";
  execFileSync("sh", ["-c", `git init -q && git add . && ${git} commit -qm Sample && ${git} commit -qm None --allow-empty`], { cwd: root });
  return root;
}

/** An environment's `bin` folder with `rtp`, and with `python` that logs each start to the file `started`. */
function environment(): { bin: string; python: string; hasStarted: () => boolean } {
  const bin = path.join(scratch(), "bin");
  fs.mkdirSync(bin);
  fs.symlinkSync(RTP, path.join(bin, "rtp"));
  const python = path.join(bin, "python");
  fs.writeFileSync(python, `#!/bin/sh\ntouch '${bin}/started'\nexec '${PYTHON}' "$@"\n`, { mode: 0o755 });
  return { bin, python, hasStarted: () => fs.existsSync(path.join(bin, "started")) };
}

/** As in a shell whose active environment has rtp and pytest. */
function activated(): Record<string, string> {
  const { bin } = environment();
  return { PATH: `${bin}:${process.env.PATH}`, VIRTUAL_ENV: path.dirname(bin) };
}

async function open(t: TestContext, target: string, options: Options): Promise<Editor> {
  const env = { PYTEST_DISABLE_PLUGIN_AUTOLOAD: "1", ...options.env };
  const editor = await Editor.open(target, { ...options, env });
  t.after(async () => {
    if (process.env.SCREENSHOTS !== undefined) {
      await editor.page.screenshot({ path: path.join(process.env.SCREENSHOTS, `last-${t.name.split(" ").slice(0, 2).join("-")}.png`) });
    }
    await editor.close();
  });
  return editor;
}

async function screenshots({ page }: Editor): Promise<void> {
  const folder = process.env.SCREENSHOTS;
  // A wider side bar has room for the reasons.
  await page.mouse.move(348, 400);
  await page.mouse.down();
  await page.mouse.move(560, 400, { steps: 3 });
  await page.mouse.up();
  await page.mouse.move(900, 600);
  for (const colorScheme of folder === undefined ? [] : (["dark", "light"] as const)) {
    await page.emulateMedia({ colorScheme });
    await page.locator(colorScheme === "dark" ? ".monaco-workbench.vs-dark" : ".monaco-workbench.vs").waitFor();
    await page.waitForTimeout(1500);
    await page.screenshot({ path: `${folder}/vscode-${colorScheme}.png` });
  }
}

void test("a fault is ranked while it is typed, shown at its line after the save, and gone once repaired", async (t) => {
  const editor = await open(t, sample(), { env: activated() });
  const { page } = editor;
  await editor.status("rtp: 25 tests").click();
  await editor.expectAt(0, "test_a_new_cart_costs_nothing");
  await editor.command("Test: Start Continuous Run");
  await editor.status(/rtp: 31 passed\s*$/).waitFor();

  await editor.setLine("shop/shipping.py", 17, BROKEN);
  await editor.expectAt(0, "test_heavy_parcels_cost_more");
  await editor.row(/test_heavy_parcels_cost_more.*uses shipping_cost/).waitFor();
  await page.locator(".codelens-decoration", { hasText: "Run test_heavy_parcels_cost_more" }).waitFor();

  await editor.save();
  await editor.status("rtp: 30 passed, 1 failed").waitFor();

  await editor.row("test_heavy_parcels_cost_more").click();
  await page.locator(".tab.active", { hasText: "test_shipping.py" }).waitFor();
  const [assertion, badge] = [editor.line('"FR") == 1035'), page.locator(".test-error-content-widget", { hasText: "920 != 1035" })];
  const [line, remark] = [await assertion.boundingBox(), await badge.boundingBox()];
  assert.ok(line && remark && Math.abs(line.y - remark.y) < line.height / 2);
  const diff = page.locator(".test-output-peek .monaco-diff-editor");
  await diff.locator(".original .view-line", { hasText: "1035" }).waitFor();
  await diff.locator(".modified .view-line", { hasText: "920" }).waitFor();
  await screenshots(editor);

  await editor.setLine("shop/shipping.py", 17, "        cost = cost * 3 // 2");
  await editor.save();
  await editor.status(/rtp: 31 passed\s*$/).waitFor();
  await editor.row("test_heavy_parcels_cost_more").locator(".codicon-testing-passed-icon").waitFor();
  await page.locator('.statusbar-item [aria-label^="No Problems"]').waitFor();
});

void test("lenses, hovers, gaps, mutants and cancelling", async (t) => {
  const root = sample();
  const editor = await open(t, root, { env: activated() });
  const { page } = editor;
  await editor.setLine("shop/shipping.py", 17, `${SOUND}\n    if cost > 9000:\n        cost = 9000`);
  await editor.save();
  await page.locator(".codelens-decoration a", { hasText: "Run test_" }).click();
  await editor.status(/rtp: \d+ passed, 15 not run/).waitFor();

  await editor.line("def shipping_cost").getByText("shipping_cost").hover();
  await page.locator(".monaco-hover", { hasText: "tests/test_shipping.py" }).waitFor();

  await editor.command("rtp: Run All Tests and Record Their Lines");
  await editor.expectRemark("cost = 9000", "no recorded test runs this changed line");
  await editor.status(/rtp: 31 passed\s*$/).waitFor();
  await editor.command("rtp: Try the Change's Mutants");
  await editor.expectRemark("if cost > 9000", "no test fails if");

  fs.writeFileSync(path.join(root, "tests/test_slow.py"), "import time\n\ndef test_slow():\n    time.sleep(600)\n");
  await editor.command("Testing: Focus on Test Explorer View");
  await editor.row("test_slow").waitFor();
  await editor.command("Test: Run All Tests");
  await editor.row("test_slow").locator(".codicon-loading").waitFor();
  await editor.command("Test: Cancel Test Run");
  await editor.status(/rtp: cancelled: .* not run/).waitFor();
});

void test("the chosen interpreter runs and debugs the tests, with the rtp beside it", async (t) => {
  const [chosen, other] = [environment(), environment()];
  const env = { CHOSEN_PYTHON: chosen.python, OTHER_PYTHON: other.python };
  const root = sample();
  fs.mkdirSync(path.join(root, ".vscode"));
  fs.writeFileSync(path.join(root, ".vscode/settings.json"), JSON.stringify({ "python.testing.pytestArgs": ["-v", "tests"] }));
  const editor = await open(t, root, { env, extensions: [path.join(__dirname, "python-stand-in")] });
  await editor.status("rtp: 25 tests").click();
  assert.equal(chosen.hasStarted(), false);
  await editor.command("Test: Run All Tests");
  await editor.status("rtp: 31 passed").waitFor();
  assert.deepEqual([chosen.hasStarted(), other.hasStarted()], [true, false]);

  await editor.command("Choose the Other Interpreter");
  await editor.status("rtp: 25 tests").waitFor();
  await editor.command("Test: Run All Tests");
  await editor.status("rtp: 31 passed").waitFor();
  assert.equal(other.hasStarted(), true);

  await editor.goTo("tests/test_cart.py", 7);
  await editor.page.keyboard.press("F9");
  await editor.row("test_a_new_cart_costs_nothing").hover();
  await editor.row("test_a_new_cart_costs_nothing").getByRole("button", { name: "Debug Test" }).click();
  await editor.page.locator(".debug-call-stack .monaco-list-row", { hasText: "test_a_new_cart_costs_nothing" }).waitFor();
  await editor.page.keyboard.press("F5");
  await editor.page.locator(".repl", { hasText: /= 1 passed in/ }).waitFor();
});

void test("each folder has a server, and one that crashes starts again", async (t) => {
  const [first, second] = [sample("first shöp"), sample("second [old]")];
  fs.rmSync(path.join(second, "tests/test_cart.py"));
  const workspace = path.join(scratch(), "both.code-workspace");
  fs.writeFileSync(workspace, JSON.stringify({ folders: [{ path: first }, { path: second }] }));
  const editor = await open(t, workspace, { env: activated() });
  await editor.status("rtp (first shöp): 25 tests").waitFor();
  await editor.status(/rtp \(second \[old\]\): \d+ tests/).waitFor();

  const before = editor.servers();
  assert.equal(before.length, 2);
  before.forEach((pid) => process.kill(pid, "SIGKILL"));
  await editor.status("rtp (first shöp): restarted after a crash").click();
  await editor.page.locator(".panel .view-line", { hasText: "Server will restart" }).waitFor();

  await editor.setLine(path.join(second, "shop/shipping.py"), 17, BROKEN);
  await editor.save();
  await editor.page.locator(".codelens-decoration a", { hasText: "Run test_" }).click();
  await editor.status(/rtp \(second \[old\]\): \d+ passed, 1 failed/).waitFor();
  assert.equal(await editor.status(/first shöp.*passed/).count(), 0);
  assert.equal(editor.servers().filter((pid) => !before.includes(pid)).length, 2);
});

void test("nothing starts before the workspace is trusted, and a missing rtp is explained", async (t) => {
  const root = sample();
  const started = path.join(root, "started");
  fs.mkdirSync(path.join(root, ".vscode"));
  fs.writeFileSync(path.join(root, ".vscode/settings.json"), JSON.stringify({ "rtp.path": "tools/rtp" }));
  fs.mkdirSync(path.join(root, "tools"));
  const script = `#!/bin/sh\ntouch '${started}'\nexec '${RTP}' "$@"\n`;
  fs.writeFileSync(path.join(root, "tools/rtp"), script, { mode: 0o755 });
  const settings = { "security.workspace.trust.enabled": true, "security.workspace.trust.startupPrompt": "never" };
  const editor = await open(t, root, { settings });
  await editor.status("Restricted Mode").waitFor();
  await editor.goTo("shop/shipping.py", 17);
  await editor.page.waitForTimeout(3000);
  assert.equal(fs.existsSync(started), false);

  await editor.command("Workspaces: Manage Workspace Trust");
  await editor.page.locator(".workspace-trust-editor .monaco-button", { hasText: /^Trust/ }).first().click();
  await editor.status("rtp: 25 tests").waitFor();
  assert.equal(fs.existsSync(started), true);

  fs.writeFileSync(path.join(root, ".vscode/settings.json"), JSON.stringify({ "rtp.path": "tools/gone" }));
  await editor.page.locator(".notification-toast", { hasText: "pip install ." }).waitFor();
  await editor.status("rtp: not found").waitFor();
});
