/** One folder's tests in the Testing view: the best for the current change, and any other that has failed. */

import * as vscode from "vscode";
import type { Location } from "vscode-languageclient/node";

import type { Ranking, Test } from "./protocol";

/** Marks the tests that the Python debugger can run. */
export const PYTHON = new vscode.TestTag("python");

const REASONS_SHOWN = 2;

export function toLocation({ uri, range: { start, end } }: Location): vscode.Location {
  return new vscode.Location(vscode.Uri.parse(uri), new vscode.Range(start.line, start.character, end.line, end.character));
}

export class TestList {
  /** The functions and files that failed when they last ran. */
  readonly failing = new Set<string>();

  constructor(private readonly controller: vscode.TestController) {}

  get items(): vscode.TestItem[] {
    const items = [...this.controller.items].map(([, item]) => item);
    return items.sort((a, b) => (a.sortText ?? "").localeCompare(b.sortText ?? ""));
  }

  /** `keepsOthers` is for while a run may still report on what is listed. */
  show(ranking: Ranking, root: vscode.Uri, keepsOthers: boolean): void {
    const [before, ranked] = [this.items, new Set<string>()];
    for (const [place, test] of ranking.tests.entries()) {
      const item = this.add(test, root);
      item.sortText = String(place + 1).padStart(4, "0");
      item.description = test.reasons.slice(0, REASONS_SHOWN).join("; ") || test.path;
      ranked.add(test.id);
    }
    for (const item of this.items.filter(({ id }) => !ranked.has(id))) {
      if (keepsOthers || this.failing.has(item.id)) {
        item.sortText = "9999";
        item.description = `not among the best ${ranking.tests.length}`;
      } else {
        this.controller.items.delete(item.id);
      }
    }
    // VS Code sorts its top level again only when an item comes or goes.
    const after = this.items;
    const last = after.at(-1);
    if (last !== undefined && after.some((item, place) => item !== before[place])) {
      this.controller.items.delete(last.id);
      this.controller.items.add(last);
    }
  }

  /** The test's item, which is made if it is not listed. */
  add(test: Test, root: vscode.Uri): vscode.TestItem {
    const location = test.location && toLocation(test.location);
    let item = this.controller.items.get(test.id);
    if (item === undefined) {
      // VS Code sorts the items that have the same URI by line, whatever their `sortText` says.
      const uri = (location?.uri ?? vscode.Uri.joinPath(root, test.path)).with({ fragment: test.id });
      item = this.controller.createTestItem(test.id, test.names.join(" › ") || test.path, uri);
      item.tags = test.path.endsWith(".py") ? [PYTHON] : [];
      item.sortText = "0000";
      this.controller.items.add(item);
    }
    item.range = location?.range;
    return item;
  }

  /** The item for a result, if its function is listed. A case becomes a child of its function. */
  itemFor(id: string, functionId: string): vscode.TestItem | undefined {
    const parent = this.controller.items.get(functionId);
    if (parent === undefined || id === functionId) {
      return parent;
    }
    let item = parent.children.get(id);
    if (item === undefined) {
      item = this.controller.createTestItem(id, id.slice(functionId.length), parent.uri);
      item.tags = parent.tags;
      parent.children.add(item);
    }
    return item;
  }

  /** The ids that a request stands for, or undefined for the whole suite. */
  idsOf(request: vscode.TestRunRequest): string[] | undefined {
    const excluded = new Set(request.exclude);
    // The server cannot leave tests out of a whole run, and a test that the user has hidden must not run.
    const included = request.include ?? (excluded.size > 0 ? this.items : undefined);
    const allowed = (item: vscode.TestItem): vscode.TestItem[] => {
      const cases = [...item.children].map(([, child]) => child);
      return excluded.has(item) ? [] : cases.some((child) => excluded.has(child)) ? cases.flatMap(allowed) : [item];
    };
    return included?.flatMap(allowed).map(({ id }) => id);
  }
}
