/** The Debug profile, which is there for as long as an extension provides the Python debugger. */

import { existsSync } from "node:fs";
import * as path from "node:path";

import * as vscode from "vscode";

import type { Setup } from "./setup";
import { PYTHON, type TestList } from "./testList";

const DEBUGGER = "debugpy";
/** Options whose value is a path, or may be the name of one. */
const OPTIONS_WITH_A_PATH = /^(-[ckmp]|--(basetemp|confcutdir|config-file|cov.*|deselect|ignore.*|junit-?xml|log-file|rootdir))$/;

interface Manifest {
  contributes?: { debuggers?: { type?: string }[] };
}

/** Where pytest starts, and with what. */
export type Launch = () => Promise<{ root: vscode.Uri; setup: Setup }>;

function isDebuggerInstalled(): boolean {
  const debuggers = vscode.extensions.all.flatMap((it) => (it.packageJSON as Manifest).contributes?.debuggers ?? []);
  return debuggers.some(({ type }) => type === DEBUGGER);
}

/** pytest's arguments without the folders and files to look in, which would run beside the tests that were asked for. */
function withoutPlaces(words: string[], root: vscode.Uri): string[] {
  const isPlace = (word: string): boolean => existsSync(path.resolve(root.fsPath, word.split("::")[0] ?? word));
  return words.filter((word, at) => OPTIONS_WITH_A_PATH.test(words[at - 1] ?? "") || !isPlace(word));
}

export function offerDebugging(
  folder: vscode.WorkspaceFolder,
  controller: vscode.TestController,
  list: TestList,
  launch: Launch,
): vscode.Disposable {
  const debug = async (request: vscode.TestRunRequest): Promise<void> => {
    const { root, setup } = await launch();
    // As paths from the current folder, ids cannot be taken for options.
    const ids = list.idsOf(request)?.map((id) => `./${id}`);
    if (ids?.length !== 0) {
      await vscode.debug.startDebugging(folder, {
        type: DEBUGGER,
        request: "launch",
        name: "rtp: debug tests",
        module: "pytest",
        args: ids === undefined ? setup.runnerArguments : [...withoutPlaces(setup.runnerArguments, root), ...ids],
        cwd: root.fsPath,
        python: setup.python,
        console: "internalConsole",
        redirectOutput: true,
      });
    }
  };

  let profile: vscode.TestRunProfile | undefined;
  const update = (): void => {
    if (isDebuggerInstalled()) {
      profile ??= controller.createRunProfile("Debug", vscode.TestRunProfileKind.Debug, debug, true, PYTHON);
    } else {
      profile?.dispose();
      profile = undefined;
    }
  };
  update();
  return vscode.extensions.onDidChange(update);
}
