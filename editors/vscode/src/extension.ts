// The extension's entry point. All knowledge of SASS is in the server; this only shows it.
import * as vscode from 'vscode';
import { newKernel, selectArch, showArchStatus } from './architecture';
import { AssemblyViews } from './assembly';
import { buildActiveFile, provideBuildTasks, runActiveFile } from './build';
import { claimGpuFiles } from './claim';
import { CompiledSources } from './compiled';
import { copySass, openBinary, provideBinaryEditors } from './extract';
import { goToInstructions, goToSource } from './jumps';
import { showError } from './messages';
import { Picture, type Place } from './picture';
import { providePreviews, showPreview } from './preview';
import { loadProfile, unloadProfile } from './profile';
import { Server } from './server';
import { keepFirstText } from './unsaved';

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const server = (running = new Server(context));
  const compiled = new CompiledSources(server);
  const picture = new Picture(server, compiled);
  const assembly = new AssemblyViews(server);
  const commands: Record<string, (argument: never) => Promise<unknown>> = {
    assembleFile: () => buildActiveFile(server, 'assemble'),
    insertFile: () => buildActiveFile(server, 'insert'),
    runFile: () => runActiveFile(server, context.workspaceState),
    showPreview,
    showPicture: (place?: Place | vscode.Uri) => picture.show(place),
    openBinary: (uri?: vscode.Uri) => openBinary(server, uri),
    showSass: (uri?: vscode.Uri) => compiled.showSass(uri),
    showAssembly: (uri?: vscode.Uri) => assembly.show(uri),
    copySass: () => copySass(server, compiled),
    hideFindings: () => compiled.hideFindings(),
    cancelCompilation: () => server.notify('warpsmith/cancelCompilation', {}),
    loadProfile: (uri?: vscode.Uri) => loadProfile(server, compiled, uri).then(() => picture.refreshAny()),
    unloadProfile: () => unloadProfile(server).then(() => picture.refreshAny()),
    goToSource: () => goToSource(server),
    goToInstructions: () => goToInstructions(server, compiled),
    newKernel: () => newKernel(server),
    selectArch: () => selectArch(server),
    restart: () => server.restart(),
  };
  context.subscriptions.push(
    ...Object.entries(commands).map(([name, run]) =>
      vscode.commands.registerCommand(`warpsmith.${name}`, (argument: never) => run(argument).catch(showError)),
    ),
    ...claimGpuFiles(server.onStatus, context.workspaceState),
    assembly,
    compiled,
    keepFirstText(),
    ...provideBinaryEditors(server),
    ...providePreviews(server),
    ...showArchStatus(server),
    provideBuildTasks(server),
  );
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}
