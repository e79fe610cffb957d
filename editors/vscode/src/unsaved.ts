// Sources that we make, and that have no file until the user saves them.
import { existsSync } from 'node:fs';
import * as path from 'node:path';
import * as vscode from 'vscode';
import { languageId } from './claim';

const made = new WeakSet<vscode.TextDocument>();

// With a path, the tab has a name and Save knows where to write.
function unusedName(folder: string, name: string): vscode.Uri {
  for (let copy = 1; ; copy++) {
    const file = path.join(folder, copy === 1 ? name : `${path.parse(name).name}-${copy}.sass`);
    if (!existsSync(file) && !vscode.workspace.textDocuments.some((document) => document.uri.fsPath === file)) {
      return vscode.Uri.file(file).with({ scheme: 'untitled' });
    }
  }
}

// In `folder`, under a name that no file or open document has.
export async function createUnsaved(folder: string, name: string, text: string): Promise<vscode.TextDocument> {
  const empty = await vscode.workspace.openTextDocument(unusedName(folder, name));
  const edit = new vscode.WorkspaceEdit();
  edit.insert(empty.uri, new vscode.Position(0, 0), text);
  await vscode.workspace.applyEdit(edit);
  const document = await vscode.languages.setTextDocumentLanguage(empty, languageId);
  made.add(document);
  return document;
}

// A document with a path can only start empty, and nothing takes the edit that filled it off the undo stack.
export function keepFirstText(): vscode.Disposable {
  return vscode.workspace.onDidChangeTextDocument(async ({ document, reason }) => {
    const emptied = document.lineCount === 1 && document.getText() === '';
    const isActive = vscode.window.activeTextEditor?.document === document;
    if (!emptied || reason !== vscode.TextDocumentChangeReason.Undo || !made.has(document) || !isActive) return;
    await vscode.commands.executeCommand('redo');
    await vscode.commands.executeCommand('cursorTop');
  });
}

// Tells when a source goes on under another URI: once it is first saved, or renamed.
export function onSourceMoved(listener: (from: string, to: string) => void): vscode.Disposable {
  return vscode.Disposable.from(
    vscode.workspace.onDidSaveTextDocument((saved) => {
      for (const document of vscode.workspace.textDocuments) {
        if (!document.isUntitled || document.languageId !== languageId) continue;
        if (document.uri.path === saved.uri.path || document.getText() === saved.getText()) {
          listener(document.uri.toString(), saved.uri.toString());
        }
      }
    }),
    vscode.workspace.onDidRenameFiles(({ files }) => {
      for (const { oldUri, newUri } of files) listener(oldUri.toString(), newUri.toString());
    }),
  );
}
