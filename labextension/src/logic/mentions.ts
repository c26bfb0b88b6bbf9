/** What `@` offers, and what choosing it writes. */

import type { ScreenCell, Variable } from '../protocol';
import { cellLabel } from './labels';

const MOST_SHOWN = 9;
const TYPING = /(?<![\p{L}\p{N}_@.])@(?:"([^"\n]*)|([^\s@",;?!()]*))$/u;

export interface Mention {
  /** Where its `@` stands. */
  start: number;
  typed: string;
}

export interface Completion {
  kind: 'variable' | 'cell' | 'file' | 'notebook' | 'folder';
  /** A name, a path or a cell's id. */
  value: string;
  label: string;
  detail: string;
}

export function mentionBefore(text: string): Mention | null {
  const found = TYPING.exec(text);
  return found && { start: found.index, typed: found[1] ?? found[2] };
}

export function completions(
  typed: string,
  variables: Variable[],
  cells: ScreenCell[],
  paths: string[]
): Completion[] {
  const wanted = typed.toLowerCase();
  const begins = (text: string) => text.toLowerCase().startsWith(wanted);
  const isNumbered = (cell: ScreenCell) => `${cell.count}` === wanted;
  const holds = (cell: ScreenCell) => cell.source.trim() && cell.source.toLowerCase().includes(wanted);
  const groups: Completion[][] = [
    variables
      .filter(({ name, summary }) => begins(name) && !summary.startsWith('module'))
      .sort((a, b) => Number(b.name === typed) - Number(a.name === typed))
      .map(({ name, summary }) => ({ kind: 'variable', value: name, label: name, detail: summary })),
    paths
      .filter(begins)
      .map(path => ({ kind: kindOf(path), value: path, label: path, detail: kindOf(path) })),
    [...new Set([...cells.filter(isNumbered), ...cells.filter(holds)])].map(cell => ({
      kind: 'cell',
      value: cell.id,
      label: cellLabel(cell, 80),
      detail: 'cell'
    }))
  ];
  // Round by round, so that many of one kind do not crowd the others out.
  const rounds = Array.from({ length: MOST_SHOWN }, (_, round) =>
    groups.flatMap(group => group[round] ?? [])
  );
  const shown = new Set(rounds.flat().slice(0, MOST_SHOWN));
  return groups.flat().filter(completion => shown.has(completion));
}

/** A cell becomes a chip and leaves no text. After a folder the mention stays open. */
export function written({ kind, value }: Completion): string {
  const quote = mentionBefore(`@${value}`)?.typed === value ? '' : '"';
  return kind === 'cell' ? '' : `@${quote}${value}${kind === 'folder' ? '' : `${quote} `}`;
}

function kindOf(path: string): Completion['kind'] {
  return path.endsWith('/') ? 'folder' : path.endsWith('.ipynb') ? 'notebook' : 'file';
}
