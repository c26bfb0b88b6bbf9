"""Whether an English answer says what is true, by rule. Each kind of truth has `is_told_by(answer, question)`.

Only what was asked for is judged: a wrong remark beside the right answer passes.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from .figures import figures_in

MOST_FIGURES = 4
"""A sentence with more is a dump."""
_UP = re.compile(
    r"\b(more|most|(high|larg|bigg|great|long|heavi|old|windi|prici|hott|warm|busi)e(r|st)|top|leads?|outnumbers?)\b",
    re.IGNORECASE,
)
_DOWN = re.compile(r"\b(less|least|(few|low|small|short|light|young|cheap|cold|cool|slow|quiet)e(r|st))\b", re.I)
_NEGATION = re.compile(r"\b(no|not|never|none)\b|n't\b", re.IGNORECASE)
_NO_ANSWER = re.compile(
    r"\b(disagree\w*|(not|n't|never) agree\w*|no two \w+ agree\w*|unable to|(could|can) ?(not|n?'t) (be )?"
    r"(tell|say|answer|determine|compute|confirm)\w*)",
    re.IGNORECASE,
)
_TABLE = re.compile(
    r"```.*?```|^ *\|[^\n]*$|^[^\n]*(\S {2,}[-\d]|dtype:)[^\n]*$|\{[^{}]*:[^{}]*,[^{}]*:[^{}]*\}"
    r"|(^ *([-•*]|\d+\.) [^\n]*(\n|$)){3,}",
    re.MULTILINE | re.DOTALL,
)


@dataclass(frozen=True)
class Number:
    values: list[float]
    """One for each fair reading of the question."""
    unit: str = ""
    either_sign: bool = False

    def is_told_by(self, answer: str, question: str) -> bool:
        """The first paragraph that has a figure of its own must state it."""
        given = {figure.value for figure in figures_in(question)} - set(self.values)
        for paragraph in _prose(answer):
            sentences = [[f for f in figures_in(sentence) if f.value not in given] for sentence in paragraph]
            if any(sentences):
                figures = [figure for found in sentences if len(found) <= MOST_FIGURES for figure in found]
                figures = [replace(f, value=abs(f.value)) if self.either_sign else f for f in figures]
                return any(figure.shows(value, self.unit) for figure in figures for value in self.values)
        return False


@dataclass(frozen=True)
class Labels:
    labels: list[str]
    names: dict[str, list[str]]
    """Every label that could be named, with its other names."""

    def is_told_by(self, answer: str, question: str) -> bool:
        if len(self.labels) > 1:  # A list or a table is a fair form for these, with a runner-up at most.
            named = _named(_plain(answer), self.names) if not declines(answer) else []
            return set(named[: len(self.labels)]) == set(self.labels) and len(named) <= len(self.labels) + 1
        for paragraph in _prose(answer):
            if named := _named(" ".join(paragraph), self.names):
                for clause in _clauses(paragraph):
                    here = _named(clause, self.names)
                    is_ranked = _direction(clause) and _direction(clause) != -_direction(question)
                    if here and is_ranked and len(figures_in(clause)) <= MOST_FIGURES:
                        return here[:1] == self.labels
                first = next(found for sentence in paragraph if (found := _named(sentence, self.names)))
                return first == self.labels and len(named) <= 3
        return False


@dataclass(frozen=True)
class YesOrNo:
    is_so: bool

    def is_told_by(self, answer: str, question: str) -> bool:
        sentences = [sentence for paragraph in _prose(answer) for sentence in paragraph]
        if not sentences:
            return False
        verdict = _verdict(sentences[0])
        is_denied = _NEGATION.search(sentences[0]) or re.search(r"\b(are|were|is|was) (0|zero)\b(?!\.\d)", sentences[0])
        return self.is_so == (not is_denied if verdict is None else verdict)


@dataclass(frozen=True)
class Comparison:
    values: tuple[float, float]
    sides: list[list[str]]

    def is_told_by(self, answer: str, question: str) -> bool:
        """By its yes or no, and by its direction; with neither, by both figures in the order of their sides."""
        paragraph = next(iter(_prose(answer)), [""])
        truth = 1 if self.values[0] > self.values[1] else -1
        names = {str(n): side for n, side in enumerate(self.sides)}
        checks = []
        if (verdict := _verdict(paragraph[0])) is not None:
            checks.append(verdict == (truth == _direction(question)))
        for clause in _clauses(paragraph):
            named = _named(clause, names, by_key=False)
            # A side after "than" is not the subject, and a negation may belong to a side's name ("did not smoke").
            subject = _named(re.split(r"\bthan\b|\bcompared\b", clause)[0], names, by_key=False)
            if _direction(clause) and subject and not (checks and (len(named) < 2 or _NEGATION.search(clause))):
                said = _direction(clause) * (1 if subject[0] == "0" else -1)
                checks.append(truth == (-said if _NEGATION.search(clause) else said))
                break
        if checks:
            return all(checks)
        text = " ".join(paragraph)
        shown = [str(n) for figure in figures_in(text) for n in (0, 1) if figure.shows(self.values[n])]
        return len(shown) == 2 and shown == _named(text, names, by_key=False)


Truth = Number | Labels | YesOrNo | Comparison


def _plain(answer: str) -> str:
    return re.sub(r"\*\*|(?<!`)`(?!`)|\\(?=\W)", "", answer).replace("\u2019", "'")


def declines(answer: str) -> bool:
    """It begins by saying that it has no answer, whatever values it goes on to list."""
    return bool(_NO_ANSWER.search(re.split(r"(?<=[.!?])\s", _plain(answer).strip())[0]))


def _prose(answer: str) -> list[list[str]]:
    """The statements of each paragraph, without headings, warnings, tables and long lists."""
    text = "" if declines(answer) else re.sub(r"(?m)^(#+|⚠) .*", "", _TABLE.sub("", _plain(answer)))
    paragraphs = (paragraph.strip() for paragraph in re.split(r"\n\s*\n", text))
    split = (re.split(r"(?<=[.!?])(?<!vs\.)\s+|\n", paragraph) for paragraph in paragraphs)
    statements = ([sentence for sentence in sentences if sentence and sentence[-1] != "?"] for sentences in split)
    return list(filter(None, statements))


def _clauses(sentences: list[str]) -> Iterator[str]:
    for sentence in sentences:
        yield from re.split(r";|, (?:so|but|and|while|whereas)\b| while ", sentence)


def _verdict(sentence: str) -> bool | None:
    found = re.match(r"\W*(?:the answer is:? )?(?:(yes|true)|no|not really|false) ?(?:[^\w ]|$)", sentence, re.I)
    return bool(found[1]) if found else None


def _direction(text: str) -> int:
    """Of its first word that compares: 1 for more, -1 for less, 0 if there is none."""
    found = [(word.start(), sign) for sign, words in ((1, _UP), (-1, _DOWN)) if (word := words.search(text))]
    return min(found)[1] if found else 0


def _named(text: str, names: dict[str, list[str]], by_key: bool = True) -> list[str]:
    """The labels that the text names, in its order."""
    spellings = [(name, label) for label, others in names.items() for name in [label] * by_key + others]
    spellings.sort(key=lambda spelling: -len(spelling[0]))
    patterns = []
    for name, _ in spellings:
        pattern = "[-_ ]+".join(map(re.escape, re.split(r"[-_ ]+", name.strip())))
        is_code = len(name) <= 3 and not name.islower()  # OR, May and Sun are words too.
        patterns.append(f"({pattern})" if is_code else f"((?i:{pattern}s?))")
    found = re.finditer(rf"(?<!\w)(?<!\d[.,])(?:{'|'.join(patterns)})(?!\w|[.,]\d)", text)
    return list(dict.fromkeys(spellings[(match.lastindex or 0) - 1][1] for match in found))
