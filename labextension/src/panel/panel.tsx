import { addIcon, codeIcon, type LabIcon } from '@jupyterlab/ui-components';
import React, { useEffect, useRef, useState } from 'react';

import { memoryIcon, pastIcon } from '../icons';
import type { AgentModel } from '../model';
import { Composer } from './composer';
import { EntryView } from './entries';
import { GateView } from './gate';
import { Markdown, Sentence } from './markdown';
import { MemoryView } from './memory';
import { PastConversations } from './past';
import { Sent } from './sent';
import { type Commands, obstacle, Welcome } from './states';

export function Panel(props: {
  model: AgentModel;
  commands: Commands;
  takeFocus: () => boolean;
}): React.JSX.Element {
  const { model } = props;
  const [opened, setOpened] = useState<'past' | 'sent' | 'memory' | null>(null);
  const blocked = obstacle(model, props.commands);
  const canSwitch = model.link === 'ready' && !model.isBusy;
  useEffect(() => setOpened(null), [model.isBusy]);
  const startNew = () => {
    setOpened(null);
    void model.execute({ op: 'new' });
  };
  return (
    <>
      <header className="dsagent-header">
        <h2>Agent</h2>
        <span title={model.context.path}>{model.context.path.split('/').pop()}</span>
        <IconButton
          icon={codeIcon}
          label="What was sent"
          disabled={!canSwitch}
          onClick={() => setOpened(opened === 'sent' ? null : 'sent')}
        />
        <IconButton
          icon={memoryIcon}
          label="Memory"
          disabled={!canSwitch}
          onClick={() => setOpened(opened === 'memory' ? null : 'memory')}
        />
        <IconButton
          icon={pastIcon}
          label="Past conversations"
          disabled={!canSwitch}
          onClick={() => setOpened(opened === 'past' ? null : 'past')}
        />
        <IconButton icon={addIcon} label="New conversation" disabled={!canSwitch} onClick={startNew} />
      </header>
      {blocked ??
        (opened === 'sent' && canSwitch ? (
          <Sent model={model} />
        ) : opened === 'memory' && canSwitch ? (
          <MemoryView model={model} />
        ) : opened === 'past' && canSwitch ? (
          <PastConversations model={model} onClose={() => setOpened(null)} />
        ) : (
          <Log model={model} />
        ))}
      {!blocked && <Composer model={model} takeFocus={props.takeFocus} />}
    </>
  );
}

function IconButton(props: { icon: LabIcon; label: string; disabled: boolean; onClick: () => void }) {
  return (
    <button
      className="dsagent-icon-button"
      title={props.label}
      aria-label={props.label}
      disabled={props.disabled}
      onClick={props.onClick}
    >
      <props.icon.react tag="span" />
    </button>
  );
}

function Log({ model }: { model: AgentModel }): React.JSX.Element {
  const { entries, live } = model;
  const scroller = useStickToBottom(model.isWaiting);
  const lastRequest = entries.findLast(entry => entry.kind === 'request');
  const problem = model.problem || (entries.length ? model.setup?.problem : '');
  return (
    <div
      className="dsagent-log"
      ref={scroller}
      role="log"
      aria-label="Conversation"
      aria-busy={model.isBusy && !live?.gate}
      tabIndex={0}
    >
      <div>
        {!entries.length && !model.isBusy && <Welcome model={model} />}
        {entries.map(entry => (
          <EntryView key={entry.id} entry={entry} model={model} />
        ))}
        {live?.streamed && <Markdown text={live.streamed} />}
        {live?.gate ? (
          <GateView key={live.gate.id} gate={live.gate} model={model} />
        ) : (
          model.isBusy && <Activity model={model} />
        )}
        {!model.isBusy && lastRequest && (
          <div className="dsagent-row">
            {live?.can_continue && (
              <button className="dsagent-quiet-button" onClick={() => void model.goOn()}>
                Continue
              </button>
            )}
            {live?.can_undo && (
              <button
                className="dsagent-quiet-button"
                title="Take back the variables and cells of the last request that did something"
                onClick={() => void model.execute({ op: 'undo' })}
              >
                Undo
              </button>
            )}
            <button
              className="dsagent-quiet-button"
              title="Save this notebook's questions, answers and plots as one page"
              onClick={() => void model.execute({ op: 'report' })}
            >
              Report
            </button>
            {!lastRequest.ask && lastRequest.status !== 'undone' && (
              <button
                className="dsagent-quiet-button"
                onClick={() => void model.regenerateRequest(lastRequest)}
              >
                Regenerate
              </button>
            )}
          </div>
        )}
        {problem && problem !== (entries.length ? '' : model.setup?.problem) && (
          <p className="dsagent-problem" role="alert">
            <Sentence text={problem} />
          </p>
        )}
      </div>
    </div>
  );
}

function Activity({ model }: { model: AgentModel }): React.JSX.Element {
  const { text, share } = model.live?.activity ?? { text: 'Waiting for the kernel', share: null };
  return (
    <div className="dsagent-activity" role="status">
      <span className="dsagent-sign" data-status="running" />
      {text}…{typeof share === 'number' && <progress value={share} />}
    </div>
  );
}

/** Keeps the end in view as the content grows, unless the user has scrolled up. */
function useStickToBottom(hasJustSent: boolean): React.RefObject<HTMLDivElement> {
  const scroller = useRef<HTMLDivElement>(null);
  const sticks = useRef(true);
  useEffect(() => {
    sticks.current ||= hasJustSent;
  }, [hasJustSent]);
  useEffect(() => {
    const node = scroller.current!;
    let lastTop = 0;
    node.onscroll = () => {
      const isAtEnd = node.scrollHeight - node.scrollTop - node.clientHeight < 30;
      sticks.current = isAtEnd || (sticks.current && node.scrollTop >= lastTop);
      lastTop = node.scrollTop;
    };
    const observer = new ResizeObserver(() => sticks.current && node.scrollTo(0, node.scrollHeight));
    [node, node.firstElementChild!].forEach(element => observer.observe(element));
    return () => observer.disconnect();
  }, []);
  return scroller;
}
