// Loads what Nsight Compute measured. The server shows it as inlay hints, and in the picture.
import * as vscode from 'vscode';
import { execute, report } from './build';
import { languageId } from './claim';
import type { CompiledSources } from './compiled';
import type { Server } from './server';

// The code that the profile is meant for.
function measuredFile(compiled: CompiledSources): vscode.Uri {
  for (const editor of [vscode.window.activeTextEditor, ...vscode.window.visibleTextEditors]) {
    if (!editor) continue;
    const { uri, languageId: language } = editor.document;
    const found = compiled.sourceOf(uri) ?? (language === languageId ? uri : undefined);
    if (found) return found;
  }
  throw new Error('Open the SASS, .cu or .ptx file that was measured first.');
}

export async function loadProfile(server: Server, compiled: CompiledSources, given?: vscode.Uri): Promise<void> {
  const uri = measuredFile(compiled);
  const dialog: vscode.OpenDialogOptions = {
    title: 'A profile from Nsight Compute',
    defaultUri: vscode.Uri.joinPath(uri.with({ scheme: 'file' }), '..'),
    filters: { 'Nsight Compute': ['ncu-rep', 'csv'], 'All files': ['*'] },
  };
  const profile = given ?? (await vscode.window.showOpenDialog(dialog))?.[0];
  if (profile) report(await execute(server, 'profile', uri, { profile: profile.fsPath }));
}

export async function unloadProfile(server: Server): Promise<void> {
  report(await execute(server, 'profile', vscode.Uri.file('/')));
}
