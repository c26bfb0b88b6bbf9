"""What a model has refused, so that later requests go without it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..agent.requests import AskModel
from ..domain.messages import Message
from . import faults
from .dialects.prefix import SEAL
from .providers import Endpoint
from .wire import Parameters


class Concessions:
    def __init__(self, endpoint: Endpoint, effort: str | None) -> None:
        self._name, self._quirks = endpoint.name, endpoint.quirks
        self.wire = self._quirks.wire
        self.has_tools = endpoint.provider.name != "local"
        self.has_vision = self._quirks.vision
        self._may_be_a_proxy = not (endpoint.is_cloud or endpoint.url == endpoint.provider.url)
        self._effort = effort if effort in self._quirks.efforts else None
        self._wants_summary = True
        self._images: set[tuple[str, int]] = set()
        self._reasoning: set[str] = set()
        self._tools: set[str] = set()

    @property
    def reasoning_parameters(self) -> Parameters:
        if self.wire != self._quirks.wire:
            return {}
        summary = self._quirks.summary if self._wants_summary and self._effort != "none" else {}
        return _merged(summary, self._quirks.efforts.get(self._effort or "", {}))

    def try_again(self, attached: tuple[str, ...]) -> None:
        """An image that the user attaches anew is sent, even if it was left out before."""
        self._images -= {("", hash(image)) for image in attached}

    def applied_to(self, request: AskModel) -> AskModel:
        if self._tools:
            request = replace(request, tools=tuple(tool for tool in request.tools if tool.name not in self._tools))
        if self._images or self._reasoning or not self.has_vision:
            request = replace(request, messages=tuple(map(self._trimmed, request.messages)))
        return request

    def make(self, refusal: faults.Refusal, sent: AskModel, needs_images: bool) -> str | None:
        """What to tell the user, if anything. None if there is nothing left to give up."""
        images = {(message.call_id, hash(image)) for message in sent.messages for image in message.images}
        reasoning = {_identity(message) for message in sent.messages if message.native}
        match refusal:
            case faults.ToolsRefused() if self.has_tools:
                self.has_tools = False
                return f"{self._name} has no tool calling, so it writes plain text."
            case faults.ToolRefused(tool=which):
                for index, tool in enumerate(sent.tools):
                    if which in (index, tool.name) and not tool.is_built_in:
                        self._tools.add(tool.name)
                        return f"The tool `{tool.name}` is left out: {str(refusal).rpartition(';')[0]}."
            case faults.ImagesRefused() if images and not needs_images:
                self.has_vision = False
                return f"{self._name} does not take images, so it cannot see plots."
            case faults.ImagesRefused() | faults.BadImage() if images:
                self._images |= images  # One may be damaged, or its address expired. The next may be fine.
                return f"The images so far are left out: {str(refusal).rpartition(';')[0]}."
            case faults.StaleReasoning() if reasoning:  # As after a change of account.
                self._reasoning |= reasoning
                return ""
            case faults.ReasoningRefused() if self.reasoning_parameters:
                return self._reason_otherwise(str(refusal))
            case faults.NoSuchRoute() if self.wire == "messages" and self._may_be_a_proxy:
                self.wire = "chat"
                return f"This server has no Messages API, so {self._name} gets Chat Completions and may cost more."
        return None

    def _reason_otherwise(self, said: str) -> str:
        is_about_summary = any(word in said for word in ("summar", "include_thoughts"))
        if self._wants_summary and (self._effort is None or is_about_summary):
            self._wants_summary = False
            return ""
        refused, self._effort = self._effort, "low" if self._effort == "none" else None
        return f"{self._name} does not take the effort `{refused}`, so it gets {self._effort or 'its usual'} effort."

    def _trimmed(self, message: Message) -> Message:
        if message.native and _identity(message) in self._reasoning:
            return replace(message, native={})
        seen = message.images if self.has_vision else ()
        images = tuple(image for image in seen if (message.call_id, hash(image)) not in self._images)
        return message if images == message.images else replace(message, images=images)


def _identity(message: Message) -> str:
    return str(message.native.get(SEAL) or hash(str(message.native)))


def _merged(first: Mapping[str, Any], second: Mapping[str, Any]) -> Parameters:
    both = {**first, **second}
    nested = [name for name in first.keys() & second.keys() if isinstance(both[name], dict)]
    return both | {name: _merged(first[name], second[name]) for name in nested}
