// Turns binaries, `.cu` and `.ptx` files into editable SASS, and jumps between an instruction and its source.
import * as path from 'node:path';
import * as vscode from 'vscode';
import type * as lsp from 'vscode-languageclient/node';
import { activeSource } from './claim';
import { pickKernel } from './kernelPicker';
import { showError, showResult, withProgress } from './messages';
import type { Kernel } from './protocol';
import type { Server } from './server';
import { createUnsaved } from './unsaved';
import { revealLines } from './windows';

async function showExtracted(server: Server, origin: vscode.Uri, column: vscode.ViewColumn, id?: Kernel['id']): Promise<void> {
  const { text, name } = await withProgress('Extracting SASS', (token) =>
    server.request('extract', { uri: origin.toString(), id }, token),
  );
  const document = await createUnsaved(path.dirname(origin.fsPath), name, text);
  await vscode.window.showTextDocument(document, { viewColumn: column, selection: new vscode.Range(0, 0, 0, 0) });
}

// Whether a kernel was picked and opened.
export async function openBinary(server: Server, given?: vscode.Uri): Promise<boolean> {
  const uri = given ?? (await vscode.window.showOpenDialog({ title: 'A cubin, fatbin, library or program' }))?.[0];
  if (!uri) return false;
  const name = path.basename(uri.fsPath);
  const kernels = await withProgress(`Reading ${name}`, (token) => server.request('kernels', { uri: uri.toString() }, token));
  if (kernels.length === 0) throw new Error(`${name} holds no compiled GPU kernel.`);
  const picked = kernels.length === 1 ? kernels[0] : await pickKernel(`Kernels in ${name}`, kernels);
  if (picked) await showExtracted(server, uri, vscode.ViewColumn.Active, picked.id);
  return picked !== undefined;
}

export async function showSass(server: Server, given?: vscode.Uri): Promise<void> {
  const uri = given ?? vscode.window.activeTextEditor?.document.uri;
  if (!uri) throw new Error('Open a .cu or .ptx file first.');
  // The compiler reads the file, not the buffer.
  const document = await vscode.workspace.openTextDocument(uri);
  if (document.isDirty && !(await document.save())) return;
  await showExtracted(server, uri, vscode.ViewColumn.Beside);
}

// A binary's own tab only leads to the list of kernels, and closes once one is open.
export function provideBinaryEditors(server: Server): vscode.Disposable[] {
  const provider: vscode.CustomReadonlyEditorProvider = {
    openCustomDocument: (uri) => ({ uri, dispose() {} }),
    resolveCustomEditor({ uri }, panel) {
      const pick = (): void => {
        openBinary(server, uri).then((opened) => {
          if (opened) panel.dispose();
        }, showError);
      };
      panel.webview.options = { enableScripts: true };
      panel.webview.html = `<!DOCTYPE html>
        <meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'">
        <p>This is a GPU binary. <a href="#" onclick="api.postMessage({})">Open one of its kernels</a> to read or edit it.</p>
        <script>const api = acquireVsCodeApi();</script>`;
      panel.webview.onDidReceiveMessage(pick);
      pick();
    },
  };
  return ['binary', 'hostBinary'].map((name) => vscode.window.registerCustomEditorProvider(`warpsmith.${name}`, provider));
}

function cursor({ document, selection }: vscode.TextEditor): lsp.TextDocumentPositionParams {
  const { line, character } = selection.active;
  return { textDocument: { uri: document.uri.toString() }, position: { line, character } };
}

// Selects the lines of `locations` that are in the same document as the first.
async function jump(locations: lsp.Location[], otherwise: string): Promise<void> {
  const uri = locations[0]?.uri;
  if (uri === undefined) {
    showResult(otherwise);
    return;
  }
  const lines = locations.filter((location) => location.uri === uri).map(({ range }) => range.start.line);
  await revealLines(vscode.Uri.parse(uri), lines, vscode.ViewColumn.Beside);
}

export async function goToSource(server: Server): Promise<void> {
  const location = await server.request('sourceLine', cursor(activeSource()));
  await jump(location ? [location] : [], 'This line has no source line. Compile with -lineinfo to record them.');
}

export async function goToInstructions(server: Server): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  if (!editor) return;
  const locations = await server.request('instructionLines', cursor(editor));
  await jump(locations, 'No open SASS has an instruction from this line. "SASS: Show SASS" opens it.');
}
