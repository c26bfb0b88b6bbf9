"""The stored stream as the loop's conversation."""

from collections.abc import Callable
from dataclasses import replace

from ...agent.conversation import Conversation
from ...domain import messages
from ...domain.text import encodable
from ...runtime.outside_tools.host import Host
from ...trust.secrets import REDACTED
from . import speakers
from .message import Message, RoleType

DEFAULT_SPEAKER = "default_user"
EARLIER_IMAGES = 4
WINDOW_SHARE = 0.5
"""The rest is for the request, tool results and the reply."""


def spoken(message: Message, redact: Callable[[str], str], is_small: bool) -> str:
    """Redacted first, since quoting may change how a secret looks."""
    return speakers.spoken(redact(message.sender_id or DEFAULT_SPEAKER), encodable(redact(message.content)), is_small)


def conversation_of(stored: list[Message], host: Host) -> Conversation:
    """The newest that fit. Only the last few images are sent again."""
    tokens, redact = int(host.model.window.tokens * WINDOW_SHARE), host.gateway.redaction()
    kept: list[messages.Message] = []
    images_left = EARLIER_IMAGES
    for message in reversed(stored):
        if message.role == RoleType.ASSISTANT:
            sent = messages.Message("assistant", redact(message.content) or "…")
        else:
            sent = messages.Message("user", spoken(message, redact, host.model.is_small))
            usable = [image for image in message.images if REDACTED not in image]
            sent = replace(sent, images=tuple(usable[:images_left]))
            images_left -= len(sent.images)
        if (tokens := tokens - sent.tokens) < 0:
            break
        kept.append(sent)
    if kept and kept[-1].role == "assistant":  # Some chat templates insist that the user speaks first.
        kept.append(messages.Message("user", note=speakers.EARLIER_LEFT_OUT))
    return Conversation(kept[::-1])
