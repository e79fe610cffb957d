// `.sass` also names a stylesheet language, so a file becomes ours only if its first lines are GPU code.
import * as vscode from 'vscode';

export const languageId = 'nvsass';

const linesRead = 300;
const charactersRead = 300;

// The Neovim plugin has the same list, and tests/editors/claims holds both to it.
const evidence = [
  /^\s*[-\da-f]{1,2}:[-\d]:[-\d]:[-y]:[\da-f]\s/i,
  /^\s*\[B[-\d]{6}:/,
  /^\s*(\.arch|\.target|code for|arch =)\s+sm_\d/i,
  /^\s*(\.headerflags\s|# Kernel:|Fatbin \w+ code:|\[[-+]\s*$)/,
  /^\s*<(INCLUDE\s|(CODE|COMMENT|SCHEDULE_BLOCK|REGISTER_MAPPING|CONSTANT_MAPPING)>)/,
  /^\s*(\/\*[\da-f]+\*\/[\s{]*)?(@!?\w+\s+)?(exit|[a-z][\w.]*\s+\[?u?[rp][\dzt][^;]*)\s*;/i,
];

function isGpuCode(document: vscode.TextDocument): boolean {
  for (let line = 0; line < Math.min(document.lineCount, linesRead); line++) {
    const text = document.lineAt(line).text.slice(0, charactersRead);
    if (evidence.some((pattern) => pattern.test(text))) return true;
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
