import React, { useEffect, useState } from 'react';

import type { AgentModel } from '../model';
import type { Variable } from '../protocol';

const MOST_SHOWN = 8;
const TYPING_MENTION = /(?<![\p{L}\p{N}_@.])@([\p{L}\p{N}_]*)$/u;

/** Completion of `@name` from the kernel's variables. `replace` swaps the typed part for a whole name. */
export function useMentions(
  model: AgentModel,
  beforeCursor: string,
  replace: (typed: string, name: string) => void
) {
  const typed = TYPING_MENTION.exec(beforeCursor)?.[1];
  const isTyping = typed !== undefined && model.link === 'ready';
  const [variables, setVariables] = useState<Variable[]>([]);
  const [active, setActive] = useState(0);
  useEffect(() => setActive(0), [typed]);
  useEffect(() => {
    setVariables([]);
    if (isTyping) {
      model.channel.call<Variable[]>('variables').then(setVariables, () => undefined);
    }
  }, [model, isTyping]);

  const matches = variables
    .filter(
      ({ name, summary }) =>
        isTyping && name.toLowerCase().startsWith(typed.toLowerCase()) && !summary.startsWith('module')
    )
    .slice(0, MOST_SHOWN);
  const choose = ({ name }: Variable) => replace(typed ?? '', name);

  /** True if the key was for the list. */
  const handleKey = (key: string): boolean => {
    const move = { ArrowDown: 1, ArrowUp: -1 }[key];
    if (!matches.length || (key === 'Enter' && matches[active]?.name === typed)) {
      return false;
    } else if (move) {
      setActive((active + move + matches.length) % matches.length);
    } else if (key === 'Enter' || key === 'Tab') {
      choose(matches[active] ?? matches[0]);
    } else if (key === 'Escape') {
      setVariables([]);
    } else {
      return false;
    }
    return true;
  };

  const list = matches.length > 0 && (
    <ul className="dsagent-mentions" id="dsagent-mentions" role="listbox" aria-label="Variables">
      {matches.map((variable, index) => (
        <li
          key={variable.name}
          id={`dsagent-mention-${index}`}
          role="option"
          aria-selected={index === active}
          onMouseDown={event => event.preventDefault()}
          onClick={() => choose(variable)}
        >
          <code>{variable.name}</code>
          <span className="dsagent-ellipsis">{variable.summary}</span>
        </li>
      ))}
    </ul>
  );
  return { list, handleKey, activeId: list ? `dsagent-mention-${active}` : undefined };
}
