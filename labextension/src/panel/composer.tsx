import React, { useEffect, useReducer, useRef, useState } from 'react';

import type { AgentModel, Draft, Mode } from '../model';
import { useMentions } from './mentions';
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
  takeFocus
}: {
  model: AgentModel;
  takeFocus: () => boolean;
}): React.JSX.Element {
  const { draft } = model;
  const input = useRef<HTMLTextAreaElement>(null);
  const [cursor, setCursor] = useState(0);
  const [, redraw] = useReducer((count: number) => count + 1, 0);
  const change = (changes: Partial<Draft>) => {
    model.draft = { ...model.draft, ...changes };
    redraw(); // At once: the panel redraws a frame later, which would make the cursor jump.
  };
  const mentions = useMentions(model, draft.text.slice(0, cursor), (typed, name) => {
    input.current!.setRangeText(`${name} `, cursor - typed.length, cursor, 'end');
    setCursor(input.current!.selectionStart);
    change({ text: input.current!.value });
  });

  useEffect(() => {
    if (takeFocus()) {
      input.current?.focus();
    }
  });

  const onKeyDown = (event: React.KeyboardEvent) => {
    if (event.nativeEvent.isComposing || event.shiftKey) {
      return;
    }
    if (mentions.handleKey(event.key)) {
      event.preventDefault();
    } else if (event.key === 'Enter') {
      event.preventDefault();
      void model.send();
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
      {mentions.list}
      <div className="dsagent-input">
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
          placeholder={MODES[draft.mode].placeholder}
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
          {model.live?.activity ? (
            // The second half of a double click on Send lands here.
            <button className="dsagent-button" onClick={event => event.detail < 2 && model.stop()}>
              Stop
            </button>
          ) : (
            <button
              className="dsagent-button dsagent-primary"
              disabled={model.isBusy || !draft.text.trim()}
              onClick={() => void model.send()}
            >
              Send
            </button>
          )}
        </div>
      </div>
      <Pickers model={model} />
      {model.setup?.usage && <p className="dsagent-note dsagent-ellipsis">In all: {model.setup.usage}</p>}
    </div>
  );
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
