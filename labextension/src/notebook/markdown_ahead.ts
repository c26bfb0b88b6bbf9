import type { IEditorLanguageRegistry } from '@jupyterlab/codemirror';
import type { IRenderMimeRegistry } from '@jupyterlab/rendermime';

import type { AgentModel } from '../model';

const SAMPLE = '> A **request**.';

/** JupyterLab loads what a Markdown cell needs at the first one. The model's first wait is a better time. */
export function loadMarkdownAhead(
  model: AgentModel,
  rendermime: IRenderMimeRegistry,
  languages: IEditorLanguageRegistry | null
): void {
  const load = () => {
    if (model.isBusy) {
      model.changed.disconnect(load);
      const renderer = rendermime.createRenderer('text/markdown');
      void Promise.allSettled([
        languages
          ?.getLanguage('text/x-ipythongfm')
          .then(found => found?.support?.language.parser.parse(SAMPLE)),
        renderer.renderModel(rendermime.createModel({ data: { 'text/markdown': SAMPLE } })),
        rendermime.latexTypesetter?.typeset(document.createElement('div'))
      ]).then(() => renderer.dispose());
    }
  };
  model.changed.connect(load);
}
