// Turns binaries, `.cu` and `.ptx` files into editable SASS.
import * as path from 'node:path';
import * as vscode from 'vscode';
import type { CompiledSources } from './compiled';
import { pickKernel } from './kernelPicker';
import { showError, withProgress } from './messages';
import type { Kernel } from './protocol';
import type { Server } from './server';
import { createUnsaved } from './unsaved';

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

// The view is read-only, since every save of its source replaces it.
export async function copySass(server: Server, compiled: CompiledSources): Promise<void> {
  const source = compiled.activeSource();
  if (await compiled.ensureCompiled(source)) await showExtracted(server, source, vscode.ViewColumn.Active);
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
