import React from 'react';

import { useRedraw } from '../hooks';
import type { AgentModel } from '../model';
import type { Entry, ShownLine, ShownPlan } from '../protocol';
import { runStale } from '../requests';
import { Board } from './board';
import { CellLink } from './link';
import { Images, Markdown, Sentence } from './markdown';
import { Change, Step, Thinking, Tool } from './work';

interface Props<E = Entry> {
  entry: E;
  model: AgentModel;
}

/** Memoised: streaming redraws the panel many times a second, and old entries do not change. */
export const EntryView = React.memo(function EntryView({ entry, model }: Props): React.JSX.Element {
  switch (entry.kind) {
    case 'request':
      return (
        <div className="dsagent-request" data-status={entry.status}>
          {entry.text}
          <Images uris={entry.images} description="Pasted image" />
          {entry.about.length > 0 && (
            <div className="dsagent-about">
              {entry.about.map(({ cell, label }) => (
                <CellLink key={cell} id={cell} model={model} label={label} />
              ))}
            </div>
          )}
        </div>
      );
    case 'words':
    case 'answer':
      return (
        <div className={`dsagent-${entry.kind}`} data-status={entry.status}>
          {entry.is_report && <h3 className="dsagent-stage">Report</h3>}
          <Markdown text={entry.text} />
        </div>
      );
    case 'plan':
      return <Plan entry={entry} model={model} />;
    case 'board':
      return <Board entry={entry} model={model} />;
    case 'stage':
      return (
        <h3 className="dsagent-stage" data-status={entry.status}>
          {entry.text}
        </h3>
      );
    case 'step':
      return <Step entry={entry} model={model} />;
    case 'tool':
      return <Tool entry={entry} model={model} />;
    case 'change':
      return <Change entry={entry} model={model} />;
    case 'note':
      return <Note entry={entry} model={model} />;
    case 'end':
      return (
        <>
          {entry.status === 'waiting' ? (
            <p className="dsagent-your-turn">Waiting for your reply</p>
          ) : (
            entry.text && (
              <p className="dsagent-problem" data-status={entry.status}>
                <Sentence text={entry.text} />
              </p>
            )
          )}
          {entry.usage && <p className="dsagent-note">{entry.usage}</p>}
        </>
      );
  }
});

function Plan({ entry: { steps } }: Props<ShownPlan>): React.JSX.Element {
  const settled = steps.filter(step => step.status !== 'pending').length;
  return (
    <section className="dsagent-card dsagent-plan" aria-label="Plan">
      <div className="dsagent-card-title">
        <b>Plan</b>
        <progress value={settled} max={steps.length} aria-label="Plan progress" />
        {settled} of {steps.length}
      </div>
      <ol>
        {steps.map((step, index) => (
          <li key={index} data-status={step.status}>
            <span className="dsagent-sign" role="img" aria-label={step.status} data-status={step.status} />
            <span>
              <Sentence text={step.title} />
            </span>
          </li>
        ))}
      </ol>
    </section>
  );
}

function Note({ entry, model }: Props<ShownLine>): React.JSX.Element {
  switch (entry.status) {
    case 'thinking':
      return <Thinking entry={entry} model={model} />;
    case 'steer':
    case 'feedback':
      return <div className="dsagent-said">{entry.text}</div>;
    case 'stale':
      return <Stale entry={entry} model={model} />;
    default:
      return (
        <p className="dsagent-note">
          <Sentence text={entry.text} />
        </p>
      );
  }
}

function Stale({ entry, model }: Props<ShownLine>): React.JSX.Element {
  useRedraw(model.stale.changed);
  return (
    <p className="dsagent-note">
      <Sentence text={entry.text} />{' '}
      {Object.keys(model.stale.reasons).length > 0 && (
        <button className="dsagent-button" onClick={() => void runStale(model)}>
          Run stale cells
        </button>
      )}
    </p>
  );
}
