import React from 'react';

import { useRedraw } from '../hooks';
import { Fold } from '../panel/fold';
import { Diff } from './diff';
import {
  AllButtons,
  Choice,
  Conflict,
  placesIn,
  Proof,
  type Props,
  showChange,
  subjectOf,
  VERBS
} from './parts';

/** A line for each change. Only what the notebook cannot show is open from the start. */
export function ReviewInPanel(props: Props): React.JSX.Element {
  const { model, review } = props;
  useRedraw(model.context.model.contentChanged);
  const placed = new Set(placesIn(props).map(({ index }) => index));
  const { changes } = review.gate;
  return (
    <>
      <Proof {...props} />
      <ol className="dsagent-changes">
        {changes.map((change, index) => (
          <li key={index} data-op={change.op} data-choice={review.choices[index]}>
            <Fold
              isOpen={!placed.has(index)}
              onOpen={() => showChange(props, index)}
              summary={
                <span className="dsagent-gist">
                  <span className="dsagent-verb">{VERBS[change.op]}</span> {subjectOf(props, change, 100)}
                </span>
              }
              beside={changes.length > 1 && <Choice {...props} index={index} isShort />}
            >
              <Diff change={withSource(props, index)} />
            </Fold>
            <Conflict {...props} index={index} />
          </li>
        ))}
      </ol>
      <div className="dsagent-row dsagent-verdict">
        <AllButtons {...props} />
      </div>
    </>
  );
}

/** A move or a run changes no text, and is shown as the text that the cell has by then. */
export function withSource({ model, review }: Props, index: number) {
  const { changes } = review.gate;
  const change = changes[index];
  const written = changes
    .slice(0, index)
    .findLast(({ op, cell }) => cell === change.cell && ['replace', 'insert'].includes(op));
  const source = written?.after ?? model.sourceOf(change.cell) ?? change.before;
  return ['move', 'run'].includes(change.op) ? { ...change, before: source, after: source } : change;
}
