/** One folder of the workspace: its server, its tests and its place in the status bar. */

import * as vscode from "vscode";
import { LSPErrorCodes, ResponseError, State } from "vscode-languageclient/node";

import { Client } from "./client";
import { offerDebugging } from "./debugging";
import { rankingRequest, runNotification, savedNotification } from "./protocol";
import { type Host, Runs } from "./runs";
import { findSetup } from "./setup";
import { Status } from "./status";
import { TestList } from "./testList";

/** How many milliseconds typing must pause before the tests are ranked again. */
const PAUSE = 300;

export const HOW_TO_INSTALL =
  "The program rtp was not found. In a clone of its repository, run `pip install .` with this project's " +
  "interpreter, or `cargo install --path rtp-cli`. If it is elsewhere, set rtp.path.";

export class Project implements Host {
  readonly controller: vscode.TestController;
  readonly list: TestList;
  readonly status: Status;
  readonly runs: Runs;
  readonly log: vscode.LogOutputChannel;
  private client: Client | undefined;
  /** Starts and stops wait for each other. */
  private settled: Promise<unknown> = Promise.resolve();
  private hasCrashed = false;
  private timer: NodeJS.Timeout | undefined;
  private readonly disposables: vscode.Disposable[];

  constructor(readonly folder: vscode.WorkspaceFolder) {
    const name = (vscode.workspace.workspaceFolders?.length ?? 0) > 1 ? `rtp (${folder.name})` : "rtp";
    this.log = vscode.window.createOutputChannel(name, { log: true });
    this.controller = vscode.tests.createTestController(`rtp ${folder.uri.toString()}`, name);
    this.controller.refreshHandler = () => this.rank();
    this.list = new TestList(this.controller);
    this.status = new Status(folder);
    this.runs = new Runs(this);

    const launch = async () => ({ root: (await this.connection()).root ?? folder.uri, setup: await findSetup(folder) });
    // A commit changes what is compared, and no file of the project.
    const commits = vscode.workspace.createFileSystemWatcher(new vscode.RelativePattern(folder, ".git/logs/HEAD"));
    this.disposables = [
      offerDebugging(folder, this.controller, this.list, launch),
      commits.onDidChange(() => this.rankSoon()),
      vscode.window.onDidChangeWindowState(({ focused }) => focused && this.rankSoon()),
      vscode.workspace.onDidChangeTextDocument(({ document }) => this.documentChanged(document)),
      vscode.workspace.onDidCloseTextDocument((document) => this.documentChanged(document)),
      ...[commits, this.controller, this.status, this.log],
    ];
  }

  /** Starts the server, in place of any that runs. Returns whether the program was found. */
  restart(): Promise<boolean> {
    const started = this.settled.then(() => this.stop()).then(() => this.start());
    this.settled = started;
    return started;
  }

  private async start(): Promise<boolean> {
    const setup = await findSetup(this.folder);
    if (setup.rtp === undefined) {
      this.reportProblem("not found", HOW_TO_INSTALL);
      return false;
    }
    this.log.info(`Starting ${setup.rtp}, with ${setup.python ?? "the project's own interpreter"}`);
    const client = new Client(this.folder, setup.rtp, setup, this.log);
    this.client = client;
    this.hasCrashed = false;
    this.status.outdated();
    client.onNotification(runNotification, (event) => this.runs.handle(event, client.root ?? this.folder.uri));
    client.onNotification(savedNotification, ({ secondsAgo }) => this.saved(secondsAgo));
    client.onDidChangeState(({ oldState, newState }) => this.stateChanged(client, oldState, newState));
    try {
      await client.start();
    } catch (error) {
      this.reportProblem("cannot start", error instanceof Error ? error.message : String(error));
    }
    return true;
  }

  private stateChanged(client: Client, from: State, to: State): void {
    if (to === State.Running) {
      if (this.hasCrashed) {
        this.status.problem("restarted after a crash", "The server has crashed, and was started again.");
      }
      // The server's capabilities are known only after this event.
      setImmediate(() => {
        this.rankSoon(0);
        void this.runs.serverStarted();
      });
    } else if (from === State.Running) {
      this.runs.serverStopped();
      if (this.client === client) {
        this.hasCrashed = true;
        this.reportProblem("the server crashed", "The server has crashed. It is started again, up to four times in three minutes.");
      }
    }
  }

  private reportProblem(text: string, explanation: string): void {
    this.log.error(explanation);
    this.status.problem(text, explanation);
  }

  private async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    // One that does not answer is killed.
    await client?.dispose().catch((error: unknown) => this.log.warn(String(error)));
  }

  async connection(): Promise<Client> {
    await this.settled;
    if (this.client === undefined) {
      throw new Error(HOW_TO_INSTALL);
    }
    // This waits for a restart that is under way.
    await this.client.start();
    return this.client;
  }

  private documentChanged({ uri }: vscode.TextDocument): void {
    if (uri.scheme === "file" && vscode.workspace.getWorkspaceFolder(uri)?.uri.toString() === this.folder.uri.toString()) {
      this.rankSoon();
    }
  }

  /** A run answers for the saves before its end: it has either seen them, or names them in a caveat. */
  private saved(secondsAgo: number | null): void {
    const isAfterRun = secondsAgo !== null && Date.now() - 1000 * secondsAgo > this.runs.endedAt;
    if (isAfterRun && !this.runs.isRunning && !this.runs.isWatching) {
      this.status.outdated();
      this.controller.invalidateTestResults();
    }
    this.rankSoon(0);
  }

  rankSoon(delay = PAUSE): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => void this.rank(), delay);
  }

  private async rank(): Promise<void> {
    const client = this.client;
    if (!client?.isRunning()) {
      return;
    } else if (client.root === undefined) {
      return this.reportProblem("too old", "This rtp is older than the extension. Install a newer one.");
    }
    try {
      const top = vscode.workspace.getConfiguration("rtp", this.folder).get<number>("testsShown", 50);
      const ranking = await client.sendRequest(rankingRequest, { top, explain: true });
      this.list.show(ranking, client.root, this.runs.isRunning);
      this.status.ranked(ranking);
    } catch (error) {
      // After an edit or a restart, another ranking is on its way.
      if (error instanceof ResponseError && error.code === LSPErrorCodes.RequestFailed) {
        this.reportProblem("cannot rank", error.message);
        this.status.outdated();
      }
    }
  }

  async dispose(): Promise<void> {
    await this.settled.then(() => this.stop());
    clearTimeout(this.timer);
    vscode.Disposable.from(...this.disposables).dispose();
  }
}
