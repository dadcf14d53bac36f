/** Real VS Code with the packaged extension: code-server, in Chromium. Both must be on PATH. */

import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import * as path from "node:path";
import { createInterface } from "node:readline";

import { type Browser, chromium, type Locator, type Page } from "playwright-core";
import which from "which";

export const REPOSITORY = path.resolve(__dirname, "../../..");
const PATIENCE = 90_000;

const SETTINGS = {
  "chat.disableAIFeatures": true,
  "editor.autoIndent": "none",
  "editor.stickyScroll.enabled": false,
  "editor.minimap.enabled": false,
  "files.autoSave": "off",
  "git.enabled": false,
  "security.workspace.trust.enabled": false,
  "testing.automaticallyOpenTestResults": "neverOpen",
  "window.autoDetectColorScheme": true,
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
  "workbench.tips.enabled": false,
};

export interface Options {
  settings?: Record<string, unknown>;
  env?: Record<string, string>;
  /** Folders of further extensions. */
  extensions?: string[];
}

const TEMPORARY = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), "editor-")));
process.once("exit", () => fs.rmSync(TEMPORARY, { recursive: true, force: true }));

/** A new folder, which goes when the process ends. */
export function scratch(): string {
  return fs.mkdtempSync(`${TEMPORARY}/`);
}

export class Editor {
  private constructor(
    readonly page: Page,
    private readonly browser: Browser,
    private readonly server: ChildProcess,
  ) {}

  /** `target` is a folder or a `.code-workspace` file. */
  static async open(target: string, { settings, env, extensions = [] }: Options = {}): Promise<Editor> {
    const home = scratch();
    fs.mkdirSync(path.join(home, "User"));
    fs.writeFileSync(path.join(home, "User/settings.json"), JSON.stringify({ ...SETTINGS, ...settings }));
    for (const folder of extensions) {
      fs.cpSync(folder, path.join(home, "extensions", path.basename(folder)), { recursive: true });
    }
    const password = randomUUID();
    const program = which.sync("code-server");
    // conda-forge's script takes the first `node`, and needs the one beside it.
    const PATH = `${path.dirname(program)}:${env?.PATH ?? process.env.PATH}`;
    // As when it is started from a terminal, it then keeps these variables and asks no login shell.
    const variables = { ...process.env, VSCODE_CLI: "1", PASSWORD: password, EXTENSIONS_GALLERY: "{}", ...env, PATH };
    const flags = [`--config=${home}/config.yaml`, `--user-data-dir=${home}`, `--extensions-dir=${home}/extensions`];
    execFileSync(program, [...flags, "--install-extension", path.join(__dirname, "../dist/rtp.vsix")], { env: variables });

    flags.push("--bind-addr=127.0.0.1:0", "--disable-telemetry", "--disable-update-check", "--disable-proxy");
    const server = spawn(program, flags, { env: variables, stdio: ["ignore", "pipe", "ignore"], detached: true });
    const browser = await chromium.launch({ executablePath: which.sync("chromium") });
    const page = await browser.newPage({ viewport: { width: 1200, height: 660 } });
    const editor = new Editor(page, browser, server);
    try {
      const address = await listeningAddress(server);
      page.setDefaultTimeout(PATIENCE);
      await page.request.post(`${address}login`, { form: { password } });
      await page.goto(`${address}?${target.endsWith(".code-workspace") ? "workspace" : "folder"}=${encodeURIComponent(target)}`);
      await page.locator(".explorer-folders-view .monaco-list-row").first().waitFor();
    } catch (error) {
      await editor.close();
      throw error;
    }
    return editor;
  }

  async close(): Promise<void> {
    await this.browser.close();
    if (this.server.pid !== undefined && this.server.exitCode === null) {
      process.kill(-this.server.pid, "SIGKILL");
      await once(this.server, "exit");
    }
  }

  /** The process ids of the servers that the extension has started. */
  servers(): number[] {
    const listed = execFileSync("ps", ["-e", "-o", "pid=,pgid=,args="], { encoding: "utf8" }).split("\n");
    const rows = listed.map((line) => line.trim().split(/ +/));
    return rows.filter(([, group, , word]) => Number(group) === this.server.pid && word === "lsp").map(([pid]) => Number(pid));
  }

  private async pick(text: string, shown: string): Promise<void> {
    await this.page.keyboard.press("F1");
    await this.page.locator(".quick-input-box input").fill(text);
    await this.page.locator(".quick-input-list .monaco-list-row", { hasText: shown }).first().click();
  }

  command(title: string): Promise<void> {
    return this.pick(`>${title}`, title);
  }

  /** Opens a file, with the cursor at the start of a line. */
  async goTo(file: string, line: number): Promise<void> {
    await this.pick(`${file}:${line}`, path.basename(file));
    await this.page.locator(".tab.active", { hasText: path.basename(file) }).waitFor();
    await this.page.locator(".statusbar-item", { hasText: `Ln ${line}, Col 1` }).waitFor();
  }

  /** Replaces a whole line, and does not save. */
  async setLine(file: string, line: number, text: string): Promise<void> {
    await this.goTo(file, line);
    await this.page.keyboard.press("Shift+End");
    await this.page.keyboard.insertText(text);
    await this.page.keyboard.press("Escape");
  }

  save(): Promise<void> {
    return this.page.keyboard.press("Control+s");
  }

  status(text: string | RegExp): Locator {
    return this.page.locator(".statusbar-item", { hasText: text });
  }

  /** A row of the Testing view. */
  row(text: string | RegExp): Locator {
    return this.page.locator(".test-explorer .monaco-list-row", { hasText: text });
  }

  /** Waits until the Testing view has a test at this place, from 0. */
  async expectAt(place: number, name: string): Promise<void> {
    await this.row(name).and(this.page.locator(`[data-index="${place}"]`)).waitFor();
  }

  /** A line of the open file, as it is drawn. */
  line(text: string): Locator {
    return this.page.locator(".editor-instance .view-line", { hasText: text }).first();
  }

  /** Waits until an extension has written `remark` after a line. Such text is drawn by a style. */
  async expectRemark(line: string, remark: string): Promise<void> {
    await this.page.waitForFunction(
      ([line, remark]) =>
        [...document.querySelectorAll(".view-line")]
          .filter((drawn) => drawn.textContent.replaceAll("\u00a0", " ").includes(line))
          .flatMap((drawn) => [...drawn.querySelectorAll("span")])
          .some((span) => getComputedStyle(span, "::after").content.includes(remark)),
      [line, remark] as const,
    );
  }
}

function listeningAddress(server: ChildProcess): Promise<string> {
  return new Promise((resolve, reject) => {
    server.once("exit", () => reject(new Error("code-server has ended")));
    if (server.stdout !== null) {
      createInterface(server.stdout).on("line", (line) => {
        const address = /HTTP server listening on (\S+)/.exec(line)?.[1];
        if (address !== undefined) {
          resolve(address);
        }
      });
    }
  });
}
