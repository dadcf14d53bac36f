/** The entry point. VS Code calls it only in a trusted workspace, since `package.json` asks for that. */

import * as vscode from "vscode";

import { RUN_FROM_LENS } from "./client";
import { showGaps } from "./gaps";
import { HOW_TO_INSTALL, Project } from "./project";
import { pythonExtension } from "./setup";

/** A server has to start again when one of these changes. */
const SERVER_SETTINGS = ["rtp.path", "rtp.runnerArguments", "python.testing.pytestArgs"];

/** By the URI of the folder. */
const projects = new Map<string, Project>();

export function activate(context: vscode.ExtensionContext): void {
  const command = (name: string, action: (project: Project, ids: string[]) => unknown): vscode.Disposable =>
    vscode.commands.registerCommand(name, async (folder?: string, ids: string[] = []) => {
      const project = await projectFor(folder);
      await (project && action(project, ids));
    });
  context.subscriptions.push(
    command(RUN_FROM_LENS, ({ runs }, ids) => runs.runIds(ids)),
    command("rtp.recordLines", ({ runs }) => runs.recordAll()),
    command("rtp.tryMutants", ({ runs }) => runs.send("rtp.mutate")),
    command("rtp.cancelRun", ({ runs }) => runs.send("rtp.cancel")),
    command("rtp.showLog", ({ log }) => log.show()),
    command("rtp.restart", (project) => restart([project])),
    showGaps(),
    vscode.workspace.onDidChangeWorkspaceFolders(({ added, removed }) => {
      for (const key of removed.map(({ uri }) => uri.toString())) {
        void projects.get(key)?.dispose();
        projects.delete(key);
      }
      open(added);
    }),
    vscode.workspace.onDidChangeConfiguration((change) => {
      const all = [...projects.values()];
      all.filter(({ folder }) => change.affectsConfiguration("rtp.testsShown", folder)).forEach((it) => it.rankSoon());
      void restart(all.filter(({ folder }) => SERVER_SETTINGS.some((name) => change.affectsConfiguration(name, folder))));
    }),
  );
  open(vscode.workspace.workspaceFolders ?? []);
  void followInterpreter(context);
}

export async function deactivate(): Promise<void> {
  await Promise.all([...projects.values()].map((project) => project.dispose()));
}

function open(folders: readonly vscode.WorkspaceFolder[]): void {
  const opened = folders.filter(({ uri }) => uri.scheme === "file").map((folder) => new Project(folder));
  opened.forEach((project) => projects.set(project.folder.uri.toString(), project));
  void restart(opened);
}

async function followInterpreter(context: vscode.ExtensionContext): Promise<void> {
  const listener = (await pythonExtension())?.environments.onDidChangeActiveEnvironmentPath(({ resource }) => {
    const changed = resource && ("uri" in resource ? resource.uri : resource).toString();
    void restart([...projects].filter(([key]) => changed === undefined || key === changed).map(([, project]) => project));
  });
  context.subscriptions.push(...(listener ? [listener] : []));
}

/** Says once how to install rtp, however many folders lack it. */
async function restart(chosen: Project[]): Promise<void> {
  const found = await Promise.all(chosen.map((project) => project.restart()));
  const lacking = chosen.filter((_, index) => !found[index]);
  if (lacking.length > 0) {
    const answer = await vscode.window.showWarningMessage(HOW_TO_INSTALL, "Look again", "Set rtp.path");
    if (answer === "Look again") {
      await restart(lacking.filter((project) => [...projects.values()].includes(project)));
    } else if (answer !== undefined) {
      await vscode.commands.executeCommand("workbench.action.openSettings", "rtp.path");
    }
  }
}

/** The project that is named, the only one, that of the open file, or else the one that the user picks. */
async function projectFor(named: string | undefined): Promise<Project | undefined> {
  if (named !== undefined || projects.size <= 1) {
    return named === undefined ? [...projects.values()][0] : projects.get(named);
  }
  const file = vscode.window.activeTextEditor?.document.uri;
  const folder = (file && vscode.workspace.getWorkspaceFolder(file)) ?? (await vscode.window.showWorkspaceFolderPick());
  return folder && projects.get(folder.uri.toString());
}
