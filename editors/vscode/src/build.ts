// Assemble, Insert and Run, as commands and as build tasks.
import * as path from 'node:path';
import * as vscode from 'vscode';
import { pickArch } from './architecture';
import { activeSource, amdLanguageId } from './claim';
import { manageTrust, reasonOf, showProblem, showResult, withoutIcons, withProgress } from './messages';
import type { CommandArgument, CommandResult } from './protocol';
import type { Server } from './server';

async function ask(server: Server, what: 'arch' | 'cubin' | 'output', source: vscode.Uri, language?: string): Promise<string | undefined> {
  const { dir, name, ext } = path.parse(source.fsPath);
  const beside = (file: string): vscode.Uri | undefined => (dir ? vscode.Uri.file(path.join(dir, file)) : undefined);
  switch (what) {
    case 'arch':
      return pickArch(server, withoutIcons(`The architecture of ${name}${ext}`), language);
    case 'cubin':
      return (await vscode.window.showOpenDialog({ title: 'The binary to insert into', defaultUri: beside('') }))?.[0]?.fsPath;
    case 'output': {
      const defaultUri = beside(`${name}.new.${language === amdLanguageId ? 'hsaco' : 'cubin'}`);
      return (await vscode.window.showSaveDialog({ title: 'The file to write', defaultUri }))?.fsPath;
    }
  }
}

// Where Assemble would replace a binary, putting the kernel into that binary is what most people mean.
async function chooseInsert(reason: string): Promise<boolean | undefined> {
  const items = [
    { label: 'Insert into Binary', detail: 'Replace this kernel, and keep all else in the binary', insert: true },
    { label: 'Assemble into Another File…', detail: 'Write a new cubin from the source alone', insert: false },
  ];
  return (await vscode.window.showQuickPick(items, { title: withoutIcons(reason), ignoreFocusOut: true }))?.insert;
}

// Asks the user for whatever the server lacks, and keeps the answers in `argument`. Undefined if they decline.
export async function execute(
  server: Server,
  command: string,
  uri: vscode.Uri,
  argument: CommandArgument = {},
  outer?: vscode.CancellationToken,
): Promise<CommandResult | undefined> {
  const title = command === 'compile' ? `Compiling ${path.basename(uri.path)}` : `warpsmith ${command}`;
  const result = await withProgress(title, (token) => server.execute(command, uri, argument, token), outer);
  if (!result.needs || result.needs === 'trust' || argument[result.needs]) return result;
  if (result.needs === 'output' && argument.language !== amdLanguageId) {
    const insert = await chooseInsert(result.message);
    if (insert !== false) return insert && execute(server, 'insert', uri, argument, outer);
  }
  const answer = await ask(server, result.needs, uri, argument.language);
  if (answer === undefined) return undefined;
  argument[result.needs] = answer;
  return execute(server, command, uri, argument, outer);
}

export function report(result: CommandResult | undefined): void {
  if (result?.ok) showResult(result.message);
  else if (result) showProblem(result.message, ...(result.needs === 'trust' ? [manageTrust] : []));
}

export async function buildActiveFile(server: Server, command: 'assemble' | 'insert'): Promise<void> {
  const { uri, languageId } = activeSource(command === 'assemble').document;
  report(await execute(server, command, uri, { language: languageId }));
}

export async function runActiveFile(server: Server, memory: vscode.Memento): Promise<void> {
  const { uri } = activeSource().document;
  const key = `run ${uri.toString()}`;
  const line = await vscode.window.showInputBox({
    title: 'Run on the GPU',
    prompt: 'The arguments of "warpsmith run", without the file. Put one that has blanks in double quotes.',
    placeHolder: '--grid 4 --block 256 f32x1024=random u32=1024',
    value: memory.get(key, ''),
  });
  if (line === undefined) return;
  await memory.update(key, line);
  const words = (line.match(/(?:"[^"]*"|\S)+/g) ?? []).map((word) => word.replaceAll('"', ''));
  const result = await execute(server, 'run', uri, { arguments: words });
  if (result?.ok) {
    server.output.appendLine(result.message);
    server.output.show(true);
  } else report(result);
}

interface BuildTask extends vscode.TaskDefinition {
  command: string;
  file?: string;
  output?: string;
  cubin?: string;
}

// A task goes through the server, so that it sees the same buffer and settings as the commands.
function taskTerminal(server: Server, { command, file, output, cubin }: BuildTask, scope: vscode.Task['scope']): vscode.Pseudoterminal {
  const terminated = new vscode.CancellationTokenSource();
  const written = new vscode.EventEmitter<string>();
  const closed = new vscode.EventEmitter<number>();
  const run = async (): Promise<CommandResult | undefined> => {
    const folder = typeof scope === 'object' ? scope : vscode.workspace.workspaceFolders?.[0];
    const uri = file ? vscode.Uri.file(path.resolve(folder?.uri.fsPath ?? '', file)) : activeSource(true).document.uri;
    return execute(server, command, uri, { output, cubin }, terminated.token);
  };
  const finish = (message: string, ok: boolean): void => {
    written.fire(`${message}\n`.replace(/\p{Cc}/gu, (control) => (control === '\n' ? '\r\n' : ' ')));
    closed.fire(ok ? 0 : 1);
  };
  return {
    onDidWrite: written.event,
    onDidClose: closed.event,
    open() {
      run().then(
        (result) => {
          finish(result?.message ?? 'Cancelled.', result?.ok ?? false);
        },
        (error: unknown) => {
          finish(reasonOf(error), false);
        },
      );
    },
    close() {
      terminated.cancel();
    },
  };
}

export function provideBuildTasks(server: Server): vscode.Disposable {
  const task = (definition: BuildTask, name: string, scope: vscode.Task['scope']): vscode.Task => {
    const execution = new vscode.CustomExecution((resolved) =>
      Promise.resolve(taskTerminal(server, resolved as BuildTask, scope)),
    );
    const made = new vscode.Task(definition, scope ?? vscode.TaskScope.Workspace, name, 'warpsmith', execution, []);
    made.group = vscode.TaskGroup.Build;
    return made;
  };
  return vscode.tasks.registerTaskProvider('warpsmith', {
    provideTasks: () =>
      ['assemble', 'insert'].map((command) =>
        task({ type: 'warpsmith', command }, `${command} the active file`, undefined),
      ),
    resolveTask: ({ definition, name, scope }) => task(definition as BuildTask, name, scope),
  });
}
