import type { JupyterFrontEnd } from '@jupyterlab/application';
import type { ICellModel } from '@jupyterlab/cells';
import type { INotebookTracker } from '@jupyterlab/notebook';

import { agentIcon, explainIcon } from './icons';
import { tagOf } from './metadata';
import type { AgentModel } from './model';
import type { AgentPanel } from './panel/widget';
import { hasError } from './reading';

export const OPEN_PANEL = 'dsagent:open-panel';

/** Returns the ids, for the palette. */
export function addCommands(app: JupyterFrontEnd, tracker: INotebookTracker, panel: AgentPanel): string[] {
  app.commands.addCommand(OPEN_PANEL, {
    label: args => (args.toolbar ? '' : 'Open the Agent Panel'),
    caption: 'Ask the agent',
    icon: args => (args.toolbar ? agentIcon : undefined),
    execute: () => {
      app.shell.activateById(panel.id);
      panel.focusInput();
    }
  });

  const ids = [OPEN_PANEL];
  const add = (
    name: string,
    label: string,
    when: (model: AgentModel, cell: ICellModel) => unknown,
    act: (model: AgentModel, cell: ICellModel) => unknown
  ) => {
    const using = (apply: typeof act) =>
      panel.model && tracker.activeCell && apply(panel.model, tracker.activeCell.model);
    ids.push(`dsagent:${name}`);
    app.commands.addCommand(`dsagent:${name}`, {
      label: args => (args.isPalette ? `Agent: ${label}` : label),
      caption: label,
      icon: name === 'explain' ? explainIcon : undefined,
      isEnabled: () => Boolean(using(when)),
      execute: () => {
        if (!['stop', 'run-stale'].includes(name) && !panel.isVisible) {
          app.shell.activateById(panel.id);
        }
        return using(act);
      }
    });
  };
  const requestOf = (cell: ICellModel) => (tagOf(cell)?.role === 'request' ? cell.id : tagOf(cell)?.request);

  add(
    'explain',
    'Explain',
    () => true,
    (model, cell) => model.askAbout(cell, 'explain')
  );
  add(
    'fix',
    'Fix',
    (_, cell) => hasError(cell),
    (model, cell) => model.askAbout(cell, 'fix')
  );
  add(
    'regenerate',
    'Regenerate',
    (_, cell) => requestOf(cell),
    (model, cell) => model.regenerate(requestOf(cell) ?? '')
  );
  add(
    'stop',
    'Stop',
    model => model.live?.activity,
    model => model.stop()
  );
  add(
    'undo',
    'Undo the Last Turn',
    model => model.live?.can_undo,
    model => model.execute({ op: 'undo' })
  );
  add(
    'run-stale',
    'Run Stale Cells',
    model => Object.keys(model.stale.reasons).length,
    model => model.runStale()
  );
  add(
    'new-conversation',
    'New Conversation',
    model => !model.isBusy,
    model => model.execute({ op: 'new' })
  );
  return ids;
}
