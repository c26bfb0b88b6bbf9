"""Plain values: messages, events, transcript entries, plans, gates and outcomes. No I/O."""
