import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { isAmdLine, isDump, isGpuLine } from '../../../editors/vscode/src/evidence.ts';

const lines = (name) => readFileSync(new URL(`../workspace/${name}`, import.meta.url), 'utf8').trimEnd().split('\n');

test('each kind of GPU line is evidence, and no line of a stylesheet is', () => {
  assert.deepEqual(lines('gpu-lines.txt').filter((line) => !isGpuLine(line)), []);
  assert.deepEqual(lines('style.sass').filter(isGpuLine), []);
});

test('each kind of AMD line is evidence, and no line of other assembly is', () => {
  assert.deepEqual(lines('amd-lines.txt').filter((line) => !isAmdLine(line)), []);
  assert.deepEqual(lines('x86.s').filter(isAmdLine), []);
});

test('a dump is known by its content, with or without its heading, and notes are none', () => {
  assert.ok(isDump(lines('listing.sass')));
  assert.ok(isDump(lines('listing.sass').slice(10)));
  assert.ok(!isDump(lines('notes.txt')));
});
