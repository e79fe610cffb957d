// Finding and moving the editors that show a document.
import * as vscode from 'vscode';

export function visibleEditor(uri: vscode.Uri): vscode.TextEditor | undefined {
  return vscode.window.visibleTextEditors.find(({ document }) => document.uri.toString() === uri.toString());
}

// Shows the document where it is already visible, or else in `column`, with a cursor on each of the lines.
export async function revealLines(uri: vscode.Uri, lines: number[], column: vscode.ViewColumn): Promise<void> {
  const editor = await vscode.window.showTextDocument(uri, { viewColumn: visibleEditor(uri)?.viewColumn ?? column });
  editor.selections = lines.map((line) => new vscode.Selection(line, 0, line, 0));
  editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
}
