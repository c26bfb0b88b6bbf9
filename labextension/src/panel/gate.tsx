import React from 'react';

import { once, useRedraw } from '../hooks';
import type { GateState } from '../logic/gate_state';
import type { AgentModel } from '../model';
import type { Action } from '../protocol';
import { TextDiff } from '../review/diff';
import { ReviewInPanel } from '../review/in_panel';
import { Code, Sentence } from './markdown';

const WORDING = {
  question: { label: 'Your answer', placeholder: 'Type an answer', button: 'Answer' },
  feedback: { label: 'Feedback', placeholder: 'Or say what to change', button: 'Send feedback' }
};

export function GateView({ state, model }: { state: GateState; model: AgentModel }): React.JSX.Element {
  const redraw = useRedraw();
  const { gate } = state;
  const wording = WORDING[gate.kind === 'question' ? 'question' : 'feedback'];
  const type = (changes: Partial<Pick<GateState, 'edited' | 'feedback'>>) => {
    Object.assign(state, changes);
    redraw();
  };
  const sendFeedback = (event: React.FormEvent) => {
    event.preventDefault();
    state.decide('feedback');
  };
  const onKeyDown = (event: React.KeyboardEvent) => {
    if (event.key === 'Enter' && (event.ctrlKey || event.metaKey) && !event.repeat) {
      event.preventDefault();
      event.currentTarget.querySelector<HTMLElement>('.dsagent-primary')?.click();
    }
  };
  return (
    <section
      className="dsagent-card dsagent-gate"
      aria-label={gate.question}
      tabIndex={-1}
      onKeyDown={onKeyDown}
    >
      <b>
        <Sentence text={gate.question} />
      </b>
      {gate.kind === 'question' ? (
        <Options state={state} />
      ) : gate.changes.length ? (
        <ReviewInPanel model={model} review={state} />
      ) : (
        <Approval state={state} onEdit={edited => type({ edited })} />
      )}
      {gate.actions.includes('feedback') && (
        <form className="dsagent-row" onSubmit={sendFeedback}>
          <input
            aria-label={wording.label}
            placeholder={wording.placeholder}
            value={state.feedback}
            onChange={event => type({ feedback: event.target.value })}
          />
          <button className="dsagent-button">{wording.button}</button>
        </form>
      )}
      {gate.kind === 'question' && gate.actions.includes('skip') && (
        <button className="dsagent-quiet-button" onClick={once(() => state.decide('skip'))}>
          You decide
        </button>
      )}
      {gate.problem && (
        <p className="dsagent-problem" role="alert">
          {gate.problem}
        </p>
      )}
    </section>
  );
}

function Options({ state }: { state: GateState }): React.JSX.Element {
  return (
    <>
      {state.gate.options.map((option, index) => (
        <button
          key={index}
          className="dsagent-button dsagent-option"
          onClick={once(() => state.pick(option))}
        >
          <Sentence text={option} />
        </button>
      ))}
    </>
  );
}

function Approval({
  state,
  onEdit
}: {
  state: GateState;
  onEdit: (text: string) => void;
}): React.JSX.Element {
  const { gate, edited } = state;
  const takes = (action: Action) => gate.actions.includes(action);
  return (
    <>
      {takes('edit') && (
        <textarea
          aria-label={`The ${gate.kind}, which you can edit`}
          data-kind={gate.kind}
          rows={Math.min(14, edited.split('\n').length + 1)}
          spellCheck={false}
          value={edited}
          onChange={event => onEdit(event.target.value)}
        />
      )}
      {gate.kind === 'change' && <TextDiff diff={gate.subject} />}
      {gate.kind === 'error' && <pre className="dsagent-output">{gate.subject}</pre>}
      {gate.kind === 'provider' && (
        <p>
          <Sentence text={gate.subject} />
        </p>
      )}
      {gate.first_code && (
        <div>
          It starts with:
          <Code code={gate.first_code} />
        </div>
      )}
      <div className="dsagent-row">
        <button
          className="dsagent-button dsagent-primary"
          onClick={once(() => (takes('edit') ? state.decide('edit', edited) : state.decide('approve')))}
        >
          Approve
        </button>
        {takes('skip') && (
          <button className="dsagent-button" onClick={once(() => state.decide('skip'))}>
            Skip
          </button>
        )}
        <button className="dsagent-button" onClick={once(() => state.decide('reject'))}>
          Reject
        </button>
      </div>
    </>
  );
}
