/** Shows the events of one run as a `TestRun`. */

import * as vscode from "vscode";

import type { Ended, Failure, Outcome } from "./protocol";
import { type TestList, toLocation } from "./testList";

/** One fault can fail thousands of tests. Beyond this many, those that are not listed are only counted. */
const MOST_FAILURES_ADDED = 200;

/** Such as "3 passed, 1 failed, 20 not run". It never leaves out the tests that did not run. */
export function summaryOf({ ending, error, passed = 0, failed, skipped, notRun }: Ended): string {
  const others = Object.entries({ failed, skipped, "not run": notRun }).filter(([, count]) => count);
  const counts = [`${passed} passed`, ...others.map(([what, count]) => `${count} ${what}`)].join(", ");
  return error !== null ? `stopped: ${counts}` : ending === "cancelled" ? `cancelled: ${counts}` : counts;
}

export class Results {
  passed = 0;
  failed = 0;
  private readonly messages = new Map<string, vscode.TestMessage[]>();
  /** The functions and files with a failure in this run. */
  private readonly failing = new Set<string>();

  constructor(
    private readonly run: vscode.TestRun,
    private readonly list: TestList,
    private readonly root: vscode.Uri,
  ) {}

  output(text: string, item?: vscode.TestItem): void {
    this.run.appendOutput(text.replace(/\r?\n/g, "\r\n"), undefined, item);
  }

  running(id: string): void {
    const item = this.list.itemFor(id, id);
    if (item !== undefined && !this.messages.has(id)) {
      this.run.started(item);
    }
  }

  failure(failure: Failure): void {
    const { id, test, expected, actual } = failure;
    this.failed += this.messages.has(id) ? 0 : 1;
    if (this.failed <= MOST_FAILURES_ADDED) {
      this.list.add(test, this.root);
    }
    const message =
      expected !== null && actual !== null
        ? vscode.TestMessage.diff(failure.message, expected, actual)
        : new vscode.TestMessage(failure.message);
    message.location = failure.location ? toLocation(failure.location) : undefined;
    message.stackTrace = failure.frames.toReversed().map((frame) => {
      const { uri, range } = toLocation(frame);
      return new vscode.TestMessageStackFrame(vscode.workspace.asRelativePath(uri), uri, range.start);
    });
    this.messages.set(id, [...(this.messages.get(id) ?? []), message]);

    const item = this.list.itemFor(id, test.id);
    this.output(`FAILED ${id}\n${failure.details}\n\n`, item);
    if (item !== undefined) {
      this.failing.add(test.id);
      this.list.failing.add(test.id);
      this.run.failed(item, message);
    }
  }

  outcome({ id, function: functionId, outcome, seconds }: Outcome): void {
    this.passed += outcome === "passed" ? 1 : 0;
    if (!this.failing.has(functionId)) {
      this.list.failing.delete(functionId);
    }
    const item = this.list.itemFor(id, functionId);
    if (item === undefined) {
      return;
    } else if (outcome === "passed") {
      this.run.passed(item, 1000 * seconds);
    } else if (outcome === "skipped") {
      this.run.skipped(item);
    } else {
      // Its messages came with the failure.
      this.run.failed(item, [], 1000 * seconds);
    }
  }

  end(ended: Ended): void {
    if (ended.ending === "complete" && ended.notRun === 0) {
      // What was renamed, and a file that can be collected again, have no outcome that would clear them.
      [...this.list.failing].filter((id) => !this.failing.has(id)).forEach((id) => this.list.failing.delete(id));
    }
    const lines = [ended.error, ...(ended.caveats ?? []), summaryOf(ended)].filter((line) => line !== null);
    this.output(`${lines.join("\n")}\n`);
    this.run.end();
  }
}
