// The server's additions to the Language Server Protocol; docs/server.md describes them.
import * as lsp from 'vscode-languageclient/node';

export interface Status {
  uri: string;
  version: number;
  arch: string | null;
  archOrigin: 'file' | 'cubin' | 'setting' | 'inferred';
  overridden: string | null;
  cubin: string | null;
  includes: string[];
}

export interface Compilation {
  uri: string;
  state: 'compiling' | 'done' | 'failed' | 'cancelled' | 'closed';
  message?: string;
  text?: string;
  files?: string[];
}

export interface Kernel {
  id: string | number;
  name: string;
  label: string;
  symbol: string;
  arch: string;
  bytes: number;
  registers: number;
}

export interface CommandArgument {
  output?: string;
  cubin?: string;
  arch?: string;
  profile?: string;
  arguments?: string[];
  language?: string; // for our own prompts
}

export interface CommandResult {
  ok: boolean;
  message: string;
  text?: string;
  needs?: 'arch' | 'cubin' | 'output' | 'trust';
}

interface DocumentParams {
  textDocument: lsp.TextDocumentIdentifier;
}

export interface Picture {
  html: string;
  kernel: string;
  id: string;
  line: number;
  uris: Record<string, string>;
}

export interface Preview {
  text: string;
  lines: number[];
}

export interface Requests {
  kernels: [{ uri: string }, Kernel[]];
  extract: [{ uri: string; id?: Kernel['id']; arch?: string }, { text: string; name: string }];
  sourceLine: [lsp.TextDocumentPositionParams, (lsp.Location & { others: lsp.Location[] }) | null];
  instructionLines: [lsp.TextDocumentPositionParams, lsp.Location[]];
  preview: [DocumentParams, Preview];
  picture: [DocumentParams & { line: number; id?: string }, Picture];
  architectures: [{ language?: string }, { name: string; family: string }[]];
}
