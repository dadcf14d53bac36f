/** Writes beside a changed line that no recorded test runs it, or that a mutant of it survived. */

import * as vscode from "vscode";

/** The codes of the server's diagnostics, each with its colour. */
const COLOURS = { "not-run": "editorInfo.foreground", survived: "editorWarning.foreground" };

export function showGaps(): vscode.Disposable {
  const kinds = Object.entries(COLOURS).map(([code, name]) => {
    const colour = new vscode.ThemeColor(name);
    const type = vscode.window.createTextEditorDecorationType({
      isWholeLine: true,
      overviewRulerColor: colour,
      after: { color: colour, fontStyle: "italic", margin: "0 0 0 2em" },
    });
    return { code, type };
  });

  const update = (): void => {
    for (const editor of vscode.window.visibleTextEditors) {
      const ours = vscode.languages.getDiagnostics(editor.document.uri).filter(({ source }) => source === "rtp");
      for (const { code, type } of kinds) {
        editor.setDecorations(type, remarks(ours.filter((diagnostic) => diagnostic.code === code)));
      }
    }
  };
  return vscode.Disposable.from(
    vscode.languages.onDidChangeDiagnostics(update),
    vscode.window.onDidChangeVisibleTextEditors(update),
    ...kinds.map(({ type }) => type),
  );
}

/** One for each line. */
function remarks(diagnostics: vscode.Diagnostic[]): vscode.DecorationOptions[] {
  const byLine = new Map<number, string[]>();
  for (const { range, message } of diagnostics) {
    byLine.set(range.start.line, [...(byLine.get(range.start.line) ?? []), message]);
  }
  return [...byLine].map(([line, [first, ...others]]) => ({
    range: new vscode.Range(line, 0, line, 0),
    renderOptions: { after: { contentText: others.length > 0 ? `${first}, and ${others.length} more` : first } },
  }));
}
