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
  // A webview or an editor that finishes loading takes the focus, which would close the command palette.
  'workbench.quickOpen.closeOnFocusLost': false,
  'workbench.commandPalette.history': 0,
  'workbench.editor.enablePreview': false,
  'terminal.integrated.gpuAcceleration': 'off',
  'files.hotExit': 'off',
  'editor.find.cursorMoveOnType': false,
  'editor.minimap.enabled': false,
  'editor.cursorBlinking': 'solid',
  'breadcrumbs.enabled': false,
};

const task = { label: 'build the closed file', type: 'warpsmith', command: 'assemble', file: 'closed.sass' };

export class Editor {
  // The workspace has two folders, and starts untrusted.
  async start() {
    this.scratch = fs.mkdtempSync(path.join(tmpdir(), 'warpsmith-'));
    this.folder = path.join(this.scratch, 'my kernels');
    fs.cpSync(path.join(checkout, 'tests/editors/workspace'), this.folder, { recursive: true });
    for (const fixture of ['add.cu', 'add.fatbin', 'moves.sm_90.cubin']) {
      fs.copyFileSync(path.join(checkout, 'tests/fixtures', fixture), path.join(this.folder, fixture));
    }
    fs.copyFileSync(path.join(checkout, 'tests/fixtures/add.sm_90.cubin'), path.join(this.folder, 'add.cubin'));
    const sample = (name) => fs.readFileSync(path.join(checkout, name), 'latin1');
    this.write('smooth/smooth.cu', sample('docs/examples/smooth.cu'));
    this.write('smooth/warpsmith.json', sample('docs/examples/smooth.json'));
    for (const name of ['slow.cubin', 'twice.csv']) this.write(name, sample(`tests/fixtures/strided/${name}`));
    this.write('vector_add.s', sample('docs/examples/vector_add.s'));
    this.write('dump.txt', this.read('listing.sass'));
    this.write('padding.inc', 'NOP;\n'.repeat(60));
    this.write('../other/closed.sass', this.read('conflict.sass'));
    this.write('../other/.vscode/tasks.json', JSON.stringify({ version: '2.0.0', tasks: [task] }));
    this.write('../both.code-workspace', JSON.stringify({ folders: [{ path: 'my kernels' }, { path: 'other' }] }));
    const workspace = path.join(this.scratch, 'both.code-workspace');
    this.address = `${await this.startServer()}?workspace=${encodeURIComponent(workspace)}`;
    this.browser = await chromium.launch({
      executablePath: process.env.CHROMIUM ?? execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim(),
      args: ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update'],
    });
    await this.openWindow();
  }

  // Also after a failure, so that whatever that left behind cannot fail the next test. The browser's storage
  // goes with the page, and with it the tabs and the trust.
  async openWindow() {
    await this.page?.close();
    this.trusted = false;
    this.page = await this.browser.newPage({ viewport: { width: 1200, height: 640 } });
    this.page.setDefaultTimeout(patienceMs);
    await this.page.context().route((url) => !url.hostname.match(/^127\.0\.0\.1$|\.vscode-resource\./), (route) => route.abort());
    await this.page.goto(this.address, { waitUntil: 'commit' });
    await this.find('.statusbar-item').first().waitFor({ timeout: 5 * patienceMs });
    // Until the extension is known, a cubin would open as a binary file like any other.
    await this.findInPalette('>SASS: New Kernel', 'SASS: New Kernel');
    await this.closeAll();
    if (await this.find('.part.sidebar').count()) await this.command('View: Close Primary Side Bar');
  }

  async startServer() {
    const user = path.join(this.scratch, 'user');
    fs.mkdirSync(path.join(user, 'User'), { recursive: true });
    fs.writeFileSync(path.join(user, 'User/settings.json'), JSON.stringify(settings));
    const env = { ...process.env, EXTENSIONS_GALLERY: '{}', XDG_CONFIG_HOME: this.scratch, XDG_DATA_HOME: this.scratch };
    // As if started from a terminal, or VS Code would take its PATH from a login shell.
    Object.assign(env, { VSCODE_CLI: '1', PATH: `${path.join(this.folder, 'bin')}:${env.PATH}` });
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
    for (const deadline = Date.now() + patienceMs; Date.now() < deadline; await sleep(200)) {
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

  // Runs the steps again until they end in time. They must be harmless to repeat.
  async insist(what, steps) {
    let failure;
    for (let timeout = 3000; timeout < 2 * patienceMs; timeout *= 2) {
      try {
        return await steps({ timeout });
      } catch (error) {
        if (error.name !== 'TimeoutError') throw error;
        failure = error;
      }
    }
    throw new Error(`tried in vain ${what}`, { cause: failure });
  }

  // Types into the open quick pick, and takes the row with that text.
  async pick(typed, row = typed) {
    await this.find('.quick-input-box input').fill(typed);
    await this.find('.quick-input-list .monaco-list-row', row).first().click();
  }

  // The palette lists only what is possible when it opens, and a key is lost while a webview takes the focus.
  async findInPalette(typed, row) {
    const input = this.find('.quick-input-box input');
    const found = this.find('.quick-input-list .monaco-list-row', row).first();
    await this.insist(`to find ${row} in the palette`, async (limit) => {
      if (await input.count()) await input.press('Escape', limit);
      await this.page.evaluate(() => document.activeElement?.tagName === 'IFRAME' && document.activeElement.blur());
      await this.page.keyboard.press('F1');
      await input.fill(typed, limit);
      await found.waitFor(limit);
    });
    return found;
  }

  async command(title) {
    await (await this.findInPalette(`>${title}`, title)).click();
  }

  async open(name, shown = name) {
    await (await this.findInPalette(path.join(this.folder, name), path.basename(name))).click();
    await this.sees('.editor-group-container.active .tab.active', shown);
  }

  // Puts the keyboard in the text of that tab, by default the active one.
  async focus(tab) {
    const group = tab ? this.page.locator('.editor-group-container', { has: this.find('.tab.active', tab) }) : this.find('.editor-group-container.active');
    await this.insist('to focus the text', async (limit) => {
      await group.locator('.monaco-editor .native-edit-context, .monaco-editor textarea.inputarea').first().focus(limit);
      await group.locator('.monaco-editor.focused').waitFor(limit);
    });
  }

  // Selects the first place that has this text.
  async select(text) {
    const widget = '.editor-group-container.active .find-widget.visible';
    await this.insist(`to select ${text}`, async (limit) => {
      await this.focus();
      await this.page.keyboard.press('Control+Home');
      await this.page.keyboard.press('Control+f');
      await this.find(`${widget} .find-part textarea`).fill(text, limit);
      await this.find(`${widget} .find-part textarea`).press('Enter', limit);
      await this.find(`${widget} .matchesCount`, /^1 of/).waitFor(limit);
    });
    await this.find(`${widget} .find-part textarea`).press('Escape');
  }

  async replace(text, replacement) {
    await this.select(text);
    await this.page.keyboard.insertText(replacement);
  }

  // A hover goes away when the editor scrolls or is laid out again, as it is when lenses and hints arrive.
  hover(text, expected) {
    return this.insist(`to see ${expected} on ${text}`, async (limit) => {
      await this.select(text);
      for (const key of ['ArrowLeft', 'ArrowRight', 'Control+k', 'Control+i']) await this.page.keyboard.press(key);
      await this.find('.monaco-hover', expected).first().waitFor(limit);
    });
  }

  // A notification leaves the screen after a while, but stays in the list.
  async notification(text) {
    const item = this.find('.notification-list-item', text).first();
    await this.insist(`to see the notification ${text}`, async (limit) => {
      if (limit.timeout > 3000 && !(await this.find('.notifications-center').count())) {
        await this.page.locator('[id="status.notifications"]').click(limit);
      }
      await item.waitFor(limit);
    });
    return item;
  }

  // The status item for Restricted Mode is no guide: it appears only if the window has the focus as it starts.
  async trust() {
    if (this.trusted) return;
    if (!(await this.find('.workspace-trust-editor').count())) await this.command('Manage Workspace Trust');
    await this.find('.workspace-trust-editor .monaco-button', /^Trust/).first().click();
    await this.sees('.workspace-trust-editor', 'You trust this workspace');
    this.trusted = true;
    await this.page.keyboard.press('Escape');
  }

  async closeAll() {
    await this.page.keyboard.press('Escape');
    for (let tabs; (tabs = await this.find('.tab').count()) > 0; ) {
      await this.command('View: Revert and Close Editor');
      await this.until('a tab to close', async () => (await this.find('.tab').count()) < tabs);
    }
    await this.command('Notifications: Clear All Notifications');
  }

  write(name, text) {
    const file = path.join(this.folder, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, text, 'latin1');
  }

  // As a machine's settings, which are the only place for some.
  configure(values) {
    this.write('../user/Machine/settings.json', JSON.stringify(values));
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
