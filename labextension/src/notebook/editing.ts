/** Inserts, moves and deletes the user's cells. Each is false where the notebook is no longer as it was seen. */

import type { ICell } from '@jupyterlab/nbformat';
import type { INotebookModel, Notebook } from '@jupyterlab/notebook';

import type { Delete, Insert, Move, ScreenCell } from '../protocol';
import { cellWithId, indexOf } from './reading';
import { insertAt } from './writing';

export function insertCell(notebook: INotebookModel, { id, kind, source, below, saved }: Insert): boolean {
  const existing = cellWithId(notebook, id);
  if (existing) {
    return existing.sharedModel.getSource() === source;
  }
  const index = indexBelow(notebook, below);
  if (index !== null && saved) {
    notebook.sharedModel.insertCell(index, { ...(saved as ICell), id });
  } else if (index !== null) {
    insertAt(notebook, index, id, kind as ScreenCell['kind'], source);
  }
  return index !== null;
}

/** Through a view, which keeps the selection and what is folded or rendered. */
export function moveCell(view: Notebook, { id, below }: Move): boolean {
  const [from, gap] = [indexOf(view.model!, id), indexBelow(view.model!, below)];
  if (from >= 0 && gap !== null) {
    view.moveCell(from, gap > from ? gap - 1 : gap);
  }
  return from >= 0 && gap !== null;
}

/** Returns the cell whole, or null. */
export function deleteCell(notebook: INotebookModel, { id, before }: Delete): ICell | null {
  const cell = cellWithId(notebook, id);
  if (cell?.sharedModel.getSource() !== before) {
    return null;
  }
  const saved = cell.toJSON();
  notebook.sharedModel.deleteCell(indexOf(notebook, id));
  return saved;
}

function indexBelow(notebook: INotebookModel, id: string): number | null {
  const index = indexOf(notebook, id);
  return !id ? 0 : index < 0 ? null : index + 1;
}
