// Show SASS: one read-only view for each `.cu` or `.ptx` file, which the server keeps up to date.
import * as path from 'node:path';
import * as vscode from 'vscode';
import { execute, report } from './build';
import { reasonOf, showResult, withoutIcons } from './messages';
import type { Compilation } from './protocol';
import { type Server, viewScheme } from './server';
import { visibleEditor } from './windows';

const viewSuffix = '.nvsass';

export function viewOf(source: vscode.Uri): vscode.Uri {
  return source.with({ scheme: viewScheme, path: source.path + viewSuffix });
}

function isCompilerInput(uri: vscode.Uri): boolean {
  return uri.scheme === 'file' && /\.(cu|ptx)$/.test(uri.path);
}

function tabsOf(uri: vscode.Uri): vscode.Tab[] {
  return vscode.window.tabGroups.all
    .flatMap(({ tabs }) => tabs)
    .filter(({ input }) => input instanceof vscode.TabInputText && input.uri.toString() === uri.toString());
}

export class CompiledSources implements vscode.Disposable {
  private readonly compilations = new Map<string, Compilation>(); // by the source's path
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  private readonly progress = vscode.window.createStatusBarItem('compiling', vscode.StatusBarAlignment.Left);
  private readonly subscriptions: vscode.Disposable;

  constructor(private readonly server: Server) {
    this.progress.name = 'SASS Compiler';
    this.subscriptions = vscode.Disposable.from(
      this.changed,
      this.progress,
      vscode.workspace.registerTextDocumentContentProvider(viewScheme, {
        onDidChange: this.changed.event,
        provideTextDocumentContent: (view, token) => this.textOf(view, token),
      }),
      server.onCompilation((compilation) => {
        this.update(compilation);
      }),
      server.onRestart(() => {
        const sources = [...this.compilations.keys()];
        this.compilations.clear();
        this.showProgress();
        for (const source of sources) this.changed.fire(viewOf(vscode.Uri.file(source)));
      }),
    );
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  // The file that was compiled: of a view, of a header, or the file itself.
  sourceOf(uri: vscode.Uri): vscode.Uri | undefined {
    if (uri.scheme === viewScheme) return uri.with({ scheme: 'file', path: uri.path.slice(0, -viewSuffix.length) });
    if (this.compilations.has(uri.fsPath)) return uri;
    for (const [source, { files }] of this.compilations) {
      if (files?.some((file) => vscode.Uri.parse(file).fsPath === uri.fsPath)) return vscode.Uri.file(source);
    }
    return isCompilerInput(uri) ? uri : undefined;
  }

  activeSource(given?: vscode.Uri): vscode.Uri {
    const uri = given ?? vscode.window.activeTextEditor?.document.uri;
    const source = uri && this.sourceOf(uri);
    if (!source) throw new Error('Open a .cu or .ptx file first.');
    return source;
  }

  // Whether it now has SASS.
  async compile(source: vscode.Uri): Promise<boolean> {
    // The compiler reads the file, not the buffer.
    const document = await vscode.workspace.openTextDocument(source);
    if (document.isDirty && !(await document.save())) return false;
    const result = await execute(this.server, 'compile', source);
    // A second line tells of flags that were left out.
    if (result?.ok === false || result?.message.includes('\n')) report(result);
    return result?.ok ?? false;
  }

  hasSass(source: vscode.Uri): boolean {
    return this.compilations.get(source.fsPath)?.text !== undefined;
  }

  async ensureCompiled(source: vscode.Uri): Promise<boolean> {
    return this.hasSass(source) || this.compile(source);
  }

  async openView(source: vscode.Uri, preserveFocus: boolean): Promise<void> {
    const view = viewOf(source);
    const viewColumn = visibleEditor(view)?.viewColumn ?? tabsOf(view)[0]?.group.viewColumn ?? vscode.ViewColumn.Beside;
    await vscode.window.showTextDocument(view, { viewColumn, preserveFocus, preview: false });
  }

  async showSass(given?: vscode.Uri): Promise<void> {
    const source = this.activeSource(given);
    if (given && isCompilerInput(given) && !visibleEditor(given)) await vscode.window.showTextDocument(given, { preview: false });
    if (await this.compile(source)) await this.openView(source, false);
  }

  async hideFindings(): Promise<void> {
    const source = this.activeSource();
    if (!this.compilations.has(source.fsPath)) showResult('This file has no findings to hide.');
    await this.server.notify('warpsmith/forget', { uri: source.toString() });
  }

  // A view that VS Code has restored, or that has outlived its server, is compiled again.
  private async textOf(view: vscode.Uri, token: vscode.CancellationToken): Promise<string> {
    const source = this.activeSource(view);
    const known = (): string | undefined => this.compilations.get(source.fsPath)?.text;
    const text = known();
    if (text !== undefined) return text;
    const reason = await this.server.execute('compile', source, {}, token).then(({ message }) => message, reasonOf);
    return known() ?? `${reason}\nRun "SASS: Show SASS" to try again.`.replace(/^/gm, '// ');
  }

  private update(compilation: Compilation): void {
    const source = vscode.Uri.parse(compilation.uri);
    const last = this.compilations.get(source.fsPath);
    if (compilation.state === 'closed') {
      this.compilations.delete(source.fsPath);
      void vscode.window.tabGroups.close(tabsOf(viewOf(source)));
    } else {
      this.compilations.set(source.fsPath, { ...last, ...compilation });
      if (compilation.text !== undefined && compilation.text !== last?.text) this.changed.fire(viewOf(source));
    }
    this.showProgress();
  }

  private showProgress(): void {
    const named = (state: Compilation['state']): string =>
      withoutIcons([...this.compilations].flatMap(([file, own]) => (own.state === state ? [path.basename(file)] : [])).join(', '));
    const [compiling, cancelled] = [named('compiling'), named('cancelled')];
    if (compiling) {
      this.progress.text = `$(sync~spin) Compiling ${compiling}`;
      this.progress.tooltip = 'Click to cancel';
      this.progress.command = 'warpsmith.cancelCompilation';
    } else {
      this.progress.text = `$(warning) The findings of ${cancelled} are outdated`;
      this.progress.tooltip = 'Click to compile the active file again';
      this.progress.command = 'warpsmith.showSass';
    }
    if (compiling || cancelled) this.progress.show();
    else this.progress.hide();
  }
}
