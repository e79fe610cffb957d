// The picture of a kernel beside its source. It follows edits, and a click in it leads to the line.
import * as vscode from 'vscode';
import { activeSource } from './claim';
import { showError } from './messages';
import type { Server } from './server';
import { revealLines } from './windows';

export interface Place {
  uri: string;
  line: number;
}

export class Picture {
  private shown: { panel: vscode.WebviewPanel; place: Place } | undefined;

  constructor(private readonly server: Server) {}

  // A code lens gives a place; a button gives a URI, and the palette nothing.
  async show(given?: Place | vscode.Uri): Promise<void> {
    const place = given && 'line' in given ? given : this.cursor();
    const picture = await this.draw(place);
    const panel = this.shown?.panel ?? this.createPanel();
    this.shown = { panel, place };
    panel.title = picture.kernel.slice(0, 40);
    panel.webview.html = picture.html;
    panel.reveal(undefined, true);
  }

  private cursor(): Place {
    const { document, selection } = activeSource();
    return { uri: document.uri.toString(), line: selection.active.line };
  }

  private draw({ uri, line }: Place): Promise<{ html: string; kernel: string }> {
    return this.server.request('picture', { textDocument: { uri }, line });
  }

  private async refresh(uri: string): Promise<void> {
    const shown = this.shown;
    if (shown?.place.uri !== uri) return;
    // While a half-typed source has no picture, the last one stays.
    const picture = await this.draw(shown.place).catch(() => undefined);
    if (picture && this.shown === shown) shown.panel.webview.html = picture.html;
  }

  private createPanel(): vscode.WebviewPanel {
    const panel = vscode.window.createWebviewPanel(
      'warpsmith.picture',
      'Kernel',
      { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true },
      { enableScripts: true, localResourceRoots: [] },
    );
    const updates = this.server.onStatus(({ uri }) => this.refresh(uri));
    panel.webview.onDidReceiveMessage(({ line }: { line: number }) => {
      if (!this.shown) return;
      revealLines(vscode.Uri.parse(this.shown.place.uri), [line - 1], vscode.ViewColumn.One).catch(showError);
    });
    panel.onDidDispose(() => {
      updates.dispose();
      this.shown = undefined;
    });
    return panel;
  }
}
