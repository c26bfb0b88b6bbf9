"""Requests and replies between this kernel and the lab extension."""

import queue
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ...kernels import jupyter_private
from ...store.place import Place

if TYPE_CHECKING:  # The extension loads this module, and not yet all that the messages hold.
    from .protocol import FromKernel, NotebookOp, Who

PROTOCOL = 2
PATIENCE_SECONDS = 10.0
Message = dict[str, Any]


@dataclass(frozen=True)
class Caller:
    """The browser tab and notebook that a message came from."""

    client: str
    """For an MCP client's call, the tab that shows it; empty if there is none."""
    place: Place
    sent: str
    """When, by that browser's clock."""
    fields: dict[str, Any]

    @classmethod
    def of(cls, message: Message, fields: Any) -> "Caller | None":
        if not isinstance(fields, dict) or fields.get("protocol") != PROTOCOL:
            return None
        place = Place(fields["notebook"], fields["path"], fields["session"])
        return cls(fields.get("client", message["header"]["session"]), place, sent_at(message), fields)


def sent_at(message: Message) -> str:
    date = message["header"]["date"]
    return date if isinstance(date, str) else str(date.isoformat(timespec="microseconds"))


def caller_of_cell(shell: Any) -> Caller | None:
    """The extension signs each request that mentions us, so there is no handshake to wait for."""
    request = jupyter_private.current_request(shell) if jupyter_private.can_listen(shell) else {}
    return Caller.of(request, (request.get("metadata") or {}).get("dsagent_caller"))


class Bridge:
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self._waiting: dict[str, queue.SimpleQueue[Message]] = {}

    def tell(self, message: "FromKernel", to: str = "", reply_to: str = "") -> None:
        """To one tab, or to all."""
        jupyter_private.broadcast(self.shell, {"protocol": PROTOCOL, "to": to, "reply_to": reply_to, **message})

    def ask(self, message: "NotebookOp | Who", to: str, patience: float = PATIENCE_SECONDS) -> Message | None:
        """The browser's reply, or None if none comes."""
        number = uuid.uuid4().hex
        replies = self._waiting[number] = queue.SimpleQueue()
        try:
            self.tell(message, to, number)
            return replies.get(timeout=patience)
        except queue.Empty:
            return None
        finally:
            del self._waiting[number]

    def receive(self, message: Message, otherwise: Callable[[Message], None]) -> None:
        if "reply_to" not in message["content"]:
            otherwise(message)
        elif replies := self._waiting.get(message["content"]["reply_to"]):
            replies.put(message)
