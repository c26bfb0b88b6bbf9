/** Folds the kernel's updates. An older kernel lacks some fields, which get their defaults here and nowhere else. */

import type { Entry, Gate, PanelUpdate, Setup } from '../protocol';

export type Live = Omit<PanelUpdate, 'op' | 'session' | 'reset' | 'entries' | 'setup'> & {
  /** It takes no chips, no one-line request and no Tidy. */
  isOlder: boolean;
};

export interface Seen {
  entries: Entry[];
  live: Live | null;
  setup: Setup | null;
}

const UNFINISHED_STEP = {
  title: '',
  output: '',
  error: '',
  aftermath: '',
  changes: [],
  findings: [],
  images: []
};

export function fold(seen: Seen, { reset, entries, setup, gate, ...rest }: PanelUpdate): Seen {
  const live = withDefaults<Live>(
    { ...rest, gate: gate && completeGate(gate), isOlder: !rest.unheard },
    { unheard: [], side: [] }
  );
  return {
    entries: reset || entries.length ? merged(reset ? [] : seen.entries, entries) : seen.entries,
    live,
    setup: setup ? withDefaults(setup, { providers: [] }) : seen.setup
  };
}

/** Whether this update ends a turn in another way than with its answer. */
export function endsUnanswered(before: Seen, after: Seen): boolean {
  const last = after.entries.findLast(({ kind }) => kind === 'end' || kind === 'request');
  const hasEnded = Boolean(before.live?.activity) && !after.live?.activity;
  return hasEnded && last?.kind === 'end' && last.status !== 'answered';
}

function merged(earlier: Entry[], changed: Entry[]): Entry[] {
  const byPosition = new Map([...earlier, ...changed.map(complete)].map(entry => [entry.position, entry]));
  return [...byPosition.values()].sort((a, b) => a.position - b.position);
}

function complete(entry: Entry): Entry {
  switch (entry.kind) {
    case 'request':
      return withDefaults(entry, { about: [], images: [] });
    case 'step':
      return withDefaults(entry, { ...UNFINISHED_STEP, cell: entry.id });
    case 'tool':
      return withDefaults(entry, { title: '', name: '', output: '' });
    case 'change':
      return withDefaults(entry, { op: 'replace', title: '' });
    default:
      return entry;
  }
}

function completeGate(gate: Gate): Gate {
  return withDefaults(gate, { options: [], changes: [], proof: [] });
}

function withDefaults<T extends object>(sent: T, defaults: Partial<T>): T {
  return { ...defaults, ...sent };
}
