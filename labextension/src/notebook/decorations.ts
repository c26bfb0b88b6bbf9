/** The mark on the agent's cells, and the notes and buttons under cells. */

import { type Cell, isCodeCellModel } from '@jupyterlab/cells';
import type { INotebookModel, NotebookPanel } from '@jupyterlab/notebook';
import { type PanelLayout, Widget } from '@lumino/widgets';

import { isAsWritten, tagOf } from './metadata';
import { hasError, isStale } from './reading';
import type { StaleCells } from './staleness';

const OFFERS = {
  Fix: 'Ask the agent to fix this cell',
  Regenerate: 'Ask anew. Cells that you edited are kept.',
  'Run stale cells': 'Run the stale cells, the cells that they need, and those that follow from them'
};
export type Offer = keyof typeof OFFERS;
type OnClick = (offer: Offer, cell: Cell) => void;

const STALE = '⚠ Stale: an output that this answer cites has changed.';
const STALE_CHECK_MS = 400;

export function decorate(view: NotebookPanel, stale: StaleCells, onClick: OnClick): void {
  const notebook = view.context.model;
  const refreshers = new WeakMap<Cell, () => void>();
  const watchNewCells = () => {
    for (const cell of view.content.widgets.filter(cell => !refreshers.has(cell))) {
      refreshers.set(cell, watch(notebook, stale, cell, onClick));
    }
  };
  let timer = 0;
  const refreshAnswers = () =>
    view.isDisposed ||
    view.content.widgets
      .filter(cell => cell.node.dataset.dsagent === 'answer')
      .forEach(cell => refreshers.get(cell)?.());
  stale.changed.connect(() => view.content.widgets.forEach(cell => refreshers.get(cell)?.()), view);
  notebook.cells.changed.connect(watchNewCells, view);
  notebook.contentChanged.connect(() => {
    clearTimeout(timer);
    timer = window.setTimeout(refreshAnswers, STALE_CHECK_MS);
  }, view);
  watchNewCells();
}

/** Figures in an answer link to `#cell-id=…`. */
export function onReceiptClick(node: HTMLElement, goTo: (id: string) => unknown): void {
  const listener = (event: Event) => {
    const id = (event.target as Element)
      .closest('a')
      ?.getAttribute('href')
      ?.match(/^#cell-id=(.*)/)?.[1];
    if (id !== undefined) {
      event.preventDefault();
      event.stopPropagation();
      goTo(decodeURIComponent(id));
    }
  };
  node.addEventListener('click', listener, { capture: true });
}

function watch(notebook: INotebookModel, stale: StaleCells, cell: Cell, onClick: OnClick): () => void {
  let shown = '';
  let widget: Widget | null = null;
  // Only the agent's own run is watched, so its notes may not hold for a later one.
  let mayHaveRunAgain = notesOfFirstRun(cell).length > 0;
  let wasRunning = false;
  const refresh = () => {
    if (cell.isDisposed) {
      return;
    }
    const tag = tagOf(cell.model);
    const needsFix = hasError(cell.model) && tag?.role !== 'failed';
    cell.node.dataset.dsagent = tag?.role ?? '';
    cell.toggleClass('dsagent-has-error', needsFix);
    const isRunning = isCodeCellModel(cell.model) && cell.model.executionState === 'running';
    const reason = isRunning ? undefined : stale.reasons[cell.model.id];
    cell.toggleClass('dsagent-stale', Boolean(reason));
    const offer =
      tag?.role === 'request' ? 'Regenerate' : needsFix ? 'Fix' : reason ? 'Run stale cells' : null;
    const noted = notesOfFirstRun(cell);
    mayHaveRunAgain ||= isRunning && !wasRunning && noted.length > 0;
    wasRunning = isRunning;
    const changes = noted.map(note => (mayHaveRunAgain ? `On its first run: ${note}` : note));
    const notes = reason ? [`Stale: ${reason}.`] : isStale(notebook, cell.model) ? [STALE] : changes;
    const wanted = [offer, ...notes].join('');
    if (wanted !== shown && !cell.isPlaceholder()) {
      widget?.dispose();
      shown = wanted;
      if (wanted) {
        widget = footer(notes, offer, () => offer && onClick(offer, cell));
        (cell.layout as PanelLayout).addWidget(widget);
      }
    }
  };
  cell.model.metadataChanged.connect(refresh, cell);
  if (isCodeCellModel(cell.model)) {
    cell.model.outputs.changed.connect(refresh, cell);
    cell.model.stateChanged.connect(refresh, cell);
  }
  // A cell out of view has no layout yet.
  void cell.ready.then(refresh);
  return refresh;
}

function notesOfFirstRun({ model }: Cell): string[] {
  const { changes = [], findings = [] } = (isAsWritten(model) && tagOf(model)) || {};
  return [...changes, ...findings.map(finding => `⚠ ${finding}`)];
}

function footer(notes: string[], offer: Offer | null, onClick: () => void): Widget {
  const widget = new Widget();
  widget.addClass('dsagent-cell-footer');
  for (const note of notes) {
    const line = widget.node.appendChild(document.createElement('div'));
    line.className = note.includes('⚠') ? 'dsagent-note dsagent-warning' : 'dsagent-note';
    note.split('`').forEach((text, index) => {
      line.appendChild(document.createElement(index % 2 ? 'code' : 'span')).textContent = text;
    });
  }
  if (offer) {
    const button = widget.node.appendChild(document.createElement('button'));
    button.className = 'dsagent-quiet-button';
    button.textContent = offer;
    button.title = OFFERS[offer];
    button.onclick = onClick;
    // Or the notebook takes Enter to mean "edit this cell".
    button.dataset.lmSuppressShortcuts = 'true';
  }
  return widget;
}
