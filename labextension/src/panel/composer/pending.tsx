import React from 'react';

import { once } from '../../hooks';
import type { Request } from '../../logic/outbox';
import type { AgentModel } from '../../model';

const STATES = { offered: 'Sending', queued: 'Queued for afterwards', held: 'Not sent' };

/** What the user has sent and the model has not had. */
export function Pending({
  model,
  refocus
}: {
  model: AgentModel;
  refocus: () => void;
}): React.JSX.Element | null {
  const { outbox } = model;
  const textOf = ({ command, text }: Request) => [command?.label, text].filter(Boolean).join(': ');
  const button = (label: string, act: () => unknown) => (
    <button className="dsagent-quiet-button" onClick={once(() => [act(), refocus()])}>
      {label}
    </button>
  );
  const item = (id: string, text: string, state: string, ...buttons: React.ReactNode[]) => (
    <li key={id}>
      <p>{text}</p>
      <div className="dsagent-row">
        <span className="dsagent-note">{state}</span>
        {buttons[0]}
        {buttons[1]}
      </div>
    </li>
  );
  const takeBack = (id: string) => button('Take back', () => outbox.takeBack(id));
  const items = [
    ...(outbox.waiting
      ? [item(outbox.waiting.id, textOf(outbox.waiting), 'Goes when the kernel is free')]
      : []),
    ...outbox.unheard.map(({ id, text }) => item(id, text, 'Goes with the next round', takeBack(id))),
    ...outbox.queue.map(({ request, state }) =>
      item(
        request.id,
        textOf(request),
        STATES[state],
        state === 'held' && button('Send now', () => outbox.release(request.id)),
        state !== 'offered' && takeBack(request.id)
      )
    )
  ];
  return items.length ? (
    <ul className="dsagent-pending" aria-label="Not heard yet" aria-live="polite">
      {items}
    </ul>
  ) : null;
}
