// Show Assembly: a read-only view of an OpenCL or HIP file's AMD GPU assembly, which is compiled again on each save.
import * as vscode from 'vscode';
import { execute, report } from './build';
import { showError } from './messages';
import type { CommandArgument } from './protocol';
import { assemblyScheme, type Server } from './server';
import { visibleEditor } from './windows';

const viewSuffix = '.amdgpu';

function viewOf(source: vscode.Uri): vscode.Uri {
  return source.with({ scheme: assemblyScheme, path: source.path + viewSuffix });
}

export class AssemblyViews implements vscode.Disposable {
  private readonly views = new Map<string, { text: string; argument: CommandArgument }>(); // by the view's URI
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  private readonly subscriptions: vscode.Disposable;

  constructor(private readonly server: Server) {
    this.subscriptions = vscode.Disposable.from(
      this.changed,
      vscode.workspace.registerTextDocumentContentProvider(assemblyScheme, {
        onDidChange: this.changed.event,
        provideTextDocumentContent: (view) => this.views.get(view.toString())?.text ?? '; Run "AMD GPU: Show Assembly" again.\n',
      }),
      vscode.workspace.onDidSaveTextDocument(({ uri }) => {
        const view = this.views.get(viewOf(uri).toString());
        if (view && visibleEditor(viewOf(uri))) this.compile(uri, view.argument).catch(showError);
      }),
    );
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  async show(given?: vscode.Uri): Promise<void> {
    let source = given ?? vscode.window.activeTextEditor?.document.uri;
    if (source?.scheme === assemblyScheme) source = source.with({ scheme: 'file', path: source.path.slice(0, -viewSuffix.length) });
    if (source?.scheme !== 'file' || !/\.(cl|hip)$/.test(source.path)) throw new Error('Open a .cl or .hip file first.');
    // The compiler reads the file, not the buffer.
    const document = await vscode.workspace.openTextDocument(source);
    if (document.isDirty && !(await document.save())) return;
    if (!(await this.compile(source, { language: 'amdgpu' }))) return;
    const viewColumn = visibleEditor(viewOf(source))?.viewColumn ?? vscode.ViewColumn.Beside;
    await vscode.window.showTextDocument(viewOf(source), { viewColumn, preview: false });
  }

  private async compile(source: vscode.Uri, argument: CommandArgument): Promise<boolean> {
    const result = await execute(this.server, 'compile', source, argument);
    if (result?.text === undefined) {
      report(result);
      return false;
    }
    this.views.set(viewOf(source).toString(), { text: result.text, argument });
    this.changed.fire(viewOf(source));
    return true;
  }
}
