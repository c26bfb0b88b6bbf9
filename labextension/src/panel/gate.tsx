import React, { useReducer } from 'react';

import type { AgentModel } from '../model';
import type { Action, Gate } from '../protocol';
import { Code, Diff, Sentence } from './markdown';

export function GateView({ gate, model }: { gate: Gate; model: AgentModel }): React.JSX.Element {
  const [, redraw] = useReducer((count: number) => count + 1, 0);
  const typed =
    model.atGate?.id === gate.id ? model.atGate : { id: gate.id, edited: gate.subject, feedback: '' };
  const { edited, feedback } = typed;
  const type = (changes: Partial<typeof typed>) => {
    model.atGate = { ...typed, ...changes };
    redraw();
  };
  const takes = (action: Action) => gate.actions.includes(action);
  const decide = (action: Action, text = feedback) => {
    model.call('decide', { gate: gate.id, action, text, aside: action === 'feedback' ? edited : feedback });
    // The button that has the focus is about to go.
    document.querySelector<HTMLElement>('#dsagent-panel .dsagent-composer textarea')?.focus();
  };
  const sendFeedback = (event: React.FormEvent) => {
    event.preventDefault();
    decide('feedback');
  };
  return (
    <section className="dsagent-card dsagent-gate" aria-label={gate.question}>
      <b>{gate.question}</b>
      {takes('edit') && (
        <textarea
          aria-label={`The ${gate.kind}, which you can edit`}
          data-kind={gate.kind}
          rows={Math.min(14, edited.split('\n').length + 1)}
          spellCheck={false}
          value={edited}
          onChange={event => type({ edited: event.target.value })}
        />
      )}
      {gate.kind === 'change' && <Diff diff={gate.subject} />}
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
          onClick={() => (takes('edit') ? decide('edit', edited) : decide('approve'))}
        >
          Approve
        </button>
        {takes('skip') && (
          <button className="dsagent-button" onClick={() => decide('skip')}>
            Skip
          </button>
        )}
        <button className="dsagent-button" onClick={() => decide('reject')}>
          Reject
        </button>
      </div>
      {takes('feedback') && (
        <form className="dsagent-row" onSubmit={sendFeedback}>
          <input
            aria-label="Feedback"
            placeholder="Or say what to change"
            value={feedback}
            onChange={event => type({ feedback: event.target.value })}
          />
          <button className="dsagent-button">Send feedback</button>
        </form>
      )}
      {gate.problem && (
        <p className="dsagent-problem" role="alert">
          {gate.problem}
        </p>
      )}
    </section>
  );
}
