// Jumps between an instruction and its line of CUDA C++ or PTX.
import * as path from 'node:path';
import * as vscode from 'vscode';
import type * as lsp from 'vscode-languageclient/node';
import { activeSource } from './claim';
import type { CompiledSources } from './compiled';
import { showResult, withoutIcons } from './messages';
import type { Server } from './server';
import { revealLines } from './windows';

function cursor({ document, selection }: vscode.TextEditor): lsp.TextDocumentPositionParams {
  const { line, character } = selection.active;
  return { textDocument: { uri: document.uri.toString() }, position: { line, character } };
}

// Selects the lines of `locations` that are in the same document as the first.
async function jump(locations: lsp.Location[], otherwise: string): Promise<void> {
  const uri = locations[0]?.uri;
  if (uri === undefined) {
    showResult(otherwise);
    return;
  }
  const lines = locations.filter((location) => location.uri === uri).map(({ range }) => range.start.line);
  await revealLines(vscode.Uri.parse(uri), lines, vscode.ViewColumn.Beside);
}

export async function goToSource(server: Server): Promise<void> {
  const found = await server.request('sourceLine', cursor(activeSource()));
  const rows = (found ? [found, ...found.others] : []).map((location, depth) => ({
    label: withoutIcons(`${path.basename(vscode.Uri.parse(location.uri).path)}:${location.range.start.line + 1}`),
    description: depth === 0 ? '' : 'leads to it',
    location,
  }));
  const row = rows.length > 1 ? await vscode.window.showQuickPick(rows, { title: 'The lines of this instruction' }) : rows[0];
  if (!row && rows.length > 0) return;
  await jump(row ? [row.location] : [], 'This line has no source line. Compile with -lineinfo to record them.');
}

export async function goToInstructions(server: Server, compiled: CompiledSources): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  if (!editor) return;
  const place = cursor(editor);
  const source = compiled.sourceOf(editor.document.uri);
  // A kernel that was opened from a binary needs no compiler.
  let locations = source && compiled.hasSass(source) ? [] : await server.request('instructionLines', place);
  if (source && locations.length === 0) {
    if (!(await compiled.ensureCompiled(source))) return;
    await compiled.openView(source, true);
    locations = await server.request('instructionLines', place);
  }
  const advice = source ? '' : ' Run "SASS: Show SASS" on a file that includes this one.';
  await jump(locations, `No instruction comes from this line.${advice}`);
}
