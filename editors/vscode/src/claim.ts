// Which documents are ours. `.sass` also names a stylesheet language, so that takes GPU code in its first lines.
import * as path from 'node:path';
import * as vscode from 'vscode';
import { isAmdDump, isAmdLine, isDump, isGpuLine } from './evidence';
import { offer } from './messages';
import type { Status } from './protocol';

export const languageId = 'nvsass';
export const amdLanguageId = 'amdgpu';

const linesRead = 300;

function firstLines(document: vscode.TextDocument): string[] {
  return Array.from({ length: Math.min(document.lineCount, linesRead) }, (_, line) => document.lineAt(line).text);
}

export function claimGpuFiles(onStatus: vscode.Event<Status>, memory: vscode.Memento): vscode.Disposable[] {
  // Changing the language reopens the document; one that the user hands back is not taken again.
  const decided = new WeakSet<vscode.TextDocument>();
  // The server must see the unsaved text of an included file, whatever its name.
  const included = new Set<string>();
  const take = (document: vscode.TextDocument, language = languageId): void => {
    decided.add(document);
    if (!document.isClosed) void vscode.languages.setTextDocumentLanguage(document, language);
  };
  const ask = async (document: vscode.TextDocument, language: string): Promise<void> => {
    decided.add(document);
    const key = `dump ${document.uri.toString()}`;
    const [name, button] = language === languageId ? ['NVIDIA SASS', 'Open as SASS'] : ['AMD GPU assembly', 'Open as AMD GPU Assembly'];
    if (!memory.get<boolean>(key) && !(await offer(`${path.basename(document.uri.path)} looks like ${name}.`, button))) return;
    take(document, language);
    if (!document.isUntitled) await memory.update(key, true);
  };
  const claim = (document: vscode.TextDocument): void => {
    if ([languageId, amdLanguageId].includes(document.languageId) || decided.has(document)) return;
    if (document.uri.scheme === 'file' && included.has(document.uri.fsPath)) take(document);
    else if (/\.(sass|cuasm)$/i.test(document.uri.path)) {
      if (['plaintext', 'sass'].includes(document.languageId) && firstLines(document).some(isGpuLine)) take(document);
    } else if (/\.(s|asm|inc)$/i.test(document.uri.path) && firstLines(document).some(isAmdLine)) {
      take(document, amdLanguageId);
    } else if (document.languageId === 'plaintext' && ['file', 'untitled'].includes(document.uri.scheme)) {
      if (isDump(firstLines(document))) void ask(document, languageId);
      else if (isAmdDump(firstLines(document))) void ask(document, amdLanguageId);
    }
  };
  vscode.workspace.textDocuments.forEach(claim);
  return [
    vscode.workspace.onDidOpenTextDocument(claim),
    vscode.workspace.onDidSaveTextDocument(claim),
    onStatus(({ includes }) => {
      for (const uri of includes) included.add(vscode.Uri.parse(uri).fsPath);
      vscode.workspace.textDocuments.filter(({ uri }) => included.has(uri.fsPath)).forEach(claim);
    }),
  ];
}

export function activeSource(takesAmd = false): vscode.TextEditor {
  const editor = vscode.window.activeTextEditor;
  if (editor?.document.languageId === amdLanguageId) {
    if (takesAmd) return editor;
    throw new Error('This is for NVIDIA SASS, and does not apply to AMD GPU assembly.');
  }
  if (editor?.document.languageId !== languageId) throw new Error('Open a SASS file first.');
  return editor;
}
