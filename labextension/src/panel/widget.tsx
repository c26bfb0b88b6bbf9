import type { JupyterFrontEnd } from '@jupyterlab/application';
import type { IEditorLanguageRegistry } from '@jupyterlab/codemirror';
import type { IRenderMimeRegistry } from '@jupyterlab/rendermime';
import { ReactWidget } from '@jupyterlab/ui-components';
import React from 'react';

import { agentIcon } from '../icons';
import type { AgentModel } from '../model';
import { Languages } from '../review/diff';
import { Renderers } from './markdown';
import { Panel } from './panel';
import { NoNotebook } from './states';

const REDRAW_MS = 150;

/** The side panel. It shows the model of whichever notebook is in front. */
export class AgentPanel extends ReactWidget {
  private current: AgentModel | null = null;
  private wantsFocus = false;
  private redraw = 0;

  constructor(
    private rendermime: IRenderMimeRegistry,
    private languages: IEditorLanguageRegistry | null,
    private commands: JupyterFrontEnd['commands']
  ) {
    super();
    this.id = 'dsagent-panel';
    this.title.icon = agentIcon;
    this.title.caption = 'Agent';
    this.addClass('dsagent-panel');
    this.node.setAttribute('role', 'region');
    this.node.setAttribute('aria-label', 'Agent');
  }

  get model(): AgentModel | null {
    return this.current;
  }

  set model(model: AgentModel | null) {
    this.current?.changed.disconnect(this.refresh);
    this.current = model;
    model?.changed.connect(this.refresh);
    this.refresh();
  }

  focusInput(): void {
    this.wantsFocus = true;
    this.refresh();
  }

  protected onAfterShow(): void {
    this.refresh();
  }

  protected render(): React.JSX.Element {
    const model = this.current;
    const takeFocus = () => {
      const wanted = this.wantsFocus && this.isVisible;
      this.wantsFocus &&= !wanted;
      return wanted;
    };
    return (
      <Renderers.Provider value={this.rendermime}>
        <Languages.Provider value={this.languages}>
          {model ? (
            <Panel key={model.context.path} model={model} commands={this.commands} takeFocus={takeFocus} />
          ) : (
            <NoNotebook commands={this.commands} />
          )}
        </Languages.Provider>
      </Renderers.Provider>
    );
  }

  private refresh = (): void => {
    const model = this.current;
    if (this.isVisible) {
      // Nothing is run in a kernel until the user shows the panel.
      if (model?.link === 'unloaded' && model.language?.toLowerCase() === 'python') {
        void model.load();
      }
      if (model?.live?.activity && !model.live.gate) {
        // A frame is dear beside a long notebook, so during a turn the step's cell gets the first one.
        this.redraw ||= window.setTimeout(() => {
          this.redraw = 0;
          this.update();
        }, REDRAW_MS);
      } else {
        this.update();
      }
    }
  };
}
