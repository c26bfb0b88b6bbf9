import React from 'react';

import type { AgentModel } from '../model';
import type { Entry, ShownChange, ShownPlan, ShownStep } from '../protocol';
import { Board } from './board';
import { CellLink } from './link';
import { Code, Diff, Markdown, Sentence } from './markdown';

interface Props<E = Entry> {
  entry: E;
  model: AgentModel;
}

const STEP_TITLES: Record<string, string> = {
  running: 'Running',
  ok: 'Ran',
  failed: 'Failed',
  stopped: 'Stopped'
};

/** Memoised: streaming redraws the panel many times a second, and old entries do not change. */
export const EntryView = React.memo(function EntryView({ entry, model }: Props): React.JSX.Element {
  switch (entry.kind) {
    case 'request':
      return (
        <div className="dsagent-request" data-status={entry.status}>
          {entry.text}
          <Images entry={entry} description="Pasted image" />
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
      return (
        <details className="dsagent-card">
          <summary className="dsagent-card-title">
            <span className="dsagent-sign" data-status={entry.status} />
            <b>Tool</b>
            <span className="dsagent-ellipsis">{entry.name || entry.text}</span>
          </summary>
          <Code code={entry.text} />
          <pre className="dsagent-output">{entry.output}</pre>
        </details>
      );
    case 'change':
      return <Change entry={entry} model={model} />;
    case 'note':
      return (
        <p className="dsagent-note">
          <Sentence text={entry.text} />
        </p>
      );
    case 'end':
      return (
        <>
          {entry.text && (
            <p className="dsagent-problem" data-status={entry.status}>
              <Sentence text={entry.text} />
            </p>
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

function Step({ entry, model }: Props<ShownStep>): React.JSX.Element {
  const hasLeft = entry.status === 'undone' || (entry.status === 'failed' && !entry.aftermath);
  const output = entry.output?.trim();
  const summary = entry.error?.split('\n').pop() ?? '';
  return (
    <details className="dsagent-card dsagent-step" open={!entry.error && !hasLeft}>
      <summary className="dsagent-card-title">
        <span className="dsagent-sign" data-status={entry.status} />
        <b>{hasLeft ? 'Rolled back' : STEP_TITLES[entry.status]}</b>
        <span className="dsagent-ellipsis">{summary}</span>
        {!hasLeft && (
          <CellLink id={entry.id} model={model} label={entry.count ? `Cell [${entry.count}]` : 'Cell'} />
        )}
      </summary>
      <Code code={entry.text} />
      {(output || entry.error) && (
        <pre className="dsagent-output">{[output, entry.error].filter(Boolean).join('\n')}</pre>
      )}
      <Images entry={entry} description="The step's plot" />
      {[...(entry.changes ?? []), ...(entry.findings ?? []).map(finding => `⚠ ${finding}`)].map(line => (
        <p key={line} className={line.includes('⚠') ? 'dsagent-note dsagent-warning' : 'dsagent-note'}>
          {line}
        </p>
      ))}
      {entry.aftermath && (
        <p className="dsagent-note">
          <Sentence text={entry.aftermath} />
        </p>
      )}
    </details>
  );
}

function Change({ entry, model }: Props<ShownChange>): React.JSX.Element {
  const [, redraw] = React.useReducer((count: number) => count + 1, 0);
  const isUndone = model.sourceOf(entry.cell) === entry.before;
  const undo = () => {
    model.undoChange(entry);
    redraw();
  };
  return (
    <section className="dsagent-card">
      <div className="dsagent-card-title">
        <b>{isUndone ? 'Change undone' : 'Changed'}</b>
        <span className="dsagent-ellipsis" />
        {!isUndone && (
          <button className="dsagent-quiet-button" onClick={undo}>
            Undo change
          </button>
        )}
        <CellLink id={entry.cell} model={model} label="Cell" />
      </div>
      <Diff diff={entry.text} />
    </section>
  );
}

function Images({
  entry,
  description
}: {
  entry: { images?: string[] };
  description: string;
}): React.JSX.Element {
  const embedded = (entry.images ?? []).filter(uri => uri.startsWith('data:image/'));
  return (
    <>
      {embedded.map((uri, index) => (
        <img key={index} className="dsagent-image" src={uri} alt={description} />
      ))}
    </>
  );
}
