import React, { useEffect, useState } from 'react';

import { type Completion, completions, type Mention, mentionBefore } from '../../logic/mentions';
import type { AgentModel } from '../../model';
import { describeInFull } from '../../notebook/reading';
import type { Variable } from '../../protocol';

/** Completion of `@`. `choose` gets what was picked, and the mention that it replaces. */
export function useMentions(
  model: AgentModel,
  beforeCursor: string,
  choose: (completion: Completion, mention: Mention) => void
) {
  const mention = model.link === 'ready' ? mentionBefore(beforeCursor) : null;
  const typed = mention?.typed;
  const variables = useAnswer<Variable>(model, 'variables', mention ? '' : undefined);
  const paths = useAnswer<string>(model, 'files', typed);
  const [active, setActive] = useState(0);
  const [isClosed, setClosed] = useState(false);
  useEffect(() => {
    setActive(0);
    setClosed(false);
  }, [typed]);

  const cells = mention && !model.live?.isOlder ? [...model.context.model.cells].map(describeInFull) : [];
  // Cells are known at once, and would be under Enter for a moment before the variables take their place.
  const matches =
    mention && variables && !isClosed ? completions(mention.typed, variables, cells, paths ?? []) : [];
  const current = matches[active] ?? matches[0];

  /** True if the key was for the list. */
  const handleKey = (key: string): boolean => {
    const move = { ArrowDown: 1, ArrowUp: -1 }[key];
    if (!mention || !current || (key === 'Enter' && current.value === typed)) {
      return false;
    } else if (move) {
      setActive((active + move + matches.length) % matches.length);
    } else if (key === 'Enter' || key === 'Tab') {
      choose(current, mention);
    } else if (key === 'Escape') {
      setClosed(true);
    } else {
      return false;
    }
    return true;
  };

  const list = mention && current && (
    <ul className="dsagent-mentions" id="dsagent-mentions" role="listbox" aria-label="Mentions">
      {matches.map((match, index) => (
        <li
          key={`${match.kind} ${match.value}`}
          id={`dsagent-mention-${index}`}
          role="option"
          aria-selected={match === current}
          onMouseDown={event => event.preventDefault()}
          onClick={() => choose(match, mention)}
        >
          <code className="dsagent-gist" title={match.label}>
            {match.label}
          </code>
          <span className="dsagent-ellipsis">{match.detail}</span>
        </li>
      ))}
    </ul>
  );
  return { list, handleKey, activeId: list ? `dsagent-mention-${matches.indexOf(current)}` : undefined };
}

/** The kernel's latest list for this prefix; null until there is one, and without a prefix. */
function useAnswer<T>(model: AgentModel, op: string, prefix: string | undefined): T[] | null {
  const [answer, setAnswer] = useState<T[] | null>(null);
  useEffect(() => {
    if (prefix === undefined) {
      setAnswer(null);
      return;
    }
    let isLatest = true;
    const take = (found: T[] | null) => isLatest && setAnswer(found ?? []);
    model.channel.call<T[] | null>(op, { prefix }).then(take, () => take(null));
    return () => {
      isLatest = false;
    };
  }, [model, op, prefix]);
  return answer;
}
