/** Reads cells as they are on screen, saved or not. */

import { type ICellModel, isCodeCellModel } from '@jupyterlab/cells';
import type { IError, IMimeBundle, IOutput } from '@jupyterlab/nbformat';
import type { INotebookModel } from '@jupyterlab/notebook';

import { plotsAmong } from '../logic/plots';
import { storedTag, tagOf } from './metadata';
import type { ScreenCell } from '../protocol';

const OUTPUT_LIMIT = 20_000;

export function indexOf(notebook: INotebookModel, id: string | null | undefined): number {
  return [...notebook.cells].findIndex(cell => cell.id === id);
}

export function cellWithId(notebook: INotebookModel, id: string | null | undefined): ICellModel | undefined {
  return [...notebook.cells].find(cell => cell.id === id);
}

function describe(cell: ICellModel) {
  const source = cell.sharedModel.getSource();
  return {
    id: cell.id,
    kind: cell.type as ScreenCell['kind'],
    source,
    is_request: tagOf(cell)?.role === 'request'
  };
}

/** With what it takes to write the cell again after a reload. */
export function describeInFull(cell: ICellModel): ScreenCell {
  const count = isCodeCellModel(cell) ? cell.executionCount : null;
  return { ...describe(cell), tag: tagOf(cell), count };
}

export function describeWithOutput(cell: ICellModel) {
  const text = isCodeCellModel(cell) ? cell.outputs.toJSON().map(asText).join('\n') : '';
  const half = OUTPUT_LIMIT / 2;
  const output = text.length > OUTPUT_LIMIT ? `${text.slice(0, half)}\n…\n${text.slice(-half)}` : text;
  return { ...describe(cell), output };
}

export function describeWithPlots(cell: ICellModel) {
  const outputs = isCodeCellModel(cell) ? cell.outputs.toJSON() : [];
  const bundles = plotsAmong(outputs.map(output => (output.data ?? {}) as IMimeBundle));
  return { ...describeWithOutput(cell), bundles };
}

export function hasError(cell: ICellModel): boolean {
  if (!isCodeCellModel(cell) || cell.outputs.length === 0) {
    return false;
  }
  const last = cell.outputs.get(cell.outputs.length - 1);
  return (
    last.type === 'error' && !['AgentError', 'KeyboardInterrupt'].includes((last.toJSON() as IError).ename)
  );
}

export function cellsOfTurn(notebook: INotebookModel, request: unknown): ICellModel[] {
  return [...notebook.cells].filter(cell => request && tagOf(cell)?.request === request);
}

/** Whether a marked request was pasted without the cells that answered it. */
export function isCopy(notebook: INotebookModel, id: unknown): boolean {
  const cells = [...notebook.cells];
  const index = cells.findIndex(cell => cell.id === id);
  if (index < 0 || tagOf(cells[index])) {
    return false;
  }
  const [pasted, next] = [storedTag(cells[index]), cells.at(index + 1)];
  if (pasted) {
    return !(next && !tagOf(next) && storedTag(next)?.request === pasted.id);
  }
  const mark = /#\w+:[0-9a-f]{8}/.exec(cells[index].sharedModel.getSource())?.[0];
  return cells.some(
    cell => mark && tagOf(cell)?.role === 'request' && cell.sharedModel.getSource().includes(mark)
  );
}

/** Whether a cell that this answer cites is gone, or has run again and no longer prints the cited number. */
export function isStale(notebook: INotebookModel, answer: ICellModel): boolean {
  return (tagOf(answer)?.cites ?? []).some(([id, printed]) => {
    const cell = cellWithId(notebook, id);
    if (!cell || !isCodeCellModel(cell)) {
      return true;
    }
    const hasResult = cell.executionCount !== null && cell.executionState !== 'running';
    const shown = [
      ...cell.outputs.toJSON().map(asText),
      ...(tagOf(cell)?.changes ?? []),
      ...(tagOf(cell)?.findings ?? [])
    ].join('\n');
    const whole = new RegExp(`(?<![\\d.-])${printed.replace(/[.*+?^${}()|[\]\\]/g, '\\$&')}(?!\\.?\\d)`);
    return hasResult && !whole.test(shown);
  });
}

function asText(output: IOutput): string {
  if (output.output_type === 'error') {
    const { ename, evalue } = output as IError;
    return `${ename}: ${evalue}`;
  }
  const data = output.data as Record<string, string | string[]> | undefined;
  return [(output.text as string | string[]) ?? data?.['text/markdown'] ?? data?.['text/plain'] ?? '']
    .flat()
    .join('');
}
