// The extension, used as a person would. The tests share one window, whose folder is trusted half way through.
// The first test of Perl shows that it was not trusted until then.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { after, before, test } from 'node:test';
import { Editor } from './editor.mjs';

const editor = new Editor();
before(() => editor.start());
after(() => editor.stop());

function scenario(name, body) {
  test(name, async () => {
    try {
      await body();
      await editor.closeAll();
    } catch (error) {
      await editor.screenshot(`failed-${name.replace(/\W+/g, '-')}`);
      await editor.openWindow();
      throw error;
    }
  });
}

const press = (key) => editor.page.keyboard.press(key);
const type = (text) => editor.page.keyboard.type(text);
const line = (text) => editor.sees('.view-line', text);
const toast = (text) => editor.notification(text);
const picture = () => editor.page.frameLocator('iframe.webview').frameLocator('#active-frame');
const button = (title) => editor.find(`.editor-group-container.active .editor-actions [aria-label*="${title}"]`).click();
const cursorAt = (number) => editor.sees('[id="status.editor.selection"]', `Ln ${number},`);
const checked = () => editor.sees('.statusbar-item', /sm_\d+/);
const colour = (text) =>
  editor.find('.view-line span span', text).first().evaluate((span) => getComputedStyle(span).color);

// VS Code learns late that a webview was clicked, and may then hand the focus back to it.
function follow(row, tab, number) {
  return editor.insist(`to reach line ${number} of ${tab}`, async (limit) => {
    await row.click(limit);
    await editor.find('.tab.active', tab).waitFor(limit);
    await editor.focus(tab);
    await editor.find('[id="status.editor.selection"]', `Ln ${number},`).waitFor(limit);
  });
}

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
  await openSource('conflict.sass');
  await editor.until('highlighting', async () => {
    return new Set(await Promise.all(['Multiplies', '0c:', 'FMUL', 'R7', '0x208'].map(colour))).size === 5;
  });
  await editor.sees('.squiggly-warning');
  await editor.sees('.codelens-decoration', 'registers');
  await editor.hover('R6;', 'bank-conflict');
  await editor.screenshot('conflict');
  await press('Escape');
  await editor.replace('R6, f', 'R5, f');
  await editor.replace('R6;', 'R5;');
  await editor.gone('.squiggly-warning');
  await editor.hover('0c:', 'line 12');
  await editor.screenshot('hover');
  await button('Assemble');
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
  await toast('missing-wait');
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
  await editor.focus();
  await press('ArrowDown');
  await cursorAt(2);
  await press('Control+z');
  await cursorAt(1);
  await line('.kernel shuffle');
  await cursorAt(1);
  await editor.replace('EXIT;', 'MOV R0, 0x1234;\nEXIT;');
  await button('Insert into Binary');
  await toast('Inserted');
  assert.notEqual(editor.read('moves.sm_90.cubin'), before);
  assert.ok(editor.read('moves.sm_90.cubin').includes('\x34\x12\0\0'));
});

scenario('untrusted, Assemble offers Insert where it would replace a binary', async () => {
  const before = editor.read('add.cubin');
  await editor.open('add.cubin', 'add.sass');
  await checked();
  await editor.replace('FADD', 'FMUL');
  await button('Assemble');
  await editor.sees('.quick-input-list', 'Assemble into Another File');
  await editor.screenshot('assemble-or-insert');
  assert.equal(editor.read('add.cubin'), before);
  await editor.pick('Insert into Binary');
  await toast('Inserted');
  assert.notEqual(editor.read('add.cubin'), before);
  assert.equal(editor.read('add.cubin').length, before.length);
});

scenario('untrusted, a listing shows its control codes, and its picture leads to a line', async () => {
  await openSource('listing.sass');
  await line('--:-:1:-:');
  await editor.hover('LDC', 'Load a constant');
  await editor.screenshot('listing');
  await press('Escape');
  await editor.insist('to see the hover of a hint', async (limit) => {
    await editor.page.mouse.move(0, 0);
    await editor.find('.view-line span span', '--:-:1:-:').first().hover(limit);
    await editor.find('.monaco-hover', 'sets barrier 1').waitFor(limit);
  });
  await editor.page.mouse.move(0, 0);
  await press('Escape');
  // A click is lost if the lens is drawn again just then.
  await editor.insist('to open the picture', async (limit) => {
    await editor.find('.codelens-decoration a', 'registers').first().click(limit);
    await editor.find('iframe.webview').waitFor(limit);
  });
  const row = picture().locator('[data-line]', { hasText: 'FADD' }).first();
  const number = await row.getAttribute('data-line');
  await follow(row, 'listing.sass', number);
  assert.match(editor.read('listing.sass').split('\n')[number - 1], /FADD/);
});

scenario('untrusted, a dump saved as text is offered the language', async () => {
  await editor.open('dump.txt');
  await (await toast('looks like NVIDIA SASS')).getByText('Open as SASS').click();
  await line('--:-:1:-:');
});

scenario('untrusted, a kernel is picked by name and chip, and its picture outlives its tab', async () => {
  await editor.open('add.fatbin');
  await editor.sees('.quick-input-title', 'Kernels in');
  await editor.find('.quick-input-box input').fill('sm_90 add');
  await editor.until('one row', async () => (await editor.find('.quick-input-list .monaco-list-row').count()) === 1);
  await editor.find('.quick-input-list .monaco-list-row').click();
  await editor.sees('.statusbar-item', 'sm_90');
  await button('Show Kernel Picture');
  await picture().getByText('FADD').waitFor();
  await editor.focus('add.sass');
  await press('Control+s');
  await editor.until('the source to be saved', () => editor.read('add.sass'));
  await editor.gone('.tab.dirty');
  await editor.replace('FADD', 'FMUL');
  const row = picture().locator('[data-line]', { hasText: 'FMUL' });
  const number = await row.getAttribute('data-line');
  await editor.command('View: Revert and Close Editor');
  await editor.gone('.tab', 'add.sass');
  await follow(picture().locator(`[data-line="${number}"]`), 'add.sass', number);
});

scenario('untrusted, a picture opens at its loop and keeps its kernel, and an include is followed', async () => {
  await openSource('loops.sass');
  await editor.find('.codelens-decoration a', /^\D*3\sinstructions/).click();
  const chosen = picture().locator('.chosen', { hasText: 'IADD3' });
  await editor.until('the loop to be in view', () =>
    chosen.evaluate((row) => scrollY > 0 && row.getBoundingClientRect().bottom <= innerHeight),
  );
  await editor.screenshot('loop');
  await editor.focus('loops.sass');
  await editor.replace('EXIT;', `${'NOP;\n'.repeat(9)}EXIT;`);
  await picture().locator('[data-line="19"]', { hasText: 'IADD3' }).waitFor({ state: 'attached' });
  editor.write('padding.inc', 'NOPE;\n');
  await editor.sees('.squiggly-error');
  editor.write('padding.inc', 'NOP;\nMOV R1, RZ;\n');
  await follow(picture().locator('[data-line]', { hasText: 'MOV R1' }), 'padding.inc', 2);
  await line(/:-:.*MOV\sR1,/);
});

scenario('untrusted, a kernel has its verdict, and a profile shows on its lines', async () => {
  await editor.open('slow.cubin');
  await editor.sees('.quick-input-title', 'Kernels in');
  await editor.pick('twice');
  await editor.sees('.codelens-decoration', 'uncoalesced-access');
  await editor.command('SASS: Load Profile');
  await editor.sees('.quick-input-list .monaco-list-row', 'conflict.sass');
  await editor.pick(`${editor.folder}/twi`, 'twice.csv');
  await toast('Showing the samples of twice');
  await editor.select('FADD');
  await line(/waits\sfor\sLDG.E\sat\sline\s\d+/);
  await editor.screenshot('profile');
  await editor.command('SASS: Unload Profile');
  await editor.gone('.view-line', /waits\sfor/);
});

scenario('Perl waits until the folder is trusted', async () => {
  await openSource('generated.sass');
  await editor.sees('.squiggly-error');
  await (await toast('not trusted')).getByText('Manage Workspace Trust').click();
  await editor.sees('.workspace-trust-editor');
  await editor.trust();
  await openSource('generated.sass');
  await editor.gone('.squiggly-error');
  await editor.command('Tasks: Run Build Task');
  await editor.pick('assemble');
  await editor.until('the task to write the cubin', () => editor.read('generated.cubin'));
});

scenario('a task builds a closed source, in its own folder', async () => {
  await editor.trust();
  await editor.command('Tasks: Run Task');
  await editor.pick('build the closed file');
  await editor.until('the task to write the cubin', () => editor.read('../other/closed.cubin'));
  await editor.sees('.xterm-rows', 'Assembled scale');
  await editor.command('View: Toggle Panel Visibility');
});

scenario('writing: preview, rename, completion and the picture', async () => {
  await editor.trust();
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
  await picture().getByText('FMUL').first().waitFor();
  await editor.screenshot('picture');
  await editor.focus('generated.sass');
  await press('Control+End');
  await type('FMN');
  await editor.sees('.suggest-widget', 'FMNMX');
  await press('Escape');
  await editor.select('FMN');
  await press('Delete');
  await type('sched');
  await editor.sees('.suggest-widget', 'schedule');
  await press('Escape');
  await editor.select(', value');
  await press('End');
  await type(', i');
  await press('Control+Space');
  await editor.sees('.suggest-widget', 'No suggestions');
  await press('Enter');
  await line(/value,\si$/);
});

scenario('a .cu file shows its SASS, and lines lead both ways', async () => {
  await editor.trust();
  await editor.open('add.cu');
  await editor.command('SASS: Show SASS');
  await editor.sees('.quick-input-title', 'The architecture of add.cu');
  await editor.pick('sm_90');
  await checked();
  assert.equal(await editor.find('.view-line', '.loc').count(), 0);
  await editor.select('FADD');
  await editor.command('SASS: Go to Source Line');
  await editor.sees('[id="status.editor.selection"]', 'Ln 4,');
  await editor.command('SASS: Go to Instructions');
  await editor.sees('[id="status.editor.selection"]', 'selections');
  await editor.screenshot('source');
  await button('Edit a Copy');
  await editor.sees('.tab.dirty', /add(-2)?\.sass/);
});

scenario('findings stand on the CUDA lines, lead to the picture, and follow each save', async () => {
  await editor.trust();
  const source = /smooth\.cu(?!\.)/;
  await editor.open('smooth/smooth.cu', 'smooth.cu');
  await button('Show SASS');
  await editor.sees('.tab.active', 'smooth.cu.nvsass');
  // VS Code drops its request for lenses when an editor loses the focus.
  await editor.sees('.editor-group-container.active .codelens-decoration', 'on H100');
  await editor.find('.tab', source).click();
  await editor.until('both lenses', async () => (await editor.find('.codelens-decoration', 'on H100').count()) === 2);
  await editor.hover('last = 0.9', 'shared-bank-conflict');
  await editor.screenshot('findings');
  await editor.find('.monaco-hover a', 'shared-bank-conflict').first().click();
  await editor.sees('.tab.active', 'shared-bank-conflict.md');
  await editor.command('View: Revert and Close Editor');

  await editor.focus(source);
  await editor.find('.editor-group-container.active .codelens-decoration a', 'on H100').click();
  await picture().getByText('What to change').waitFor();
  await editor.screenshot('verdict');
  await follow(picture().locator('a[data-source="12"]').first(), source, 12);
  await editor.select('2];');
  for (const key of ['ArrowLeft', 'Delete', '3']) await press(key);
  await press('Control+s');
  await editor.sees('.statusbar-item', 'Compiling smooth.cu');
  await editor.gone('.codelens-decoration', 'shared-bank-conflict');
  await editor.gone('.statusbar-item', 'Compiling');
  await picture().getByText('shared-bank-conflict').first().waitFor({ state: 'detached' });
  await editor.screenshot('mended');
  await editor.command('SASS: Hide Findings');
  await editor.gone('.codelens-decoration');
  assert.equal(await editor.find('.tab', 'nvsass').count(), 0);
});

scenario('Cancel ends a compiler', async () => {
  await editor.trust();
  await editor.open('endless.ptx');
  await editor.command('SASS: Show SASS');
  const compiler = `/proc/${await editor.until('the compiler to start', () => editor.read('bin/pid')?.trim())}`;
  assert.ok(existsSync(compiler));
  await (await toast('Compiling endless.ptx')).getByText('Cancel').click();
  await editor.until('the compiler to end', () => !existsSync(compiler));
});

scenario('a new kernel has its architecture and no error', async () => {
  await editor.command('SASS: New Kernel');
  await editor.sees('.quick-input-title', 'new kernel');
  await editor.pick('sm_86');
  await editor.sees('.statusbar-item', 'sm_86');
  await editor.sees('.codelens-decoration', 'registers');
  assert.equal(await editor.find('.squiggly-error').count(), 0);
  await editor.find('.statusbar-item', 'sm_86').click();
  await editor.sees('.quick-input-title', 'files that name none');
  await editor.pick('sm_75');
  await editor.sees('.statusbar-item', 'sm_86 (file overrides sm_75)');
  await editor.screenshot('status');
  await editor.focus();
  await press('Control+s');
  await editor.until('the kernel to be saved', () => editor.read('kernel.sass')?.includes('.kernel'));
  await editor.gone('.tab.dirty');
});

scenario('AMD: delete a wait, see the error, apply the fix and assemble; then compile OpenCL', async () => {
  await editor.trust();
  await editor.open('x86.s');
  await editor.sees('[id="status.editor.mode"]', 'Plain Text');
  await editor.open('vector_add.s');
  await editor.sees('[id="status.editor.mode"]', 'AMD GPU Assembly');
  await editor.sees('.statusbar-item', 'gfx900');
  await editor.sees('.codelens-decoration', '10 of 10 waves');
  await editor.until('highlighting', async () => {
    return new Set(await Promise.all(['workgroups', 's_waitcnt', 'v_add_f32', 'v0', '0x10'].map(colour))).size === 5;
  });
  await editor.hover('s_waitcnt vmcnt(0)', 'Covers');
  await editor.screenshot('amd-wait');
  await press('Escape');
  await editor.command('Delete Line');
  await editor.sees('.squiggly-error');
  await editor.hover('v1, v2', 'missing-waitcnt');
  await editor.screenshot('amd-error');
  await press('Escape');
  await press('Control+.');
  await editor.sees('.action-widget', 'Add s_waitcnt vmcnt(0)');
  await press('Enter');
  await editor.gone('.squiggly-error');
  await button('Assemble');
  await toast('vector_add.hsaco');
  assert.match(editor.read('vector_add.hsaco'), /^\x7fELF/);

  await editor.open('add.cl');
  await button('Show Assembly');
  await editor.pick('gfx1100');
  await editor.sees('.tab.active', 'add.cl.amdgpu');
  await editor.sees('.codelens-decoration', 'on gfx1100');
  await editor.screenshot('amd-assembly');
});

// Last, since it leaves the window without a server.
scenario('a server that cannot start shows its own error', async () => {
  await editor.open('conflict.sass');
  await checked();
  for (const [program, reason] of [
    ['bin/too-new', "version `GLIBC_2.99' not found"],
    ['bin/no-loader', 'the loader or interpreter'],
    ['notes.txt', 'permission denied'],
    ['absent', 'Cannot find'],
  ]) {
    editor.configure({ 'warpsmith.server': `${editor.folder}/${program}` });
    await toast(reason);
    if (program === 'bin/too-new') await editor.screenshot('cannot-start');
  }
});
