import { CodeCell, isCodeCellModel } from '@jupyterlab/cells';
import type { INotebookModel, NotebookPanel } from '@jupyterlab/notebook';
import type { JSONObject } from '@lumino/coreutils';

import type { Channel } from '../channel';
import { deleteCell, insertCell, moveCell } from './editing';
import { Follower } from './follower';
import type { NotebookOp, Role, WrittenCell } from '../protocol';
import { cellWithId, describeInFull, describeWithOutput, describeWithPlots } from './reading';
import * as writing from './writing';

const FIRST_CELL_MS = 100;

/** Does in one notebook what its kernel asks, whichever notebook is in front. */
export class NotebookSync {
  private views = new Map<NotebookPanel, Follower>();
  private listening = new Set<string>();
  private running = new Map<string, Role>();
  private asLoaded: string | null = null;
  private beginning: NotebookOp | null = null;

  constructor(
    private notebook: INotebookModel,
    private channel: Channel
  ) {}

  get view(): NotebookPanel | undefined {
    const views = [...this.views.keys()];
    return views.find(view => view.isVisible) ?? views[0];
  }

  noteLoaded(): void {
    this.asLoaded = this.text();
  }

  addView(view: NotebookPanel): void {
    this.views.set(view, new Follower(view.content));
    view.disposed.connect(() => this.views.delete(view));
  }

  followAgain(): void {
    this.views.forEach(follower => follower.resume());
  }

  /** Where a request from the panel will go: a long notebook can be scrolled there while the model thinks. */
  followToEnd(): void {
    this.followAgain();
    const last = this.notebook.cells.get(this.notebook.cells.length - 1);
    this.reveal(last.id);
  }

  /** Scroll to a cell, unless the user has taken over. */
  reveal(id: string): void {
    this.views.forEach(follower => follower.follow(id));
  }

  /** Select a cell and scroll to it. False if it is no longer there. */
  goTo(id: string): boolean {
    const view = this.view;
    const index = view?.content.widgets.findIndex(cell => cell.model.id === id) ?? -1;
    if (view && index >= 0) {
      view.content.deselectAll();
      view.content.activeCellIndex = index;
      this.views.get(view)?.show(id);
    }
    return index >= 0;
  }

  /** After the kernel has died, no step is running any more. */
  settle(hasDied: boolean): void {
    for (const [id, role] of this.running) {
      const cell = cellWithId(this.notebook, id);
      if (cell && isCodeCellModel(cell)) {
        cell.executionState = 'idle';
      }
      if (hasDied && role !== 'run') {
        writing.commentOut(this.notebook, id);
      }
    }
    this.running.clear();
  }

  handle(message: NotebookOp & { reply_to?: string }): void {
    this.begin();
    if (message.op === 'begin' && !message.reply_to) {
      // The turn's first cell follows at once. A frame is dear in a long notebook, so the two share one.
      this.beginning = message;
      setTimeout(() => this.notebook.isDisposed || this.begin(), FIRST_CELL_MS);
      return;
    }
    const answer = this.perform(message);
    if (!message.reply_to) {
      return;
    }
    const id = message.op === 'put' && 'running' in message.cell && message.cell.running && message.cell.id;
    const cell = id && this.view?.content.widgets.find(widget => widget.model.id === id);
    const future = this.channel.send({ reply_to: message.reply_to, ...answer }, cell instanceof CodeCell);
    if (cell instanceof CodeCell) {
      cell.outputArea.future = future;
      this.listening.add(cell.model.id);
    }
  }

  private begin(): void {
    const message = this.beginning;
    this.beginning = null;
    if (message) {
      this.perform(message);
    }
  }

  private perform(message: NotebookOp): JSONObject {
    const notebook = this.notebook;
    switch (message.op) {
      case 'cells':
        return { cells: [...notebook.cells].map(describeInFull) } as JSONObject;
      case 'notebook':
        return { notebook: notebook.toJSON() as JSONObject };
      case 'read': {
        const cells = [...notebook.cells].filter(cell => message.ids.includes(cell.id));
        return { cells: cells.map(message.plots ? describeWithPlots : describeWithOutput) };
      }
      case 'insert':
        return { applied: insertCell(notebook, message) };
      case 'move':
        return { applied: Boolean(this.view && moveCell(this.view.content, message)) };
      case 'delete': {
        const saved = deleteCell(notebook, message);
        return { applied: saved !== null, saved: saved as JSONObject | null };
      }
      case 'edit':
        return { applied: writing.edit(notebook, message.id, message.before, message.after, message.quiet) };
      case 'batch':
        return { is_in_batch: this.channel.isInBatch(message.id) };
      case 'mark':
        writing.mark(notebook, message.id, message.state);
        break;
      case 'restore':
        writing.restore(notebook, message.cells, message.cells.length > 0 && this.text() === this.asLoaded);
        break;
      case 'begin':
        writing.begin(notebook, message.request, message.replaces);
        break;
      case 'put':
        if ('removed' in message.cell) {
          writing.remove(notebook, message.cell.id);
        } else {
          this.put(message.cell);
        }
        break;
      case 'reveal':
        this.reveal(message.id);
    }
    return {};
  }

  private text(): string {
    return JSON.stringify([...this.notebook.cells].map(cell => cell.sharedModel.getSource()));
  }

  private put(cell: WrittenCell): void {
    writing.put(this.notebook, cell, Boolean(cell.streamed) && this.listening.has(cell.id));
    if (cell.running) {
      this.running.set(cell.id, cell.role);
    } else {
      this.running.delete(cell.id);
    }
    this.reveal(cell.id);
  }
}
