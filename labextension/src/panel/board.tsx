import React from 'react';

import type { AgentModel } from '../model';
import type { ShownBoard, Verdict } from '../protocol';
import { CellLink } from './link';
import { Sentence } from './markdown';

const SIGNS = {
  pending: 'pending',
  running: 'started',
  approved: 'done',
  unapproved: 'failed',
  skipped: 'skipped'
};

/** A workflow's stages with their reviews, and its criteria with their evidence. */
export function Board({ entry, model }: { entry: ShownBoard; model: AgentModel }): React.JSX.Element {
  const { stages, criteria, plan_verdicts } = entry;
  const approved = stages.filter(stage => stage.status === 'approved').length;
  const met = criteria.filter(({ cell, file }) => cell || file).length;
  return (
    <section className="dsagent-card dsagent-plan dsagent-board" aria-label="Workflow">
      <Reviews verdicts={plan_verdicts} name="Plan review" />
      <Heading title="Stages" done={approved} total={stages.length} />
      <ol>
        {stages.map((stage, index) => (
          <li key={index} data-status={stage.status}>
            <span
              className="dsagent-sign"
              role="img"
              aria-label={stage.status}
              data-status={SIGNS[stage.status]}
            />
            <div title={stage.description}>
              <Sentence text={stage.title} />
              <Reviews verdicts={stage.verdicts} name="Review" />
            </div>
          </li>
        ))}
      </ol>
      <Heading title="Success criteria" done={met} total={criteria.length} />
      <ol>
        {criteria.map(({ text, reason, cell, quote, file }, index) => (
          <li key={index}>
            <span
              className="dsagent-sign"
              role="img"
              aria-label={cell || file ? 'met' : 'open'}
              data-status={cell || file ? 'done' : 'pending'}
            />
            <div>
              <Sentence text={text} />
              <div className="dsagent-note">
                {cell || file ? <code>{[quote, file].filter(Boolean).join(', ')}</code> : reason}
                {cell && <CellLink id={cell} model={model} label="Evidence" />}
              </div>
            </div>
          </li>
        ))}
      </ol>
    </section>
  );
}

function Heading({ title, done, total }: { title: string; done: number; total: number }): React.JSX.Element {
  return (
    <div className="dsagent-card-title">
      <b>{title}</b>
      <progress value={done} max={total} aria-label={title} />
      {done} of {total}
    </div>
  );
}

function Reviews({ verdicts, name }: { verdicts: Verdict[]; name: string }): React.JSX.Element {
  return (
    <>
      {verdicts.map(({ approved, reason }, index) => (
        <div key={index} className="dsagent-note">
          {name} {approved ? 'approved' : 'turned down'}: <Sentence text={reason} />
        </div>
      ))}
    </>
  );
}
