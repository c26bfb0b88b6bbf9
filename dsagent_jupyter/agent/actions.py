"""Carries out the calls of one reply."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby

from ..domain.messages import Message, ToolCall
from ..domain.tools import UPDATE_PLAN, Power, ToolResult, ToolSpec, arguments_of
from ..errors import WrongArguments
from . import prompts
from .requests import Steps
from .tools import Tool, built_in_tools, outside
from .tools.context import NOT_RUN, ToolContext


class Actions:
    def __init__(self, context: ToolContext) -> None:
        self.context = context
        self._tools: dict[str, Tool] = {}
        if context.task.role.job != "chat":
            self.offer(built_in_tools())

    @property
    def specs(self) -> tuple[ToolSpec, ...]:
        return tuple(tool.spec for tool in self._tools.values() if tool.can_work(self.context.conversation))

    def offer(self, tools: Iterable[Tool]) -> None:
        self._tools |= {tool.spec.name: tool for tool in tools if tool.is_offered(self.context.task)}

    def perform(self, calls: tuple[ToolCall, ...]) -> Steps[None]:
        context = self.context
        if context.planning.awaits_approval:
            first_plan = next((call for call in calls if call.name == UPDATE_PLAN), None)
            calls = tuple(sorted(calls, key=lambda call: call is not first_plan))
        try:
            for at_once, run in groupby(calls, self._may_run_together):
                for group in [tuple(run)] if at_once else [(call,) for call in run]:
                    results = yield from self._perform_group(group)
                    if not context.task.role.has_independent_calls and any(r.failed or r.ends_reply for r in results):
                        return
        finally:
            context.afterwards.clear()
            context.conversation.close_open_calls()
            # The user's words travel as the user's, apart from results, which are only data.
            if context.notes:
                context.conversation.tell("\n".join(context.notes))
                context.notes.clear()

    def _may_run_together(self, call: ToolCall) -> bool:
        tool = self._tools.get(call.name)
        return tool is not None and (tool.spec.power is Power.READS or self.context.task.role.has_independent_calls)

    def _perform_group(self, calls: tuple[ToolCall, ...]) -> Steps[list[ToolResult]]:
        context = self.context
        results = yield from outside.together([self._handle(c) for c in calls], context.task.role.most_calls_at_once)
        for call, result in zip(calls, results, strict=True):
            context.conversation.messages.append(
                Message(
                    "tool",
                    result.text,
                    result.note,
                    result.images,
                    call_id=call.id,
                    failed=result.failed,
                    is_data=result.is_data,
                )
            )
            if result.decision:
                context.pass_on(result.decision, prompts.CODE_SKIPPED)
        while context.afterwards:
            yield from context.afterwards.pop(0)
        return results

    def _handle(self, call: ToolCall) -> Steps[ToolResult]:
        if self.context.task.ask_only:
            return replace(NOT_RUN, text=prompts.NOT_RUN_ASK_ONLY)
        if call.name not in self._tools:
            return replace(NOT_RUN, text=prompts.UNKNOWN_TOOL.format(name=call.name, known=", ".join(self._tools)))
        try:
            steps = self._tools[call.name].handler(self.context, arguments_of(call))
        except (ValueError, WrongArguments) as mistake:
            return replace(NOT_RUN, text=str(mistake))
        return (yield from steps)
