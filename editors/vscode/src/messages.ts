// Notifications. Their text may come from a file, and VS Code would turn `[a](command:b)` in it into a link.
import * as vscode from 'vscode';

function withoutLinks(text: string): string {
  return text.replaceAll('](', ']\u200b(');
}

// Lists and the status bar would draw `$(name)` as an icon.
export function withoutIcons(text: string): string {
  return text.replaceAll('$(', '$\u200b(');
}

export function reasonOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function showResult(text: string): void {
  void vscode.window.showInformationMessage(withoutLinks(text));
}

// Whether the user pressed the button.
export async function offer(text: string, button: string): Promise<boolean> {
  return (await vscode.window.showInformationMessage(withoutLinks(text), button)) === button;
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
  if (error instanceof vscode.CancellationError) return;
  showProblem(reasonOf(error), ...(error instanceof ErrorWithRemedy ? [error.remedy] : []));
}

const patienceMs = 1000;

// Work that takes a while gets a notification with a Cancel button. Throws CancellationError once that is pressed.
export async function withProgress<T>(
  title: string,
  work: (token: vscode.CancellationToken) => Promise<T>,
  outer?: vscode.CancellationToken,
): Promise<T> {
  const source = new vscode.CancellationTokenSource();
  const cancel = (): void => {
    source.cancel();
  };
  const link = outer?.onCancellationRequested(cancel);
  const result = work(source.token);
  const timer = setTimeout(() => {
    const options = { location: vscode.ProgressLocation.Notification, title: withoutLinks(title), cancellable: true };
    void vscode.window.withProgress(options, (_, token) => {
      token.onCancellationRequested(cancel);
      return result.catch(() => undefined);
    });
  }, patienceMs);
  try {
    return await result;
  } catch (error) {
    throw source.token.isCancellationRequested ? new vscode.CancellationError() : error;
  } finally {
    clearTimeout(timer);
    link?.dispose();
    source.dispose();
  }
}
