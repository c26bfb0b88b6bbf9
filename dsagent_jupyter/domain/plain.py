"""Our values as JSON-ready data."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import lru_cache
from typing import Any

_OPAQUE = ("images", "plots", "image/png", "image/jpeg", "encrypted_content")


def plain(value: Any, clean: Callable[[str], str] = str, name: str = "") -> Any:
    """`clean` is applied to every text that is not an encoded blob."""
    if name in _OPAQUE or value is None or isinstance(value, (int, float)):
        return value
    if isinstance(value, str):
        return clean(str(value)) if value else ""
    if isinstance(value, (list, tuple)):
        return [plain(item, clean) for item in value]
    if isinstance(value, dict):
        return {key: plain(item, clean, key) for key, item in value.items()}
    if (names := _field_names(value.__class__)) is not None:
        return {part: plain(getattr(value, part), clean, part) for part in names}
    if hasattr(value, "model_dump"):
        return plain(value.model_dump(mode="json"), clean)
    return clean(str(value))


@lru_cache(maxsize=256)
def _field_names(kind: Any) -> tuple[str, ...] | None:
    return tuple(part.name for part in fields(kind)) if is_dataclass(kind) else None
