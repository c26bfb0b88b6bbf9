import { ILayoutRestorer, type JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import { IEditorLanguageRegistry } from '@jupyterlab/codemirror';
import { INotebookTracker, type NotebookPanel } from '@jupyterlab/notebook';
import { IRenderMimeRegistry } from '@jupyterlab/rendermime';

import { addCommands } from './commands';
import { announceGates, isOnScreen } from './gate_notice';
import { AgentModel } from './model';
import { decorate, onReceiptClick } from './notebook/decorations';
import { loadMarkdownAhead } from './notebook/markdown_ahead';
import { Overlay } from './notebook/overlay';
import { watchSelection } from './notebook/selection';
import { AgentPanel } from './panel/widget';
import { askAbout, regenerate, runStale } from './requests';

const GATE_PARTS = '.dsagent-gate-widget, .dsagent-review-bar, .dsagent-proposal > header';

const plugin: JupyterFrontEndPlugin<void> = {
  id: 'dsagent-jupyter:plugin',
  description: 'The side panel and real cells of the data-science agent.',
  autoStart: true,
  requires: [INotebookTracker, IRenderMimeRegistry],
  optional: [ICommandPalette, ILayoutRestorer, IEditorLanguageRegistry],
  activate: (
    app,
    tracker: INotebookTracker,
    rendermime: IRenderMimeRegistry,
    palette: ICommandPalette | null,
    restorer: ILayoutRestorer | null,
    languages: IEditorLanguageRegistry | null
  ) => {
    const panel = new AgentPanel(rendermime, languages, app.commands);
    const openPanel = () => panel.isVisible || app.shell.activateById(panel.id);
    const overlays = new WeakMap<NotebookPanel, Overlay>();
    // Several views of one notebook share its context, and so one model.
    const models = new WeakMap<NotebookPanel['context'], AgentModel>();
    const modelOf = ({ context }: NotebookPanel) => {
      const known = models.get(context);
      if (known) {
        return known;
      }
      const model = new AgentModel(context);
      models.set(context, model);
      loadMarkdownAhead(model, rendermime, languages);
      const inNotebook = () => [...(model.sync.view?.node.querySelectorAll(GATE_PARTS) ?? [])];
      announceGates(
        model,
        () => (panel.isVisible && panel.model === model) || inNotebook().some(isOnScreen),
        () => [model.sync.view?.id ?? '', panel.id].forEach(id => app.shell.activateById(id))
      );
      return model;
    };

    tracker.widgetAdded.connect((_, view) => {
      const model = modelOf(view);
      model.sync.addView(view);
      overlays.set(view, new Overlay(view, model, languages, openPanel));
      watchSelection(view, selected => model.chips.select(selected) && model.update());
      onReceiptClick(view.node, id => model.sync.goTo(id));
      decorate(view, model.stale, (offer, cell) => {
        if (offer === 'Run stale cells') {
          void runStale(model);
          return;
        }
        // These have no output area of their own, for a question or a problem.
        if (offer === 'Fix' || cell.model.type !== 'code') {
          openPanel();
        }
        void (offer === 'Fix' ? askAbout(model, cell.model, 'Fix') : regenerate(model, cell.model.id));
      });
    });
    tracker.currentChanged.connect((_, view) => (panel.model = view && modelOf(view)));

    onReceiptClick(panel.node, id => panel.model?.sync.goTo(id));
    app.shell.add(panel, 'right', { rank: 50 });
    restorer?.add(panel, panel.id);
    const askInActiveCell = () =>
      tracker.currentWidget && overlays.get(tracker.currentWidget)?.askInActiveCell();
    for (const command of addCommands(app, tracker, panel, askInActiveCell)) {
      palette?.addItem({ command, category: 'Agent', args: { isPalette: true } });
    }
  }
};

export default plugin;
