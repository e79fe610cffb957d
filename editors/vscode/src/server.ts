// Finds and starts `warpsmith lsp` when it is first needed, and keeps it told of settings and trust.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { promisify } from 'node:util';
import * as vscode from 'vscode';
import * as lsp from 'vscode-languageclient/node';
import { languageId } from './claim';
import { ErrorWithRemedy, manageTrust, showError, showProblem } from './messages';
import type { CommandArgument, CommandResult, Requests, Status } from './protocol';

export const previewScheme = 'warpsmith-preview';

export function settings(): vscode.WorkspaceConfiguration {
  return vscode.workspace.getConfiguration('warpsmith');
}

const capabilities: lsp.StaticFeature = {
  fillClientCapabilities(client) {
    client.experimental = { warpsmithTrustPrompt: true, warpsmithShowsResults: true, warpsmithPicture: true };
  },
  initialize() {},
  getState: () => ({ kind: 'static' }),
  clear() {},
};

export class Server {
  private started: Promise<lsp.LanguageClient> | undefined;
  private readonly statusChanged = new vscode.EventEmitter<Status>();
  readonly onStatus = this.statusChanged.event;
  readonly output = vscode.window.createOutputChannel('warpsmith');

  constructor(private readonly context: vscode.ExtensionContext) {
    context.subscriptions.push(
      this.statusChanged,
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
  }

  private client(): Promise<lsp.LanguageClient> {
    return (this.started ??= this.start());
  }

  private async running(): Promise<lsp.LanguageClient | undefined> {
    const client = await this.started?.catch(() => undefined);
    return client?.isRunning() ? client : undefined;
  }

  private async notify(method: string, params: object): Promise<void> {
    await (await this.running())?.sendNotification(method, params);
  }

  private startIfNeeded(): void {
    if (!this.started && vscode.workspace.textDocuments.some((document) => document.languageId === languageId)) {
      this.client().catch(showError);
    }
  }

  private async program(): Promise<string> {
    const bundled = this.context.asAbsolutePath('dist/warpsmith');
    const program = settings().get<string>('server') || (existsSync(bundled) ? bundled : 'warpsmith');
    await promisify(execFile)(program, ['--version']).catch(() => {
      throw new ErrorWithRemedy(
        `Cannot run ${program}. Build warpsmith with ./dev build or install its package, ` +
          'then put it on PATH or give its path in the setting warpsmith.server.',
        { title: 'Open Settings', command: 'workbench.action.openSettings', argument: 'warpsmith.server' },
      );
    });
    return program;
  }

  private async start(): Promise<lsp.LanguageClient> {
    const client = new lsp.LanguageClient(
      'warpsmith',
      { command: await this.program(), args: ['lsp'] },
      {
        documentSelector: ['file', 'untitled', previewScheme].map((scheme) => ({ scheme, language: languageId })),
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
    await client.start();
    return client;
  }
}
