"""Cuts labels and answers into terms, and says how alike two terms are."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from .glossary import ENTRIES, spelled_out

LIKE = 0.9
"""Another form of the word."""
HINT = 0.6
"""A word that may mean it."""
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"(?P<run>[{_UNSPACED}]+)|[^\W\d_{_UNSPACED}]+\d*|\d+(?:\.\d+)?")
_UNIT = re.compile(r"\b(?:per|pro|por|par) $")
_INITIALS = re.compile(r"\b(?=([A-Z])[a-z]+ ([A-Z])[a-z]+|(\w)\w+[ -](?=of|on|to|per)(\w)\w\w?[ -](\w))")
_PERCENTILE = re.compile(r"\b(1|5|10|9\d)(?:th|st) (?:percentile|quantile)")
_COUNTED = re.compile(r"\b(?:(one)|(two)|(three)|(four)|(five)|(six)|(seven)|(eight)|(nine)|(ten))\b")
_SMALL_WORDS = frozenset(
    "a an and are as at be by for from has in is it of on or per s than that the to was were with".split()  # noqa: SIM905
)


def terms_in(text: str, with_hints: bool = True) -> Iterator[tuple[int, str, float]]:
    """Where each starts, and how surely the text means it."""
    folded = "".join(map(_folded, text))
    named = [(found.span(), term) for term, (names, _) in ENTRIES.items() for found in names.finditer(folded)]
    taken: set[int] = set()
    for (start, end), term in sorted(named, key=lambda name: name[0][0] - name[0][1]):  # "std err" is no "std".
        if start not in taken:
            taken.update(range(start, end) if folded[start:end].isascii() else ())
            yield start, term, HINT if _UNIT.search(folded, max(0, start - 5), start) and with_hints else 1
    for term, (_, hints) in ENTRIES.items() if with_hints else ():
        yield from ((found.start(), term, HINT) for found in hints.finditer(folded))
    for found in _WORD.finditer(folded):
        word, start = found[0], found.start()
        sure = HINT if _UNIT.search(folded, max(0, start - 5), start) and with_hints else 1
        if found["run"]:
            yield from ((start + n, word[n : n + 2], 1) for n in range(max(1, len(word) - 1)))
        elif len(word) == 1 and text[start].isupper():
            is_article = word in "ai" and re.search(r"(?:^|[.!?:] |\n)\W*. [a-z]", text[max(0, start - 4) : start + 3])
            yield start, word.upper(), HINT if is_article and with_hints else 1
        elif start not in taken and word not in _SMALL_WORDS:
            yield start, word.removesuffix("s") if len(word) > 3 else word.removesuffix(".0"), sure
    for found in _PERCENTILE.finditer(folded):
        yield found.start(), f"p{found[1]}", 1
    for found in _COUNTED.finditer(folded) if with_hints else ():
        yield found.start(), str(found.lastindex), LIKE
    for found in _INITIALS.finditer(text) if with_hints else ():
        yield found.start(), "".join(filter(None, found.groups())).lower(), LIKE


@lru_cache(65536)
def terms_of(label: str, *more: str) -> frozenset[str]:
    if more:
        return terms_of(label).union(*map(terms_of, more))
    if re.fullmatch(r"#\d+", label):  # Only the row's place.
        return frozenset()
    label = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])|C\(\w+\)\[T\.", " ", spelled_out(label))
    return frozenset(term for _, term, _ in terms_in(label, with_hints=False))


def likeness(term: str, word: str) -> float:
    """Of a label's term and an answer's word: an inflection, a cognate, an abbreviation or part of a compound."""
    if term == word:
        return 1
    if term[0] != word[0] and term not in word and word not in term:
        return 0
    if not term.isalpha() or not word.isalpha() or term in ENTRIES:
        return 0
    shorter = min(len(term), len(word))
    shared = next((n for n in range(shorter) if term[n] != word[n]), shorter)
    if shared >= max(4, shorter - 1) or shared == len(term) == 3:
        return LIKE
    if shared >= max(4, 0.65 * shorter):
        return (LIKE + HINT) / 2
    if shared >= 2 and len(term) <= 4 < len(word) and re.match(".*".join(term.removesuffix("s")) + ".", word):
        return LIKE if term == word[: len(term) - 1] + "s" or not re.search("[aeiou]", term[1:]) else HINT
    is_part = (shorter >= 4 or not term.isascii()) and (term in word or word in term)
    return HINT if is_part or shared == len(word) == 3 else 0


@lru_cache(4096)
def _folded(letter: str) -> str:
    """In lower case, with no accent, and still one letter."""
    return letter if letter >= "\u3000" else unicodedata.normalize("NFKD", letter.lower())[0]
