/** Writes a turn's cells. Each write can be repeated, and none touches a cell that the user has edited. */

import { type ICellModel, type ICodeCellModel, isCodeCellModel } from '@jupyterlab/cells';
import type { INotebookModel } from '@jupyterlab/notebook';

import { type CellTag, isAsWritten, setTag } from './metadata';
import type { RequestCell, WrittenCell } from './protocol';
import { cellWithId, indexOf } from './reading';

export function begin(notebook: INotebookModel, request: RequestCell, replaces: string[]): void {
  replaces.forEach(id => remove(notebook, id));
  const existing = cellWithId(notebook, request.id);
  const cell = existing ?? insert(notebook, request.id, request.kind, request.source, [request.after]);
  if (request.mark) {
    mark(cell, request.mark);
  }
  setTag(cell, {
    role: 'request',
    ...(request.prompt ? { prompt: request.prompt } : {}),
    ...(request.workflow ? { workflow: true } : {})
  });
}

export function put(notebook: INotebookModel, written: WrittenCell, showsOutput: boolean): void {
  const tag: CellTag = { role: written.role, request: written.request };
  Object.assign(
    tag,
    written.changes?.length && { changes: written.changes },
    written.cites?.length && { cites: written.cites }
  );
  let cell = cellWithId(notebook, written.id);
  if (!cell && written.fresh === false) {
    return;
  }
  if (!cell) {
    const kind = ['stage', 'answer'].includes(written.role) ? 'markdown' : 'code';
    cell = insert(notebook, written.id, kind, written.source, [written.request, ...written.after]);
    setTag(cell, tag);
  } else if (isAsWritten(cell)) {
    if (cell.sharedModel.getSource() !== written.source) {
      cell.sharedModel.setSource(written.source);
    }
    setTag(cell, tag);
  }
  if (isCodeCellModel(cell)) {
    if (written.outputs && !showsOutput) {
      cell.outputs.fromJSON(written.outputs);
    }
    setCount(cell, written.count ?? null);
    cell.executionState = written.running ? 'running' : 'idle';
  }
}

export function remove(notebook: INotebookModel, id: string): void {
  const index = indexOf(notebook, id);
  if (index >= 0 && isAsWritten(notebook.cells.get(index))) {
    notebook.sharedModel.deleteCell(index);
  }
}

/** False if the cell no longer reads as `before`: then the user's text wins. */
export function edit(notebook: INotebookModel, id: string, before: string, after: string): boolean {
  const cell = cellWithId(notebook, id);
  if (cell?.sharedModel.getSource() !== before) {
    return false;
  }
  cell.sharedModel.setSource(after);
  return true;
}

/** By way of null, or JupyterLab flags the cell as edited since it ran. */
function setCount(cell: ICodeCellModel, count: number | null): void {
  if (count !== null || cell.executionCount !== null) {
    cell.executionCount = null;
    cell.executionCount = count;
  }
}

function insert(
  notebook: INotebookModel,
  id: string,
  kind: 'code' | 'markdown',
  source: string,
  after: (string | null)[]
): ICellModel {
  const above = after.map(other => indexOf(notebook, other)).findLast(index => index >= 0);
  const lastFilled = () => [...notebook.cells].findLastIndex(cell => cell.sharedModel.getSource().trim());
  const index = (above ?? lastFilled()) + 1;
  const metadata = kind === 'code' ? { trusted: true } : {};
  notebook.sharedModel.insertCell(index, { id, cell_type: kind, source, metadata });
  return notebook.cells.get(index);
}

function mark(cell: ICellModel, fingerprint: string): void {
  const found = /^(\s*)(%%agent\b.*)/.exec(cell.sharedModel.getSource());
  if (found) {
    const line = found[2].replace(/\s+(--again|#done:\w+)(?=\s|$)/g, '').trimEnd();
    // Only that line, so that a cursor further down stays where it is.
    cell.sharedModel.updateSource(found[1].length, found[0].length, `${line} #done:${fingerprint}`);
    if (isCodeCellModel(cell)) {
      setCount(cell, cell.executionCount);
    }
  }
}
