"""Claude takes its reasoning back only after the very prompt that it was written for.

Each reply is sealed with a digest of all that was sent before it. Whatever changes the history, the system prompt or
the tools breaks the later seals, and so leaves that reasoning out. What the model thinks afterwards is kept.
"""

import hashlib
import json
from dataclasses import replace
from typing import Any

from ...domain.messages import Message, Reply

SEAL = "seal"


class Prefix:
    def __init__(self, *start: Any) -> None:
        self._digest = hashlib.sha256(_as_bytes(start))
        self._taken = 0

    def take(self, sent: list[dict[str, Any]]) -> None:
        """`sent` only grows from call to call."""
        self._digest.update(_as_bytes(sent[self._taken :]))
        self._taken = len(sent)

    def holds(self, message: Message, sent_before: list[dict[str, Any]]) -> bool:
        self.take(sent_before)
        return message.native.get(SEAL) == self._seal(message)

    def sealed(self, reply: Reply) -> Reply:
        native = {**reply.message.native, SEAL: self._seal(reply.message)}
        return replace(reply, message=replace(reply.message, native=native))

    def _seal(self, message: Message) -> str:
        """It covers the reply too, from which the store may have redacted something."""
        native = {name: value for name, value in message.native.items() if name != SEAL}
        digest = self._digest.copy()
        digest.update(_as_bytes([message.text, [call.arguments for call in message.calls], native]))
        return digest.hexdigest()[:16]


def _as_bytes(value: Any) -> bytes:
    return json.dumps(value, sort_keys=True).encode()
