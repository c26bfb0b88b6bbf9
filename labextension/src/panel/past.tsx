import React, { useEffect, useState } from 'react';

import type { AgentModel } from '../model';
import type { Conversation } from '../protocol';

export function PastConversations({
  model,
  onClose
}: {
  model: AgentModel;
  onClose: () => void;
}): React.JSX.Element {
  const [conversations, setConversations] = useState<Conversation[]>([]);
  const [status, setStatus] = useState('Loading…');
  useEffect(() => {
    model.channel.call<Conversation[]>('conversations').then(
      found => {
        setConversations(found);
        setStatus(
          found.length ? 'Conversations in this folder' : 'No conversation is stored for this folder yet.'
        );
      },
      (error: Error) => setStatus(error.message)
    );
  }, [model]);
  const resume = ({ id, current }: Conversation) => {
    if (!current) {
      void model.execute({ op: 'resume', id });
    }
    onClose();
  };
  return (
    <nav
      className="dsagent-log dsagent-past"
      aria-label="Past conversations"
      onKeyDown={event => event.key === 'Escape' && onClose()}
    >
      <p className="dsagent-note">{status}</p>
      {conversations.map(conversation => (
        <button
          key={conversation.id}
          aria-current={conversation.current}
          onClick={() => resume(conversation)}
        >
          <span className="dsagent-ellipsis">{conversation.title}</span>
          <small>
            {new Date(conversation.updated * 1000).toLocaleString([], {
              dateStyle: 'medium',
              timeStyle: 'short'
            })}
            {conversation.path && ` · ${conversation.path}`}
          </small>
        </button>
      ))}
    </nav>
  );
}
