"""One message of an agent's stream, as storage backends hold it."""

import time
from enum import StrEnum
from typing import Any, Self

from pydantic import BaseModel, Field

from .images import ImageSource, image_uris


class RoleType(StrEnum):
    USER = "user"
    ASSISTANT = "assistant"


class Message(BaseModel):
    role: RoleType = RoleType.USER
    content: str
    sender_id: str | None = None
    timestamp: float = Field(default_factory=time.time)
    images: list[str] = []
    """Web addresses and data URIs."""
    metadata: dict[str, Any] = {}

    @classmethod
    def create(
        cls,
        content: str,
        role: RoleType | str = RoleType.USER,
        image_source: ImageSource = None,
        sender_id: str | None = None,
    ) -> Self:
        return cls(role=RoleType(role), content=content, sender_id=sender_id, images=image_uris(image_source))
