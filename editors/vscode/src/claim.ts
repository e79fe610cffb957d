// `.sass` also names a stylesheet language, so a file becomes ours only if its first lines are GPU code.
import * as vscode from 'vscode';
import { isGpuLine } from './evidence';

export const languageId = 'nvsass';

const linesRead = 300;

function isGpuCode(document: vscode.TextDocument): boolean {
  for (let line = 0; line < Math.min(document.lineCount, linesRead); line++) {
    if (isGpuLine(document.lineAt(line).text)) return true;
  }
  return false;
}

export function claimGpuFiles(): vscode.Disposable[] {
  // Changing the language reopens the document; one that the user hands back is not taken again.
  const claimed = new WeakSet<vscode.TextDocument>();
  const claim = (document: vscode.TextDocument): void => {
    if (!/\.(sass|cuasm)$/i.test(document.uri.path) || !['plaintext', 'sass'].includes(document.languageId)) return;
    if (claimed.has(document) || !isGpuCode(document)) return;
    claimed.add(document);
    void vscode.languages.setTextDocumentLanguage(document, languageId);
  };
  vscode.workspace.textDocuments.forEach(claim);
  return [vscode.workspace.onDidOpenTextDocument(claim), vscode.workspace.onDidSaveTextDocument(claim)];
}

export function activeSource(): vscode.TextEditor {
  const editor = vscode.window.activeTextEditor;
  if (editor?.document.languageId !== languageId) throw new Error('Open a SASS file first.');
  return editor;
}
