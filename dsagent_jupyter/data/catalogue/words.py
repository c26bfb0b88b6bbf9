"""Names and questions as words, and how well a word of a question fits one of a catalogue."""

import re
from functools import cache, lru_cache

from ...agent.memory import keywords

NEAR = 0.7
_HUMPS = re.compile(r"(?<=[a-z])(?=[A-Z0-9])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[0-9])(?=[A-Za-z])")
_HOW_TO_COUNT = {"each", "every", "per", "most", "many", "much", "more", "less", "often", "get", "show", "plot"}
_PARTS = re.compile(r"[^\s_.,;:()\"`]+")


@lru_cache(maxsize=200_000)
def words(text: str) -> tuple[str, ...]:
    return tuple(word for part in _PARTS.findall(text) for word in _words_of_part(part))


def asked(question: str) -> list[str]:
    """Without fillers such as "what" and "the"."""
    spaced = _HUMPS.sub(" ", " ".join(_PARTS.findall(question[: keywords.LONGEST_QUERY])))
    return [word for word in keywords.keywords(spaced) if "_" not in word and word not in _HOW_TO_COUNT]


@lru_cache(maxsize=200_000)
def stem(word: str) -> str:
    return str(_english()().stemWord(word))  # A stemmer has state, so threads cannot share one.


def fit(word: str, known: str) -> float:
    """1 for forms of one word; NEAR for a relative, an abbreviation or a part of a compound."""
    root = stem(word)
    if word[:2] == known[:2] and root == stem(known):  # Stemming a whole catalogue would be slow.
        return 1
    if len(known) < 3 or len(word) < 4 or not word.isalpha():
        return 0
    is_in_compound = len(root) > 3 and len(known) >= len(root) + 4 and root in known
    return NEAR if is_in_compound or (word[0] == known[0] and _is_akin(word, known)) else 0


def _is_akin(word: str, known: str) -> bool:
    if word[:5] == known[:5] and known.startswith(word[: min(len(stem(word)), len(stem(known))) - 1]):
        return True
    return (word.startswith(known) and len(word) >= len(known) + 3) or _is_contraction(known, word)


def _is_contraction(short: str, word: str) -> bool:
    """Such as `qty` or `acct`: the word's letters in order, without its inner vowels."""
    letters = iter(word)
    return not re.search("[aeiou]", short[1:]) and all(letter in letters for letter in short)


@lru_cache(maxsize=200_000)
def _words_of_part(part: str) -> tuple[str, ...]:
    return tuple(term for term in keywords.terms(_HUMPS.sub(" ", part)) if "_" not in term)


@cache
def _english() -> type:
    from snowballstemmer.english_stemmer import EnglishStemmer

    return EnglishStemmer  # type: ignore[no-any-return]
