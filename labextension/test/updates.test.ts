import assert from 'node:assert/strict';
import { test } from 'node:test';

import { cellLabel, fateOf, opening } from '../src/logic/labels';
import { endsUnanswered, fold, type Seen } from '../src/logic/updates';
import type { PanelUpdate, ShownStep } from '../src/protocol';

const NOTHING: Seen = { entries: [], live: null, setup: null };
const update = (fields: object) =>
  ({
    reset: false,
    entries: [],
    activity: null,
    gate: null,
    setup: null,
    ...fields
  }) as unknown as PanelUpdate;
const entry = (position: number, kind: string, status = '') => ({
  position,
  id: `${position}`,
  kind,
  status,
  text: ''
});

test('entries are replaced by position, and those that did not change stay the same objects', () => {
  const first = fold(NOTHING, update({ entries: [entry(2, 'step', 'running'), entry(0, 'request')] }));
  const second = fold(first, update({ entries: [entry(2, 'step', 'ok')] }));
  assert.deepEqual(
    second.entries.map(({ status }) => status),
    ['', 'ok']
  );
  assert.equal(second.entries[0], first.entries[0]);
  assert.deepEqual(fold(second, update({ reset: true })).entries, []);
});

test("an older kernel's update gets every field that the panel reads", () => {
  const entries = [entry(0, 'request'), entry(1, 'step'), entry(2, 'change')];
  const { live, setup, ...seen } = fold(
    NOTHING,
    update({ entries, gate: { id: 'g' }, setup: { model: 'm' } })
  );
  assert.deepEqual([live?.isOlder, live?.unheard, live?.side, setup?.providers], [true, [], [], []]);
  assert.deepEqual(live?.gate, { id: 'g', options: [], changes: [], proof: [] });
  assert.deepEqual(seen.entries, [
    { ...entries[0], about: [], images: [] },
    {
      ...entries[1],
      title: '',
      cell: '1',
      output: '',
      error: '',
      aftermath: '',
      changes: [],
      findings: [],
      images: []
    },
    { ...entries[2], op: 'replace', title: '' }
  ]);
  assert.equal(fold(NOTHING, update({ unheard: [] })).live?.isOlder, false);
});

test('only a turn that ends without its answer holds the queue', () => {
  const running = fold(NOTHING, update({ activity: { text: 'Thinking' } }));
  const ending = (status: string) => fold(running, update({ entries: [entry(1, 'end', status)] }));
  assert.deepEqual(
    ['answered', 'waiting', 'fault'].map(status => endsUnanswered(running, ending(status))),
    [false, true, true]
  );
  assert.equal(endsUnanswered(ending('fault'), ending('fault')), false);
});

test('code is named by its first line that says something', () => {
  assert.equal(opening('import pandas as pd\n\n# Load the sales\ndf = load()', 40), 'Load the sales');
  assert.equal(opening('import os', 40), 'import os');
  assert.equal(cellLabel({ source: '😀'.repeat(9), count: 3 }, 4), '[3] 😀😀😀…');
  assert.equal(cellLabel({ source: ' ' }), 'Empty cell');
});

test("a rolled-back step has no cell to go to, unless it ran one of the user's", () => {
  const failed = {
    id: 's',
    cell: 's',
    status: 'failed',
    aftermath: '',
    error: 'Trace\nKeyError: x\n'
  } as ShownStep;
  assert.deepEqual(fateOf(failed), { fate: 'Rolled back: KeyError: x', hasLeft: true });
  assert.equal(fateOf({ ...failed, cell: 'mine' }).hasLeft, false);
  assert.deepEqual(fateOf({ ...failed, aftermath: 'A file remains.' }), {
    fate: 'Failed: KeyError: x',
    hasLeft: false
  });
});
