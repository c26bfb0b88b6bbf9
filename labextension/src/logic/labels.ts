/** Short names for cells, code and steps. */

import type { ShownStep } from '../protocol';

const SAYS_LITTLE = /^(import |from \S+ import |%)/;

export function shortened(text: string, longest: number): string {
  const letters = [...text.trim().replace(/\s+/g, ' ')];
  return letters.length > longest
    ? `${letters
        .slice(0, longest - 1)
        .join('')
        .trimEnd()}…`
    : letters.join('');
}

/** The first line that says something: a comment or a heading without its sign, or code that is no import. */
export function opening(source: string, longest: number): string {
  const lines = source
    .split('\n')
    .map(line => line.replace(/^[\s#>]+/, ''))
    .filter(Boolean);
  return shortened(lines.find(line => !SAYS_LITTLE.test(line)) ?? lines[0] ?? '', longest);
}

export function cellLabel(cell: { source: string; count?: number | null }, longest = 28): string {
  const name = opening(cell.source, longest) || 'Empty cell';
  return cell.count ? `[${cell.count}] ${name}` : name;
}

/** How a step went, where that is not plain success, and whether its cell has left the notebook. */
export function fateOf({ status, aftermath, error, cell, id }: ShownStep): {
  fate: string;
  hasLeft: boolean;
} {
  const isRolledBack = status === 'undone' || (status === 'failed' && !aftermath);
  const word = isRolledBack ? 'Rolled back' : { failed: 'Failed', stopped: 'Stopped' }[status];
  const reason = status === 'stopped' ? '' : shortened(error.trim().split('\n').pop() ?? '', 120);
  return { fate: [word, reason].filter(Boolean).join(': '), hasLeft: isRolledBack && (!cell || cell === id) };
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
