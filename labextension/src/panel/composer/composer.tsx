import React, { useEffect, useRef, useState } from 'react';

import { once, useRedraw } from '../../hooks';
import { written } from '../../logic/mentions';
import type { Draft, Mode } from '../../logic/outbox';
import type { AgentModel } from '../../model';
import { sendDraft } from '../../requests';
import { ChipRow } from './chips';
import { useMentions } from './mentions';
import { Pending } from './pending';
import { Pickers } from './pickers';

const MOST_IMAGES = 4;
const LARGEST_SIDE = 1024;
const MODES = {
  agent: { label: 'Agent', title: 'Write cells and run them', placeholder: 'Ask for an analysis' },
  workflow: {
    label: 'Workflow',
    title: 'Plan in stages, and have each reviewed and checked',
    placeholder: 'Describe a larger analysis'
  },
  ask: {
    label: 'Ask',
    title: 'Explain only, and leave the notebook alone',
    placeholder: 'Ask a question. Nothing is run.'
  }
};

export function Composer({
  model,
  takeFocus,
  onSignIn
}: {
  model: AgentModel;
  takeFocus: () => boolean;
  onSignIn: () => void;
}): React.JSX.Element {
  const { draft } = model;
  const input = useRef<HTMLTextAreaElement>(null);
  const [cursor, setCursor] = useState(0);
  const redraw = useRedraw();
  const refocus = () => input.current?.focus();
  const change = (changes: Partial<Draft>) => {
    model.draft = { ...model.draft, ...changes };
    redraw(); // At once: the panel redraws a frame later, which would make the cursor jump.
  };
  const mentions = useMentions(model, draft.text.slice(0, cursor), (completion, { start }) => {
    if (completion.kind === 'cell') {
      model.chips.pick({ cell: completion.value, text: '' });
    }
    input.current!.setRangeText(written(completion), start, cursor, 'end');
    setCursor(input.current!.selectionStart);
    change({ text: input.current!.value });
  });
  const send = (later: boolean) => {
    sendDraft(model, later);
    redraw();
    refocus();
  };

  useEffect(() => {
    if (takeFocus()) {
      (document.querySelector<HTMLElement>('#dsagent-panel .dsagent-gate') ?? input.current)?.focus();
    }
  });
  useEffect(() => {
    // Text that comes back must be in the field before the next key, or that key would overwrite it.
    const show = () => model.draft.text !== input.current?.value && redraw();
    model.changed.connect(show);
    return () => void model.changed.disconnect(show);
  }, [model, redraw]);
  useFocusAfterGate(model.atGate?.gate.id, input);

  const onKeyDown = (event: React.KeyboardEvent) => {
    if (event.nativeEvent.isComposing || event.shiftKey) {
      return;
    }
    const { queue, unheard } = model.outbox;
    const latest = queue.at(-1)?.request.id ?? unheard.at(-1)?.id;
    if (mentions.handleKey(event.key)) {
      event.preventDefault();
    } else if (event.key === 'Enter') {
      event.preventDefault();
      send(event.altKey);
    } else if (event.key === 'ArrowUp' && !draft.text && latest) {
      void model.outbox.takeBack(latest);
    }
  };
  const onPaste = (event: React.ClipboardEvent) => {
    // A spreadsheet puts both text and a picture of it on the clipboard; the text is what was meant.
    const files = event.clipboardData.getData('text/plain') ? [] : [...event.clipboardData.files];
    for (const file of files) {
      scaled(file).then(
        uri => {
          const fits = model.draft.images.length < MOST_IMAGES;
          change({ images: [...model.draft.images, ...(fits ? [uri] : [])] });
          model.update({ problem: fits ? '' : `A request takes up to ${MOST_IMAGES} images.` });
        },
        () => model.update({ problem: 'Only images can be pasted. Load other files in a cell.' })
      );
    }
  };

  return (
    <div className="dsagent-composer">
      <Pending model={model} refocus={refocus} />
      <div className="dsagent-input">
        {mentions.list}
        <ChipRow model={model} refocus={refocus} />
        {draft.images.length > 0 && (
          <div className="dsagent-row">
            {draft.images.map((uri, index) => (
              <button
                key={index}
                className="dsagent-attachment"
                title="Remove this image"
                onClick={() => change({ images: draft.images.toSpliced(index, 1) })}
              >
                <img src={uri} alt="Remove this image" />
              </button>
            ))}
          </div>
        )}
        <textarea
          ref={input}
          aria-label="Ask the agent"
          aria-autocomplete="list"
          aria-controls="dsagent-mentions"
          aria-activedescendant={mentions.activeId}
          placeholder={placeholder(model)}
          rows={Math.min(8, Math.max(2, draft.text.split('\n').length))}
          value={draft.text}
          onChange={event => {
            setCursor(event.target.selectionStart);
            change({ text: event.target.value });
          }}
          onSelect={event => setCursor(event.currentTarget.selectionStart)}
          onKeyDown={onKeyDown}
          onPaste={onPaste}
        />
        {model.isBusy && draft.text.trim() && <WhileBusy model={model} send={send} />}
        <div className="dsagent-row">
          <div className="dsagent-modes" role="group" aria-label="Mode">
            {(Object.keys(MODES) as Mode[]).map(mode => (
              <button
                key={mode}
                aria-pressed={draft.mode === mode}
                title={MODES[mode].title}
                onClick={() => change({ mode })}
              >
                {MODES[mode].label}
              </button>
            ))}
          </div>
          {model.isBusy ? (
            <button className="dsagent-button" onClick={once(() => [model.outbox.stop(), refocus()])}>
              Stop
            </button>
          ) : (
            <button
              className="dsagent-button dsagent-primary"
              disabled={!draft.text.trim()}
              onClick={() => send(false)}
            >
              Send
            </button>
          )}
        </div>
      </div>
      <Pickers model={model} onSignIn={onSignIn} />
      {model.setup?.usage && <p className="dsagent-note">In all: {model.setup.usage}</p>}
    </div>
  );
}

function WhileBusy({
  model,
  send
}: {
  model: AgentModel;
  send: (later: boolean) => void;
}): React.JSX.Element {
  const now = sendingNow(model);
  return (
    <div className="dsagent-row dsagent-while-busy">
      <button
        className="dsagent-button"
        title="Send when this turn has ended (Alt+Enter)"
        onClick={() => send(true)}
      >
        Queue
      </button>
      {now && (
        <button className="dsagent-button dsagent-primary" title="Enter" onClick={() => send(false)}>
          {now}
        </button>
      )}
    </div>
  );
}

/** What Enter does during a turn; empty where it can only queue. */
function sendingNow({ live, draft }: AgentModel): string {
  if (!live || live.isOlder || draft.images.length) {
    return '';
  }
  return draft.mode === 'ask'
    ? 'Ask now'
    : live.gate?.kind === 'question'
      ? 'Reply'
      : live.activity
        ? 'Steer'
        : '';
}

function placeholder(model: AgentModel): string {
  const isAwaited = model.entries.at(-1)?.status === 'waiting' || model.live?.gate?.kind === 'question';
  if (model.draft.mode === 'ask' || !(isAwaited || model.isBusy)) {
    return MODES[model.draft.mode].placeholder;
  }
  return isAwaited
    ? 'Your reply'
    : sendingNow(model)
      ? 'Steer it, or queue what comes next'
      : 'Queue what comes next';
}

/** A gate that is settled in the panel goes with the focus in it. */
function useFocusAfterGate(gate: string | undefined, input: React.RefObject<HTMLElement>): void {
  const wasInGate = useRef(false);
  useEffect(() => {
    const note = ({ target }: Event) =>
      (wasInGate.current = Boolean((target as Element).closest('.dsagent-gate')));
    document.addEventListener('focusin', note);
    return () => document.removeEventListener('focusin', note);
  }, []);
  useEffect(() => {
    if (wasInGate.current && document.activeElement === document.body) {
      input.current?.focus();
    }
  }, [gate, input]);
}

/** Small enough for a kernel message and for a model. */
async function scaled(file: File): Promise<string> {
  const image = await createImageBitmap(file);
  const factor = Math.min(1, LARGEST_SIDE / Math.max(image.width, image.height));
  const canvas = document.createElement('canvas');
  canvas.width = Math.ceil(image.width * factor);
  canvas.height = Math.ceil(image.height * factor);
  canvas.getContext('2d')!.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL('image/png');
}
