"""Whether the first row of a file is evidently a header. If it is not, the column names are data."""

import re
from collections.abc import Sequence

_VALUE = re.compile(r"(?i)[-+($€£ ]*\.?\d[\d\s.,:/+()%€etz-]*|\S+@\S+|\w+://.*|true|false")
_NO_NAME = re.compile(r"(?i)unnamed: \d+|\W*|n/?a|nan|null|none|unknown|missing|_duplicated_\d+")
_NOT_TEXT = re.compile(r"(?i)u?int|float|double|bigint|decimal|bool|date|timestamp")
_USUAL_WORDS = re.compile(
    r"(?:\w*name|id|key|code|type|kind|category|group|class|label|status|title|description|text|comment|notes?|date"
    r"|time|year|month|day|city|country|region|state|address|email|phone|user|customer|product|item|department|gender"
    r"|sex|url|source|target|value|amount|price|question|answer|password|token|column\d*|col\d*)s?"
)


def is_value(label: str) -> bool:
    return bool(_VALUE.fullmatch(label))


def is_header(columns: Sequence[tuple[str, str]]) -> bool:
    """By each column's label and type: words stand above numbers, or most are words that headers use."""
    named = [(label, kind) for label, kind in columns if not _NO_NAME.fullmatch(label)]
    words = [(label, kind) for label, kind in named if not is_value(label)]
    above_numbers = sum(bool(_NOT_TEXT.match(kind)) for _, kind in words)
    usual = sum(_is_usual(label) for label, _ in words)
    return above_numbers > len(named) - len(words) or usual * 2 > len(words)


def _is_usual(label: str) -> bool:
    """By its end: `customer_id` is a name, and `customer_17` a value."""
    return bool(_USUAL_WORDS.fullmatch(re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", label)[-1].lower()))
