/** Finds the program `rtp`, the interpreter and the runner's arguments for a folder. */

import { homedir } from "node:os";
import * as path from "node:path";

import type { PythonExtension } from "@vscode/python-extension";
import * as vscode from "vscode";
import which from "which";

export interface Setup {
  /** Undefined if it was not found. */
  rtp: string | undefined;
  /** The interpreter that was chosen in the Python extension. Without one, rtp finds the project's own. */
  python: string | undefined;
  runnerArguments: string[];
}

/** The Python extension's interface, if that is installed and works. */
export async function pythonExtension(): Promise<PythonExtension | undefined> {
  try {
    const python = await vscode.extensions.getExtension<PythonExtension>("ms-python.python")?.activate();
    await python?.ready;
    return python;
  } catch {
    // VS Code reports why it failed, and rtp can do without it.
    return undefined;
  }
}

export async function findSetup(folder: vscode.WorkspaceFolder): Promise<Setup> {
  const chosen = (await pythonExtension())?.environments.getActiveEnvironmentPath(folder).path;
  // It answers "python" when nothing was chosen.
  const python = chosen !== undefined && path.isAbsolute(chosen) ? chosen : undefined;
  const own = vscode.workspace.getConfiguration("rtp", folder).get<string[]>("runnerArguments", []);
  const pytest = vscode.workspace.getConfiguration("python.testing", folder).inspect<string[]>("pytestArgs");
  const runnerArguments = own.length > 0 ? own : (pytest?.workspaceFolderValue ?? pytest?.workspaceValue ?? []);
  return { rtp: await findRtp(folder, python), python, runnerArguments };
}

async function findRtp(folder: vscode.WorkspaceFolder, python: string | undefined): Promise<string | undefined> {
  const root = folder.uri.fsPath;
  const named = vscode.workspace.getConfiguration("rtp", folder).get<string>("path", "");
  const expanded = named.replace(/^~(?=[/\\])/, () => homedir()).replace("${workspaceFolder}", () => root);
  const isPath = path.basename(expanded) !== expanded;

  // The Python extension gives either an interpreter or its environment's folder.
  const ofPython = python === undefined ? [] : [path.dirname(python), python];
  const active = process.env.VIRTUAL_ENV ? [process.env.VIRTUAL_ENV] : [];
  const environments = [...ofPython, ...active, path.join(root, ".venv"), path.join(root, "venv")];
  const inEnvironments = environments.flatMap((home) => ["", "bin", "Scripts"].map((bin) => path.join(home, bin, "rtp")));
  const usual = [...inEnvironments, "rtp", path.join(homedir(), ".cargo", "bin", "rtp")];

  for (const candidate of named === "" ? usual : [isPath ? path.resolve(root, expanded) : expanded]) {
    const found = await which(candidate, { nothrow: true });
    if (found !== null) {
      return found;
    }
  }
  return undefined;
}
