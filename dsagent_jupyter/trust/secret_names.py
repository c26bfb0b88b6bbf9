"""Which names of settings, variables and columns say that their values are secret."""

import re
from collections.abc import Iterable
from functools import lru_cache

REDACTED = "[redacted]"
NAME_END = r"(?:pass(?:word|wd|phrase)?s?(?:[_ -]?hash)?|pwd|secret|token|key)(?!\w)"
"""Finds, in lower-case text, where such a name may end."""

_ALWAYS = re.compile(
    r"(?:pass(?:word|wd|phrase)s?(?:_?hash)?|(?<![a-z])pwd|(?<![a-z])secret"
    r"|(?:db|user|admin|root|mail|smtp|ftp|sql|pg|redis)_?pass"
    r"|(?:api|access|secret|private|signing|encryption)_?key|(?:api|access|auth|refresh|session|bearer)_?token)$"
)
_SOMETIMES = re.compile(r"(?:token|(?<![a-z])pass)$")
_A_FLAG_OR_COUNT = re.compile(r"(?:has|is|n|num|use|uses|needs)_")
_STANDS_FOR_NONE = re.compile(
    r"(?i)(?:true|false|yes|no|none|null|nan|nat|<na>|n/a|str|string|varchar|text|bytes|object|category|cat|bool(?:ean)?"
    r"|u?int\d*|float\d*|[iuf](?:8|16|32|64)|secretstr|any|\d{1,3}(?:,\d{3})*(?:\.\d+)?%?|[-:=*.…·─~]+)(?=$|\s|\[)"
    r"|\[redacted\]|\$?\{|\$\(|%\(|%s$|(?-i:\$[A-Z_]+$)|<[\w -]+>$|$"
)


@lru_cache(maxsize=4096)
def _words(name: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", "_", name[-200:]).strip("_").lower()
    return "" if _A_FLAG_OR_COUNT.match(words) else words


def is_always_secret(name: str) -> bool:
    return bool(_ALWAYS.search(_words(name)))


@lru_cache(maxsize=4096)
def may_be_secret(name: str) -> bool:
    """A `token` may be a word of a text, and a `pass` a grade."""
    return is_always_secret(name) or bool(_SOMETIMES.search(_words(name)))


def looks_random(value: str, shortest: int) -> bool:
    is_mixed = re.search(r"\d", value) or (len(value) >= 20 and value not in (value.lower(), value.upper()))
    return len(value) >= shortest and " " not in value and bool(is_mixed and re.search("[A-Za-z]", value))


def is_stand_in(value: str) -> bool:
    """A type, a count, a gap or a template's field."""
    return bool(_STANDS_FOR_NONE.match(value))


def is_secret_cell(label: str, value: str) -> bool:
    if is_stand_in(value):
        return False
    return is_always_secret(label) or (may_be_secret(label) and looks_random(value, 12))


def holds_secrets(label: str, values: Iterable[object]) -> bool:
    """In a text's tokens the odd one looks random; in a column of keys most do."""
    if not may_be_secret(label):
        return False
    texts = [str(value) for value in values if type(value) in (str, bytes, int, float) and value == value]
    secret = sum(is_secret_cell(label, text) for text in texts)
    return secret > (0 if is_always_secret(label) else len(texts) // 2)
