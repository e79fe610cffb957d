// Finds and starts `warpsmith lsp` when it is first needed, and keeps it told of settings and trust.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { promisify } from 'node:util';
import * as vscode from 'vscode';
import * as lsp from 'vscode-languageclient/node';
import { amdLanguageId, languageId } from './claim';
import { ErrorWithRemedy, manageTrust, showError, showProblem } from './messages';
import type { CommandArgument, CommandResult, Compilation, Requests, Status } from './protocol';

export const previewScheme = 'warpsmith-preview';
export const viewScheme = 'warpsmith-sass';
export const assemblyScheme = 'warpsmith-amdgpu';

export function settings(): vscode.WorkspaceConfiguration {
  return vscode.workspace.getConfiguration('warpsmith');
}

const capabilities: lsp.StaticFeature = {
  fillClientCapabilities(client) {
    client.experimental = { warpsmithTrustPrompt: true, warpsmithShowsResults: true, warpsmithPicture: true };
    // This library resolves lenses, but is older than the capability that says so.
    Object.assign(client.textDocument?.codeLens ?? {}, { resolveSupport: { properties: ['command'] } });
  },
  initialize() {},
  getState: () => ({ kind: 'static' }),
  clear() {},
};

// CUDA C++ and PTX get our lenses and hints, and all else from their own language's server.
function annotateSources(client: lsp.LanguageClient): void {
  const languages = ['cuda-cpp', 'cuda', 'cpp', 'c', 'ptx'].map((language) => ({ scheme: 'file', language }));
  const documentSelector = [...languages, { scheme: 'file', language: 'plaintext', pattern: '**/*.{cu,ptx}' }];
  const syncKind: lsp.TextDocumentSyncKind = lsp.TextDocumentSyncKind.Incremental;
  const sources = { id: 'sources', registerOptions: { documentSelector, syncKind } };
  client.getFeature(lsp.DidOpenTextDocumentNotification.method).register(sources);
  client.getFeature(lsp.DidChangeTextDocumentNotification.method).register(sources);
  client.getFeature(lsp.DidSaveTextDocumentNotification.method).register(sources);
  client.getFeature(lsp.DidCloseTextDocumentNotification.method).register(sources);
  client.getFeature(lsp.CodeLensRequest.method).register(sources);
  client.getFeature(lsp.InlayHintRequest.method).register(sources);
}

interface Failure {
  message: string;
  code?: string | number | null;
  signal?: string | null;
  stderr?: string;
}

function whyNotStarted(program: string, { message, code, signal, stderr }: Failure): string {
  if (code === 'ENOENT' && !existsSync(program)) {
    return `Cannot find ${program}. Install warpsmith, then put it on PATH or give its path in the setting warpsmith.server.`;
  }
  let reason = message;
  if (code === 'ENOENT') reason = 'the loader or interpreter that it needs is missing';
  else if (code === 'EACCES') reason = 'permission denied';
  else if (signal) reason = `it was ended by ${signal}`;
  else if (typeof code === 'number') reason = `it ended with status ${String(code)}`;
  return `Cannot run ${program}: ${stderr?.trim() || reason}`;
}

export class Server {
  private started: Promise<lsp.LanguageClient> | undefined;
  private readonly statusChanged = new vscode.EventEmitter<Status>();
  readonly onStatus = this.statusChanged.event;
  private readonly compilationChanged = new vscode.EventEmitter<Compilation>();
  readonly onCompilation = this.compilationChanged.event;
  private readonly restarted = new vscode.EventEmitter<void>();
  readonly onRestart = this.restarted.event;
  readonly output = vscode.window.createOutputChannel('warpsmith');

  constructor(private readonly context: vscode.ExtensionContext) {
    context.subscriptions.push(
      this.statusChanged,
      this.compilationChanged,
      this.restarted,
      this.output,
      vscode.workspace.onDidOpenTextDocument(() => {
        this.startIfNeeded();
      }),
      vscode.workspace.onDidGrantWorkspaceTrust(() => this.notify('warpsmith/setTrust', { trusted: true })),
      vscode.workspace.onDidChangeConfiguration(async (change) => {
        if (change.affectsConfiguration('warpsmith.server')) await this.restart();
        else if (change.affectsConfiguration('warpsmith')) {
          await this.notify('workspace/didChangeConfiguration', { settings: { warpsmith: settings() } });
        }
      }),
    );
    this.startIfNeeded();
  }

  async request<Name extends keyof Requests>(
    name: Name,
    params: Requests[Name][0],
    token: vscode.CancellationToken = lsp.CancellationToken.None,
  ): Promise<Requests[Name][1]> {
    return (await this.client()).sendRequest(`warpsmith/${name}`, params, token);
  }

  async execute(command: string, uri: vscode.Uri, argument: CommandArgument, token: vscode.CancellationToken): Promise<CommandResult> {
    const params = { command: `warpsmith.${command}`, arguments: [{ uri: uri.toString(), ...argument }] };
    return (await this.client()).sendRequest('workspace/executeCommand', params, token);
  }

  async stop(): Promise<void> {
    const client = await this.running();
    this.started = undefined;
    await client?.dispose();
  }

  async restart(): Promise<void> {
    await this.stop();
    this.startIfNeeded();
    this.restarted.fire();
  }

  private client(): Promise<lsp.LanguageClient> {
    return (this.started ??= this.start());
  }

  private async running(): Promise<lsp.LanguageClient | undefined> {
    const client = await this.started?.catch(() => undefined);
    return client?.isRunning() ? client : undefined;
  }

  async notify(method: string, params: object): Promise<void> {
    await (await this.running())?.sendNotification(method, params);
  }

  private startIfNeeded(): void {
    if (!this.started && vscode.workspace.textDocuments.some((document) => [languageId, amdLanguageId].includes(document.languageId))) {
      this.client().catch(showError);
    }
  }

  private async program(): Promise<string> {
    const bundled = this.context.asAbsolutePath(process.platform === 'win32' ? 'dist/warpsmith.exe' : 'dist/warpsmith');
    const program = settings().get<string>('server') || (existsSync(bundled) ? bundled : 'warpsmith');
    // The client library would only say that the connection closed.
    await promisify(execFile)(program, ['--version']).catch((failure: unknown) => {
      const message = whyNotStarted(program, failure as Failure);
      this.output.appendLine(message);
      throw new ErrorWithRemedy(message, { title: 'Open Settings', command: 'workbench.action.openSettings', argument: 'warpsmith.server' });
    });
    return program;
  }

  private async start(): Promise<lsp.LanguageClient> {
    const client = new lsp.LanguageClient(
      'warpsmith',
      { command: await this.program(), args: ['lsp'] },
      {
        documentSelector: [
          ...['file', 'untitled', previewScheme, viewScheme].map((scheme) => ({ scheme, language: languageId })),
          ...['file', 'untitled', assemblyScheme].map((scheme) => ({ scheme, language: amdLanguageId })),
        ],
        initializationOptions: () => ({ trusted: vscode.workspace.isTrusted, settings: settings() }),
        outputChannel: this.output,
        middleware: {
          // A preview's problems are those of its source, which already shows them.
          handleDiagnostics(uri, diagnostics, next) {
            if (uri.scheme !== previewScheme) next(uri, diagnostics);
          },
        },
      },
    );
    client.registerFeature(capabilities);
    client.onNotification('warpsmith/status', (status: Status) => {
      this.statusChanged.fire(status);
    });
    client.onNotification('warpsmith/trustRequired', ({ message }: { message: string }) => {
      showProblem(message, manageTrust);
    });
    client.onNotification('warpsmith/compilation', (compilation: Compilation) => {
      this.compilationChanged.fire(compilation);
    });
    await client.start();
    annotateSources(client);
    // The library starts a server that has died again, with only what that registers by itself.
    client.onDidChangeState(({ newState }) => {
      if (newState !== lsp.State.Running) return;
      void client.start().then(() => {
        annotateSources(client);
        this.restarted.fire();
      });
    });
    return client;
  }
}
