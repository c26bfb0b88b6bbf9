/** A line for each thing that the agent did. */

import React from 'react';

import { useRedraw } from '../hooks';
import { fateOf, opening } from '../logic/labels';
import type { AgentModel } from '../model';
import { edit } from '../notebook/writing';
import type { Op, ShownChange, ShownLine, ShownStep, ShownTool } from '../protocol';
import { Diff } from '../review/diff';
import { Fold } from './fold';
import { CellLink } from './link';
import { Code, Images, Markdown, Sentence } from './markdown';

const LONGEST_TITLE = 100;
const DONE: Record<Op, string> = {
  replace: 'Changed',
  insert: 'Inserted',
  move: 'Moved',
  delete: 'Deleted',
  run: 'Ran',
  file: 'Changed'
};

interface Props<E> {
  entry: E;
  model: AgentModel;
}

function Title(props: { status: string; verb?: string; text: string; fate?: string }): React.JSX.Element {
  return (
    <>
      <span className="dsagent-sign" data-status={props.status} role="img" aria-label={props.status} />
      <span>
        <span className="dsagent-gist" title={props.text}>
          {props.verb && <span className="dsagent-verb">{props.verb} </span>}
          <Sentence text={props.text} />
        </span>
        {props.fate && <small className="dsagent-note">{props.fate}</small>}
      </span>
    </>
  );
}

function Output({ text }: { text: string }): React.JSX.Element | null {
  return text.trim() ? (
    <pre className="dsagent-output" tabIndex={0}>
      {text.trimEnd()}
    </pre>
  ) : null;
}

export function Step({ entry, model }: Props<ShownStep>): React.JSX.Element {
  const { fate, hasLeft } = fateOf(entry);
  const remarks = [...entry.changes, ...entry.findings.map(finding => `⚠ ${finding}`)];
  const isWarning = (line: string) => line.includes('⚠');
  const notes = (lines: string[]) =>
    lines.filter(Boolean).map(line => (
      <p key={line} className={isWarning(line) ? 'dsagent-note dsagent-warning' : 'dsagent-note'}>
        <Sentence text={line} />
      </p>
    ));
  const label = entry.count ? `Cell [${entry.count}]` : 'Cell';
  return (
    <Fold
      summary={
        <Title status={entry.status} text={opening(entry.title || entry.text, LONGEST_TITLE)} fate={fate} />
      }
      beside={!hasLeft && <CellLink id={entry.cell || entry.id} model={model} label={label} />}
      always={entry.status !== 'undone' && notes([...remarks.filter(isWarning), entry.aftermath])}
    >
      <Code code={entry.text} />
      <Output text={[entry.output.trimEnd(), entry.error].filter(Boolean).join('\n')} />
      <Images uris={entry.images} description="The step's plot" />
      {notes(remarks.filter(line => !isWarning(line)))}
    </Fold>
  );
}

export function Tool({ entry }: Props<ShownTool>): React.JSX.Element {
  const text = opening(entry.title || entry.text, LONGEST_TITLE);
  const verb = entry.name === 'scratch' ? 'Scratch' : entry.name.replaceAll('_', ' ') || 'Tool';
  return (
    <Fold
      summary={<Title status={entry.status === 'ok' ? 'looked' : entry.status} verb={verb} text={text} />}
    >
      {entry.text && <Code code={entry.text} />}
      <Output text={entry.output} />
    </Fold>
  );
}

export function Thinking({ entry }: Props<ShownLine>): React.JSX.Element {
  return (
    <Fold
      summary={
        <Title
          status="looked"
          verb="Thought"
          text={opening(entry.text.replaceAll('**', ''), LONGEST_TITLE)}
        />
      }
    >
      <Markdown text={entry.text} />
    </Fold>
  );
}

export function Change({ entry, model }: Props<ShownChange>): React.JSX.Element {
  const { op, cell, before, after } = entry;
  const redraw = useRedraw();
  const isUndone = entry.status === 'undone' || (op === 'replace' && model.sourceOf(cell) === before);
  const undo = () => {
    const isDone = edit(model.context.model, cell, after, before);
    model.update({ problem: isDone ? '' : 'That cell has changed since, so it was left as it is.' });
    redraw();
  };
  const subject = op === 'file' ? cell : opening(after || before, LONGEST_TITLE);
  const source = after || before;
  return (
    <Fold
      summary={
        <Title
          status={isUndone ? 'undone' : 'ok'}
          verb={DONE[op]}
          text={subject}
          fate={isUndone ? 'Undone' : ''}
        />
      }
      beside={op !== 'file' && op !== 'delete' && <CellLink id={cell} model={model} label="Cell" />}
    >
      <Diff change={op === 'move' ? { ...entry, before: source, after: source } : entry} />
      {op === 'replace' && !isUndone && (
        <button className="dsagent-quiet-button" onClick={undo}>
          Undo change
        </button>
      )}
    </Fold>
  );
}
