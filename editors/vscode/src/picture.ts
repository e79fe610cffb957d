// The picture of a kernel beside its source. It follows edits, and a click in it leads to the line.
import * as path from 'node:path';
import * as vscode from 'vscode';
import { activeSource, languageId } from './claim';
import { type CompiledSources, viewOf } from './compiled';
import { showError } from './messages';
import type * as protocol from './protocol';
import type { Server } from './server';
import { createUnsaved, onSourceMoved } from './unsaved';
import { revealLines } from './windows';

export interface Place {
  uri: string;
  line: number;
  id?: string;
}

interface Shown extends Place {
  panel: vscode.WebviewPanel;
  id: string;
  picture: protocol.Picture;
  unsavedText?: string; // brings back a source that is closed without ever being saved
}

// A picture has a forecast, which takes too long for each keystroke.
const typingPauseMs = 300;

function documentAt(uri: string): vscode.TextDocument | undefined {
  return vscode.workspace.textDocuments.find((document) => document.uri.toString() === uri);
}

export class Picture {
  private shown: Shown | undefined;

  constructor(
    private readonly server: Server,
    private readonly compiled: CompiledSources,
  ) {}

  // A code lens gives a place; a button gives a URI, and the palette nothing.
  async show(given?: Place | vscode.Uri): Promise<void> {
    const place = given && 'line' in given ? given : await this.cursor();
    if (!place) return;
    const { uri, line, id } = place;
    const picture = await this.server.request('picture', { textDocument: { uri }, line, id });
    const panel = this.shown?.panel ?? this.createPanel();
    this.shown = { panel, uri, line: picture.line, id: picture.id, picture };
    this.display(this.shown, picture);
    panel.reveal(undefined, true);
  }

  // Undefined in a source that does not compile.
  private async cursor(): Promise<Place | undefined> {
    const active = vscode.window.activeTextEditor;
    const source = active?.document.languageId === languageId ? undefined : active && this.compiled.sourceOf(active.document.uri);
    const { document, selection } = source && active ? active : activeSource();
    if (source && !(await this.compiled.ensureCompiled(source))) return undefined;
    return { uri: document.uri.toString(), line: selection.active.line };
  }

  private display(shown: Shown, picture: protocol.Picture): void {
    shown.picture = picture;
    // Another kernel only stands in, since the first may be half typed.
    if (picture.id === shown.id) shown.line = picture.line;
    shown.panel.title = picture.kernel.slice(0, 40);
    shown.panel.webview.html = picture.html;
    const document = documentAt(shown.uri);
    shown.unsavedText = document?.isUntitled ? document.getText() : undefined;
  }

  async refreshAny(): Promise<void> {
    if (this.shown) await this.refresh(this.shown.uri);
  }

  private async refresh(uri: string): Promise<void> {
    const shown = this.shown;
    if (shown?.uri !== uri) return;
    // While a half-typed source has no picture, the last one stays.
    const request = this.server.request('picture', { textDocument: { uri }, line: shown.line, id: shown.id });
    const picture = await request.catch(() => undefined);
    if (picture && this.shown === shown && picture.html !== shown.picture.html) this.display(shown, picture);
  }

  private move(from: string, to: string): void {
    const shown = this.shown;
    if (shown?.uri !== from) return;
    shown.uri = to;
    shown.unsavedText = undefined;
    for (const [file, uri] of Object.entries(shown.picture.uris)) {
      if (uri === from) shown.picture.uris[file] = to;
    }
    void this.refresh(to);
  }

  private async reveal(shown: Shown, line: number, file: string): Promise<void> {
    if (shown.unsavedText !== undefined && !documentAt(shown.uri)) {
      const { dir, name } = path.parse(vscode.Uri.parse(shown.uri).fsPath);
      this.move(shown.uri, (await createUnsaved(dir, `${name}.sass`, shown.unsavedText)).uri.toString());
    }
    const source = file || shown.picture.uris[''] ? undefined : this.compiled.sourceOf(vscode.Uri.parse(shown.uri));
    const target = source ? viewOf(source) : vscode.Uri.parse(shown.picture.uris[file] ?? shown.uri);
    const column = shown.panel.viewColumn === vscode.ViewColumn.One ? vscode.ViewColumn.Two : vscode.ViewColumn.One;
    await revealLines(target, [line - 1], column);
  }

  private createPanel(): vscode.WebviewPanel {
    const panel = vscode.window.createWebviewPanel(
      'warpsmith.picture',
      'Kernel',
      { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true },
      { enableScripts: true, localResourceRoots: [] },
    );
    let pause: NodeJS.Timeout | undefined;
    const updates = vscode.Disposable.from(
      this.server.onStatus(({ uri }) => {
        if (uri !== this.shown?.uri) return;
        clearTimeout(pause);
        pause = setTimeout(() => void this.refresh(uri), typingPauseMs);
      }),
      this.server.onCompilation(({ state }) => state === 'done' && this.refreshAny()),
      onSourceMoved((from, to) => {
        this.move(from, to);
      }),
    );
    panel.webview.onDidReceiveMessage(({ line, file }: { line: number; file?: string }) => {
      if (this.shown) this.reveal(this.shown, line, file ?? '').catch(showError);
    });
    panel.onDidDispose(() => {
      updates.dispose();
      this.shown = undefined;
    });
    return panel;
  }
}
