import React, { useEffect, useState } from 'react';

import type { AgentModel } from '../model';

export function Sent({ model }: { model: AgentModel }): React.JSX.Element {
  const [text, setText] = useState('Loading…');
  useEffect(() => {
    model.channel.call<string[]>('sent').then(
      ([last]) => setText(last ?? 'Nothing has been sent from this kernel.'),
      (error: Error) => setText(error.message)
    );
  }, [model]);
  return (
    <section className="dsagent-log dsagent-sent" aria-label="The last request" tabIndex={0}>
      <p className="dsagent-note">The last request, exactly as it went to the model</p>
      <pre>{text}</pre>
    </section>
  );
}
