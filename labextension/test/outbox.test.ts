import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as settled } from 'node:timers/promises';

import { Outbox, type Request } from '../src/logic/outbox';

const request = (text: string, more: Partial<Request> = {}): Request => ({
  id: text,
  text,
  images: [],
  mode: 'agent',
  pointed: [],
  ...more
});

/** An outbox whose kernel answers calls from `answers`, and ends turns and cells when told to. */
function rig(answers: Record<string, unknown> = { steer: true, unsteer: true, ask_aside: true }) {
  const seen = {
    asked: [] as unknown[],
    calls: [] as string[],
    back: [] as string[],
    words: [] as unknown[],
    interrupts: 0
  };
  const kernel = { isBusy: false, endCell: (_isOk: boolean) => {}, reply: (_isTaken: boolean) => {} };
  const outbox = new Outbox({
    sourceOf: () => 'a = 1\nb = 2\nc = 3',
    isKernelBusy: () => kernel.isBusy,
    whenFree: () => new Promise(resolve => (kernel.endCell = resolve)),
    ask: fields => {
      seen.asked.push(fields.prompt);
      return new Promise(resolve => (kernel.reply = resolve));
    },
    call: (op, fields) => {
      seen.words.push(fields.text);
      seen.calls.push(op);
      return op in answers ? Promise.resolve(answers[op]) : Promise.reject(new Error('No answer.'));
    },
    interrupt: () => seen.interrupts++,
    giveBack: ({ text }) => seen.back.push(text),
    changed: () => {}
  });
  const beginTurn = async () => {
    await outbox.submit(request('first'));
    outbox.onUpdate(true, [], []);
  };
  const endTurn = async () => {
    outbox.onUpdate(false, outbox.unheard, []);
    kernel.reply(true);
    await settled();
  };
  return { outbox, kernel, seen, beginTurn, endTurn };
}

test('words during a turn steer it, and queued requests follow it one at a time', async () => {
  const { outbox, seen, beginTurn, endTurn } = rig();
  await beginTurn();
  await outbox.submit(request('in euros'));
  await outbox.submit(request('second'), true);
  await outbox.submit(request('third', { images: ['data:image/png'] }));
  assert.deepEqual([seen.calls, seen.asked], [['steer'], ['first']]);
  await endTurn();
  assert.deepEqual(seen.asked, ['first', 'second']);
  await endTurn();
  assert.deepEqual([seen.asked, seen.back], [['first', 'second', 'third'], []]);
});

test('steering names what is newly pointed at, without its text', async () => {
  const { outbox, seen } = rig();
  const known = { cell: 'known', text: '' };
  await outbox.submit(request('first', { pointed: [known] }));
  outbox.onUpdate(true, [], []);
  await outbox.submit(request('Not this.', { pointed: [known, { cell: '0123456789', text: '2\nc' }] }));
  assert.deepEqual(seen.words, ['Not this.\n(Pointing at lines 2 to 3 of cell 01234567.)']);
});

for (const answers of [{ steer: false, ask_aside: false }, { steer: null, ask_aside: null }, {}]) {
  test(`what the kernel does not take at once is queued: ${JSON.stringify(answers)}`, async () => {
    const { outbox, seen, beginTurn, endTurn } = rig(answers);
    await beginTurn();
    await outbox.submit(request('steer'));
    await outbox.submit(request('why', { mode: 'ask' }));
    await endTurn();
    await endTurn();
    assert.deepEqual(seen.asked, ['first', 'steer', 'why']);
  });
}

test('words that the kernel took without saying so in time are not sent twice', async () => {
  const { outbox, beginTurn } = rig({});
  await beginTurn();
  await outbox.submit(request('late'));
  await outbox.submit(request('why', { mode: 'ask' }));
  outbox.onUpdate(true, [{ id: 'late', text: 'late' }], ['why']);
  assert.deepEqual(outbox.queue, []);
});

test('words that a turn never heard come back once, unless another tab has them', async () => {
  for (const unsteer of [true, false]) {
    const { outbox, seen } = rig({ unsteer });
    outbox.onUpdate(false, [{ id: 'a', text: 'unheard' }], []);
    outbox.onUpdate(false, [{ id: 'a', text: 'unheard' }], []);
    await settled();
    assert.deepEqual(seen.back, unsteer ? ['unheard'] : []);
  }
});

test("Stop takes back a waiting request and leaves the user's cell running", async () => {
  const { outbox, kernel, seen } = rig();
  kernel.isBusy = true;
  await outbox.submit(request('later'));
  assert.equal(outbox.waiting?.text, 'later');
  outbox.stop();
  kernel.endCell(true);
  await settled();
  assert.deepEqual([seen.asked, seen.back, seen.interrupts, outbox.isBusy], [[], ['later'], 0, false]);
});

test('Stop before the turn has begun interrupts it once it has', async () => {
  const { outbox, seen } = rig();
  await outbox.submit(request('first'));
  outbox.stop();
  assert.equal(seen.interrupts, 0);
  outbox.onUpdate(true, [], []);
  outbox.onUpdate(true, [], []);
  assert.equal(seen.interrupts, 1);
});

test('after Stop, what was queued goes only on a click', async () => {
  const { outbox, seen, beginTurn, endTurn } = rig();
  await beginTurn();
  await outbox.submit(request('second'), true);
  outbox.stop();
  await endTurn();
  assert.deepEqual(seen.asked, ['first']);
  outbox.release('second');
  assert.deepEqual(seen.asked, ['first', 'second']);
});

test("Ask is answered on the side while the user's cell runs", async () => {
  const { outbox, kernel, seen } = rig();
  kernel.isBusy = true;
  await outbox.submit(request('why', { mode: 'ask' }));
  assert.deepEqual([seen.calls, seen.asked, outbox.isBusy], [['ask_aside'], [], false]);
});

test('a double click on a command asks once', async () => {
  const { outbox, seen, endTurn } = rig();
  const command = { label: 'Fix', fields: {} };
  await outbox.submit(request('', { id: 'first click', command }));
  await outbox.submit(request('', { id: 'second click', command }));
  await endTurn();
  assert.equal(seen.asked.length, 1);
});

test('a lost kernel gives back what it had not passed on', async () => {
  const { outbox, seen, beginTurn } = rig();
  await beginTurn();
  outbox.onUpdate(true, [{ id: 'a', text: 'unheard' }], []);
  outbox.onKernelLost();
  assert.deepEqual([seen.back, outbox.isBusy], [['unheard'], false]);
});

test('whatever happens, each request is sent, given back or still listed, exactly once', async () => {
  for (let seed = 1; seed <= 100; seed++) {
    let state = seed;
    const pick = (count: number) => (state = (state * 48271) % 2147483647) % count;
    const { outbox, kernel, seen, endTurn } = rig({ steer: false });
    const typed: string[] = [];
    const submit = (later: boolean) => {
      typed.push(`r${typed.length}`);
      return outbox.submit(request(typed.at(-1)!), later);
    };
    const moves = [
      () => submit(false),
      () => submit(true),
      () => outbox.stop(),
      () => outbox.takeBack(`r${pick(typed.length + 1)}`),
      () => outbox.release(`r${pick(typed.length + 1)}`),
      () => outbox.onUpdate(true, [], []),
      () => outbox.onKernelLost(),
      () => (kernel.isBusy = !kernel.isBusy),
      () => kernel.endCell(pick(2) === 0),
      endTurn
    ];
    for (let move = 0; move < 30; move++) {
      await moves[pick(moves.length)]();
      await settled();
    }
    const listed = [outbox.waiting, ...outbox.queue.map(item => item.request)].flatMap(
      one => one?.text ?? []
    );
    assert.deepEqual([...seen.asked, ...seen.back, ...listed].sort(), typed.sort(), `seed ${seed}`);
  }
});
