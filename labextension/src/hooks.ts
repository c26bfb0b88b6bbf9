import type { ISignal } from '@lumino/signaling';
import { useEffect, useReducer } from 'react';

/** Draws again whenever that signal is emitted, or the returned function is called. */
export function useRedraw<Sender, Args>(signal?: ISignal<Sender, Args>): () => void {
  const [, redraw] = useReducer((count: number) => count + 1, 0);
  useEffect(() => {
    const listener = () => redraw();
    signal?.connect(listener);
    return () => void signal?.disconnect(listener);
  }, [signal]);
  return redraw;
}

/** By the second click of a double click, something else has moved under the pointer. */
export function once(act: () => unknown): (event: { detail: number }) => void {
  return event => void (event.detail < 2 && act());
}
