"""The one event type, as the dictionaries that `DataScientist` streams."""

from datetime import datetime
from typing import Any

from ..domain.board import Author
from ..domain.events import Event, EventType
from ..domain.tools import RUN_CELL

DictEvent = dict[str, Any]


def stamped(kind: str, **fields: Any) -> DictEvent:
    return {"type": kind, **fields, "timestamp": datetime.now().time().isoformat("milliseconds")}


class DictEvents:
    def __init__(self) -> None:
        self.count = 0
        self._numbered = 0
        self._words: list[Event] = []
        """A reply's words, held until it is known whether they are an answer, which is given once, marked."""

    def of(self, event: Event) -> list[DictEvent]:
        found = []
        if event.type in (EventType.ANSWER_ACCEPTED, EventType.ANSWER_REJECTED):
            self._words = []
        elif event.code or event.call or event.type in (EventType.ROUND_FINISHED, EventType.AGENT_FINISHED):
            found, self._words = [self._message(words, words.message) for words in self._words], []
        found += self._own(event)
        self.count += len(found)
        return found

    def _own(self, event: Event) -> list[DictEvent]:
        match event.type:
            case EventType.LLM_CALL_FINISHED if usage := event.usage:
                self._words = [event] if event.message.strip() and not event.backstage else []
                tokens = {
                    "total_input_tokens": usage.input_tokens,
                    "cached_input_tokens": usage.cached_tokens,
                    "output_tokens": usage.output_tokens,
                }
                thoughts = [self._message(event, event.thinking, is_thought=True)] if event.thinking else []
                return [*thoughts, stamped("usage", usage=tokens)]
            case EventType.ROLE_REPORTED | EventType.STAGE_ROLLED_BACK | EventType.ANSWER_ACCEPTED if (
                not event.backstage
            ):
                return [self._message(event, event.message)]
            case EventType.CODE_EXECUTING:
                return [self._signed("function_call", event, name=RUN_CELL, arguments={"code": event.code})]
            case EventType.CODE_SUCCESS | EventType.CODE_FAILED if event.result:
                return [self._response(event, RUN_CELL, event.result.output)]
            case EventType.TOOL_CALLED if event.call:
                return [self._signed("function_call", event, name=event.call.name, arguments=event.call.arguments)]
            case EventType.TOOL_FINISHED if event.call:
                return [self._response(event, event.call.name, event.message)]
        return []

    def _message(self, event: Event, content: str, is_thought: bool = False) -> DictEvent:
        return self._signed("message", event, content=content, is_thought=is_thought, is_partial=False)

    def _response(self, event: Event, name: str, content: str) -> DictEvent:
        response = {"content": content, **({"error": event.error} if event.error else {})}
        return self._signed("function_response", event, name=name, response=response)

    def _signed(self, kind: str, event: Event, **fields: Any) -> DictEvent:
        self._numbered += 1
        return stamped(kind, **fields, author=str(event.author or Author.CODER), event_number=self._numbered)
