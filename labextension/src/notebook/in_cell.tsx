import type { Cell } from '@jupyterlab/cells';
import { type PanelLayout, Widget } from '@lumino/widgets';
import React, { useEffect, useState } from 'react';
import { createPortal } from 'react-dom';

interface Props {
  cell: Cell;
  /** Above its input, between input and output, or below all of it. */
  side: 'above' | 'at' | 'below';
  /** Classes that the cell has meanwhile. */
  marks?: string;
  children: React.ReactNode;
}

/** Draws inside a cell's own layout, so a windowed notebook measures, hides and shows it with that cell. */
export function InCell({ cell, side, marks = '', children }: Props): React.ReactNode {
  const [host, setHost] = useState<HTMLElement | null>(null);
  useEffect(() => {
    const widget = new Widget();
    widget.addClass('dsagent-in-cell');
    // Or the notebook takes keys and double clicks to be meant for the cell.
    widget.node.dataset.lmSuppressShortcuts = 'true';
    widget.node.ondblclick = event => event.stopPropagation();
    // A cell out of view has no layout yet.
    void cell.ready.then(() => {
      if (!widget.isDisposed && !cell.isDisposed) {
        const layout = cell.layout as PanelLayout;
        const input = layout.widgets.findIndex(part => part.hasClass('jp-Cell-inputWrapper'));
        layout.insertWidget({ above: input, at: input + 1, below: layout.widgets.length }[side], widget);
        setHost(widget.node);
      }
    });
    return () => widget.dispose();
  }, [cell, side]);
  useEffect(() => {
    const names = marks.split(' ').filter(Boolean);
    cell.node.classList.add(...names);
    return () => cell.node.classList.remove(...names);
  }, [cell, marks]);
  return host && createPortal(children, host);
}
