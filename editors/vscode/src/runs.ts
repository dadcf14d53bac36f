/** Turns the Testing view's requests into the server's commands, and follows the runs that result. */

import * as vscode from "vscode";

import type { Client } from "./client";
import type { Ended, RunEvent, ServerCommand } from "./protocol";
import { Results } from "./results";
import type { Status } from "./status";
import type { TestList } from "./testList";

/** What its runs need of a folder. */
export interface Host {
  readonly controller: vscode.TestController;
  readonly list: TestList;
  readonly status: Status;
  /** The connection, once the server is ready. */
  connection(): Promise<Client>;
  rankSoon(): void;
}

/** A request that was sent to the server. VS Code offers to cancel it until `resolve` is called. */
interface Sent {
  request: vscode.TestRunRequest;
  resolve?: () => void;
}

export class Runs {
  /** When the last run ended, in milliseconds. */
  endedAt = 0;
  /** The requests whose runs have yet to start. The server starts one for each, in order. */
  private waiting: Sent[] = [];
  private started: Sent | undefined;
  private readonly continuous = new Set<vscode.TestRunRequest>();
  private current: Results | undefined;
  private readonly profile: vscode.TestRunProfile;
  private readonly recordingProfile: vscode.TestRunProfile;

  constructor(private readonly host: Host) {
    const { controller } = host;
    const run = (request: vscode.TestRunRequest, token: vscode.CancellationToken): Promise<void> =>
      request.continuous ? this.watch(request, token) : this.run(request, host.list.idsOf(request));
    this.profile = controller.createRunProfile("Run", vscode.TestRunProfileKind.Run, run, true, undefined, true);
    this.recordingProfile = controller.createRunProfile("Run and record lines", vscode.TestRunProfileKind.Run, run);
  }

  get isRunning(): boolean {
    return this.current !== undefined;
  }

  get isWatching(): boolean {
    return this.continuous.size > 0;
  }

  /** Runs tests that need not be listed. */
  runIds(ids: string[]): Promise<void> {
    const listed = ids.flatMap((id) => this.host.list.itemFor(id, id) ?? []);
    return this.run(new vscode.TestRunRequest(listed, undefined, this.profile), ids);
  }

  recordAll(): Promise<void> {
    return this.run(new vscode.TestRunRequest(undefined, undefined, this.recordingProfile), undefined);
  }

  private async run(request: vscode.TestRunRequest, ids: string[] | undefined): Promise<void> {
    // To the server, no ids can mean every test.
    if (ids?.length !== 0) {
      const plain = ids === undefined ? "rtp.runAll" : "rtp.runTests";
      await this.start(request, request.profile === this.recordingProfile ? "rtp.record" : plain, ids);
    }
  }

  private watch(request: vscode.TestRunRequest, token: vscode.CancellationToken): Promise<void> {
    this.continuous.add(request);
    token.onCancellationRequested(() => {
      this.continuous.delete(request);
      void this.updateWatching();
    });
    return this.updateWatching();
  }

  /** One request for all the continuous ones, and its ids. */
  private watched(): [vscode.TestRunRequest, string[] | undefined] {
    const requests = [...this.continuous];
    const ids = requests.map((request) => this.host.list.idsOf(request));
    const include = requests.every((request) => request.include) ? requests.flatMap((it) => it.include ?? []) : undefined;
    const request = new vscode.TestRunRequest(include, undefined, this.profile, true);
    return [request, ids.includes(undefined) ? undefined : ids.flatMap((each) => each ?? [])];
  }

  private async updateWatching(): Promise<void> {
    const [request, ids] = this.watched();
    await (ids?.length === 0 ? this.send("rtp.stopWatching") : this.start(request, "rtp.startWatching", ids));
  }

  /** Resolves when the run has ended. */
  private start(request: vscode.TestRunRequest, command: ServerCommand, ids: string[] | undefined): Promise<void> {
    return new Promise((resolve) => {
      this.waiting.push({ request, resolve });
      void this.send(command, ids).then((isTaken) => {
        if (!isTaken) {
          this.waiting = this.waiting.filter((other) => other.resolve !== resolve);
          resolve();
        }
      });
    });
  }

  /** Returns whether the server has taken the command, and else shows why not. */
  async send(command: ServerCommand, ids?: string[]): Promise<boolean> {
    try {
      await (await this.host.connection()).command(command, ids);
      return true;
    } catch (error) {
      void vscode.window.showErrorMessage(`rtp: ${error instanceof Error ? error.message : String(error)}`);
      return false;
    }
  }

  handle(event: RunEvent, root: vscode.Uri): void {
    switch (event.event) {
      case "started":
        this.started = (event.cause === "command" ? this.waiting.shift() : undefined) ?? { request: this.watched()[0] };
        return this.begin(this.started.request, root);
      case "ended":
        return this.end(event);
      case "output":
        return this.current?.output(event.text);
      case "test":
        return this.current?.outcome(event);
      case "failure":
        this.current?.failure(event);
        return this.showProgress();
      case "progress":
        if (event.running !== null) {
          this.current?.running(event.running);
        }
        return this.showProgress(event.left);
    }
  }

  private begin(request: vscode.TestRunRequest, root: vscode.Uri): void {
    const { controller, list } = this.host;
    const run = controller.createTestRun(request);
    const results = new Results(run, list, root);
    if (request.continuous) {
      // Earlier results stay in sight, dimmed, which is less to draw and to watch than a queue.
      controller.invalidateTestResults();
    } else {
      (request.include ?? list.items).forEach((item) => run.enqueued(item));
    }
    this.current = results;
    run.token.onCancellationRequested(() => {
      if (this.current === results) {
        void this.send("rtp.cancel");
      }
    });
    this.showProgress();
  }

  private showProgress(left?: number): void {
    if (this.current !== undefined) {
      this.host.status.running(this.current.passed, this.current.failed, left);
    }
  }

  private end(ended: Ended): void {
    const results = this.current;
    this.current = undefined;
    this.endedAt = Date.now();
    results?.end(ended);
    this.started?.resolve?.();
    this.host.status.ended(ended);
    this.host.rankSoon();
  }

  /** The server has gone, with any run that it had. */
  serverStopped(): void {
    this.waiting.splice(0).forEach(({ resolve }) => resolve?.());
    if (this.current !== undefined) {
      const { passed, failed } = this.current;
      this.end({ event: "ended", ending: "broken", error: "The server has stopped.", passed, failed });
    }
  }

  /** A new server has to be told of the continuous runs. */
  async serverStarted(): Promise<void> {
    if (this.isWatching) {
      await this.updateWatching();
    }
  }
}
