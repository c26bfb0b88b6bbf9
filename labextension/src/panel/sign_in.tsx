import React, { useRef, useState } from 'react';

import type { AgentModel } from '../model';

/** The key stays in its field alone until it goes to the kernel. */
export function SignIn({ model, onClose }: { model: AgentModel; onClose?: () => void }): React.JSX.Element {
  const providers = model.setup?.providers ?? [];
  const [name, setName] = useState(model.setup?.model.split('/')[0]);
  const [problem, setProblem] = useState('');
  const [isSending, setSending] = useState(false);
  const key = useRef<HTMLInputElement>(null);
  const provider = providers.find(provider => provider.name === name) ?? providers[0];
  const leave = () => {
    onClose?.();
    document.querySelector<HTMLElement>('#dsagent-panel .dsagent-composer textarea')?.focus();
  };
  const submit = async (event: React.FormEvent) => {
    event.preventDefault();
    setSending(true);
    try {
      await model.channel.call('login', { provider: provider.name, key: key.current!.value.trim() });
      key.current?.form?.reset();
      setProblem('');
      model.update({ problem: '' });
      leave();
    } catch (error) {
      setProblem((error as Error).message);
    }
    setSending(false);
  };
  return (
    <form
      className="dsagent-sign-in"
      onSubmit={event => void submit(event)}
      onKeyDown={event => event.key === 'Escape' && leave()}
    >
      <label>
        Provider
        <select
          value={provider.name}
          autoFocus={Boolean(onClose)}
          onChange={event => setName(event.target.value)}
        >
          {providers.map(({ name }) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      </label>
      <label>
        API key
        {/* A field of its own for each provider, so that one's key is never sent for another. */}
        <input
          key={provider.name}
          ref={key}
          type="password"
          autoComplete="off"
          required={!provider.has_key}
          placeholder={provider.has_key ? 'Can be left empty' : 'Paste it here'}
        />
      </label>
      <p className="dsagent-note">
        {provider.model && `You will be using ${provider.model}. `}
        The key is stored where the kernel runs, in a file that only you can read. It never enters the
        notebook.
      </p>
      <div className="dsagent-row">
        <button className="dsagent-button dsagent-primary" disabled={isSending}>
          Save
        </button>
        {onClose && (
          <button type="button" className="dsagent-button" onClick={leave}>
            Cancel
          </button>
        )}
      </div>
      {problem && (
        <p className="dsagent-problem" role="alert">
          {problem}
        </p>
      )}
    </form>
  );
}
