// The extension, used as a person would. The tests share one window, whose folder is trusted half way through.
import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { Editor } from './editor.mjs';

const editor = new Editor();
before(() => editor.start());
after(() => editor.stop());

function scenario(name, body) {
  test(name, async () => {
    try {
      await body();
    } catch (error) {
      await editor.screenshot(`failed-${name.replace(/\W+/g, '-')}`);
      throw error;
    } finally {
      await editor.closeAll();
    }
  });
}

const press = (key) => editor.page.keyboard.press(key);
const type = (text) => editor.page.keyboard.type(text);
const line = (text) => editor.sees('.view-line', text);
const toast = (text) => editor.sees('.notification-toast', text);
const checked = () => editor.sees('.statusbar-item', /sm_\d+/);
const colour = (text) =>
  editor.find('.view-line span span', text).first().evaluate((span) => getComputedStyle(span).color);

async function openSource(name) {
  await editor.open(name);
  await checked();
}

scenario('a stylesheet is left alone', async () => {
  await openSource('conflict.sass');
  await editor.sees('[id="status.editor.mode"]', 'NVIDIA SASS');
  await editor.open('style.sass');
  await editor.sees('[id="status.editor.mode"]', 'Plain Text');
});

scenario('untrusted, the main job: see a conflict, edit it away, hover, assemble', async () => {
  await editor.sees('.statusbar-item', 'Restricted Mode');
  await openSource('conflict.sass');
  await editor.until('highlighting', async () => {
    return new Set(await Promise.all(['Multiplies', '0c:', 'FMUL', 'R7', '0x208'].map(colour))).size === 5;
  });
  await editor.sees('.squiggly-warning');
  await editor.sees('.codelens-decoration', 'registers');
  await editor.hover('R6;');
  await editor.sees('.monaco-hover', 'bank-conflict');
  await editor.screenshot('conflict');
  await press('Escape');
  await editor.replace('R6, f', 'R5, f');
  await editor.replace('R6;', 'R5;');
  await editor.gone('.squiggly-warning');
  await editor.hover('0c:');
  await editor.sees('.monaco-hover', 'line 12');
  await editor.screenshot('hover');
  await editor.command('SASS: Assemble');
  await toast('conflict.cubin');
  assert.match(editor.read('conflict.cubin'), /^\x7fELF/);
  await editor.open('conflict.cubin', 'scale.sass');
  await line(/FMUL\sR7,\sR4,\sR5;/);
});

scenario('untrusted, a hazard stops assembly, and its quick fix mends it', async () => {
  await openSource('conflict.sass');
  const before = editor.read('conflict.cubin');
  await editor.replace('0c:', '04:');
  await editor.sees('.squiggly-error');
  await editor.command('SASS: Assemble');
  await editor.sees('.notification-toast .codicon-error');
  assert.equal(editor.read('conflict.cubin'), before);
  await editor.command('Fix All');
  await line('0c:-:-:Y:5');
  await editor.gone('.squiggly-error');
});

scenario('untrusted, a kernel comes out of a cubin, is edited, and goes back', async () => {
  const before = editor.read('moves.sm_90.cubin');
  await editor.open('moves.sm_90.cubin');
  await editor.sees('.quick-input-title', 'Kernels in');
  await editor.pick('shuffle');
  await line('.kernel shuffle');
  await checked();
  await editor.replace('EXIT;', 'MOV R0, 0x1234;\nEXIT;');
  await editor.command('SASS: Insert into Binary');
  await toast('moves.sm_90.cubin');
  assert.notEqual(editor.read('moves.sm_90.cubin'), before);
  assert.ok(editor.read('moves.sm_90.cubin').includes('\x34\x12\0\0'));
});

scenario('untrusted, a listing shows its control codes, and its picture leads to a line', async () => {
  await openSource('listing.sass');
  await line('--:-:1:-:');
  await editor.hover('LDC');
  await editor.sees('.monaco-hover', 'Load a constant');
  await editor.screenshot('listing');
  await press('Escape');
  await editor.find('.codelens-decoration a', 'registers').first().click();
  const picture = editor.page.frameLocator('iframe.webview').frameLocator('#active-frame');
  const row = picture.locator('[data-line]', { hasText: 'FADD' }).first();
  const number = await row.getAttribute('data-line');
  await row.click();
  await editor.sees('[id="status.editor.selection"]', `Ln ${number},`);
  assert.match(editor.read('listing.sass').split('\n')[number - 1], /FADD/);
});

scenario('Perl waits until the folder is trusted', async () => {
  await openSource('generated.sass');
  await editor.sees('.squiggly-error');
  await editor.find('.notification-toast .monaco-button', 'Manage Workspace Trust').click();
  await editor.find('.workspace-trust-editor .monaco-button', /^Trust/).first().click();
  await editor.gone('.statusbar-item', 'Restricted Mode');
  await press('Escape');
  await openSource('generated.sass');
  await editor.gone('.squiggly-error');
  await editor.command('Tasks: Run Build Task');
  await editor.pick('assemble');
  await editor.until('the task to write the cubin', () => editor.read('generated.cubin'));
  await editor.command('View: Toggle Panel Visibility');
});

scenario('writing: preview, rename, completion and the picture', async () => {
  await openSource('generated.sass');
  await editor.command('SASS: Show Expanded Code');
  const squarings = (count) =>
    editor.until(`${count} FMULs`, async () => (await editor.find('.view-line', /:\w\s+FMUL/).count()) === count);
  await squarings(4);
  await editor.replace('= 4;', '= 2;');
  await squarings(2);
  await editor.screenshot('preview');
  await editor.select('tid, SR');
  await press('ArrowLeft');
  await press('F2');
  await editor.find('.rename-box input').fill('index');
  await press('Enter');
  await line(/index.*0x4/);
  await editor.command('SASS: Show Kernel Picture');
  await editor.page.frameLocator('iframe.webview').frameLocator('#active-frame').getByText('FMUL').first().waitFor();
  await editor.screenshot('picture');
  await press('Control+End');
  await type('FMN');
  await editor.sees('.suggest-widget', 'FMNMX');
});

scenario('a .cu file shows its SASS, and lines lead both ways', async () => {
  await editor.open('add.cu');
  await editor.command('SASS: Show SASS');
  await checked();
  await editor.select('FADD');
  await editor.command('SASS: Go to Source Line');
  await editor.sees('[id="status.editor.selection"]', 'Ln 4,');
  await editor.command('SASS: Go to Instructions');
  await editor.sees('[id="status.editor.selection"]', 'selections');
  await editor.screenshot('source');
});

scenario('a new kernel has its architecture and no error', async () => {
  await editor.command('SASS: New Kernel');
  await editor.sees('.quick-input-title', 'new kernel');
  await editor.pick('sm_86');
  await editor.sees('.statusbar-item', 'sm_86');
  await editor.sees('.codelens-decoration', 'registers');
  assert.equal(await editor.find('.squiggly-error').count(), 0);
});
