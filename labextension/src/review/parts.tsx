/** What a review has in the notebook and in the panel alike. */

import React from 'react';

import { once } from '../hooks';
import type { GateState } from '../logic/gate_state';
import { opening } from '../logic/labels';
import { conflict, isProven, place } from '../logic/review';
import type { AgentModel } from '../model';
import { Sentence } from '../panel/markdown';
import type { Op, Proposal } from '../protocol';

export interface Props {
  model: AgentModel;
  review: GateState;
}

export const VERBS: Record<Op, string> = {
  replace: 'Change',
  insert: 'Insert',
  move: 'Move',
  delete: 'Delete',
  run: 'Run',
  file: 'File'
};

export function placesIn({ model, review }: Props) {
  const cells = [...model.context.model.cells].map(cell => cell.id);
  return place(cells, review.gate.changes);
}

/** Of a cell that may exist only in this review so far. */
export function nameOf({ model, review }: Props, id: string, longest: number): string {
  const inserted = review.gate.changes.find(({ op, cell }) => op === 'insert' && cell === id);
  return model.labelOf(id, longest) || opening(inserted?.after ?? '', longest);
}

export function subjectOf(props: Props, { op, cell, before }: Proposal, longest: number): string {
  return op === 'file' ? cell : nameOf(props, cell, longest) || opening(before, longest);
}

export function Conflict({ model, review, index }: Props & { index: number }): React.JSX.Element | null {
  const text = conflict(review.gate.changes, index, cell => model.sourceOf(cell));
  return text ? <p className="dsagent-note dsagent-warning">{text}</p> : null;
}

export function Choice(
  props: Props & { index: number; isShort?: boolean; onChosen?: () => void }
): React.JSX.Element {
  const { model, review, index } = props;
  const choose = (choice: 'accept' | 'reject') => {
    review.choose(index, choice);
    model.update();
    props.onChosen?.();
  };
  return (
    <span className="dsagent-choice">
      {(['accept', 'reject'] as const).map(choice => {
        const [word, sign] = choice === 'accept' ? ['Accept', '✓'] : ['Reject', '✕'];
        return (
          <button
            key={choice}
            className="dsagent-button"
            data-choice={choice}
            aria-label={`${word} change ${index + 1}`}
            aria-pressed={review.choices[index] === choice}
            title={word}
            onClick={once(() => choose(choice))}
          >
            {props.isShort ? sign : review.choices[index] === choice ? `${word}ed` : word}
          </button>
        );
      })}
    </span>
  );
}

export function AllButtons({ review }: Props): React.JSX.Element {
  const total = review.gate.changes.length;
  const which = total === 1 ? '' : review.open.length < total ? ' the rest' : ' all';
  return (
    <>
      {review.isPartial && review.gate.proof.length > 0 && (
        <p className="dsagent-note dsagent-warning dsagent-caveat">
          The comparison holds only with all the changes.
        </p>
      )}
      <button className="dsagent-button dsagent-primary" onClick={once(() => review.settle('accept'))}>
        Accept{which}
      </button>
      <button className="dsagent-button" onClick={once(() => review.settle('reject'))}>
        Reject{which}
      </button>
    </>
  );
}

export function Proof({ review }: Props): React.JSX.Element | null {
  const [first, ...details] = review.gate.proof;
  if (!first) {
    return null;
  }
  const holds = isProven(review.gate.proof) && !review.isPartial;
  return (
    <div className="dsagent-proof" data-holds={holds} role="group" aria-label="Proof">
      <span className="dsagent-sign" data-status={holds ? 'ok' : 'failed'} />
      <div>
        <b>
          <Sentence text={first} />
        </b>
        {details.map((line, index) => (
          <p key={index}>
            <Sentence text={line} />
          </p>
        ))}
      </div>
    </div>
  );
}

/** Scrolls to a change in the notebook, whose cell may not be drawn yet. False if it has no place there. */
export function showChange(props: Props, index: number, takesFocus = false): boolean {
  const view = props.model.sync.view;
  const placed = placesIn(props).find(one => one.index === index && one.side !== 'from');
  if (!view || !placed) {
    return false;
  }
  props.model.sync.goTo(placed.host);
  let tries = 40;
  const settle = () => {
    const card = view.node.querySelector<HTMLElement>(`[data-change="${index}"]`);
    if (card?.offsetParent) {
      card.scrollIntoView({ block: card.offsetHeight > view.node.offsetHeight / 2 ? 'start' : 'center' });
      if (takesFocus) {
        card.querySelector('button')?.focus({ preventScroll: true });
      }
    } else if (tries--) {
      setTimeout(settle, 50);
    }
  };
  setTimeout(settle, 50);
  return true;
}
