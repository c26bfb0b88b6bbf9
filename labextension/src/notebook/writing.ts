/** Writes a turn's cells. Each write can be repeated, and none touches a cell that the user has edited. */

import {
  type IAttachmentsCellModel,
  type ICellModel,
  type ICodeCellModel,
  isCodeCellModel
} from '@jupyterlab/cells';
import type { IOutput } from '@jupyterlab/nbformat';
import type { INotebookModel } from '@jupyterlab/notebook';

import { type CellTag, isAsWritten, isOursAlone, restoreTag, setTag, tagOf } from './metadata';
import type { Mark, RequestCell, ScreenCell, WrittenCell } from '../protocol';
import { cellWithId, indexOf } from './reading';

export function begin(notebook: INotebookModel, request: RequestCell, replaces: string[]): void {
  replaces.forEach(id => remove(notebook, id));
  const existing = cellWithId(notebook, request.id);
  const cell =
    existing ?? insert(notebook, request.id, request.kind, request.source, [request.after ?? null]);
  if (request.mark) {
    writeMark(cell, `#unfinished:${request.mark}`);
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
    written.cites?.length && { cites: written.cites },
    written.findings?.length && { findings: written.findings },
    written.edited && { edited: true }
  );
  let cell = cellWithId(notebook, written.id);
  if (!cell && (written.fresh === false || written.role === 'run')) {
    return;
  }
  if (!cell) {
    const kind = ['step', 'failed'].includes(written.role) || written.is_code ? 'code' : 'markdown';
    cell = insert(notebook, written.id, kind, written.source, [written.request, ...written.after]);
    if (written.is_code) {
      cell.setMetadata('jupyter', { source_hidden: true });
    } else if (kind === 'markdown' && Object.keys(written.attachments ?? {}).length) {
      (cell as IAttachmentsCellModel).attachments.fromJSON(written.attachments ?? {});
    }
    setTag(cell, tag);
  } else if (written.role !== 'run' && isAsWritten(cell)) {
    if (cell.sharedModel.getSource() !== written.source) {
      rewrite(cell, true, () => cell?.sharedModel.setSource(written.source));
    }
    setTag(cell, tag);
  }
  if (isCodeCellModel(cell)) {
    if (written.role === 'run' && written.running) {
      // As when the user runs it: what comes now is their own kernel's output.
      cell.outputs.clear();
      cell.trusted = true;
    }
    if (written.outputs && !showsOutput) {
      cell.outputs.fromJSON(written.outputs as IOutput[]);
    }
    setCount(cell, written.count ?? null);
    cell.executionState = written.running ? 'running' : 'idle';
  }
}

export function remove(notebook: INotebookModel, id: string): void {
  const index = indexOf(notebook, id);
  if (index >= 0 && isOursAlone(notebook.cells.get(index))) {
    notebook.sharedModel.deleteCell(index);
  }
}

/** False if the cell no longer reads as `before`: then the user's text wins. */
export function edit(
  notebook: INotebookModel,
  id: string,
  before: string,
  after: string,
  isQuiet = false
): boolean {
  const cell = cellWithId(notebook, id);
  if (cell?.sharedModel.getSource() !== before) {
    return false;
  }
  rewrite(cell, isQuiet, () => cell.sharedModel.setSource(after));
  return true;
}

/** Says on a `%%agent` cell how its request has ended. */
export function mark(notebook: INotebookModel, id: string, state: Mark['state']): void {
  const cell = cellWithId(notebook, id);
  const fingerprint = /^\s*%%agent\b.*#\w+:([0-9a-f]{8})/.exec(cell?.sharedModel.getSource() ?? '')?.[1];
  if (cell && fingerprint) {
    writeMark(cell, `#${state}:${fingerprint}`);
  }
}

/** Left as code, a step that ended the kernel would end the next Run All too. */
export function commentOut(notebook: INotebookModel, id: string): void {
  const cell = cellWithId(notebook, id);
  const tag = cell && tagOf(cell);
  if (cell && tag && isAsWritten(cell)) {
    const lines = ['The kernel stopped during this step.', ...cell.sharedModel.getSource().split('\n')];
    rewrite(cell, true, () =>
      cell.sharedModel.setSource(lines.map(line => `# ${line}`.trimEnd()).join('\n'))
    );
    setTag(cell, { ...tag, role: 'failed' });
  }
}

/** Brings back what a reload has lost. If the user has edited the notebook since, only the missing cells. */
export function restore(notebook: INotebookModel, cells: ScreenCell[], isUntouched: boolean): void {
  const wanted = new Set(cells.map(cell => cell.id));
  [...notebook.cells]
    .filter(cell => isUntouched && !wanted.has(cell.id))
    .forEach(({ id }) => remove(notebook, id));
  cells.forEach(({ id, kind, source, tag, count, outputs }, index) => {
    const existing = cellWithId(notebook, id);
    if (existing && !(isUntouched && existing.sharedModel.getSource() !== source)) {
      return;
    }
    const cell =
      existing ?? insertAt(notebook, indexOf(notebook, cells[index - 1]?.id) + 1, id, kind, source);
    cell.sharedModel.setSource(source);
    if (tag) {
      restoreTag(cell, tag);
    }
    if (isCodeCellModel(cell) && !existing) {
      cell.outputs.fromJSON((outputs ?? []) as IOutput[]);
      setCount(cell, count ?? null);
    }
  });
}

/** A quiet change is ours, so JupyterLab must not flag the cell as edited since it ran. */
function rewrite(cell: ICellModel, isQuiet: boolean, change: () => void): void {
  const wasClean = isCodeCellModel(cell) && !cell.isDirty;
  change();
  if (isQuiet && wasClean) {
    Reflect.set(cell, 'isDirty', false); // It does nothing in a JupyterLab that has no setter.
  }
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
  return insertAt(notebook, (above ?? lastFilled()) + 1, id, kind, source);
}

export function insertAt(
  notebook: INotebookModel,
  index: number,
  id: string,
  kind: ScreenCell['kind'],
  source: string
): ICellModel {
  const metadata = kind === 'code' ? { trusted: true } : {};
  notebook.sharedModel.insertCell(index, { id, cell_type: kind, source, metadata });
  return notebook.cells.get(index);
}

function writeMark(cell: ICellModel, text: string): void {
  const found = /^(\s*)(%%agent\b.*)/.exec(cell.sharedModel.getSource());
  if (found) {
    const line = found[2].replace(/\s+(--again|#(done|unfinished|undone):\w+)(?=\s|$)/g, '').trimEnd();
    // Only that line, so that a cursor further down stays where it is.
    rewrite(cell, true, () =>
      cell.sharedModel.updateSource(found[1].length, found[0].length, `${line} ${text}`)
    );
  }
}
