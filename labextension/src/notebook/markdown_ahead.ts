import type { IEditorLanguageRegistry } from '@jupyterlab/codemirror';
import type { IRenderMimeRegistry } from '@jupyterlab/rendermime';

import type { AgentModel } from '../model';

/** JupyterLab loads what a Markdown cell needs at the first one. The model's first wait is a better time. */
export function loadMarkdownAhead(
  model: AgentModel,
  rendermime: IRenderMimeRegistry,
  languages: IEditorLanguageRegistry | null
): void {
  const load = () => {
    if (model.isBusy) {
      model.changed.disconnect(load);
      void Promise.allSettled([
        languages?.getLanguage('text/x-ipythongfm'),
        rendermime.markdownParser?.render(''),
        rendermime.latexTypesetter?.typeset(document.createElement('div'))
      ]);
    }
  };
  model.changed.connect(load);
}
