"""The tables of the kernel's connections that a request most likely needs."""

from ..conversation import Conversation
from ..requests import SearchSchema, Steps
from ..tools.context import ToolContext


def has_catalogue(conversation: Conversation) -> bool:
    return any(variable.has_catalogue for variable in conversation.variables.values())


def tables_for_request(context: ToolContext) -> Steps[str]:
    """The search that a turn starts with, unless the model has its result already."""
    conversation, task = context.conversation, context.task
    if not has_catalogue(conversation):
        return ""
    budget = context.window.briefing_characters // 2
    text, failed = yield SearchSchema(task.prompt, budget, task.shares_values, is_briefing=True)
    return "" if failed or any(text in message.note for message in conversation.messages) else str(text)
