// A real VS Code: code-server on the loopback address, with the .vsix installed, in headless Chromium.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import * as path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const checkout = path.join(import.meta.dirname, '../../..');
const { chromium } = createRequire(path.join(checkout, 'editors/vscode/'))('playwright-core');
const patienceMs = Number(process.env.PATIENCE ?? 90) * 1000;

const settings = {
  'telemetry.telemetryLevel': 'off',
  'update.mode': 'none',
  'extensions.autoCheckUpdates': false,
  'extensions.autoUpdate': false,
  'extensions.ignoreRecommendations': true,
  'workbench.enableExperiments': false,
  'json.schemaDownload.enable': false,
  'chat.disableAIFeatures': true,
  'git.enabled': false,
  'files.autoSave': 'off',
  'workbench.startupEditor': 'none',
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'workbench.activityBar.location': 'hidden',
  'workbench.colorTheme': 'Default Dark Modern',
  'workbench.reduceMotion': 'on',
  'security.workspace.trust.startupPrompt': 'never',
  'security.workspace.trust.banner': 'never',
  'editor.find.cursorMoveOnType': false,
  'editor.minimap.enabled': false,
  'editor.cursorBlinking': 'solid',
  'breadcrumbs.enabled': false,
};

export class Editor {
  // The folder starts untrusted.
  async start() {
    this.scratch = fs.mkdtempSync(path.join(tmpdir(), 'warpsmith-'));
    this.folder = path.join(this.scratch, 'my kernels');
    fs.cpSync(path.join(checkout, 'tests/editors/workspace'), this.folder, { recursive: true });
    for (const fixture of ['add.cu', 'moves.sm_90.cubin']) {
      fs.copyFileSync(path.join(checkout, 'tests/fixtures', fixture), path.join(this.folder, fixture));
    }
    const address = await this.startServer();
    this.browser = await chromium.launch({
      executablePath: process.env.CHROMIUM ?? execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim(),
      args: ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update'],
    });
    this.page = await this.browser.newPage({ viewport: { width: 1200, height: 640 } });
    this.page.setDefaultTimeout(patienceMs);
    await this.page.context().route((url) => !url.hostname.match(/^127\.0\.0\.1$|\.vscode-resource\./), (route) => route.abort());
    await this.page.goto(`${address}?folder=${encodeURIComponent(this.folder)}`, { waitUntil: 'commit' });
    await this.find('.explorer-folders-view', 'conflict.sass').waitFor({ timeout: 5 * patienceMs });
    await this.page.keyboard.press('Control+b');
  }

  async startServer() {
    const user = path.join(this.scratch, 'user');
    fs.mkdirSync(path.join(user, 'User'), { recursive: true });
    fs.writeFileSync(path.join(user, 'User/settings.json'), JSON.stringify(settings));
    const env = { ...process.env, EXTENSIONS_GALLERY: '{}', XDG_CONFIG_HOME: this.scratch, XDG_DATA_HOME: this.scratch };
    const common = ['--user-data-dir', user, '--extensions-dir', path.join(this.scratch, 'extensions')];
    common.push('--disable-telemetry', '--disable-update-check');
    execFileSync('code-server', [...common, '--install-extension', process.env.VSIX], { env });
    const serve = ['--bind-addr', '127.0.0.1:0', '--auth', 'none', '--disable-proxy'];
    this.server = spawn('code-server', [...common, ...serve], { env, detached: true, stdio: ['ignore', 'pipe', 'ignore'] });
    let log = '';
    this.server.stdout.on('data', (text) => (log += text));
    return this.until('code-server to listen', () => /listening on (http\S+)/.exec(log)?.[1]);
  }

  async stop() {
    await this.browser?.close();
    if (this.server?.exitCode === null) {
      process.kill(-this.server.pid, 'SIGKILL');
      await once(this.server, 'exit');
    }
    fs.rmSync(this.scratch, { recursive: true, force: true, maxRetries: 5 });
  }

  async until(what, condition) {
    for (const deadline = Date.now() + patienceMs; Date.now() < deadline; await sleep(100)) {
      const result = await condition();
      if (result) return result;
    }
    throw new Error(`waited in vain for ${what}`);
  }

  find(selector, hasText) {
    return this.page.locator(selector, { hasText }).filter({ visible: true });
  }

  sees(selector, text) {
    return this.find(selector, text).first().waitFor();
  }

  gone(selector, text) {
    return this.find(selector, text).first().waitFor({ state: 'detached' });
  }

  // Types into the open quick pick, and takes the row with that text.
  async pick(typed, row = typed) {
    await this.page.locator('.quick-input-box input').fill(typed);
    await this.find('.quick-input-list .monaco-list-row', row).first().click();
  }

  async command(title) {
    await this.page.keyboard.press('F1');
    await this.pick(`>${title}`, title);
  }

  async open(name, shown = name) {
    await this.page.keyboard.press('F1');
    await this.pick(path.join(this.folder, name), name);
    await this.sees('.tab.active', shown);
  }

  // Selects the first place that has this text.
  async select(text) {
    await this.page.keyboard.press('Control+Home');
    await this.page.keyboard.press('Control+f');
    await this.find('.editor-group-container.active .find-widget.visible .find-part textarea').fill(text);
    await this.page.keyboard.press('Enter');
    await this.sees('.editor-group-container.active .find-widget .matchesCount', /^1 of/);
    await this.page.keyboard.press('Escape');
  }

  async replace(text, replacement) {
    await this.select(text);
    await this.page.keyboard.insertText(replacement);
  }

  async hover(text) {
    await this.select(text);
    await this.page.keyboard.press('ArrowLeft');
    await this.page.keyboard.press('ArrowRight');
    await this.page.keyboard.press('Control+k');
    await this.page.keyboard.press('Control+i');
  }

  async closeAll() {
    await this.page.keyboard.press('Escape');
    await this.command('Notifications: Clear All Notifications');
    for (let tabs; (tabs = await this.find('.tab').count()) > 0; ) {
      await this.command('View: Revert and Close Editor');
      await this.until('a tab to close', async () => (await this.find('.tab').count()) < tabs);
    }
  }

  read(name) {
    const file = path.join(this.folder, name);
    return fs.existsSync(file) ? fs.readFileSync(file, 'latin1') : undefined;
  }

  async screenshot(name) {
    await this.page.mouse.move(0, 0);
    await this.page.screenshot({ path: path.join(process.env.SCREENSHOTS, `${name}.png`) });
  }
}
