import type { Cell } from '@jupyterlab/cells';
import React, { useEffect, useRef, useState } from 'react';

import type { Pointed } from '../logic/chips';
import type { AgentModel } from '../model';
import { changeInPlace } from '../requests';
import { showChange } from '../review/parts';
import { InCell } from './in_cell';

interface Props {
  model: AgentModel;
  cell: Cell;
  pointed: Pointed;
  openPanel: () => void;
  onClose: () => void;
}

/** A request to change one cell, typed in that cell. It gives way to the diff, or else to the panel. */
export function OneLineRequest({ model, cell, pointed, openPanel, onClose }: Props): React.JSX.Element {
  const [text, setText] = useState('');
  const [sent, setSent] = useState('');
  const input = useRef<HTMLInputElement>(null);
  const isQueued = model.outbox.queue.some(({ request }) => request.id === sent);
  const review = sent && !isQueued ? model.atGate : null;
  const isOver = Boolean(sent) && !model.outbox.has(sent);

  useEffect(() => {
    if (review || isOver) {
      const hasFocus = document.activeElement === input.current;
      const isInPlace = review?.gate.changes.some(change => change.op !== 'file');
      if (!isInPlace) {
        openPanel();
      } else if (review && hasFocus) {
        showChange({ model, review }, 0, true);
      }
      onClose();
    }
  });

  const cancel = () => {
    if (isQueued) {
      void model.outbox.takeBack(sent);
    } else if (sent) {
      model.outbox.stop();
    } else {
      onClose();
      cell.editor?.focus();
    }
  };
  const onKeyDown = (event: React.KeyboardEvent) => {
    if (event.nativeEvent.isComposing) {
      return;
    }
    if (event.key === 'Escape') {
      cancel();
    } else if (event.key === 'Enter' && text.trim() && !sent) {
      setSent(changeInPlace(model, pointed, text));
    }
  };
  return (
    <InCell cell={cell} side="above">
      <div className="dsagent-one-line">
        <input
          ref={input}
          autoFocus
          aria-label="What to change in this cell"
          placeholder={`What should change in ${pointed.text ? 'the selected text' : 'this cell'}? Enter sends.`}
          readOnly={Boolean(sent)}
          value={text}
          onChange={event => setText(event.target.value)}
          onKeyDown={onKeyDown}
        />
        {sent && (
          <span className="dsagent-activity" role="status">
            <span className="dsagent-sign" data-status="running" />
            {isQueued ? 'Queued' : `${model.live?.activity?.text ?? 'Waiting for the kernel'}…`}
          </span>
        )}
        <button className="dsagent-quiet-button" title="Escape" onClick={cancel}>
          {sent ? 'Stop' : 'Cancel'}
        </button>
      </div>
    </InCell>
  );
}
