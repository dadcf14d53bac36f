/* global process */
const vscode = require("vscode");

exports.activate = () => {
  let path = process.env.CHOSEN_PYTHON;
  const changes = new vscode.EventEmitter();
  vscode.commands.registerCommand("standIn.choose", () => {
    path = process.env.OTHER_PYTHON;
    changes.fire({ path, resource: vscode.workspace.workspaceFolders[0] });
  });
  vscode.debug.registerDebugAdapterDescriptorFactory("debugpy", {
    createDebugAdapterDescriptor: () => new vscode.DebugAdapterExecutable(path, ["-m", "debugpy.adapter"]),
  });
  const environments = { getActiveEnvironmentPath: () => ({ path }), onDidChangeActiveEnvironmentPath: changes.event };
  return { ready: Promise.resolve(), environments };
};
