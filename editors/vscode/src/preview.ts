// The expanded, scheduled code beside its source. It follows edits, and marks what the cursor's line became.
import * as vscode from 'vscode';
import { activeSource, languageId } from './claim';
import { reasonOf } from './messages';
import { previewScheme, type Server } from './server';
import { onSourceMoved } from './unsaved';
import { visibleEditor } from './windows';

function previewUri(source: vscode.Uri): vscode.Uri {
  const path = source.path.replace(/(\.\w+)?$/, '.expanded.sass');
  return vscode.Uri.from({ scheme: previewScheme, path, query: source.toString() });
}

export async function showPreview(): Promise<void> {
  const document = await vscode.workspace.openTextDocument(previewUri(activeSource().document.uri));
  await vscode.languages.setTextDocumentLanguage(document, languageId);
  await vscode.window.showTextDocument(document, { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true });
}

export function providePreviews(server: Server): vscode.ExtensionContext['subscriptions'] {
  const changed = new vscode.EventEmitter<vscode.Uri>();
  const sourceLines = new Map<string, number[]>();
  const mark = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: new vscode.ThemeColor('editor.rangeHighlightBackground'),
  });

  // A preview's URI names the source that it was opened for, which may since have been saved under another.
  const movedTo = new Map<string, string>();
  const sourceOf = ({ query }: vscode.Uri): string => movedTo.get(query) ?? query;
  const previewsOf = (source: string): vscode.Uri[] =>
    vscode.workspace.textDocuments.map(({ uri }) => uri).filter((uri) => uri.scheme === previewScheme && sourceOf(uri) === source);

  const provideTextDocumentContent = async (shown: vscode.Uri): Promise<string> => {
    const uri = sourceOf(shown);
    const { text, lines } = await server
      .request('preview', { textDocument: { uri } })
      .catch((error: unknown) => ({ text: reasonOf(error).replace(/^/gm, '// '), lines: [] }));
    sourceLines.set(uri, lines);
    return text;
  };

  const follow = ({ textEditor: { document, selection } }: vscode.TextEditorSelectionChangeEvent): void => {
    const preview = previewsOf(document.uri.toString()).map(visibleEditor).find(Boolean);
    if (!preview) return;
    const ranges = (sourceLines.get(document.uri.toString()) ?? []).flatMap((source, line) =>
      source === selection.active.line ? [new vscode.Range(line, 0, line, 0)] : [],
    );
    preview.setDecorations(mark, ranges);
    if (ranges[0]) preview.revealRange(ranges[0], vscode.TextEditorRevealType.InCenterIfOutsideViewport);
  };

  return [
    changed,
    mark,
    vscode.workspace.registerTextDocumentContentProvider(previewScheme, {
      onDidChange: changed.event,
      provideTextDocumentContent,
    }),
    vscode.window.onDidChangeTextEditorSelection(follow),
    vscode.workspace.onDidCloseTextDocument(({ uri }) => sourceLines.delete(uri.toString())),
    vscode.workspace.onDidOpenTextDocument(({ uri }) => movedTo.delete(uri.toString())),
    onSourceMoved((from, to) => {
      for (const { query } of previewsOf(from)) movedTo.set(query, to);
    }),
    server.onStatus(({ uri }) => {
      for (const preview of previewsOf(uri)) changed.fire(preview);
    }),
  ];
}
