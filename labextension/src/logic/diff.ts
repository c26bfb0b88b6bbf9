/** Two texts as the rows of a diff. */

import { diffArrays, diffWordsWithSpace } from 'diff';

const CONTEXT = 3;
const PATIENCE_MS = 200;
const MOST_CHANGED_SHARE = 0.6;

/** From and to, in the whole text. */
export type Span = [number, number];

export interface Row {
  sign: ' ' | '+' | '-';
  text: string;
  /** Where it begins: in the old text if it is removed, and otherwise in the new one. */
  start: number;
  /** The words that differ, in a line that was only touched up. */
  marks: Span[];
}

/** A stretch of syntax colour. */
export interface Colour {
  span: Span;
  className: string;
}

export function diffRows(before: string, after: string): Row[] {
  const [old, fresh] = [rowsOf(before, '-'), rowsOf(after, '+')];
  const texts = (rows: Row[]) => rows.map(row => row.text);
  const parts = diffArrays(texts(old), texts(fresh), { timeout: PATIENCE_MS });
  if (!parts) {
    return [...old, ...fresh];
  }
  const rows: Row[] = [];
  parts.forEach(({ added, removed, count }, index) => {
    const gone = added ? [] : old.splice(0, count);
    const come = removed ? [] : fresh.splice(0, count);
    if (added && parts[index - 1]?.removed) {
      markWords(rows.slice(-parts[index - 1].count), come);
    }
    rows.push(...(removed ? gone : added ? come : come.map(row => ({ ...row, sign: ' ' as const }))));
  });
  return rows;
}

/** Long runs of unchanged rows become a count. */
export function folded(rows: Row[]): (Row | number)[] {
  const isNear = (index: number, reach: number) =>
    rows.slice(Math.max(0, index - reach), index + reach + 1).some(row => row.sign !== ' ');
  const shown: (Row | Row[])[] = [];
  rows.forEach((row, index) => {
    const last = shown.at(-1);
    if (isNear(index, CONTEXT) || (index < CONTEXT && !isNear(0, rows.length))) {
      shown.push(row);
    } else if (Array.isArray(last)) {
      last.push(row);
    } else {
      shown.push([row]);
    }
  });
  return shown.flatMap<Row | number>(item => (Array.isArray(item) && item.length > 2 ? item.length : item));
}

/** A row cut wherever a colour or a mark begins or ends. */
export function pieces(
  row: Row,
  colours: Colour[]
): { text: string; className?: string; isMarked: boolean }[] {
  const [start, end] = [row.start, row.start + row.text.length];
  const near = colours.filter(({ span }) => span[0] < end && span[1] > start);
  const inner = [...near.map(({ span }) => span), ...row.marks].flat().filter(at => at > start && at < end);
  const cuts = [...new Set([start, ...inner, end])].sort((a, b) => a - b);
  return cuts.slice(0, -1).map((from, index) => {
    const covers = (span: Span) => span[0] <= from && from < span[1];
    return {
      text: row.text.slice(from - start, cuts[index + 1] - start),
      className: near.find(({ span }) => covers(span))?.className,
      isMarked: row.marks.some(covers)
    };
  });
}

function rowsOf(text: string, sign: Row['sign']): Row[] {
  let start = 0;
  return (text ? text.split('\n') : []).map(line => {
    const row = { sign, text: line, start, marks: [] };
    start += line.length + 1;
    return row;
  });
}

function markWords(gone: Row[], come: Row[]): void {
  const [old, fresh] = [gone, come].map(rows => rows.map(row => row.text).join('\n'));
  const parts = diffWordsWithSpace(old, fresh, { timeout: PATIENCE_MS }) ?? [];
  const kept = parts.reduce((sum, part) => sum + (part.added || part.removed ? 0 : part.value.length), 0);
  if (kept < (1 - MOST_CHANGED_SHARE) * Math.min(old.length, fresh.length)) {
    return;
  }
  for (const [rows, side] of [[gone, 'removed'] as const, [come, 'added'] as const]) {
    let at = rows[0].start;
    const marks: Span[] = [];
    for (const part of parts.filter(part => part[side] || !(part.added || part.removed))) {
      if (part[side]) {
        marks.push([at, at + part.value.length]);
      }
      at += part.value.length;
    }
    for (const row of rows) {
      const inRow = marks.filter(([from, to]) => from < row.start + row.text.length && to > row.start);
      const isWhole = inRow.some(([from, to]) => from <= row.start && to >= row.start + row.text.length);
      row.marks = isWhole ? [] : inRow;
    }
  }
}
