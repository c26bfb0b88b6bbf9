import React from 'react';

import type { AgentModel } from '../model';

export function CellLink({
  id,
  model,
  label
}: {
  id: string;
  model: AgentModel;
  label: string;
}): React.JSX.Element {
  const go = () =>
    model.update({ problem: model.sync.goTo(id) ? '' : 'That cell is not in this notebook any more.' });
  return (
    <button className="dsagent-quiet-button" title="Go to this cell" onClick={go}>
      {label}
    </button>
  );
}
