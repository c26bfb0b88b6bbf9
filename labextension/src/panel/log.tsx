import React, { useEffect, useRef } from 'react';

import type { AgentModel } from '../model';
import type { SideQuestion } from '../protocol';
import { goOn, regenerateRequest } from '../requests';
import { EntryView } from './entries';
import { GateView } from './gate';
import { Markdown, Sentence } from './markdown';
import { Welcome } from './states';

export function Log({ model, onSignIn }: { model: AgentModel; onSignIn: () => void }): React.JSX.Element {
  const { entries, live, atGate } = model;
  const side = live?.side ?? [];
  const scroller = useStickToBottom([model.isBusy, atGate?.gate.id, side.at(-1)?.id]);
  const problem = model.problem || (entries.length ? model.setup?.problem : '');
  return (
    <div
      className="dsagent-log"
      ref={scroller}
      role="log"
      aria-label="Conversation"
      aria-busy={model.isBusy && !atGate}
      tabIndex={0}
    >
      <div>
        {!entries.length && !side.length && !model.isBusy && <Welcome model={model} onSignIn={onSignIn} />}
        {entries.map(entry => (
          <EntryView key={entry.id} entry={entry} model={model} />
        ))}
        {live?.streamed && <Markdown text={live.streamed} />}
        {!model.isBusy && <AfterTurn model={model} />}
        {side.map(question => (
          <Aside key={question.id} {...question} />
        ))}
        {atGate ? (
          <GateView key={atGate.gate.id} state={atGate} model={model} />
        ) : (
          model.isBusy && <Activity model={model} />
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

function AfterTurn({ model }: { model: AgentModel }): React.JSX.Element | null {
  const { entries, live } = model;
  const request = entries.findLast(entry => entry.kind === 'request');
  if (!request) {
    return null;
  }
  return (
    <div className="dsagent-row">
      {live?.can_continue && (
        <button className="dsagent-quiet-button" onClick={() => goOn(model)}>
          Continue
        </button>
      )}
      {live?.can_undo && (
        <button
          className="dsagent-quiet-button"
          title="Take back the variables, cells and changes of the last request that did something"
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
      {!request.ask && request.status !== 'undone' && (
        <button className="dsagent-quiet-button" onClick={() => void regenerateRequest(model, request)}>
          Regenerate
        </button>
      )}
    </div>
  );
}

function Aside({ question, answer, is_done }: SideQuestion): React.JSX.Element {
  return (
    <section className="dsagent-card dsagent-aside" aria-label="Asked on the side">
      <b>{question}</b>
      {answer && <Markdown text={answer} />}
      {!is_done && <span className="dsagent-sign" data-status="running" role="img" aria-label="Answering" />}
    </section>
  );
}

function Activity({ model }: { model: AgentModel }): React.JSX.Element {
  const { text, share } = model.live?.activity ?? { text: 'Waiting for the kernel', share: null };
  const plan = model.entries.findLast(({ kind }) => kind === 'plan' || kind === 'request');
  const steps = model.live?.activity && plan?.kind === 'plan' ? plan.steps : [];
  const at = steps.findIndex(step => step.status === 'pending');
  return (
    <div className="dsagent-activity" role="status">
      <span className="dsagent-sign" data-status="running" />
      <span>
        <Sentence text={text.replace(/[.…]$/, '')} />…
        {at >= 0 && (
          <small className="dsagent-note">
            {at + 1} of {steps.length}: <Sentence text={steps[at].title} />
          </small>
        )}
      </span>
      {typeof share === 'number' && <progress value={share} />}
    </div>
  );
}

/** Keeps the end in view as the content grows, until the user scrolls up or opens a line. Each of `news` resumes it. */
function useStickToBottom(news: unknown[]): React.RefObject<HTMLDivElement> {
  const scroller = useRef<HTMLDivElement>(null);
  const sticks = useRef(true);
  const before = useRef(news);
  const follow = () => {
    const node = scroller.current;
    if (node && sticks.current) {
      // A long gate is read from its top.
      const top = node.querySelector<HTMLElement>('.dsagent-gate')?.offsetTop ?? Infinity;
      node.scrollTo(0, Math.min(node.scrollHeight, top - 4));
    }
  };
  useEffect(() => {
    if (news.some((item, index) => item && item !== before.current[index])) {
      sticks.current = true;
      follow();
    }
    before.current = news;
  });
  useEffect(() => {
    const node = scroller.current!;
    let lastTop = 0;
    node.onscroll = () => {
      const isAtEnd = node.scrollHeight - node.scrollTop - node.clientHeight < 30;
      sticks.current = isAtEnd || (sticks.current && node.scrollTop >= lastTop);
      lastTop = node.scrollTop;
    };
    node.onclick = event => {
      sticks.current &&= !(event.target as Element).closest('.dsagent-opener, .dsagent-choice');
    };
    const observer = new ResizeObserver(follow);
    [node, node.firstElementChild!].forEach(element => observer.observe(element));
    return () => observer.disconnect();
  }, []);
  return scroller;
}
