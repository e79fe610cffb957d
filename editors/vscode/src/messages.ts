// Notifications. Their text may come from a file, and VS Code would turn `[a](command:b)` in it into a link.
import * as vscode from 'vscode';

function withoutLinks(text: string): string {
  return text.replaceAll('](', ']\u200b(');
}

export function reasonOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function showResult(text: string): void {
  void vscode.window.showInformationMessage(withoutLinks(text));
}

export interface Remedy {
  title: string;
  command: string;
  argument?: string;
}

export const manageTrust: Remedy = { title: 'Manage Workspace Trust', command: 'workbench.trust.manage' };

export function showProblem(text: string, ...remedies: Remedy[]): void {
  void vscode.window.showErrorMessage(withoutLinks(text), ...remedies).then(async (remedy) => {
    if (remedy) await vscode.commands.executeCommand(remedy.command, remedy.argument);
  });
}

export class ErrorWithRemedy extends Error {
  constructor(
    message: string,
    readonly remedy: Remedy,
  ) {
    super(message);
  }
}

export function showError(error: unknown): void {
  showProblem(reasonOf(error), ...(error instanceof ErrorWithRemedy ? [error.remedy] : []));
}

export async function withProgress<T>(title: string, work: Promise<T>): Promise<T> {
  return vscode.window.withProgress({ location: vscode.ProgressLocation.Window, title: withoutLinks(title) }, () => work);
}
