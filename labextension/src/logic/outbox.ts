import type { JSONObject } from '@lumino/coreutils';

import type { Steer } from '../protocol';
import { inWords, type Pointing } from './chips';

export type Mode = 'agent' | 'workflow' | 'ask';

export interface Draft {
  text: string;
  images: string[];
  mode: Mode;
}

export interface Request extends Draft, Pointing {
  id: string;
  /** For one that comes from a command, such as Fix: its name, and what it adds to the message. */
  command?: { label: string; fields: JSONObject };
}

/** One that is `offered` awaits the kernel's word on taking it at once. One that is `held` goes only on a click. */
export interface Queued {
  request: Request;
  state: 'offered' | 'queued' | 'held';
}

export interface Line {
  sourceOf(cell: string): string | undefined;
  isKernelBusy(): boolean;
  /** When the kernel has run what it was sent so far. False if a cell failed meanwhile. */
  whenFree(): Promise<boolean>;
  /** When the turn has ended. False if the kernel did not take the request. */
  ask(fields: JSONObject): Promise<boolean>;
  call(op: string, fields: JSONObject): Promise<unknown>;
  interrupt(): void;
  /** Into the composer. */
  giveBack(request: Request): void;
  changed(): void;
}

/** Gets each request to the kernel at the right moment and by the right way, or back to the user. */
export class Outbox {
  queue: Queued[] = [];
  /** Words that the kernel has taken and the model has not had yet. */
  unheard: Steer[] = [];
  private current: { request: Request; isSent: boolean; isStopped: boolean } | null = null;
  private isTurnRunning = false;
  private recalling = new Set<string>();

  constructor(private line: Line) {}

  get isBusy(): boolean {
    return this.isTurnRunning || this.current !== null;
  }

  /** The request that waits for the kernel, behind the user's own cells. */
  get waiting(): Request | null {
    return this.current && !this.current.isSent ? this.current.request : null;
  }

  has(id: string): boolean {
    return this.current?.request.id === id || this.queue.some(({ request }) => request.id === id);
  }

  /** During a turn it steers, or is answered on the side, unless it is for `later`. */
  async submit(request: Request, later = false): Promise<void> {
    const pending = [this.current?.request, ...this.queue.map(item => item.state !== 'held' && item.request)];
    const gist = ({ command, text }: Request) => JSON.stringify([command, text]);
    if (request.command && pending.some(other => other && gist(other) === gist(request))) {
      return; // A double click.
    }
    const op = later ? null : this.shortcutFor(request);
    const item: Queued = { request, state: op ? 'offered' : 'queued' };
    this.queue.push(item);
    if (op) {
      this.line.changed();
      const { id, text, pointed } = request;
      const fields: JSONObject =
        op === 'steer' ? { id, text: this.withPointing(request) } : { id, prompt: text, pointed };
      if ((await this.line.call(op, fields).catch(() => false)) === true) {
        this.drop(id);
      } else if (item.state === 'offered') {
        item.state = 'queued';
      }
    }
    this.advance();
  }

  /** `taken` are the ids of the questions that are being answered on the side. */
  onUpdate(isTurnRunning: boolean, unheard: Steer[], taken: string[]): void {
    this.isTurnRunning = isTurnRunning;
    this.unheard = unheard;
    // The kernel's word on these may have come too late.
    [...unheard.map(({ id }) => id), ...taken].forEach(id => this.drop(id));
    if (!isTurnRunning) {
      unheard.forEach(({ id }) => void this.takeBack(id));
    } else if (this.current?.isStopped) {
      this.current.isStopped = false;
      this.line.interrupt();
    }
    this.advance();
  }

  /** What the lost kernel had not passed on is the user's again. */
  onKernelLost(): void {
    this.hold();
    this.unheard.forEach(steer => this.line.giveBack(asRequest(steer)));
    if (this.waiting) {
      this.line.giveBack(this.waiting);
    }
    [this.unheard, this.current, this.isTurnRunning] = [[], null, false];
  }

  /** A request that still waits is only taken back: the user's own cell runs on. */
  stop(): void {
    this.hold();
    if (this.isTurnRunning) {
      this.line.interrupt();
    } else if (this.current) {
      this.current.isStopped = true;
    }
    if (this.waiting) {
      this.line.giveBack(this.waiting);
      this.current = null;
    }
    this.line.changed();
  }

  /** What was queued counted on a turn that has now gone otherwise. */
  hold(): void {
    this.queue.forEach(item => (item.state = 'held'));
  }

  release(id: string): void {
    this.queue.filter(({ request }) => request.id === id).forEach(item => (item.state = 'queued'));
    this.advance();
  }

  async takeBack(id: string): Promise<void> {
    const item = this.queue.find(({ request, state }) => request.id === id && state !== 'offered');
    const steer = this.unheard.find(steer => steer.id === id);
    if (item) {
      this.drop(id);
      this.line.giveBack(item.request);
    } else if (steer && !this.recalling.has(id)) {
      this.recalling.add(id);
      if ((await this.line.call('unsteer', { id }).catch(() => false)) === true) {
        this.unheard = this.unheard.filter(other => other.id !== id);
        this.line.giveBack(asRequest(steer));
      }
      this.recalling.delete(id);
    }
    this.line.changed();
  }

  private shortcutFor({ mode, images, command }: Request): 'steer' | 'ask_aside' | null {
    if (command || images.length) {
      return null;
    }
    if (mode === 'ask') {
      return this.isBusy || this.line.isKernelBusy() ? 'ask_aside' : null;
    }
    return this.isTurnRunning ? 'steer' : null;
  }

  /** A turn hears words alone. It knows already what its own request pointed at. */
  private withPointing({ text, pointed }: Request): string {
    const known = this.current?.request.pointed ?? [];
    const news = pointed.filter(
      one => !known.some(({ cell, text }) => cell === one.cell && text === one.text)
    );
    const names = news.map(one => inWords(one, this.line.sourceOf(one.cell) ?? ''));
    return names.length ? `${text}\n(Pointing at ${names.join(', ')}.)` : text;
  }

  private drop(id: string): void {
    this.queue = this.queue.filter(({ request }) => request.id !== id);
  }

  private advance(): void {
    const next = this.queue.find(({ state }) => state === 'queued');
    if (next && !this.isBusy) {
      this.drop(next.request.id);
      void this.start(next.request);
    }
    this.line.changed();
  }

  /** A message cannot be withdrawn from the kernel's own queue, so the request waits here. */
  private async start(request: Request): Promise<void> {
    const current = { request, isSent: false, isStopped: false };
    this.current = current;
    const isFree = !this.line.isKernelBusy() || (await this.line.whenFree());
    if (this.current !== current) {
      return;
    }
    current.isSent = true;
    this.line.changed();
    if (!(isFree && (await this.line.ask(fieldsOf(request))))) {
      this.line.giveBack(request);
      this.hold();
    }
    if (this.current === current) {
      this.current = null;
    }
    this.advance();
  }
}

function fieldsOf({ text, images, mode, pointed, after, command }: Request): JSONObject {
  const modes = { ask_only: mode === 'ask', workflow: mode === 'workflow' };
  return { prompt: text, images, ...modes, pointed, ...(after && { after }), ...command?.fields };
}

export function asRequest({ id, text }: Steer): Request {
  return { id, text, images: [], mode: 'agent', pointed: [] };
}
