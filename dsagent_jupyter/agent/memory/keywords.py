"""Text as search terms. A term holds only letters, digits and `_+#`, so no query can be read as syntax."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, pairwise

from ...domain.text import clip

MOST_KEYWORDS = 32
LONGEST_QUERY = 4000
LONGEST_KNOWN = 40

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: spaces do not mark their words, so pairs of characters stand in.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff"
_PIECE = re.compile(rf"([{_UNSPACED}]+)|([^ +#{_UNSPACED}]+(?:\+\+|#(?![^ ]))?)")
_ACCENTS = re.compile("[\u0300-\u036f\ufe0f]")
_FILLERS = """a about all also am an and any are as at be been but by can could d did do does don for from had has have
he her him his how i if in into is it its just ll m me my no not of on or our please re s she should so some t tell than
that the their them then there these they this those to us ve was we were what when where which who whom why will with
would you your"""
_FILLER = frozenset(_FILLERS.split())


def terms(text: str) -> list[str]:
    """All that a text can be found by."""
    return list(dict.fromkeys(_terms(text, with_characters=True)))


def keywords(query: str) -> list[str]:
    """What to look for. Words such as "what" and "the" count only if there are no others."""
    found = list(dict.fromkeys(_terms(query[:LONGEST_QUERY], with_characters=False)))
    return ([term for term in found if not _FILLER.issuperset(term.split("_"))] or found)[:MOST_KEYWORDS]


def excerpt(lines: list[str], query: str, limit: int) -> str:
    """The lines that have most to do with the query, in their order, within `limit` characters."""
    wanted = {term[:5] for term in keywords(query)}  # The start of a word is near enough to its stem.
    shared = [len(wanted.intersection(term[:5] for term in terms(line))) for line in lines]
    kept: dict[int, str] = {}
    room = limit
    for position in sorted(range(len(lines)), key=lambda n: (shared[n], n), reverse=True):
        line = clip(lines[position], limit // 2)
        if len(line) < room:
            kept[position] = line
            room -= len(line) + 1
    return "\n".join(kept[position] for position in sorted(kept))


def _terms(text: str, with_characters: bool) -> Iterator[str]:
    plain = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()))
    chunks = dict.fromkeys(plain.split())
    return chain.from_iterable(
        (_known_terms if len(chunk) <= LONGEST_KNOWN else _terms_of)(chunk, with_characters) for chunk in chunks
    )


def _terms_of(chunk: str, with_characters: bool) -> tuple[str, ...]:
    pieces, found = _PIECE.findall("".join(map(_as_searched, chunk))), list[str]()
    for run, word in pieces:
        found += [word] if word else run if with_characters or len(run) == 1 else ()
        found += map("".join, pairwise(run))
    # So that `net-revenue` or `3.11` counts for more than its parts found apart.
    return *found, *(f"{first}_{second}" for (_, first), (_, second) in pairwise(pieces) if first and second)


_known_terms = lru_cache(maxsize=16384)(_terms_of)  # A day's entry is read anew with each message that joins it.


@lru_cache(maxsize=8192)
def _as_searched(character: str) -> str:
    category = unicodedata.category(character)
    if category[0] in "LNM" or character in "+#":
        return character
    return f" {character} " if category == "So" else " "
