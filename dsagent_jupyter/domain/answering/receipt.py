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
    expression: str = ""
    """Of a field. Its figure came from the kernel, and its cell is the one that made its variable."""
    spec: str = ""


@dataclass(frozen=True)
class Filled:
    """What the kernel made of one field."""

    text: str = ""
    json: str = ""
    cell: str = ""
    is_typed: bool = False
    """It is only a literal that a model wrote into a step."""
    error: str = ""
