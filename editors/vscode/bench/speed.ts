/**
 * Measures the extension in real VS Code. RTP_BINARY names rtp, and VIRTUAL_ENV the project's environment.
 *
 *     npx tsx bench/speed.ts saves PROJECT FAULTS.jsonl
 *     npx tsx bench/speed.ts typing PROJECT FILE LINE
 *
 * `saves` takes the faults of `seeded_faults.py`, and makes each an edit. It times from the key that saves to the frame
 * that shows the failure in the status bar, and from the write of the file to that frame. Then it times `rtp watch` from
 * the write to the failure. Both have run the suite before, and the editor is closed while `rtp watch` runs.
 * `typing` gives the time from each key to the next frame, with the extension and without its server.
 * PROJECT is edited and put back, so give it a clone of its own.
 */

import { spawn } from "node:child_process";
import * as fs from "node:fs";
import * as path from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

import { Editor, REPOSITORY, scratch } from "../test/editor";

const RTP = process.env.RTP_BINARY ?? path.join(REPOSITORY, "target/release/rtp");
/** Milliseconds for an interpreter to import the project ahead of the next save. */
const SETTLE = 2000;

interface Edit {
  file: string;
  line: number;
  sound: string;
  faulty: string;
}

function quantile(values: number[], share: number): number {
  return Math.round(values.toSorted((a, b) => a - b)[Math.floor(share * (values.length - 1))] ?? NaN);
}

function readEdits(project: string, faults: string): Edit[] {
  return fs.readFileSync(faults, "utf8").trim().split("\n").map((text) => {
    const fault = JSON.parse(text) as { file: string; line: number; start: number; end: number; new: string };
    const sound = fs.readFileSync(path.join(project, fault.file), "utf8").split("\n")[fault.line - 1] ?? "";
    const bytes = Buffer.from(sound);
    const faulty = `${bytes.subarray(0, fault.start).toString()}${fault.new}${bytes.subarray(fault.end).toString()}`;
    return { file: fault.file, line: fault.line, sound, faulty };
  });
}

function open(project: string, rtp: string): Promise<Editor> {
  const env = { RTP_DIR: scratch(), PYTHONPATH: path.join(project, "src") };
  return Editor.open(project, { env, settings: { "rtp.path": rtp } });
}

async function timeEditor(project: string, edits: Edit[]): Promise<{ fromKey: number[]; fromWrite: number[] }> {
  const editor = await open(project, RTP);
  const times = { fromKey: [] as number[], fromWrite: [] as number[] };
  const passed = editor.status(/rtp: \d+ passed(, \d+ skipped)?\s*$/).locator(".codicon-pass");
  try {
    await editor.status(/rtp: \d+ tests/).click();
    await editor.command("Test: Start Continuous Run");
    for (const { file, line, sound, faulty } of edits) {
      await passed.waitFor();
      await editor.setLine(file, line, faulty);
      await sleep(SETTLE);
      const watched = editor.page.evaluate<[number, number]>(`new Promise((resolve) => {
        let pressed;
        addEventListener("keydown", () => (pressed = Date.now()), true);
        const bar = document.querySelector(".statusbar");
        new MutationObserver((_, observer) => {
          if (/rtp: .* failed/.test(bar.textContent)) {
            observer.disconnect();
            requestAnimationFrame(() => resolve([pressed, Date.now()]));
          }
        }).observe(bar, { subtree: true, childList: true, characterData: true });
      })`);
      await sleep(100);
      await editor.save();
      const [pressed, shown] = await watched;
      times.fromKey.push(shown - pressed);
      times.fromWrite.push(shown - fs.statSync(path.join(project, file)).mtimeMs);
      await editor.setLine(file, line, sound);
      await editor.save();
    }
    await passed.waitFor();
  } finally {
    await editor.close();
  }
  return times;
}

async function timeWatch(project: string, edits: Edit[]): Promise<number[]> {
  const env = { ...process.env, RTP_DIR: scratch(), PYTHONPATH: path.join(project, "src") };
  const watch = spawn(RTP, ["watch"], { cwd: project, env, stdio: ["ignore", "pipe", "ignore"] });
  const lines = createInterface(watch.stdout)[Symbol.asyncIterator]();
  const until = async (pattern: RegExp): Promise<void> => {
    for (let next = await lines.next(); !pattern.test(String(next.value)); next = await lines.next()) {
      if (next.done) {
        throw new Error("rtp watch has ended");
      }
    }
  };
  const times = [];
  for (const { file, line, faulty } of edits) {
    await until(/^done \d+ passed(, \d+ skipped)? in/);
    await sleep(SETTLE);
    const sound = fs.readFileSync(path.join(project, file), "utf8");
    const written = Date.now();
    fs.writeFileSync(path.join(project, file), sound.split("\n").with(line - 1, faulty).join("\n"));
    await until(/^FAILED/);
    times.push(Date.now() - written);
    await sleep(500);
    fs.writeFileSync(path.join(project, file), sound);
  }
  watch.kill();
  return times;
}

async function saves(project: string, faults: string): Promise<unknown> {
  const edits = readEdits(project, faults);
  const times = { ...(await timeEditor(project, edits)), watch: await timeWatch(project, edits) };
  return Object.entries(times).map(([name, all]) => ({ name, median: quantile(all, 0.5), all: all.map(Math.round) }));
}

/** Types in bursts, with pauses in which the tests are ranked. */
async function timeKeys(project: string, file: string, line: number, rtp: string): Promise<unknown> {
  const editor = await open(project, rtp);
  try {
    await editor.status(/rtp: (\d+ tests|not found)/).waitFor();
    await editor.command("Testing: Focus on Test Explorer View");
    await editor.goTo(file, line);
    await sleep(5000);
    await editor.page.evaluate(`globalThis.delays = [];
      addEventListener("keydown", ({ timeStamp }) =>
        requestAnimationFrame(() => setTimeout(() => delays.push(performance.now() - timeStamp))), true);`);
    for (let burst = 0; burst < 20; burst++) {
      await editor.page.keyboard.type(`    value_${burst} = 1\n`, { delay: 100 });
      await sleep(500 + 25 * burst);
    }
    const delays = await editor.page.evaluate<number[]>("delays");
    const status = await editor.status("rtp:").textContent();
    return { status, keys: delays.length, median: quantile(delays, 0.5), p95: quantile(delays, 0.95), most: quantile(delays, 1) };
  } finally {
    await editor.close();
  }
}

async function main([measure, folder = "", file = "", line = "1"]: string[]): Promise<void> {
  const project = path.resolve(folder);
  if (measure === "saves") {
    console.log(JSON.stringify(await saves(project, file)));
  } else {
    for (const rtp of [RTP, path.join(scratch(), "missing")]) {
      console.log(JSON.stringify(await timeKeys(project, file, Number(line), rtp)));
    }
  }
}

void main(process.argv.slice(2));
