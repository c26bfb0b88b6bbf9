"""Whether the words around a figure agree with the labels that a number was printed under."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

from .figures import Figure

STEM = 5
_WORD = re.compile(r"[A-Z]?[a-z\u00df-\u024f]+\d*|[A-Z\u00c0-\u00de]+\d*(?![a-z])|\d+(?:\.\d+)?%?|[^\W\d_]+")
_IDEOGRAPHS = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]+")
_SMALL_WORDS = frozenset("a an and at by for from in is of on or per the to was with".split())  # noqa: SIM905
_SENTENCE_END = re.compile(r"[.!?]\s|[\n。\uff01\uff1f]")
_CLAUSE_END = re.compile(
    r"[,;()→\u3001\uff0c\uff1b]|\b(?:and|but|while|whereas|versus|vs|against|than|und|aber|et|mais|y)\b"
)
_ASIDE = re.compile(r"(?i)\b(?:adjust\w+ for|controll\w+ for|holding|regardless of|compared (?:with|to))\b[^,.;(]*")
_GOES_ON = re.compile(r"(?i)\W*(?:their|its|they|there|these)\b")
_SUPERLATIVE = r"est\b|ste[nr]?\b|\bplus\b|más|最|rang|span|between|entre"
_STATISTICS = {
    # Its printed names; the words that name it; and those that may mean it.
    "mean": ("mean avg average", r"\bmean\b|averag|\bavg|durchschn|mittelw|moyen|promedi|平均", r"typical|medi[ao]\b"),
    "median": ("median 50%", r"m[eé]dian|中央値|中位", r"typical|half|middle"),
    "spread": (
        "std sd stdev sigma",
        r"\b(std|sd)\b|deviation|abweichung|cart.type|desviaci|標準偏差|标准差",
        r"±|\u03c3|spread|var",
    ),
    "least": ("min minimum", r"\bminim|最小", _SUPERLATIVE + r"|least|from|as (low|little|few)|\b(von|de)\b"),
    "most": ("max maximum", r"\bmaxim|最大", _SUPERLATIVE + r"|most|\b(to|bis|à|a)\b|as (high|much)|peak|reach|top"),
    "lower": ("25%", r"(lower|first|bottom) quart|25th|\bq1\b", r"(?<!upper )quart|percentil|iqr|half|middle"),
    "upper": ("75%", r"(upper|third|top) quart|75th|\bq3\b", r"(?<!lower )quart|percentil|iqr|half|middle"),
    "recall": (
        "recall",
        r"recall|sensi[tb]i|rappel|召回|再現",
        r"catch|caught|pick|captur|treffer|find|detect|spot|identif|erkenn",
    ),
    "precision": ("precision", r"pr[eéä][cz]isi|精确|適合", r"right|correct|flag|alert|alarm"),
    "accuracy": ("accuracy", r"accura|exactitud|genauigkeit|准确|正解", r"right|correct|pr[eé]cisi"),
}
_IMPLIED = {"mean", "count", "size", "sum", "total", "proportion", "coef", "coefficient", "estimate", "value", "n"}


class Agreement(IntEnum):
    CONTRADICTS = 0
    """The words name another label, and not this one."""
    UNSAID = 1
    """It is a statistic that nobody would leave unnamed."""
    SILENT = 2
    IMPLIED = 3
    NAMED = 4


@dataclass(frozen=True)
class Words:
    """Around one figure, from near to far."""

    own: str
    """Those that can belong to no other figure."""
    clause: str
    lead: str
    """The start of its sentence, or of the one that this goes on from."""
    sentence: str
    setting: str


@lru_cache(4096)
def stems(text: str) -> frozenset[str]:
    pairs = (run[n : n + 2] for run in _IDEOGRAPHS.findall(text) for n in range(max(1, len(run) - 1)))
    words = ("A" if word == "A" else word.lower() for word in _WORD.findall(_IDEOGRAPHS.sub(" ", text)))
    return frozenset({*pairs, *(_stem(word) for word in words if word not in _SMALL_WORDS)})


def words_around(text: str, figures: Sequence[Figure], position: int, question: str) -> Words:
    figure = figures[position]
    line_start = text.rfind("\n", 0, figure.start) + 1
    line = text[line_start:].partition("\n")[0]
    setting = f"{question[-500:]} {_without(text[max(0, line_start - 600) : figure.end + 200], figures)}"
    if line.lstrip().startswith("|"):
        top = re.split(r"\n(?!\s*\|)", "\n" + text[:line_start].rstrip("\n"))[-1]
        head = next((row for row in top.split("\n") if row.lstrip().startswith("|")), "").split("|")
        cells, at = line.split("|"), text.count("|", line_start, figure.start)
        named = [cell for n, cell in enumerate(cells) if n in (1, at) or not re.search(r"\d", cell)]
        clause = _without(" ".join([*named, *head[at : at + 1]]), figures)
        return Words(clause, clause, "", clause, setting)
    start = max((end.end() for end in _SENTENCE_END.finditer(text, 0, figure.start)), default=0)
    end = found.start() if (found := _SENTENCE_END.search(text, figure.end)) else len(text)
    inside = [other for other in figures if start <= other.start < end]
    previous = text[figures[position - 1].end : figure.start] if figure is not inside[0] else None
    following = text[figure.end : figures[position + 1].start] if figure is not inside[-1] else None
    lead = text[start : inside[0].start]
    before = [lead] if previous is None else _CLAUSE_END.split(previous.removesuffix("(").rstrip("( $*£€"))
    after = _CLAUSE_END.split(text[figure.end : end] if following is None else following)
    # Words between two figures that no comma parts may go with either.
    own = f"{before[-1] * (previous is None or len(before) > 1)} {after[0] * (following is None or len(after) > 1)}"
    sentence = _without(text[start:end], figures)
    if _GOES_ON.match(lead):
        lead += _without(_SENTENCE_END.split(text[: max(0, start - 2)])[-1], figures)
    clause = sentence if "respectively" in sentence else f"{before[-1]} {after[0]}"
    return Words(_ASIDE.sub("", own), clause, _ASIDE.sub("", lead), sentence, setting)


def agreement(label: str, labels: Collection[str], other: str, words: Words) -> Agreement:
    """Of one label among those of its table's rows, or columns. `other` is its label on the other side."""
    shared = frozenset.intersection(*map(stems, labels)) if len(labels) > 1 else frozenset()
    rivals = [rival for rival in labels if rival not in (label, other) and not re.fullmatch(r"\d{0,3}", rival)]

    def theirs(text: str, among: list[str] = rivals) -> float:
        return max((_names(rival, text, shared | stems(other) | stems(label)) for rival in among), default=0)

    if rival := theirs(words.own):
        is_named_too = (
            _may_mean(label, words.own, shared) >= min(0.5, rival) or _names(label, words.clause, shared) == 1
        )
        return Agreement.NAMED if is_named_too else Agreement.CONTRADICTS
    if _may_mean(label, words.clause, shared):
        return Agreement.NAMED
    if _may_mean(label, f"{words.lead} {words.sentence}", shared):
        return Agreement.NAMED
    rivals_in_lead = [rival for rival in rivals if not _statistic(rival)]
    if theirs(words.lead, rivals_in_lead) == 1 and not _statistic(label) and label.lower() not in _IMPLIED:
        return Agreement.CONTRADICTS
    if label.lower() in _IMPLIED or _names(label, words.setting, shared):
        return Agreement.IMPLIED
    return Agreement.UNSAID if _statistic(label) and rivals else Agreement.SILENT


def _names(label: str, text: str, ignored: frozenset[str]) -> float:
    """How much of the label the text holds, if it holds its first telling word."""
    if statistic := _statistic(label):
        return float(bool(re.search(_STATISTICS[statistic][1], text.lower())))
    telling, said = stems(label) - ignored, stems(text)
    first = next((part for word in re.split(r"[\W_]", label) if (part := stems(word) & telling)), telling)
    is_plain = label.lower() in _IMPLIED or (len(label) == 1 and not label.isupper() and label.isascii())
    return len(telling & said) / len(telling) if first and first <= said and not is_plain else 0


def _may_mean(label: str, text: str, ignored: frozenset[str]) -> float:
    """The same, but any of its words will do, also as the start of a longer one."""
    if statistic := _statistic(label):
        return float(bool(re.search("|".join(_STATISTICS[statistic][1:]), text.lower())))
    telling, said = stems(label) - ignored, stems(text) | stems(text.replace("-", ""))
    held = [stem for stem in telling if stem in said or (len(stem) > 2 and any(w.startswith(stem) for w in said))]
    return len(held) / len(telling) if telling else 0


def _statistic(label: str) -> str:
    return next((name for name, (printed, *_) in _STATISTICS.items() if label.lower() in printed.split()), "")


def _stem(word: str) -> str:
    return word if word[0].isdigit() else (word.removesuffix("s") if len(word) > 3 else word)[:STEM]


def _without(text: str, figures: Sequence[Figure]) -> str:
    for figure in figures:
        text = text.replace(figure.text, " ") if len(figure.text) > 1 else text
    return text
