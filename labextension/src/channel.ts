import type { ISessionContext } from '@jupyterlab/apputils';
import type { CodeCell } from '@jupyterlab/cells';
import { type Kernel, KernelMessage } from '@jupyterlab/services';
import { type JSONObject, UUID } from '@lumino/coreutils';
import { Signal } from '@lumino/signaling';

import {
  type Answer,
  COMM_ID,
  type FromKernel,
  PROTOCOL,
  REQUEST_TYPE,
  SERVE_PANEL,
  type Signature
} from './protocol';

const CALL_PATIENCE_MS = 15_000;

type Addressed = FromKernel & { protocol: number; to?: string; reply_to?: string };
export type Received = Exclude<Addressed, { op: 'who' }>;

/** All traffic with one notebook's kernel. It uses the kernel protocol alone, so remote kernels work. */
export class Channel {
  readonly received = new Signal<this, Received>(this);
  private calls = new Map<string, (answer: Answer) => void>();
  /** For each cell, those that were sent to run in the same moment. */
  private batches = new Map<unknown, unknown[]>();
  private batch: unknown[] | null = null;
  private running = new Set<unknown>();
  private signing = new WeakSet<Kernel.IKernelConnection>();

  /** `identify` says which notebook we are, and for a cell what it would replace. */
  constructor(
    private session: ISessionContext,
    private identify: (cellId?: unknown) => Signature
  ) {
    session.iopubMessage.connect((_, message) => this.onMessage(message));
    session.kernelChanged.connect(() => this.signRequests());
    this.signRequests();
  }

  get kernel(): Kernel.IKernelConnection | null {
    return this.session.session?.kernel ?? null;
  }

  /** The status alone would not do: a message to the control thread marks a busy kernel idle. */
  get isBusy(): boolean {
    return this.running.size > 0 || this.kernel?.status === 'busy';
  }

  /** When the kernel has run all that it was sent. False if one of those cells failed. */
  async whenFree(): Promise<boolean> {
    const content = { code: '', silent: true, store_history: false };
    return (await this.connected().requestExecute(content).done).content.status === 'ok';
  }

  /** On the kernel's main thread, after any cells that are queued. */
  async execute(fields: JSONObject): Promise<KernelMessage.IExecuteReplyMsg['content']> {
    const content = { code: SERVE_PANEL, silent: true, store_history: false, stop_on_error: false };
    const dsagent_caller = { ...this.identify(fields.cell), ...fields };
    return (await this.connected().requestExecute(content, true, { dsagent_caller }).done).content;
  }

  /** On its control thread, so also while a cell runs. */
  call<T = void>(op: string, fields: JSONObject = {}): Promise<T> {
    const call = UUID.uuid4();
    return new Promise<T>((resolve, reject) => {
      this.calls.set(call, ({ answer, problem }) =>
        problem ? reject(new Error(problem)) : resolve(answer as T)
      );
      setTimeout(() => reject(new Error('The kernel did not answer.')), CALL_PATIENCE_MS);
      this.send({ ...this.identify(), op, call, ...fields });
    }).finally(() => this.calls.delete(call));
  }

  /** With `listen`, the kernel makes this message the parent of a step's output, which a cell can then show. */
  send(content: JSONObject, listen = false): CodeCell['outputArea']['future'] {
    const kernel = this.connected();
    const options = { msgType: REQUEST_TYPE, channel: 'control', session: kernel.clientId, content };
    // The library's types know only the standard messages.
    const message = KernelMessage.createMessage(options as never) as unknown as KernelMessage.IControlMessage;
    const future = kernel.sendControlMessage(message, false, !listen);
    future.done.catch(() => undefined);
    return future as never;
  }

  isInBatch(cellId: string): boolean {
    return (this.batches.get(cellId)?.length ?? 0) > 1;
  }

  private noteRun(cellId: unknown): void {
    if (!this.batch) {
      this.batch = [];
      setTimeout(() => (this.batch = null));
    }
    this.batch.push(cellId);
    this.batches.set(cellId, this.batch);
  }

  private connected(): Kernel.IKernelConnection {
    if (!this.kernel) {
      throw new Error('This notebook has no kernel.');
    }
    return this.kernel;
  }

  /** Tells the magics that we are here, in the request itself: a handshake would race with Run All. */
  private signRequests(): void {
    const kernel = this.kernel;
    if (!kernel || this.signing.has(kernel)) {
      return;
    }
    this.signing.add(kernel);
    const requestExecute = kernel.requestExecute.bind(kernel);
    kernel.requestExecute = (content, disposeOnDone, metadata) => {
      if (metadata?.cellId) {
        this.noteRun(metadata.cellId);
      }
      const isOurs = /^\s*%%?agent\b/m.test(content.code) && metadata?.cellId;
      const signed = isOurs ? { ...metadata, dsagent_caller: this.identify(metadata.cellId) } : metadata;
      const future = requestExecute(content, disposeOnDone, signed);
      const forget = () => this.running.delete(future);
      this.running.add(future);
      future.done.then(forget, forget);
      return future;
    };
  }

  private onMessage(message: KernelMessage.IMessage): void {
    if (!KernelMessage.isCommMsgMsg(message) || message.content.comm_id !== COMM_ID) {
      return;
    }
    const data = message.content.data as unknown as Addressed;
    if (data.protocol !== PROTOCOL || (data.to && data.to !== this.kernel?.clientId)) {
      return;
    }
    if (data.op === 'answer') {
      this.calls.get(data.call)?.(data);
    } else if (data.op === 'who') {
      const signature = this.identify();
      if (['', signature.session].includes(data.session)) {
        this.send({ ...signature, reply_to: data.reply_to ?? '' });
      }
    } else {
      this.received.emit(data);
    }
  }
}
