/** One folder's item in the status bar. */

import * as vscode from "vscode";

import type { Ended, Ranking } from "./protocol";
import { summaryOf } from "./results";

const SHOW_TESTS = "workbench.view.testing.focus";

export class Status implements vscode.Disposable {
  private readonly item: vscode.StatusBarItem;
  /** Whether it shows a run or a problem, which a new ranking must not replace. */
  private hasNews = false;

  constructor(private readonly folder: vscode.WorkspaceFolder) {
    this.item = vscode.window.createStatusBarItem(`rtp.${folder.name}`, vscode.StatusBarAlignment.Left);
    this.item.name = `rtp: ${folder.name}`;
  }

  ranked({ total, change }: Ranking): void {
    if (!this.hasNews && total > 0) {
      this.show("beaker", `${total} tests`, [`Ranked for ${change}.`]);
    }
  }

  /** The last run's result says nothing of the files as they are now. */
  outdated(): void {
    this.hasNews = false;
  }

  running(passed: number, failed: number, left: number | undefined): void {
    const parts = [`${passed} passed`, failed > 0 ? `${failed} failed` : "", left ? `${left} to go` : ""];
    this.showNews("sync~spin", parts.filter((part) => part !== "").join(", "), [], failed > 0 ? "error" : undefined);
  }

  ended(ended: Ended): void {
    const notes = [...(ended.error === null ? [] : [ended.error]), ...(ended.caveats ?? [])];
    if (ended.failed || ended.error !== null) {
      this.showNews("error", summaryOf(ended), notes, "error");
    } else if (notes.length > 0 || !ended.passed) {
      this.showNews("warning", summaryOf(ended), notes, "warning");
    } else {
      this.showNews(ended.ending === "complete" && !ended.notRun ? "pass" : "circle-large-outline", summaryOf(ended), []);
    }
  }

  /** A click then opens the log. */
  problem(text: string, explanation: string): void {
    this.showNews("warning", text, [explanation], "warning");
    this.item.command = { title: "Show the log", command: "rtp.showLog", arguments: [this.folder.uri.toString()] };
  }

  private showNews(icon: string, text: string, notes: string[], kind?: "error" | "warning"): void {
    this.hasNews = true;
    this.show(icon, text, notes, kind);
  }

  private show(icon: string, text: string, notes: string[], kind?: "error" | "warning"): void {
    const name = (vscode.workspace.workspaceFolders?.length ?? 0) > 1 ? `rtp (${this.folder.name})` : "rtp";
    const tooltip = new vscode.MarkdownString();
    tooltip.isTrusted = { enabledCommands: ["rtp.showLog"] };
    notes.forEach((note) => tooltip.appendText(note).appendMarkdown("\n\n"));
    const folder = encodeURIComponent(JSON.stringify([this.folder.uri.toString()]));
    this.item.tooltip = tooltip.appendMarkdown(`[Show the log](<command:rtp.showLog?${folder}>)`);
    this.item.text = `$(${icon}) ${name}: ${text}`;
    this.item.backgroundColor = kind && new vscode.ThemeColor(`statusBarItem.${kind}Background`);
    this.item.command = SHOW_TESTS;
    this.item.show();
  }

  dispose(): void {
    this.item.dispose();
  }
}
