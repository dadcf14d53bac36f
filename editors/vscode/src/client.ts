/** The connection to one folder's `rtp lsp`. It starts the server again if that crashes. */

import * as vscode from "vscode";
import {
  type DynamicFeature,
  ExecuteCommandRequest,
  type InitializeParams,
  LanguageClient,
  RevealOutputChannelOn,
  type StaticFeature,
} from "vscode-languageclient/node";

import { type Experimental, type ServerCommand, VERSION } from "./protocol";
import type { Setup } from "./setup";

/** The extension's command behind a lens. It takes the folder's URI and the tests' ids. */
export const RUN_FROM_LENS = "rtp.runFromLens";

const LANGUAGES = ["python", "rust", "javascript", "javascriptreact", "typescript", "typescriptreact", "go", "java"];

export class Client extends LanguageClient {
  constructor(folder: vscode.WorkspaceFolder, rtp: string, setup: Setup, log: vscode.LogOutputChannel) {
    const python = setup.python === undefined ? [] : [`--python=${setup.python}`];
    const args = ["lsp", ...python, "--", ...setup.runnerArguments];
    const pattern = { baseUri: folder.uri.toString(), pattern: "**/*" };
    const forThisFolder = (command: vscode.Command | undefined): vscode.Command | undefined =>
      command && { ...command, command: RUN_FROM_LENS, arguments: [folder.uri.toString(), command.arguments] };
    super(
      "rtp",
      "rtp",
      { command: rtp, args, options: { cwd: folder.uri.fsPath } },
      {
        workspaceFolder: folder,
        documentSelector: LANGUAGES.map((language) => ({ scheme: "file", language, pattern })),
        outputChannel: log,
        revealOutputChannelOn: RevealOutputChannelOn.Never,
        middleware: {
          provideCodeLenses: async (document, token, next) => {
            const lenses = await next(document, token);
            return lenses?.map((lens) => new vscode.CodeLens(lens.range, forThisFolder(lens.command)));
          },
          // They repeat the lenses, for editors that show none.
          provideCodeActions: () => [],
        },
      },
    );
  }

  /** Every server has the same commands, and VS Code lets only one register each name. */
  override registerFeature(feature: StaticFeature | DynamicFeature<unknown>): void {
    if (!("registrationType" in feature && feature.registrationType.method === ExecuteCommandRequest.method)) {
      super.registerFeature(feature);
    }
  }

  protected override fillInitializeParams(params: InitializeParams): void {
    super.fillInitializeParams(params);
    params.capabilities.experimental = { rtp: { version: VERSION } };
  }

  /** The project's root, which test ids start at. It is undefined if the server is older than this extension. */
  get root(): vscode.Uri | undefined {
    const root = (this.initializeResult?.capabilities.experimental as Experimental | undefined)?.rtp?.root;
    return root === undefined ? undefined : vscode.Uri.parse(root);
  }

  async command(command: ServerCommand, ids: string[] = []): Promise<void> {
    await this.sendRequest(ExecuteCommandRequest.type, { command, arguments: ids });
  }
}
