// The expanded, scheduled code beside its source. It follows edits, and marks what the cursor's line became.
import * as vscode from 'vscode';
import { activeSource, languageId } from './claim';
import { reasonOf } from './messages';
import { previewScheme, type Server } from './server';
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

  const provideTextDocumentContent = async ({ query: uri }: vscode.Uri): Promise<string> => {
    const { text, lines } = await server
      .request('preview', { textDocument: { uri } })
      .catch((error: unknown) => ({ text: reasonOf(error).replace(/^/gm, '// '), lines: [] }));
    sourceLines.set(uri, lines);
    return text;
  };

  const follow = ({ textEditor: { document, selection } }: vscode.TextEditorSelectionChangeEvent): void => {
    const preview = visibleEditor(previewUri(document.uri));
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
    server.onStatus(({ uri }) => {
      changed.fire(previewUri(vscode.Uri.parse(uri)));
    }),
  ];
}
