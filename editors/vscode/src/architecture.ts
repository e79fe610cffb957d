// The status item that shows the active file's architecture, and the ways to choose one.
import { homedir } from 'node:os';
import * as path from 'node:path';
import * as vscode from 'vscode';
import { languageId } from './claim';
import type { Status } from './protocol';
import { type Server, settings } from './server';
import { createUnsaved } from './unsaved';

const origins: Record<Status['archOrigin'], string> = {
  file: 'named by the file',
  cubin: 'taken from the target binary',
  setting: 'taken from the settings or the project file',
  inferred: 'inferred from the instructions',
};

// What wins where the architecture is not the one that the settings name.
const winners: Record<Status['archOrigin'], string> = {
  file: 'file',
  cubin: 'binary',
  setting: 'project file',
  inferred: 'code',
};

export async function pickArch(server: Server, title: string, language?: string): Promise<string | undefined> {
  const architectures = await server.request('architectures', { language });
  const items = architectures.map(({ name, family }) => ({ label: name, description: family }));
  return (await vscode.window.showQuickPick(items, { title, matchOnDescription: true }))?.label;
}

export async function selectArch(server: Server): Promise<void> {
  const arch = await pickArch(server, 'The architecture of files that name none', vscode.window.activeTextEditor?.document.languageId);
  if (arch) await settings().update('arch', arch, !vscode.workspace.workspaceFolders);
}

export async function newKernel(server: Server): Promise<void> {
  const arch = await pickArch(server, 'The architecture of the new kernel');
  if (!arch) return;
  const active = vscode.window.activeTextEditor?.document.uri;
  const folder = active?.scheme === 'file' ? path.dirname(active.fsPath) : vscode.workspace.workspaceFolders?.[0]?.uri.fsPath;
  const document = await createUnsaved(folder ?? homedir(), 'kernel.sass', `.arch ${arch}\n`);
  await vscode.window.showTextDocument(document, { selection: new vscode.Range(1, 0, 1, 0) });
  await vscode.commands.executeCommand('editor.action.insertSnippet', { langId: languageId, name: 'Kernel' });
}

export function showArchStatus(server: Server): vscode.ExtensionContext['subscriptions'] {
  const item = vscode.window.createStatusBarItem('arch', vscode.StatusBarAlignment.Right, 100);
  item.name = 'SASS Architecture';
  item.command = 'warpsmith.selectArch';
  const statuses = new Map<string, Status>();

  const refresh = (): void => {
    const status = statuses.get(vscode.window.activeTextEditor?.document.uri.toString() ?? '');
    if (!status) {
      item.hide();
      return;
    }
    item.text = `$(chip) ${status.arch ?? 'No architecture'}${status.arch && status.archOrigin === 'inferred' ? '?' : ''}`;
    item.tooltip = status.arch ? `${status.arch}, ${origins[status.archOrigin]}` : 'Select an architecture';
    if (status.overridden) {
      item.text += ` (${winners[status.archOrigin]} overrides ${status.overridden})`;
      item.tooltip += `\nThe setting ${status.overridden} counts only where nothing else names one`;
    }
    if (status.cubin) item.tooltip += `\nInsert writes to ${status.cubin}`;
    item.show();
  };

  return [
    item,
    vscode.window.onDidChangeActiveTextEditor(refresh),
    vscode.workspace.onDidCloseTextDocument((document) => {
      statuses.delete(document.uri.toString());
      refresh();
    }),
    server.onStatus((status) => {
      statuses.set(status.uri, status);
      refresh();
    }),
  ];
}
