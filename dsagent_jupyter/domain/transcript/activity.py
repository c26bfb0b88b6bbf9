"""What the agent is doing at this moment. Unlike an entry, it passes."""

from dataclasses import dataclass
from typing import Literal

from ..events import Event, EventType
from ..tools import SCRATCH


@dataclass(frozen=True)
class Activity:
    kind: Literal["asking", "writing", "waiting", "working"] = "working"
    text: str = "Starting"
    share: float | None = None
    streamed: str = ""
    """The model's words so far."""

    def after(self, event: Event) -> "Activity | None":
        """None if the event changes nothing."""
        match event.type:
            case EventType.LLM_CALL_STARTED | EventType.TEXT_DISCARDED:
                return Activity("asking", event.message or "Thinking")
            case EventType.TEXT_DELTA:
                return Activity("writing", "Writing", streamed=self.streamed + event.message)
            case EventType.LLM_CALL_FINISHED:
                return Activity("working", "Thinking")
            case EventType.PROGRESS:
                return Activity("waiting", event.message, event.share_done)
            case EventType.CODE_EXECUTING:
                return Activity("working", "Running")
            case EventType.TOOL_CALLED if event.call and event.call.name == SCRATCH:
                return Activity("working", "Looking at the data")
        return None
