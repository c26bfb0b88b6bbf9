import type { NotebookPanel } from '@jupyterlab/notebook';

import type { Pointed } from '../logic/chips';

const LONGEST_TEXT = 20_000;

/** The selected cells, or else the active one with the text that is selected in it. Empty cells say nothing. */
export function selectionIn({ content }: NotebookPanel): Pointed[] {
  const cells = content.widgets.filter(
    cell => content.isSelectedOrActive(cell) && cell.model.sharedModel.getSource().trim()
  );
  return cells.map(cell => {
    const selection = document.getSelection();
    let text = '';
    if (cells.length === 1 && cell.editor?.host.contains(selection?.anchorNode ?? null)) {
      // The page holds only the lines of an editor that are in view.
      const { start, end } = cell.editor.getSelection();
      const ends = [start, end].map(position => cell.editor!.getOffsetAt(position));
      text = cell.model.sharedModel.getSource().slice(Math.min(...ends), Math.max(...ends));
    } else if (cells.length === 1 && cell.node.contains(selection?.anchorNode ?? null)) {
      text = selection?.toString() ?? '';
    }
    return { cell: cell.model.id, text: text.trim() ? text.slice(0, LONGEST_TEXT) : '' };
  });
}

/** Selected text is reported while the selection is in the notebook, and so outlasts a click into the panel. */
export function watchSelection(view: NotebookPanel, report: (selected: Pointed[]) => void): void {
  let timer = 0;
  const reportSoon = () => {
    timer ||= window.setTimeout(() => {
      timer = 0;
      if (!view.isDisposed) {
        report(selectionIn(view));
      }
    });
  };
  const onSelectionChange = () => {
    const anchor = document.getSelection()?.anchorNode;
    const element = anchor instanceof Element ? anchor : anchor?.parentElement;
    if (element && view.content.node.contains(element) && !element.closest('.dsagent-in-cell')) {
      reportSoon();
    }
  };
  view.content.activeCellChanged.connect(reportSoon, view);
  view.content.selectionChanged.connect(reportSoon, view);
  document.addEventListener('selectionchange', onSelectionChange);
  view.disposed.connect(() => document.removeEventListener('selectionchange', onSelectionChange));
  void view.context.ready.then(reportSoon);
}
