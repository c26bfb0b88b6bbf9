/** What we keep in a notebook's and its cells' metadata. */

import type { ICellModel } from '@jupyterlab/cells';
import type { INotebookModel } from '@jupyterlab/notebook';

import type { WrittenCell } from '../protocol';

const KEY = 'dsagent';
const FORMAT = 1;

export interface CellTag {
  role: 'request' | WrittenCell['role'];
  request?: string;
  prompt?: string;
  workflow?: boolean;
  /** A step: how it changed frames. */
  changes?: string[];
  findings?: string[];
  /** An answer: where its figures come from. */
  cites?: WrittenCell['cites'];
  /** A step that the user changed at its gate. */
  edited?: boolean;
}

interface StoredTag extends CellTag {
  format: number;
  /** A pasted copy has another id, and is the user's. */
  id: string;
  digest: string;
}

export function tagOf(cell: ICellModel): StoredTag | null {
  const tag = storedTag(cell);
  return tag?.id === cell.id ? tag : null;
}

/** Also one that was pasted along with the cell. */
export function storedTag(cell: ICellModel): StoredTag | null {
  const tag = cell.getMetadata(KEY) as StoredTag | undefined;
  return tag?.format === FORMAT ? tag : null;
}

export function restoreTag(cell: ICellModel, tag: unknown): void {
  cell.setMetadata(KEY, tag);
}

export function setTag(cell: ICellModel, tag: CellTag): void {
  cell.setMetadata(KEY, { ...tag, format: FORMAT, id: cell.id, digest: digest(cell) });
}

/** Only such a cell may ever be rewritten without asking. */
export function isAsWritten(cell: ICellModel): boolean {
  return tagOf(cell)?.digest === digest(cell);
}

/** Only such a cell may ever be removed without asking. */
export function isOursAlone(cell: ICellModel): boolean {
  return isAsWritten(cell) && !tagOf(cell)?.edited;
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
