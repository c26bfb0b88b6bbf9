import type { ISessionContext } from '@jupyterlab/apputils';
import type { INotebookModel } from '@jupyterlab/notebook';
import { Signal } from '@lumino/signaling';

import type { Channel } from '../channel';
import type { Staleness } from '../protocol';

const QUIET_MS = 500;

/** Which cells of one notebook are stale. The kernel decides; we ask once things are quiet. */
export class StaleCells {
  readonly changed = new Signal<this, void>(this);
  reasons: Staleness['reasons'] = {};
  private isLoaded = false;
  /** What we last asked about. The question itself makes the kernel busy and idle, and must not start a loop. */
  private asked = '';
  private timer = 0;

  constructor(
    private notebook: INotebookModel,
    private session: ISessionContext,
    private channel: Channel
  ) {
    notebook.contentChanged.connect(() => this.askSoon());
    session.statusChanged.connect(() => this.askSoon());
    session.iopubMessage.connect((_, message) => {
      if (message.header.msg_type === 'execute_input') {
        this.asked = '';
      }
    });
    channel.received.connect(() => {
      this.isLoaded = true;
      this.asked = '';
      this.askSoon();
    });
  }

  forget(): void {
    this.isLoaded = false;
    this.show({});
  }

  /** The stale cells, with all that they need and all that follows from them. */
  async toRun(): Promise<string[]> {
    return (await this.channel.call<Staleness>('stale', { cells: this.cells(), wants_order: true })).to_run;
  }

  private askSoon(): void {
    clearTimeout(this.timer);
    this.timer = window.setTimeout(() => this.ask(), QUIET_MS);
  }

  private ask(): void {
    if (!this.isLoaded || this.notebook.isDisposed || this.session.session?.kernel?.status !== 'idle') {
      return;
    }
    const cells = this.cells();
    const question = JSON.stringify(cells);
    if (question !== this.asked) {
      this.asked = question;
      this.channel.call<Staleness | null>('stale', { cells, wants_order: false }).then(
        answer => this.show(answer?.reasons ?? {}),
        () => undefined
      );
    }
  }

  private cells() {
    return [...this.notebook.cells]
      .filter(cell => cell.type === 'code')
      .map(cell => ({ id: cell.id, kind: cell.type, source: cell.sharedModel.getSource() }));
  }

  private show(reasons: Staleness['reasons']): void {
    if (JSON.stringify(reasons) !== JSON.stringify(this.reasons)) {
      this.reasons = reasons;
      this.changed.emit();
    }
  }
}
