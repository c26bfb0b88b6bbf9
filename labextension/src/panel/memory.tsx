import React, { useCallback, useEffect, useState } from 'react';

import { once } from '../hooks';
import type { AgentModel } from '../model';
import type { Memory } from '../protocol';

export function MemoryView({ model }: { model: AgentModel }): React.JSX.Element {
  const [memories, setMemories] = useState<Memory[] | null>(null);
  const [problem, setProblem] = useState('');
  const [typed, setTyped] = useState('');
  const call = useCallback(
    (op: string, fields = {}) =>
      model.channel.call<Memory[]>(op, fields).then(
        found => {
          setMemories(found);
          setProblem('');
          setTyped(text => (op === 'remember' ? '' : text));
        },
        (error: Error) => setProblem(error.message)
      ),
    [model]
  );
  useEffect(() => void call('memory'), [call]);
  const remember = (event: React.FormEvent) => {
    event.preventDefault();
    void call('remember', { text: typed });
  };
  const list = (isFact: boolean, ifNone: string) => {
    const shown = memories?.filter(memory => memory.is_fact === isFact);
    return shown?.length === 0 ? (
      <p className="dsagent-note">{ifNone}</p>
    ) : (
      <ul>
        {shown?.map(({ id, day, text }) => (
          <li key={id}>
            <span title={day}>{text}</span>
            <button className="dsagent-quiet-button" onClick={once(() => call('forget', { id }))}>
              Forget
            </button>
          </li>
        ))}
      </ul>
    );
  };
  return (
    <section className="dsagent-log dsagent-memory" aria-label="Memory">
      <h3 className="dsagent-stage">Facts for this folder</h3>
      {list(true, 'None yet. Every conversation in this folder is told them.')}
      <form className="dsagent-row" onSubmit={remember}>
        <input
          aria-label="A fact to remember"
          placeholder="Revenue excludes refunds"
          value={typed}
          onChange={event => setTyped(event.target.value)}
        />
        <button className="dsagent-button" disabled={!typed.trim()}>
          Remember
        </button>
      </form>
      {problem && (
        <p className="dsagent-problem" role="alert">
          {problem}
        </p>
      )}
      <h3 className="dsagent-stage">Latest work</h3>
      {list(false, 'None yet. It is recalled when a request is about the same thing.')}
    </section>
  );
}
