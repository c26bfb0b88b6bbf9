"""The verdict on one column of text."""

from dataclasses import dataclass

KEEP = "{text}"
NUMERIC = "pd.to_numeric({text})"


@dataclass(frozen=True)
class Reading:
    code: str = KEEP  # An expression, with {text} for the column.
    remark: str = ""  # What follows the column's name on the card.
    example: str | None = None
    is_doubt: bool = False
    is_automatic: bool = False  # pandas reads the column this way unasked.


AS_IT_IS = Reading(is_automatic=True)


def ambiguous(readings: str, example: str) -> Reading:
    return Reading(remark=f"{readings}, so it is left as text", example=example, is_doubt=True)
