/** Where the changes under review are shown, and what the user's choices come to. */

import type { Proposal } from '../protocol';

export type Choices = Partial<Record<number, 'accept' | 'reject'>>;

/** A change, by its position in the list, shown `at` a cell's input or `below` a cell. A move shows `from` too. */
export interface Placed {
  index: number;
  host: string;
  side: 'above' | 'at' | 'from' | 'below';
}

/** In the notebook's order. Files, and changes whose cell is gone, have no place. */
export function place(cells: string[], changes: Proposal[]): Placed[] {
  interface Slot {
    cell?: string;
    shows: Pick<Placed, 'index' | 'side'>[];
  }
  const slots: Slot[] = cells.map(cell => ({ cell, shows: [] }));
  const real = new Map(cells.map((cell, index) => [cell, slots[index]]));
  const current = new Map(real);
  changes.forEach(({ op, cell, below }, index) => {
    if (op === 'insert' || op === 'move') {
      const anchor = current.get(below);
      if ((anchor || !below) && (op === 'insert' || current.has(cell))) {
        const slot: Slot = { shows: [{ index, side: 'below' }] };
        slots.splice(anchor ? slots.indexOf(anchor) + 1 : 0, 0, slot);
        real.get(cell)?.shows.push({ index, side: 'from' });
        current.set(cell, slot);
      }
    } else if (op !== 'file') {
      (real.get(cell) ?? current.get(cell))?.shows.push({ index, side: 'at' });
    }
  });
  let host: string | undefined;
  return (cells.length ? slots : []).flatMap(({ cell, shows }) => {
    host = cell ?? host;
    return shows.map(({ index, side }): Placed => {
      return { index, host: host ?? cells[0], side: cell ? side : host ? 'below' : 'above' };
    });
  });
}

/** Why this change cannot be made; empty if nothing stands in its way. */
export function conflict(
  changes: Proposal[],
  index: number,
  sourceOf: (cell: string) => string | undefined
): string {
  const { op, cell, below } = changes[index];
  const earlier = changes.slice(0, index);
  const isNew = (id: string) => earlier.some(other => other.op === 'insert' && other.cell === id);
  if ((op === 'insert' || op === 'move') && below && !isNew(below) && sourceOf(below) === undefined) {
    return 'The cell that it was to follow is gone.';
  }
  if (op === 'file' || op === 'insert' || isNew(cell)) {
    return '';
  }
  if (sourceOf(cell) === undefined) {
    return 'That cell is gone.';
  }
  const first = changes.find(other => other.cell === cell && ['replace', 'delete'].includes(other.op));
  const isEdited = ['replace', 'delete'].includes(op) && first?.before !== sourceOf(cell);
  return isEdited
    ? 'You have edited this cell since. Your text stays: reject this change, or none is made.'
    : '';
}

export function undecided(count: number, choices: Choices): number[] {
  return [...Array(count).keys()].filter(index => !choices[index]);
}

/** With `rest` for each change that has no choice of its own. */
export function verdict(
  count: number,
  choices: Choices,
  rest: 'accept' | 'reject'
): { action: 'approve' | 'skip'; declined: number[] } {
  const declined = [...Array(count).keys()].filter(index => (choices[index] ?? rest) === 'reject');
  return { action: declined.length === count ? 'skip' : 'approve', declined };
}

export function isProven(proof: string[]): boolean {
  return /^same results/i.test(proof[0] ?? '');
}
