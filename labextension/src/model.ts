import type { NotebookPanel } from '@jupyterlab/notebook';
import { type JSONObject, UUID } from '@lumino/coreutils';
import { Signal } from '@lumino/signaling';

import { Channel, type Received } from './channel';
import { Chips } from './logic/chips';
import { GateState } from './logic/gate_state';
import { cellLabel } from './logic/labels';
import { asRequest, type Draft, Outbox, type Request } from './logic/outbox';
import { endsUnanswered, fold, type Live } from './logic/updates';
import { isOursAlone, notebookId, setNotebookId } from './notebook/metadata';
import { cellsOfTurn, cellWithId, describeInFull, isCopy } from './notebook/reading';
import { StaleCells } from './notebook/staleness';
import { NotebookSync } from './notebook/sync';
import {
  type Entry,
  type Gate,
  type PanelUpdate,
  PROTOCOL,
  REVISION,
  type Setup,
  type Signature
} from './protocol';
import { storedTyped, storeTyped } from './stored';

const KNOWN_KERNEL = 'dsagent:kernel:';
const NOT_SENT = 'An earlier cell failed, so this was not sent. Send it again.';

export type Link = 'unloaded' | 'loading' | 'ready' | 'missing' | 'broken';

/** One notebook's agent: a copy of what its kernel last said, and what the user has typed for it. */
export class AgentModel {
  readonly changed = new Signal<this, void>(this);
  readonly channel: Channel;
  readonly sync: NotebookSync;
  readonly stale: StaleCells;
  readonly chips = new Chips(cell => !this.live?.isOlder && this.sourceOf(cell) !== undefined);
  readonly outbox = new Outbox({
    sourceOf: cell => this.sourceOf(cell),
    isKernelBusy: () => this.channel.isBusy,
    whenFree: () => this.whenFree(),
    ask: fields => this.ask(fields),
    // A kernel that has not loaded our package would never answer.
    call: async (op, fields) => this.link === 'ready' && this.channel.call<unknown>(op, fields),
    interrupt: () => void this.channel.kernel?.interrupt(),
    giveBack: request => this.giveBack(request),
    changed: () => this.update({ draft: this.draft })
  });
  link: Link = 'unloaded';
  entries: Entry[] = [];
  live: Live | null = null;
  setup: Setup | null = null;
  atGate: GateState | null = null;
  problem = '';
  /** The `%%agent` cell that is being run to ask anew. */
  regenerating: string | null = null;
  private typed: Draft;
  private newId = UUID.uuid4();

  constructor(readonly context: NotebookPanel['context']) {
    const session = context.sessionContext;
    const { draft, unsent } = storedTyped(context.path);
    this.typed = draft;
    this.outbox.queue = unsent.map(request => ({ request, state: 'held' }));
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

  set draft(draft: Draft) {
    this.typed = draft;
    const { waiting, queue } = this.outbox;
    storeTyped(this.context.path, draft, [...(waiting ? [waiting] : []), ...queue.map(item => item.request)]);
  }

  get isBusy(): boolean {
    return this.outbox.isBusy;
  }

  /** Null while there is no kernel. */
  get language(): string | null {
    const { session, specsManager } = this.context.sessionContext;
    return session?.kernel
      ? (specsManager.specs?.kernelspecs[session.kernel.name]?.language ?? 'python')
      : null;
  }

  update(changes: Partial<Pick<AgentModel, 'link' | 'draft' | 'problem'>> = {}): void {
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

  sourceOf(id: string | null | undefined): string | undefined {
    return cellWithId(this.context.model, id)?.sharedModel.getSource();
  }

  labelOf(id: string, longest?: number): string {
    const cell = cellWithId(this.context.model, id);
    return cell ? cellLabel(describeInFull(cell), longest) : '';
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
      this.update({ problem: NOT_SENT });
    }
    return reply?.status === 'ok' ? 'ok' : !reply || reply.status === 'error' ? 'error' : 'aborted';
  }

  private async ask(fields: JSONObject): Promise<boolean> {
    const before = this.entries.at(-1)?.id;
    await this.context.ready;
    return (await this.execute({ op: 'ask', ...fields })) === 'ok' || this.entries.at(-1)?.id !== before;
  }

  private async whenFree(): Promise<boolean> {
    const isFree = await this.channel.whenFree().catch(() => false);
    if (!isFree && this.outbox.waiting) {
      this.update({ problem: NOT_SENT });
    }
    return isFree;
  }

  private showGate(gate: Gate | null): void {
    if (gate && this.atGate?.gate.id === gate.id) {
      this.atGate.gate = gate;
    } else {
      this.giveBack(asRequest({ id: '', text: this.atGate?.unsent ?? '' }));
      this.atGate = gate && new GateState(gate, decision => this.call('decide', decision));
    }
  }

  private giveBack(request: Request): void {
    if (request.text) {
      const { text, images, mode } = this.draft;
      this.chips.giveBack(request);
      this.typed = {
        text: [request.text, text].filter(Boolean).join('\n'),
        images: [...request.images, ...images],
        mode: text ? mode : request.mode
      };
    }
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
    this.outbox.onKernelLost();
    this.live = null;
    this.showGate(null);
    this.sync.settle(hasRestarted);
    this.stale.forget();
    this.update({ link: 'unloaded', draft: this.draft });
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

  private onPanelUpdate(update: PanelUpdate): void {
    if (!update.reset && this.link !== 'ready') {
      this.channel.call('attach').catch(() => undefined); // The magic began this; we lack what came before.
    }
    if (update.activity && !this.live?.activity) {
      this.sync.followAgain();
    }
    const seen = fold(this, update);
    if (endsUnanswered(this, seen)) {
      this.outbox.hold();
    }
    Object.assign(this, seen, { link: 'ready' });
    const { activity, gate, unheard, side } = seen.live!;
    this.showGate(gate);
    sessionStorage.setItem(KNOWN_KERNEL + this.channel.kernel?.id, 'yes');
    this.outbox.onUpdate(
      Boolean(activity),
      unheard,
      side.map(({ id }) => id)
    );
  }
}
