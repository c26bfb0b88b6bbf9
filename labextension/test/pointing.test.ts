import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Chips } from '../src/logic/chips';
import { type Completion, completions, mentionBefore, written } from '../src/logic/mentions';
import { plotsAmong } from '../src/logic/plots';
import type { ScreenCell } from '../src/protocol';

const at = (cell: string, text = '') => ({ cell, text });
const cell = (id: string, source: string, count?: number): ScreenCell => ({
  id,
  source,
  count,
  kind: 'code',
  is_request: false
});

test('a removed chip stays away until something else is selected', () => {
  const chips = new Chips(() => true);
  chips.select([at('a')]);
  chips.remove('a');
  chips.select([at('a')]);
  assert.deepEqual(chips.pointing.pointed, []);
  chips.select([at('a', 'df')]);
  assert.deepEqual(chips.pointing.pointed, [at('a', 'df')]);
});

test('a picked cell and a place go with one request, and come back with it', () => {
  const chips = new Chips(cell => cell !== 'gone');
  chips.select([at('a')]);
  ['a', 'b', 'gone'].forEach(cell => chips.pick(at(cell)));
  chips.toggleAfter('b');
  const taken = chips.take();
  assert.deepEqual(taken, { pointed: [at('a'), at('b')], after: 'b' });
  assert.deepEqual(chips.pointing, { pointed: [at('a')] });
  chips.giveBack(taken);
  assert.deepEqual(chips.pointing, taken);
  chips.remove('b');
  assert.deepEqual(chips.pointing, { pointed: [at('a')] });
});

test('a mention begins at an @ that is in no address and no finished mention', () => {
  const typed = [
    'see @',
    '(@größe',
    '@data/a.c',
    '@"my data/',
    'me@example.org',
    '@"a b.csv" ',
    '@df and',
    '@df?'
  ];
  assert.deepEqual(
    typed.map(text => mentionBefore(text)?.typed),
    ['', 'größe', 'data/a.c', 'my data/', undefined, undefined, undefined, undefined]
  );
});

test('variables, files and cells are offered, and no kind crowds the others out', () => {
  const variables = [...Array(20).keys()].map(n => ({ name: `sales${n}`, summary: 'int' }));
  variables.push({ name: 'sales', summary: 'list' }, { name: 'salem', summary: 'module' });
  const cells = [cell('a', 'x = 1', 12), cell('b', 'sum(sales) + 12')];
  const found = completions('sales', variables, cells, ['sales.ipynb', 'sales/', 'other.csv']);
  assert.equal(found[0].value, 'sales');
  assert.deepEqual(
    found.slice(-3).map(({ kind }) => kind),
    ['notebook', 'folder', 'cell']
  );
  assert.deepEqual(
    completions('12', variables, cells, []).map(({ label }) => label),
    ['[12] x = 1', 'sum(sales) + 12']
  );
  assert.deepEqual(completions('salem', variables, cells, []), []);
});

test('a path is quoted where it must be, and a folder stays open', () => {
  const chosen = [
    ['file', 'a.csv'],
    ['file', 'a b.csv'],
    ['file', 'a(1).csv'],
    ['folder', 'my data/'],
    ['cell', 'id']
  ];
  assert.deepEqual(
    chosen.map(([kind, value]) => written({ kind, value } as Completion)),
    ['@a.csv ', '@"a b.csv" ', '@"a(1).csv" ', '@"my data/', '']
  );
});

test('plots are picked from outputs, as far as there is room', () => {
  const plotly = { 'application/vnd.plotly.v1+json': { data: [] } };
  const altair = { 'text/html': ['<script>', 'vegaEmbed(div, spec)'] };
  const outputs: Parameters<typeof plotsAmong>[0] = [
    { 'text/html': '<table>', 'text/plain': 'a frame' },
    { 'image/png': 'x'.repeat(200), 'text/plain': '<Figure>' },
    { ...plotly, 'text/html': 'Plotly.newPlot()' },
    altair
  ];
  assert.deepEqual(plotsAmong(outputs), [{ 'image/png': 'x'.repeat(200) }, plotly, altair]);
  assert.deepEqual(plotsAmong(outputs, 100), [plotly, altair]);
});
