import React from 'react';

import type { Pointed } from '../../logic/chips';
import { counted, shortened } from '../../logic/labels';
import type { AgentModel } from '../../model';

const MOST_APART = 3;

export function ChipRow({
  model,
  refocus
}: {
  model: AgentModel;
  refocus: () => void;
}): React.JSX.Element | null {
  const { pointed, after } = model.chips.pointing;
  const groups = pointed.length > MOST_APART ? [pointed] : pointed.map(one => [one]);
  const labelOf = ({ cell, text }: Pointed) => (text ? `“${shortened(text, 24)}”` : model.labelOf(cell, 22));
  const chip = (group: Pointed[]) => {
    const last = group[group.length - 1];
    const label = group.length > 1 ? counted(group.length, 'cell') : labelOf(last);
    const toggle = () => {
      model.chips.toggleAfter(last.cell);
      model.update();
    };
    const remove = () => {
      group.forEach(({ cell }) => model.chips.remove(cell));
      model.update();
      refocus();
    };
    return (
      <li key={last.cell} className="dsagent-chip">
        <span
          title={group.map(({ cell, text }) => shortened(text, 300) || model.labelOf(cell, 80)).join('\n')}
        >
          {label}
        </span>
        {model.draft.mode !== 'ask' && (
          <button
            aria-label={`Put new cells below ${label}`}
            title="Put new cells below this one"
            aria-pressed={after === last.cell}
            onClick={toggle}
          >
            {after === last.cell ? '↓ below' : '↓'}
          </button>
        )}
        <button aria-label={`Remove ${label}`} title="Leave it out" onClick={remove}>
          ✕
        </button>
      </li>
    );
  };
  return groups.length ? (
    <ul className="dsagent-chips" aria-label="Goes with the request">
      {groups.map(chip)}
    </ul>
  ) : null;
}
