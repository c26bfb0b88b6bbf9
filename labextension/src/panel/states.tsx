/** What the panel says when there is no conversation to show. */

import type { JupyterFrontEnd } from '@jupyterlab/application';
import React from 'react';

import { agentIcon } from '../icons';
import type { AgentModel } from '../model';
import { Sentence } from './markdown';
import { SignIn } from './sign_in';

export type Commands = JupyterFrontEnd['commands'];

const STARTERS = ['Which columns have missing values?', 'Summarise the numeric columns.'];

function State(props: {
  title: string;
  text: string;
  action?: [string, () => unknown];
  children?: React.ReactNode;
}) {
  return (
    <div className="dsagent-state">
      <agentIcon.react width="36px" height="36px" tag="span" />
      <h3>{props.title}</h3>
      <p>
        <Sentence text={props.text} />
      </p>
      {props.action && (
        <button className="dsagent-button dsagent-primary" onClick={props.action[1]}>
          {props.action[0]}
        </button>
      )}
      {props.children}
    </div>
  );
}

export function NoNotebook({ commands }: { commands: Commands }): React.JSX.Element {
  const create = () => commands.execute('notebook:create-new');
  return (
    <State
      title="No notebook is open"
      text="The agent works in a notebook. Open one, or start a new one."
      action={['New notebook', create]}
    />
  );
}

/** Why this notebook cannot have an agent yet; null if it can. */
export function obstacle(model: AgentModel, commands: Commands): React.JSX.Element | null {
  const choose = () => commands.execute('notebook:change-kernel');
  const retry = () => model.load();
  if (model.language === null) {
    return (
      <State
        title="No kernel is running"
        text="The agent runs its code in this notebook's kernel. Choose a Python kernel."
        action={['Choose a kernel', choose]}
      />
    );
  }
  if (model.language.toLowerCase() !== 'python') {
    return (
      <State
        title="The agent needs Python"
        text={`This kernel runs ${model.language}. Switch to a Python kernel.`}
        action={['Choose a kernel', choose]}
      />
    );
  }
  if (model.link === 'missing') {
    const text =
      'This kernel has an environment of its own. Install dsagent-jupyter there too: run `%pip install` with the path of its wheel or folder in a cell.';
    return <State title="The kernel lacks the package" text={text} action={['Try again', retry]} />;
  }
  if (model.link === 'broken') {
    return (
      <State
        title="The agent did not load"
        text={model.problem || 'The kernel did not answer.'}
        action={['Try again', retry]}
      />
    );
  }
  return null;
}

export function Welcome({ model, onSignIn }: { model: AgentModel; onSignIn: () => void }): React.JSX.Element {
  const canSignIn = Boolean(model.setup?.providers.length);
  if (model.setup?.problem && canSignIn) {
    return (
      <State title="Choose a provider" text="The agent needs a model to think with.">
        <SignIn model={model} />
        <p className="dsagent-note">
          <Sentence text={model.setup.problem} />
        </p>
      </State>
    );
  }
  if (model.setup?.problem) {
    return (
      <State
        title="Choose a model"
        text={model.setup.problem}
        action={['Check again', () => model.call('attach')]}
      />
    );
  }
  return (
    <State
      title="Ask about your data"
      text="The agent sees this notebook and its variables, adds cells and runs them. Type `@` to name a variable, a cell or a file."
    >
      {STARTERS.map(text => (
        <button
          key={text}
          className="dsagent-starter"
          onClick={() => model.update({ draft: { ...model.draft, text } })}
        >
          {text}
        </button>
      ))}
      {canSignIn && (
        <button className="dsagent-quiet-button" onClick={onSignIn}>
          Choose a provider
        </button>
      )}
    </State>
  );
}
