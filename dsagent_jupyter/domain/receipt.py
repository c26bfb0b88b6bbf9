"""Where one figure of an answer comes from."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Receipt:
    figure: str
    start: int
    end: int
    is_backed: bool
    cell: str = ""
    """The cell that printed it; empty if it came from a tool or from the shape of a variable."""
    printed: str = ""
