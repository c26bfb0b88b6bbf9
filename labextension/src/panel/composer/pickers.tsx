import { InputDialog } from '@jupyterlab/apputils';
import React from 'react';

import type { AgentModel } from '../../model';

const OTHER = 'Another model…';
const SIGN_IN = 'Provider and key…';
const APPROVALS = {
  none: 'No approvals',
  plan_only: 'Approve the plan',
  on_error: 'Ask on errors',
  plan_and_answer: 'Approve plan and answer',
  full: 'Approve everything'
};

export function Pickers({
  model,
  onSignIn
}: {
  model: AgentModel;
  onSignIn: () => void;
}): React.JSX.Element | null {
  const { setup } = model;
  if (!setup || model.link !== 'ready') {
    return null;
  }
  const set = (name: string, value: string) => model.call('set', { name, value });
  const pickModel = async (picked: string) => {
    const dialog = { title: 'Model', label: 'Its name, as provider/model', placeholder: 'ollama/qwen3' };
    const name = picked === OTHER ? (await InputDialog.getText(dialog)).value?.trim() : picked;
    if (name) {
      set('model', name);
    }
  };
  return (
    <div className="dsagent-pickers">
      <select
        aria-label="Model"
        title="Model"
        value={setup.model}
        onChange={({ target }) => (target.value === SIGN_IN ? onSignIn() : void pickModel(target.value))}
      >
        {[
          ...new Set([setup.model, ...setup.models, OTHER, ...(setup.providers.length ? [SIGN_IN] : [])])
        ].map(name => (
          <option key={name} value={name}>
            {name || 'No model'}
          </option>
        ))}
      </select>
      <select
        aria-label="Approvals"
        title="Approvals"
        value={setup.hitl}
        onChange={event => set('hitl', event.target.value)}
      >
        {Object.entries(APPROVALS).map(([mode, label]) => (
          <option key={mode} value={mode}>
            {label}
          </option>
        ))}
      </select>
    </div>
  );
}
