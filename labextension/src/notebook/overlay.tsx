import type { Cell } from '@jupyterlab/cells';
import type { IEditorLanguageRegistry } from '@jupyterlab/codemirror';
import type { NotebookPanel } from '@jupyterlab/notebook';
import React from 'react';
import { createRoot, type Root } from 'react-dom/client';

import type { Pointed } from '../logic/chips';
import type { AgentModel } from '../model';
import { Languages } from '../review/diff';
import { ReviewInNotebook } from '../review/in_notebook';
import { OneLineRequest } from './one_line';
import { selectionIn } from './selection';

/** What is drawn over one view of a notebook: a review, and one-line requests. */
export class Overlay {
  private root: Root;
  private requests = new Map<Cell, Pointed>();
  private isEmpty = true;

  constructor(
    private view: NotebookPanel,
    private model: AgentModel,
    private languages: IEditorLanguageRegistry | null,
    private openPanel: () => void
  ) {
    this.root = createRoot(view.node.appendChild(document.createElement('div')));
    model.changed.connect(() => this.draw(), view);
    view.disposed.connect(() => this.root.unmount());
    this.draw();
  }

  askInActiveCell(): void {
    const cell = this.view.content.activeCell;
    if (cell) {
      const text = selectionIn(this.view).find(pointed => pointed.cell === cell.model.id)?.text ?? '';
      this.requests.set(cell, { cell: cell.model.id, text });
      cell.node.querySelector<HTMLElement>('.dsagent-one-line input')?.focus();
      this.draw();
    }
  }

  private draw(): void {
    const { view, model, openPanel } = this;
    const review = model.atGate?.gate.changes.length ? model.atGate : null;
    const wasEmpty = this.isEmpty;
    this.isEmpty = !review && !this.requests.size;
    if (view.isDisposed || (wasEmpty && this.isEmpty)) {
      return;
    }
    const close = (cell: Cell) => this.requests.delete(cell) && this.draw();
    this.root.render(
      <Languages.Provider value={this.languages}>
        {review && <ReviewInNotebook key={review.gate.id} {...{ model, review, view, openPanel }} />}
        {[...this.requests].map(([cell, pointed]) => (
          <OneLineRequest
            key={pointed.cell}
            {...{ model, cell, pointed, openPanel }}
            onClose={() => close(cell)}
          />
        ))}
      </Languages.Provider>
    );
  }
}
