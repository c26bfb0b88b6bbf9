import { ILayoutRestorer, type JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import { INotebookTracker, type NotebookPanel } from '@jupyterlab/notebook';
import { IRenderMimeRegistry } from '@jupyterlab/rendermime';

import { addCommands } from './commands';
import { decorate, onReceiptClick } from './decorations';
import { announceGates, isOnScreen } from './gate_notice';
import { AgentModel } from './model';
import { AgentPanel } from './panel/widget';

const plugin: JupyterFrontEndPlugin<void> = {
  id: 'dsagent-jupyter:plugin',
  description: 'The side panel and real cells of the data-science agent.',
  autoStart: true,
  requires: [INotebookTracker, IRenderMimeRegistry],
  optional: [ICommandPalette, ILayoutRestorer],
  activate: (
    app,
    tracker: INotebookTracker,
    rendermime: IRenderMimeRegistry,
    palette: ICommandPalette | null,
    restorer: ILayoutRestorer | null
  ) => {
    const panel = new AgentPanel(rendermime, app.commands);
    // Several views of one notebook share its context, and so one model.
    const models = new WeakMap<NotebookPanel['context'], AgentModel>();
    const modelOf = ({ context }: NotebookPanel) => {
      const known = models.get(context);
      if (known) {
        return known;
      }
      const model = new AgentModel(context);
      models.set(context, model);
      const widget = () => model.sync.view?.node.querySelector('.dsagent-gate-widget') ?? null;
      announceGates(
        model,
        () => (panel.isVisible && panel.model === model) || isOnScreen(widget()),
        () => [model.sync.view?.id ?? '', panel.id].forEach(id => app.shell.activateById(id))
      );
      return model;
    };

    tracker.widgetAdded.connect((_, view) => {
      const model = modelOf(view);
      model.sync.addView(view);
      onReceiptClick(view.node, id => model.sync.goTo(id));
      decorate(view, model.stale, (offer, cell) => {
        if (offer === 'Run stale cells') {
          void model.runStale();
          return;
        }
        // These have no output area of their own, for a question or a problem.
        if ((offer === 'Fix' || cell.model.type !== 'code') && !panel.isVisible) {
          app.shell.activateById(panel.id);
        }
        void (offer === 'Fix' ? model.askAbout(cell.model, 'fix') : model.regenerate(cell.model.id));
      });
    });
    tracker.currentChanged.connect((_, view) => (panel.model = view && modelOf(view)));

    onReceiptClick(panel.node, id => panel.model?.sync.goTo(id));
    app.shell.add(panel, 'right', { rank: 50 });
    restorer?.add(panel, panel.id);
    for (const command of addCommands(app, tracker, panel)) {
      palette?.addItem({ command, category: 'Agent', args: { isPalette: true } });
    }
  }
};

export default plugin;
