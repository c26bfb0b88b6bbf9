import React, { useState } from 'react';

interface Props {
  summary: React.ReactNode;
  /** Buttons at the end of the line. */
  beside?: React.ReactNode;
  /** What must be seen without opening. */
  always?: React.ReactNode;
  isOpen?: boolean;
  onOpen?: () => unknown;
  children: React.ReactNode;
}

/** One line that opens on demand. What it holds is drawn only then. */
export function Fold(props: Props): React.JSX.Element {
  const [isOpen, setOpen] = useState(props.isOpen ?? false);
  const toggle = () => {
    setOpen(!isOpen);
    if (!isOpen) {
      props.onOpen?.();
    }
  };
  return (
    <div className="dsagent-fold">
      <div className="dsagent-line">
        <button className="dsagent-opener" aria-expanded={isOpen} onClick={toggle}>
          {props.summary}
        </button>
        {props.beside}
      </div>
      {props.always}
      {isOpen && <div className="dsagent-card">{props.children}</div>}
    </div>
  );
}
