import type { IEditorLanguageRegistry } from '@jupyterlab/codemirror';
import React, { createContext, useContext, useEffect, useMemo, useState } from 'react';

import { type Colour, diffRows, folded, pieces } from '../logic/diff';
import type { Proposal } from '../protocol';

const LONGEST_COLOURED = 50_000;

export const Languages = createContext<IEditorLanguageRegistry | null>(null);

type Texts = Pick<Proposal, 'op' | 'cell' | 'before' | 'after'> & { kind?: string };

export function Diff({ change }: { change: Texts }): React.JSX.Element {
  const { op, cell, kind = 'code' } = change;
  const before = op === 'insert' ? '' : change.before;
  const after = op === 'delete' ? '' : change.after;
  const language = op === 'file' ? cell : kind === 'code' ? 'cell.py' : '';
  const [old, fresh] = [useColours(before, language), useColours(after, language)];
  const [isWhole, setWhole] = useState(false);
  const rows = useMemo(() => diffRows(before, after), [before, after]);
  const shown = useMemo(() => (isWhole ? rows : folded(rows)), [rows, isWhole]);
  return (
    <div className="dsagent-diff" data-op={op}>
      {shown.map((row, index) =>
        typeof row === 'number' ? (
          <button key={index} className="dsagent-quiet-button" onClick={() => setWhole(true)}>
            {row} more lines
          </button>
        ) : (
          <div
            key={index}
            data-sign={row.sign}
            role={{ '+': 'insertion', '-': 'deletion', ' ': undefined }[row.sign]}
          >
            {pieces(row, row.sign === '-' ? old : fresh).map(({ text, className, isMarked }, at) => (
              <span key={at} className={className} data-marked={isMarked || undefined}>
                {text}
              </span>
            ))}
          </div>
        )
      )}
    </div>
  );
}

/** An older kernel sends a change as finished text. */
export function TextDiff({ diff }: { diff: string }): React.JSX.Element {
  return (
    <div className="dsagent-diff">
      {diff.split('\n').map((line, index) => (
        <div key={index} data-sign={line[0]}>
          {line.replace(/^[-+ ]/, '')}
        </div>
      ))}
    </div>
  );
}

/** The colours that JupyterLab's editor would give this text in a file of that name. */
function useColours(text: string, fileName: string): Colour[] {
  const languages = useContext(Languages);
  const [colours, setColours] = useState<Colour[]>([]);
  useEffect(() => {
    const language = languages?.findByFileName(fileName);
    if (!languages || !language || !text || text.length > LONGEST_COLOURED) {
      return;
    }
    const painted = document.createElement('div');
    void languages.highlight(text, language, painted).then(() => {
      let at = 0;
      const spans = [...painted.childNodes].map((node): Colour => {
        const span: Colour['span'] = [at, (at += node.textContent?.length ?? 0)];
        return { span, className: node instanceof Element ? node.className : '' };
      });
      setColours(spans.filter(({ className }) => className));
    });
  }, [languages, text, fileName]);
  return colours;
}
