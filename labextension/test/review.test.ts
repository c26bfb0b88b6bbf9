import assert from 'node:assert/strict';
import { test } from 'node:test';

import { diffRows, folded, pieces, type Row } from '../src/logic/diff';
import { type Decision, GateState } from '../src/logic/gate_state';
import { conflict, isProven, place } from '../src/logic/review';
import type { Gate, Op, Proposal } from '../src/protocol';

const change = (op: Op, cell: string, more: Partial<Proposal> = {}): Proposal => ({
  ...{ op, cell, kind: 'code', before: '', after: '', below: '', title: '' },
  ...more
});
const places = (changes: Proposal[]) =>
  place(['a', 'b', 'c'], changes).map(({ index, side, host }) => `${index} ${side} ${host}`);

function reviewOf(count: number) {
  const sent: Decision[] = [];
  const gate = { id: 'g', subject: '', changes: Array<Proposal>(count).fill(change('run', 'a')) } as Gate;
  const state = new GateState(gate, decision => sent.push(decision));
  return { state, sent, verdicts: () => sent.map(({ action, declined }) => [action, declined]) };
}

test('new cells are shown in the order in which they will stand', () => {
  const changes = [
    change('insert', 'x', { below: 'a' }),
    change('insert', 'y', { below: 'x' }),
    change('insert', 'z', { below: 'a' }),
    change('insert', 'top'),
    change('run', 'x')
  ];
  assert.deepEqual(places(changes), ['3 above a', '2 below a', '0 below a', '4 below a', '1 below a']);
});

test('a moved cell is shown at both ends, and what follows it goes along', () => {
  const changes = [change('move', 'a', { below: 'c' }), change('insert', 'x', { below: 'a' })];
  assert.deepEqual(places(changes), ['0 from a', '0 below c', '1 below c']);
});

test('files and changes to cells that are gone have no place in the notebook', () => {
  const changes = [change('file', 'a'), change('replace', 'gone'), change('insert', 'x', { below: 'gone' })];
  assert.deepEqual(places([...changes, change('delete', 'b')]), ['3 at b']);
});

test("a change is in conflict with the user's newer text, but not with an earlier change", () => {
  const changes = [
    change('replace', 'a', { before: '1', after: '2' }),
    change('replace', 'a', { before: '2', after: '3' }),
    change('insert', 'x', { below: 'a' }),
    change('run', 'x')
  ];
  const found = (source?: string) =>
    changes.map((_, index) => conflict(changes, index, id => (id === 'a' ? source : undefined)));
  assert.deepEqual(found('1'), ['', '', '', '']);
  assert.deepEqual(found('mine').map(Boolean), [true, true, false, false]);
  assert.deepEqual(found(undefined).map(Boolean), [true, true, true, false]);
});

test('one by one, the last choice settles the review, and a second click takes a choice back', () => {
  const { state, verdicts } = reviewOf(3);
  state.choose(0, 'reject');
  state.choose(1, 'reject');
  state.choose(1, 'reject');
  state.choose(2, 'accept');
  assert.deepEqual([verdicts(), state.open], [[], [1]]);
  state.choose(1, 'accept');
  assert.deepEqual(verdicts(), [['approve', [0]]]);
});

test('rejecting the rest keeps what was accepted, and rejecting all takes none', () => {
  const { state, verdicts } = reviewOf(2);
  state.settle('reject');
  state.choose(1, 'accept');
  state.settle('reject');
  assert.deepEqual(verdicts(), [
    ['skip', [0, 1]],
    ['approve', [0]]
  ]);
});

test('an option takes typed text along', () => {
  const { state, sent } = reviewOf(0);
  state.feedback = 'but in euros';
  assert.equal(state.unsent, 'but in euros');
  state.pick('Net');
  assert.equal(state.unsent, '');
  assert.deepEqual([sent[0].action, sent[0].text], ['feedback', 'Net\nbut in euros']);
});

test('only the verdict of same results counts as proof', () => {
  const verdicts = [
    ['Same results in 3 variables.'],
    ['Not the same results.'],
    ['Not compared.', 'Same results'],
    []
  ];
  assert.deepEqual(verdicts.map(isProven), [true, false, false, false]);
});

test('a touched-up line has its words marked, under the colours of its code', () => {
  const rows = diffRows('x = 1\nrate = a / 0', 'x = 1\nrate = a / total');
  const cut = pieces(rows[2], [{ span: [6, 10], className: 'name' }]);
  assert.deepEqual(
    rows.map(row => row.sign),
    [' ', '-', '+']
  );
  assert.deepEqual(cut, [
    { text: 'rate', className: 'name', isMarked: false },
    { text: ' = a / ', className: undefined, isMarked: false },
    { text: 'total', className: undefined, isMarked: true }
  ]);
});

test('any diff holds both texts whole, and folding hides only unchanged lines', () => {
  let state = 7;
  const pick = (count: number) => (state = (state * 48271) % 2147483647) % count;
  const words = ['', 'a = 1', 'a = 2', '  b(é, "😀")', '- x', '+'];
  for (let round = 0; round < 200; round++) {
    const lines = Array.from({ length: pick(30) }, () => words[pick(words.length)]);
    const changed = lines.flatMap(line => (pick(8) ? [line] : words.slice(pick(6), pick(6))));
    const [before, after] = [lines.join('\n'), changed.join('\n')];
    const rows = diffRows(before, after);
    const textOf = (row: Row) =>
      pieces(row, [])
        .map(piece => piece.text)
        .join('');
    const without = (sign: string) =>
      rows
        .filter(row => row.sign !== sign)
        .map(textOf)
        .join('\n');
    assert.deepEqual([without('+'), without('-')], [before, after]);
    const shown = folded(rows);
    assert.equal(
      shown.reduce<number>((sum, row) => sum + (typeof row === 'number' ? row : 1), 0),
      rows.length
    );
    assert.ok(rows.every(row => row.sign === ' ' || shown.includes(row)));
  }
});
