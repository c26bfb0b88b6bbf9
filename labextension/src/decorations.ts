/** The mark on the agent's cells, and the Fix and Regenerate buttons under cells. */

import { type Cell, isCodeCellModel } from '@jupyterlab/cells';
import type { NotebookPanel } from '@jupyterlab/notebook';
import { type PanelLayout, Widget } from '@lumino/widgets';

import { tagOf } from './metadata';
import { hasError } from './reading';

export type Offer = 'Fix' | 'Regenerate';

export function decorate(view: NotebookPanel, onClick: (offer: Offer, cell: Cell) => void): void {
  const watched = new WeakSet<Cell>();
  const watchNewCells = () => {
    for (const cell of view.content.widgets.filter(cell => !watched.has(cell))) {
      watched.add(cell);
      watch(cell, onClick);
    }
  };
  view.context.model.cells.changed.connect(watchNewCells, view);
  watchNewCells();
}

function watch(cell: Cell, onClick: (offer: Offer, cell: Cell) => void): void {
  let shown: Offer | null = null;
  let footer: Widget | null = null;
  const refresh = () => {
    if (cell.isDisposed) {
      return;
    }
    const role = tagOf(cell.model)?.role;
    const needsFix = hasError(cell.model) && role !== 'failed';
    cell.node.dataset.dsagent = role ?? '';
    cell.toggleClass('dsagent-has-error', needsFix);
    const offer = role === 'request' ? 'Regenerate' : needsFix ? 'Fix' : null;
    if (offer !== shown && !cell.isPlaceholder()) {
      footer?.dispose();
      shown = offer;
      footer = offer && button(offer, () => onClick(offer, cell));
      if (footer) {
        (cell.layout as PanelLayout).addWidget(footer);
      }
    }
  };
  cell.model.metadataChanged.connect(refresh, cell);
  if (isCodeCellModel(cell.model)) {
    cell.model.outputs.changed.connect(refresh, cell);
  }
  // A cell out of view has no layout yet.
  void cell.ready.then(refresh);
}

function button(label: Offer, onClick: () => void): Widget {
  const footer = new Widget();
  footer.addClass('dsagent-cell-footer');
  const element = footer.node.appendChild(document.createElement('button'));
  element.className = 'dsagent-quiet-button';
  element.textContent = label;
  element.title =
    label === 'Fix' ? 'Ask the agent to fix this cell' : 'Ask anew. Cells that you edited are kept.';
  element.onclick = onClick;
  // Or the notebook takes Enter to mean "edit this cell".
  element.dataset.lmSuppressShortcuts = 'true';
  return footer;
}
