"""Every use of a private part of pandas."""

import sys
from typing import Any


def copies_on_write() -> bool:
    """Without it, a write to a frame shows through in its shallow copies."""
    pandas = sys.modules["pandas"]
    return int(pandas.__version__.split(".")[0]) >= 3 or pandas.get_option("mode.copy_on_write") is True


def can_refill(frame: Any) -> bool:
    return hasattr(type(frame), "_update_inplace")


def refill(frame: Any, contents: Any) -> None:
    """Give `frame` other contents and keep its identity, so that every alias sees them."""
    frame._update_inplace(contents)


def storage(frame: Any) -> list[Any] | None:
    """The arrays behind a frame. While a shallow copy exists, a write replaces the array that it touches."""
    blocks = getattr(getattr(frame, "_mgr", None), "blocks", None)
    return None if blocks is None else [block.values for block in blocks]
