/** What we keep in a notebook's and its cells' metadata. */

import type { ICellModel } from '@jupyterlab/cells';
import type { INotebookModel } from '@jupyterlab/notebook';

import type { Citation } from './protocol';

const KEY = 'dsagent';
const FORMAT = 1;

export interface CellTag {
  role: 'request' | 'stage' | 'step' | 'answer' | 'failed';
  request?: string;
  prompt?: string;
  workflow?: boolean;
  /** A step: how it changed frames. */
  changes?: string[];
  /** An answer: where its figures come from. */
  cites?: Citation[];
}

interface StoredTag extends CellTag {
  format: number;
  /** A pasted copy has another id, and is the user's. */
  id: string;
  digest: string;
}

export function tagOf(cell: ICellModel): StoredTag | null {
  const tag = cell.getMetadata(KEY) as StoredTag | undefined;
  return tag?.format === FORMAT && tag.id === cell.id ? tag : null;
}

export function setTag(cell: ICellModel, tag: CellTag): void {
  cell.setMetadata(KEY, { format: FORMAT, id: cell.id, digest: digest(cell), ...tag });
}

/** Only such a cell may ever be rewritten or removed without asking. */
export function isAsWritten(cell: ICellModel): boolean {
  return tagOf(cell)?.digest === digest(cell);
}

export function notebookId(notebook: INotebookModel): string | undefined {
  const id = (notebook.getMetadata(KEY) as { id?: unknown } | undefined)?.id;
  return typeof id === 'string' && id ? id : undefined;
}

export function setNotebookId(notebook: INotebookModel, id: string): void {
  if (!notebookId(notebook)) {
    notebook.setMetadata(KEY, { format: FORMAT, id });
  }
}

/** 64-bit FNV-1a. The browser's own hashes are asynchronous, and missing over plain HTTP. */
function digest(cell: ICellModel): string {
  let hash = 0xcbf29ce484222325n;
  for (const byte of new TextEncoder().encode(`${cell.type} ${cell.sharedModel.getSource()}`)) {
    hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  }
  return hash.toString(16);
}
