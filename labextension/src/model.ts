import type { ICellModel } from '@jupyterlab/cells';
import { NotebookActions, type NotebookPanel } from '@jupyterlab/notebook';
import { type JSONObject, UUID } from '@lumino/coreutils';
import { Signal } from '@lumino/signaling';

import { Channel, type Received } from './channel';
import { isAsWritten, isOursAlone, notebookId, setNotebookId, tagOf } from './metadata';
import {
  type Entry,
  type PanelUpdate,
  PROTOCOL,
  REVISION,
  type Setup,
  type ShownChange,
  type ShownRequest,
  type Signature
} from './protocol';
import { cellsOfTurn, cellWithId, describeWithOutput, isCopy } from './reading';
import { StaleCells } from './staleness';
import { NotebookSync } from './sync';
import { edit } from './writing';

const LONGEST_KEPT_DRAFT = 200_000;
const DRAFT = 'dsagent:draft:';
const KNOWN_KERNEL = 'dsagent:kernel:';

export type Link = 'unloaded' | 'loading' | 'ready' | 'missing' | 'broken';

export type Mode = 'agent' | 'workflow' | 'ask';

export interface Draft {
  text: string;
  images: string[];
  mode: Mode;
}

/** One notebook's agent: a copy of what its kernel last said, and all that the user can ask for. */
export class AgentModel {
  readonly changed = new Signal<this, void>(this);
  readonly channel: Channel;
  readonly sync: NotebookSync;
  readonly stale: StaleCells;
  link: Link = 'unloaded';
  entries: Entry[] = [];
  live: Pick<PanelUpdate, 'activity' | 'streamed' | 'gate' | 'can_undo' | 'can_continue'> | null = null;
  setup: Setup | null = null;
  /** What the user has typed at the open gate. It must outlast a visit to another tab. */
  atGate: { id: string; edited: string; feedback: string } | null = null;
  /** A request is on its way, perhaps behind the user's own cells. */
  isWaiting = false;
  problem = '';
  private typed: Draft = { text: '', images: [], mode: 'agent' };
  private newId = UUID.uuid4();
  private regenerating: string | null = null;

  constructor(readonly context: NotebookPanel['context']) {
    const session = context.sessionContext;
    Object.assign(this.typed, JSON.parse(sessionStorage.getItem(DRAFT + context.path) ?? '{}'));
    this.channel = new Channel(session, cellId => this.identify(cellId));
    this.sync = new NotebookSync(context.model, this.channel);
    void context.ready.then(() => this.sync.noteLoaded());
    this.stale = new StaleCells(context.model, session, this.channel);
    this.channel.received.connect((_, message) => this.onMessage(message));
    session.kernelChanged.connect(() => this.onNewKernel());
    session.statusChanged.connect((_, status) => {
      if (['restarting', 'autorestarting', 'dead'].includes(status)) {
        this.onNewKernel(true);
      }
    });
    session.propertyChanged.connect(() => {
      this.changed.emit();
      if (this.link === 'ready') {
        this.call('renamed');
      }
    });
    this.onNewKernel();
  }

  get draft(): Draft {
    return this.typed;
  }

  /** Its text outlasts a reload. */
  set draft(draft: Draft) {
    this.typed = draft;
    if (draft.text.length < LONGEST_KEPT_DRAFT) {
      sessionStorage.setItem(
        DRAFT + this.context.path,
        JSON.stringify({ text: draft.text, mode: draft.mode })
      );
    }
  }

  get isBusy(): boolean {
    return this.isWaiting || Boolean(this.live?.activity);
  }

  /** Null while there is no kernel. */
  get language(): string | null {
    const { session, specsManager } = this.context.sessionContext;
    return session?.kernel
      ? (specsManager.specs?.kernelspecs[session.kernel.name]?.language ?? 'python')
      : null;
  }

  update(changes: Partial<Pick<AgentModel, 'link' | 'draft' | 'isWaiting' | 'problem'>>): void {
    Object.assign(this, changes);
    this.changed.emit();
  }

  /** Load our package in the kernel, as the panel does when it is shown. */
  async load(): Promise<void> {
    this.update({ link: 'loading', problem: '' });
    await this.context.ready;
    this.channel.call('attach').catch(() => undefined); // A busy kernel answers this, if it has us loaded.
    const status = await this.execute({ op: 'load' });
    if (status !== 'ok' && this.link === 'loading') {
      this.update({ link: status === 'aborted' ? 'unloaded' : 'broken' });
    }
  }

  async send(): Promise<void> {
    const draft = this.draft;
    if (draft.text.trim() && !this.isBusy) {
      this.update({ draft: { ...draft, text: '', images: [] } });
      if (draft.mode !== 'ask') {
        this.sync.followToEnd();
      }
      const mode = { ask_only: draft.mode === 'ask', workflow: draft.mode === 'workflow' };
      if (!(await this.ask({ prompt: draft.text, images: draft.images, ...mode }))) {
        this.update({ draft: { ...draft, text: [draft.text, this.draft.text].join('\n').trim() } });
      }
    }
  }

  async askAbout(cell: ICellModel, purpose: 'fix' | 'explain'): Promise<void> {
    const about = describeWithOutput(cell);
    if (this.isBusy) {
      this.update({ problem: `${purpose === 'fix' ? 'Fix' : 'Explain'} follows when this turn has ended.` });
    }
    while (this.isBusy) {
      await new Promise(resolve => setTimeout(resolve, 200));
    }
    await this.ask({ about, ask_only: purpose === 'explain' });
  }

  async goOn(): Promise<void> {
    await this.ask({ prompt: 'continue', ask_only: false });
  }

  async regenerate(id: string): Promise<void> {
    const view = this.sync.view;
    const cell = view?.content.widgets.find(widget => widget.model.id === id);
    if (!view || !cell || this.isBusy) {
      return;
    }
    if (cell.model.type === 'code') {
      this.regenerating = id;
      await NotebookActions.runCells(view.content, [cell], view.sessionContext);
      this.regenerating = null;
    } else {
      const typed = cell.model.sharedModel.getSource().replace(/^> ?/gm, '');
      const prompt = (isAsWritten(cell.model) && tagOf(cell.model)?.prompt) || typed;
      await this.ask({ prompt, cell: id, ask_only: false, workflow: tagOf(cell.model)?.workflow ?? false });
    }
  }

  /** From the panel. A request that failed early, or was asked in another notebook, has no cell here. */
  async regenerateRequest({ id, cell }: ShownRequest): Promise<void> {
    await (cell && cellWithId(this.context.model, cell)
      ? this.regenerate(cell)
      : this.ask({ regenerate: id }));
  }

  async runStale(): Promise<void> {
    const [view, ids] = [this.sync.view, await this.stale.toRun()];
    if (view) {
      const cells = view.content.widgets.filter(cell => ids.includes(cell.model.id));
      await NotebookActions.runCells(view.content, cells, view.sessionContext);
    }
  }

  stop(): void {
    if (this.live?.activity) {
      void this.channel.kernel?.interrupt();
    }
  }

  undoChange({ cell, before, after }: ShownChange): void {
    const isUndone = edit(this.context.model, cell, after, before);
    this.update({ problem: isUndone ? '' : 'That cell has changed since, so it was left as it is.' });
  }

  sourceOf(id: string | null | undefined): string | undefined {
    return cellWithId(this.context.model, id)?.sharedModel.getSource();
  }

  call(op: string, fields?: JSONObject): void {
    this.channel.call(op, fields).then(
      () => this.update({ problem: '' }),
      (error: Error) => this.update({ problem: error.message })
    );
  }

  /** If the kernel did not take it, `problem` says why. */
  async execute(fields: JSONObject): Promise<'ok' | 'error' | 'aborted'> {
    this.update({ problem: '' });
    const reply = await this.channel.execute(fields).catch(() => null);
    if (reply?.status === 'error' && reply.evalue.includes("No module named 'dsagent_jupyter")) {
      this.update({ link: 'missing' });
    } else if (reply?.status === 'error') {
      this.update({
        problem: reply.ename === 'AgentError' ? reply.evalue : `${reply.ename}: ${reply.evalue}`
      });
    } else if (reply && reply.status !== 'ok') {
      this.update({ problem: 'An earlier cell failed, so this was not sent. Send it again.' });
    }
    return reply?.status === 'ok' ? 'ok' : !reply || reply.status === 'error' ? 'error' : 'aborted';
  }

  private async ask(fields: JSONObject): Promise<boolean> {
    if (this.isBusy) {
      return false;
    }
    const before = this.entries.length;
    this.update({ isWaiting: true, problem: '' });
    const isTaken = (await this.execute({ op: 'ask', ...fields })) === 'ok';
    this.update({ isWaiting: false });
    return isTaken || this.entries.length > before;
  }

  private identify(cellId?: unknown): Signature {
    const turn = cellsOfTurn(this.context.model, cellId);
    return {
      protocol: PROTOCOL,
      revision: REVISION,
      notebook: notebookId(this.context.model) ?? this.newId,
      path: this.context.path,
      session: this.context.sessionContext.session?.id ?? '',
      replaces: turn.filter(isOursAlone).map(cell => cell.id),
      turn_cells: turn.map(cell => cell.id),
      is_copy: isCopy(this.context.model, cellId),
      again: cellId === this.regenerating
    };
  }

  private onNewKernel(hasRestarted = false): void {
    const key = KNOWN_KERNEL + this.channel.kernel?.id;
    if (hasRestarted) {
      sessionStorage.removeItem(key);
    }
    this.live = null;
    this.sync.settle(hasRestarted);
    this.stale.forget();
    this.update({ link: 'unloaded', isWaiting: false });
    if (sessionStorage.getItem(key)) {
      // This tab was reloaded. A turn may have gone on without it, even if the panel is closed.
      void this.context.ready.then(() => this.channel.call('attach')).catch(() => undefined);
    }
  }

  private onMessage(message: Received): void {
    if (message.op === 'panel') {
      if (message.session === this.context.sessionContext.session?.id) {
        this.onPanelUpdate(message);
      }
    } else if (message.op === 'loaded') {
      sessionStorage.setItem(KNOWN_KERNEL + this.channel.kernel?.id, 'yes');
    } else if (message.op !== 'answer') {
      if (message.op === 'cells' || message.op === 'begin') {
        setNotebookId(this.context.model, this.newId);
      }
      this.sync.handle(message);
    }
  }

  private onPanelUpdate({ reset, entries, setup, ...live }: PanelUpdate): void {
    if (!reset && this.link !== 'ready') {
      this.channel.call('attach').catch(() => undefined); // The magic began this; we lack what came before.
    }
    if (live.activity && !this.live?.activity) {
      this.sync.followAgain();
    }
    if (reset || entries.length) {
      const merged = new Map(
        [...(reset ? [] : this.entries), ...entries].map(entry => [entry.position, entry])
      );
      this.entries = [...merged.values()].sort((a, b) => a.position - b.position);
    }
    this.live = live;
    this.setup = setup ?? this.setup;
    sessionStorage.setItem(KNOWN_KERNEL + this.channel.kernel?.id, 'yes');
    this.update({ link: 'ready' });
  }
}
