"""For a model without tool calling, in a role that runs no code: it only reads and answers."""

from dataclasses import replace

from ..agent.requests import AskModel
from ..domain.messages import Reply
from ..domain.text import without_data_marks
from .text_protocol import Send, as_text
from .wire import Emit, Parameters

SMALL_REPLY_TOKENS = 600


async def ask(send: Send, request: AskModel, emit: Emit, is_small: bool) -> Reply:
    """A small model is held to the schema, and kept from going round in circles."""
    parameters: Parameters = {}
    if is_small:
        parameters = {"temperature": 0, "max_tokens": SMALL_REPLY_TOKENS, "repeat_penalty": 1.1}
    if is_small and request.output_schema:
        schema = {"name": "answer", "schema": request.output_schema}
        parameters["response_format"] = {"type": "json_schema", "json_schema": schema}
    messages = as_text(request.messages)
    if is_small:  # It does not heed the marks around data, but copies them into its reply.
        messages = tuple(replace(message, note=without_data_marks(message.note)) for message in messages)
    return await send(replace(request, messages=messages, tools=()), parameters, emit)
