import type { JupyterFrontEnd } from '@jupyterlab/application';
import { InputDialog } from '@jupyterlab/apputils';
import type { ICellModel } from '@jupyterlab/cells';
import type { INotebookTracker } from '@jupyterlab/notebook';

import { agentIcon, explainIcon } from './icons';
import type { AgentModel } from './model';
import { tagOf } from './notebook/metadata';
import { hasError } from './notebook/reading';
import type { AgentPanel } from './panel/widget';
import { askAbout, regenerate, runStale, tidy } from './requests';

export const OPEN_PANEL = 'dsagent:open-panel';
const WITHOUT_PANEL = ['stop', 'run-stale', 'change-cell'];

/** Returns the ids, for the palette. */
export function addCommands(
  app: JupyterFrontEnd,
  tracker: INotebookTracker,
  panel: AgentPanel,
  askInActiveCell: () => void
): string[] {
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
        if (!WITHOUT_PANEL.includes(name) && !panel.isVisible) {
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
    (model, cell) => askAbout(model, cell, 'Explain')
  );
  add(
    'fix',
    'Fix',
    (_, cell) => hasError(cell),
    (model, cell) => askAbout(model, cell, 'Fix')
  );
  add('change-cell', 'Change This Cell…', model => !model.live?.isOlder, askInActiveCell);
  add(
    'tidy',
    'Tidy the Notebook…',
    model => !model.live?.isOlder,
    async model => {
      const { value } = await InputDialog.getText({
        title: 'Tidy the notebook',
        label: 'You review the changes first. Any wishes?',
        placeholder: 'Optional',
        okLabel: 'Tidy'
      });
      if (value !== null) {
        tidy(model, value);
      }
    }
  );
  add(
    'regenerate',
    'Regenerate',
    (_, cell) => requestOf(cell),
    (model, cell) => regenerate(model, requestOf(cell) ?? '')
  );
  add(
    'stop',
    'Stop',
    model => model.isBusy,
    model => model.outbox.stop()
  );
  add(
    'undo',
    'Undo the Last Turn',
    model => model.live?.can_undo,
    model => model.execute({ op: 'undo' })
  );
  add('run-stale', 'Run Stale Cells', model => Object.keys(model.stale.reasons).length, runStale);
  add(
    'new-conversation',
    'New Conversation',
    model => !model.isBusy,
    model => model.execute({ op: 'new' })
  );
  return ids;
}
