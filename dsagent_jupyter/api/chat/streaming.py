"""A chat's events as pieces of text."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Coroutine
from typing import Any

from ...domain.events import Event, EventType
from ...errors import AgentError


async def pieces(
    chat: Callable[[Callable[[Event], None]], Coroutine[Any, Any, Any]], whole_only: bool
) -> AsyncGenerator[str, None]:
    """Leaving early cancels the chat. With `whole_only` the one piece is the accepted answer."""
    queue: asyncio.Queue[str | AgentError | None] = asyncio.Queue()
    has_spoken = is_mid_reply = False

    def take(event: Event) -> None:
        nonlocal has_spoken, is_mid_reply
        if whole_only:
            if event.type is EventType.ANSWER_ACCEPTED:
                queue.put_nowait(event.message)
        elif event.type is EventType.TEXT_DELTA:
            queue.put_nowait("\n\n" * (has_spoken and not is_mid_reply) + event.message)
            has_spoken = is_mid_reply = True
        elif event.type is EventType.LLM_CALL_FINISHED:
            is_mid_reply = False
        elif event.type is EventType.TEXT_DISCARDED and is_mid_reply:
            # What was handed out cannot be taken back, and a second try would be read as its continuation.
            queue.put_nowait(AgentError("The reply broke off or ran into the output limit; send the message again."))
            task.cancel()

    task = asyncio.create_task(chat(take))
    task.add_done_callback(lambda _: queue.put_nowait(None))
    try:
        while (piece := await queue.get()) is not None:
            if isinstance(piece, AgentError):
                raise piece
            yield piece
        task.result()
    finally:
        task.cancel()
