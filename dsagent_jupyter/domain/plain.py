"""Our values as JSON-ready data."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Any

_OPAQUE = ("images", "plots", "image/png", "image/jpeg", "encrypted_content")


def plain(value: Any, clean: Callable[[str], str] = str, name: str = "") -> Any:
    """`clean` is applied to every text that is not an encoded blob."""
    if name in _OPAQUE or value is None or isinstance(value, int | float):
        return value
    if isinstance(value, dict):
        return {key: plain(item, clean, key) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, clean) for item in value]
    if is_dataclass(value):
        return {part.name: plain(getattr(value, part.name), clean, part.name) for part in fields(value)}
    if hasattr(value, "model_dump"):
        return plain(value.model_dump(mode="json"), clean)
    return clean(str(value))
