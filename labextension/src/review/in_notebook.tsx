/** A review at the cells concerned. It is only drawn over them: the document is not touched. */

import type { NotebookPanel } from '@jupyterlab/notebook';
import React, { useEffect, useRef } from 'react';

import { useRedraw } from '../hooks';
import { counted } from '../logic/labels';
import { conflict, type Placed } from '../logic/review';
import { InCell } from '../notebook/in_cell';
import { cellWithId, describeInFull } from '../notebook/reading';
import { Diff } from './diff';
import { withSource } from './in_panel';
import {
  AllButtons,
  Choice,
  Conflict,
  nameOf,
  placesIn,
  Proof,
  type Props,
  showChange,
  VERBS
} from './parts';

type ViewProps = Props & { view: NotebookPanel; openPanel: () => void };

export function ReviewInNotebook(props: ViewProps): React.JSX.Element {
  const { model, review, view } = props;
  const { changes, proof } = review.gate;
  useRedraw(model.context.model.contentChanged);
  const places = placesIn(props);
  const first = places[0]?.host;
  useEffect(() => void (first && model.sync.reveal(first)), [model, first]);
  // The button that settled the review has gone with the focus in it.
  useEffect(
    () => () =>
      void setTimeout(
        () =>
          document.activeElement === document.body &&
          view.content.activeCell?.node.focus({ preventScroll: true })
      ),
    [view]
  );

  // Under a magic the kernel shows the same review as a widget, whose ticks know nothing of the choices here.
  useEffect(() => {
    view.toggleClass('dsagent-reviewing', Boolean(first));
    return () => view.removeClass('dsagent-reviewing');
  }, [view, first]);

  const groups = new Map<string, Placed[]>();
  for (const placed of places) {
    const key = `${placed.host} ${placed.side === 'from' ? 'at' : placed.side}`;
    groups.set(key, [...(groups.get(key) ?? []), placed]);
  }
  const isCovering = ({ index, side }: Placed) =>
    side === 'at' &&
    ['replace', 'delete'].includes(changes[index].op) &&
    review.choices[index] !== 'reject' &&
    !conflict(changes, index, cell => model.sourceOf(cell));
  const isLeaving = ({ index, side }: Placed) =>
    review.choices[index] !== 'reject' &&
    (side === 'from' || (side === 'at' && changes[index].op === 'delete'));
  return (
    <>
      {[...groups].map(([key, group]) => {
        const { host, side } = group[0];
        const cell = view.content.widgets.find(widget => widget.model.id === host);
        const marks = [
          group.some(isCovering) && 'dsagent-covered',
          group.some(isLeaving) && 'dsagent-leaving'
        ];
        return (
          cell && (
            <InCell
              key={key}
              cell={cell}
              side={side === 'from' ? 'at' : side}
              marks={marks.filter(Boolean).join(' ')}
            >
              {group.map(placed => (
                <Card key={placed.index} {...props} placed={placed} />
              ))}
            </InCell>
          )
        );
      })}
      {places.length > 0 && (changes.length > 1 || proof.length > 0) && <Bar {...props} />}
    </>
  );
}

function Card(props: ViewProps & { placed: Placed }): React.JSX.Element {
  const { review, placed } = props;
  const { index, side } = placed;
  const change = review.gate.changes[index];
  const choice = review.choices[index];
  if (side === 'from') {
    return (
      <div className="dsagent-note dsagent-moves" data-choice={choice}>
        Moves {change.below ? `below ${nameOf(props, change.below, 40)}` : 'to the top'}
        <button className="dsagent-quiet-button" onClick={() => showChange(props, index, true)}>
          Show
        </button>
      </div>
    );
  }
  const goOn = () => {
    const next = nextOpen(props, index);
    return next !== undefined && showChange(props, next, true);
  };
  const cell = cellWithId(props.model.context.model, change.cell);
  const count = cell && describeInFull(cell).count;
  const cellName = count ? `cell [${count}]` : 'this cell';
  const what = {
    insert: `a ${change.kind === 'code' ? 'code' : 'text'} cell here`,
    move: `${cellName} here`
  };
  return (
    <section
      className="dsagent-proposal"
      data-change={index}
      data-op={change.op}
      data-choice={choice}
      aria-label={`Change ${index + 1}`}
    >
      <header>
        <span>
          <span className="dsagent-verb">{VERBS[change.op]}</span>{' '}
          {change.op === 'insert' || change.op === 'move' ? what[change.op] : cellName}
        </span>
        <Choice {...props} index={index} onChosen={goOn} />
      </header>
      {change.op !== 'run' && choice !== 'reject' && <Diff change={withSource(props, index)} />}
      <Conflict {...props} index={index} />
    </section>
  );
}

function Bar(props: ViewProps): React.JSX.Element {
  const { review, openPanel } = props;
  const { changes } = review.gate;
  const shown = useRef(-1);
  const placed = new Set(placesIn(props).map(({ index }) => index));
  const elsewhere = review.open.filter(index => !placed.has(index)).length;
  const showNext = () => {
    shown.current = nextOpen(props, shown.current) ?? -1;
    return showChange(props, shown.current) || openPanel();
  };
  return (
    <section className="dsagent-review-bar" aria-label="Review">
      <Proof {...props} />
      <div className="dsagent-row">
        <b role="status">
          {review.open.length < changes.length && `${review.open.length} of `}
          {counted(changes.length, 'change')} to review
        </b>
        {elsewhere > 0 && (
          <button className="dsagent-quiet-button" onClick={openPanel}>
            {elsewhere} in the panel
          </button>
        )}
        <button className="dsagent-quiet-button" onClick={showNext}>
          Next
        </button>
        <AllButtons {...props} />
      </div>
    </section>
  );
}

/** The undecided change that follows this one down the notebook, or else the first. */
function nextOpen(props: Props, index: number): number | undefined {
  const order = placesIn(props).flatMap(placed => (placed.side === 'from' ? [] : placed.index));
  const start = order.indexOf(index) + 1;
  return [...order.slice(start), ...order.slice(0, start)].find(other => !props.review.choices[other]);
}
