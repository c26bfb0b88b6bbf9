import { addIcon, codeIcon, type LabIcon } from '@jupyterlab/ui-components';
import React, { useEffect, useState } from 'react';

import { memoryIcon, pastIcon, tidyIcon } from '../icons';
import type { AgentModel } from '../model';
import { Composer } from './composer/composer';
import { Log } from './log';
import { MemoryView } from './memory';
import { PastConversations } from './past';
import { Sent } from './sent';
import { SignIn } from './sign_in';
import { type Commands, obstacle } from './states';

export function Panel(props: {
  model: AgentModel;
  commands: Commands;
  takeFocus: () => boolean;
}): React.JSX.Element {
  const { model } = props;
  const [opened, setOpened] = useState<'past' | 'sent' | 'memory' | 'sign-in' | null>(null);
  const blocked = obstacle(model, props.commands);
  const canSwitch = model.link === 'ready' && !model.isBusy;
  useEffect(() => setOpened(null), [model.isBusy]);
  const startNew = () => {
    setOpened(null);
    void model.execute({ op: 'new' });
  };
  const signIn = () => setOpened('sign-in');
  return (
    <>
      <header className="dsagent-header">
        <h2>Agent</h2>
        <span title={model.context.path}>{model.context.path.split('/').pop()}</span>
        {!model.live?.isOlder && (
          <IconButton
            icon={tidyIcon}
            label="Tidy the notebook"
            disabled={!canSwitch}
            onClick={() => void props.commands.execute('dsagent:tidy')}
          />
        )}
        <IconButton
          icon={codeIcon}
          label="What was sent"
          disabled={!canSwitch}
          onClick={() => setOpened(opened === 'sent' ? null : 'sent')}
        />
        <IconButton
          icon={memoryIcon}
          label="Memory"
          disabled={!canSwitch}
          onClick={() => setOpened(opened === 'memory' ? null : 'memory')}
        />
        <IconButton
          icon={pastIcon}
          label="Past conversations"
          disabled={!canSwitch}
          onClick={() => setOpened(opened === 'past' ? null : 'past')}
        />
        <IconButton icon={addIcon} label="New conversation" disabled={!canSwitch} onClick={startNew} />
      </header>
      {blocked ??
        (opened === 'sent' && canSwitch ? (
          <Sent model={model} />
        ) : opened === 'memory' && canSwitch ? (
          <MemoryView model={model} />
        ) : opened === 'past' && canSwitch ? (
          <PastConversations model={model} onClose={() => setOpened(null)} />
        ) : opened === 'sign-in' && model.setup?.providers.length ? (
          <section className="dsagent-log">
            <h3 className="dsagent-stage">Choose a provider</h3>
            <SignIn model={model} onClose={() => setOpened(null)} />
          </section>
        ) : (
          <Log model={model} onSignIn={signIn} />
        ))}
      {!blocked && <Composer model={model} takeFocus={props.takeFocus} onSignIn={signIn} />}
    </>
  );
}

function IconButton(props: { icon: LabIcon; label: string; disabled: boolean; onClick: () => void }) {
  return (
    <button
      className="dsagent-icon-button"
      title={props.label}
      aria-label={props.label}
      disabled={props.disabled}
      onClick={props.onClick}
    >
      <props.icon.react tag="span" />
    </button>
  );
}
