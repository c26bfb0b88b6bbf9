"""Where one figure of an answer comes from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import prod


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
    whole: str = ""
    """The table, list or dict of which the field is one item."""
    shape: tuple[int, ...] = ()


@dataclass(frozen=True)
class Filled:
    """What the kernel made of one field."""

    text: str = ""
    json: str = ""
    cell: str = ""
    is_typed: bool = False
    """It is only a literal that a model wrote into a step."""
    error: str = ""
    whole: str = ""
    shape: tuple[int, ...] = ()


def listed_in_full(fields: Sequence[Receipt]) -> dict[str, tuple[int, ...]]:
    """The variables that have a field for each item, with their shapes. New data may outgrow those fields."""
    picked = Counter(whole for whole, _ in {(field.whole, field.expression) for field in fields})
    return {
        field.whole: field.shape for field in fields if field.whole and 0 < prod(field.shape) <= picked[field.whole]
    }


def reshaped(fields: Sequence[Receipt], values: Sequence[Filled]) -> list[str]:
    """Says which of those variables now have more or fewer items."""
    now = {value.whole: value.shape for value in values}
    return [
        f"The answer lists all of `{name}`, whose size was {_size(then)} and is now {_size(now[name])}."
        for name, then in listed_in_full(fields).items()
        if now.get(name, then) != then
    ]


def _size(shape: tuple[int, ...]) -> str:
    return " by ".join(map(str, shape))
