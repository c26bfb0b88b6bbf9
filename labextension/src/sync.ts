import { CodeCell, isCodeCellModel } from '@jupyterlab/cells';
import type { INotebookModel, NotebookPanel } from '@jupyterlab/notebook';
import type { JSONObject } from '@lumino/coreutils';

import type { Channel } from './channel';
import { Follower } from './follower';
import type { NotebookOp, WrittenCell } from './protocol';
import { cellWithId, describeInFull, describeWithOutput } from './reading';
import * as writing from './writing';

/** Does in one notebook what its kernel asks, whichever notebook is in front. */
export class NotebookSync {
  private views = new Map<NotebookPanel, Follower>();
  private listening = new Set<string>();
  private running = new Set<string>();
  private asLoaded: string | null = null;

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
    this.views.forEach(follower => follower.follow(last.id));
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
    for (const id of this.running) {
      const cell = cellWithId(this.notebook, id);
      if (cell && isCodeCellModel(cell)) {
        cell.executionState = 'idle';
      }
      if (hasDied) {
        writing.commentOut(this.notebook, id);
      }
    }
    this.running.clear();
  }

  handle(message: NotebookOp & { reply_to?: string }): void {
    const answer = this.perform(message);
    if (!message.reply_to) {
      return;
    }
    const id = message.op === 'put' ? message.cell.id : null;
    const cell = id && this.view?.content.widgets.find(widget => widget.model.id === id);
    const future = this.channel.send({ reply_to: message.reply_to, ...answer }, cell instanceof CodeCell);
    if (cell instanceof CodeCell) {
      cell.outputArea.future = future;
      this.listening.add(cell.model.id);
    }
  }

  private perform(message: NotebookOp): JSONObject {
    const notebook = this.notebook;
    switch (message.op) {
      case 'cells':
        return { cells: [...notebook.cells].map(describeInFull) } as JSONObject;
      case 'notebook':
        return { notebook: notebook.toJSON() as JSONObject };
      case 'read':
        return {
          cells: [...notebook.cells].filter(cell => message.ids.includes(cell.id)).map(describeWithOutput)
        };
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
        this.views.forEach(follower => follower.follow(message.id));
    }
    return {};
  }

  private text(): string {
    return JSON.stringify([...this.notebook.cells].map(cell => cell.sharedModel.getSource()));
  }

  private put(cell: WrittenCell): void {
    writing.put(this.notebook, cell, Boolean(cell.streamed) && this.listening.has(cell.id));
    this.running[cell.running ? 'add' : 'delete'](cell.id);
    this.views.forEach(follower => follower.follow(cell.id));
  }
}
