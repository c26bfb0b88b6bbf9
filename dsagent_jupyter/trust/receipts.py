"""Receipts for figures that a model typed as digits, where it should have used fields.

One is backed if an output holds it under a label that agrees with its sentence, or if it is too precise to match by
chance. A label that its sentence contradicts never backs it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ..domain.answering.receipt import Receipt
from .figures import Figure, figures_in, numbers_in
from .labels import Agreement, Words, agreement, stems, words_around
from .printed import Block, Printed, printed_numbers
from .typed_numbers import typed_numbers

CHANCE = 0.02
"""A figure that no label vouches for must be this unlikely to match a number near it by luck."""
NEAR = 0.3
FEW = 4
"""So few numbers in a block were picked out to be shown."""
LONGEST_OUTPUT = 100_000
_SAYS_NEGATIVE = re.compile(
    r"(?i)\b(?:fell|fall\w*|drop\w*|declin\w*|decreas\w*|reduc\w*|lowers?|lowered|los[est]\w*|down|shr[aiu]nk\w*|cuts?"
    r"|takes? off|subtract\w*|negative\w*|minus|deficit|shortfall|dip\w*|slip\w*|contracted|costs?)\b"
    r"(?:(?!\b(?:grew|rose|up|but|while|and)\b)[^.\n]){0,45}\0"
    r"|\0[\s*€]*(?:\w+\s+){0,2}(?:lower|less|fewer|below|under|drop|decline|decrease|reduction|loss|fall|behind|short|down"
    r"|off|smaller|cheaper|earlier|slower|faster|lighter|colder|cooler|worse"
    r"|billiger|günstiger|weniger|niedriger|de moins|menos)\b"
    r"|\0[^.。\n]{0,4}(?:下落|低い|減少)|(?:perd\w+|baiss\w+|sank|sink\w+|baja\w*|下降|减少|降低)[^.\n]{0,12}\0"
)
_IS_A_RESULT = re.compile(r"(?i)\b(?:is|was|are|were|reached|equals)[\s*]*\0")
_NAMES_A_SETTING = re.compile(r"(?i)threshold|cut-?off|limit|seed|split|window|size|alpha|level|rate of|set\b|used")
_SCALE_HINTS = {
    1e3: r"(?i)thousand|_k\b|1e3|1_?000\b",
    1e6: r"(?i)million|_mn?\b|1e6|1_?000_?000\b",
    1e9: r"(?i)billion|_bn?\b|1e9",
}


@dataclass(frozen=True)
class Evidence:
    output: str
    code: str = ""
    cell: str = ""

    @cached_property
    def _literals(self) -> tuple[set[float], set[float], list[str]]:
        return typed_numbers(self.code)

    @property
    def parameters(self) -> set[float]:
        """Numbers that the code works with, such as a threshold. Naming one claims nothing."""
        return self._literals[1]

    @cached_property
    def computed(self) -> list[Printed]:
        typed, _, phrases = self._literals
        text = self.output[:LONGEST_OUTPUT]
        for phrase in phrases:
            if phrase not in text:
                typed = typed | {abs(number.value) for number in numbers_in(phrase)}
            text = text.replace(phrase, re.sub(r"\d", "_", phrase))
        return [number for number in printed_numbers(text) if abs(number.value) not in typed]


def check(answer: str, asked: str, evidence: Sequence[Evidence], fields: Sequence[Receipt] = ()) -> tuple[Receipt, ...]:
    """`asked` is all that the user has written. Later evidence is preferred. `fields` have their receipts already."""
    given = {abs(value) for number in numbers_in(asked) for value in _readings(number)}
    parameters = {value for source in evidence for value in source.parameters}
    figures, receipts = list(figures_in(without_fields(answer, fields))), []
    for position, figure in enumerate(figures):
        readings = {abs(value) for value in _readings(figure)}
        around = _surroundings(answer, figure)
        is_result = _IS_A_RESULT.search(around) and not _NAMES_A_SETTING.search(around.partition("\0")[0])
        search = _Search(
            figure, words_around(answer, figures, position, asked), asked, bool(_SAYS_NEGATIVE.search(around))
        )
        if found := _quoted(answer, figure, evidence) or search.best(evidence):
            receipts.append(Receipt(figure.text, figure.start, figure.end, True, *found))
        elif not readings & (given if is_result else given | parameters):
            receipts.append(Receipt(figure.text, figure.start, figure.end, False))
    return tuple(receipts)


def without_fields(answer: str, fields: Sequence[Receipt]) -> str:
    for field in fields:
        answer = answer[: field.start] + "_" * (field.end - field.start) + answer[field.end :]
    return answer


def _quoted(answer: str, figure: Figure, evidence: Sequence[Evidence]) -> tuple[str, str] | None:
    """A whole row of an output, copied as it is, brings its labels along."""
    line = answer[answer.rfind("\n", 0, figure.start) + 1 :].partition("\n")[0].strip()
    sources = reversed(evidence) if "  " in line else ()
    return next(((s.cell, figure.text) for s in sources if line in s.output and line not in s.code), None)


@dataclass
class _Search:
    figure: Figure
    words: Words
    asked: str
    says_negative: bool

    def __post_init__(self) -> None:
        self._agreements: dict[tuple[Block, bool, str, str], Agreement] = {}

    def best(self, evidence: Sequence[Evidence]) -> tuple[str, str] | None:
        figure = self.figure
        reach = max(NEAR * abs(figure.value), 2 * figure.margin)
        near = [
            (source, number, value)
            for source in reversed(evidence)
            for number in source.computed
            for value in self._values(source, number)
            if abs(value - figure.value) <= reach or _fits(figure, value, number.token)
        ]
        matches = [(source, number) for source, number, value in near if _fits(figure, value, number.token)]
        is_disputed = any(self._standing(number)[0] is Agreement.CONTRADICTS for _, number in matches)
        for source, number in matches:
            if number.is_label and self._names_that_row(number):
                return source.cell, number.token
        matches = [(source, number) for source, number in matches if not number.is_label]
        for source, number in sorted(matches, key=lambda match: self._standing(match[1]), reverse=True):
            standing = self._standing(number)
            if standing[0] is Agreement.CONTRADICTS:
                break
            if (
                standing[0] >= Agreement.IMPLIED
                and standing[1] is Agreement.NAMED
                and (standing[0] is Agreement.NAMED or figure.margin < abs(figure.value) / 20)
                and self._is_latest(source, number, evidence)
            ):
                return source.cell, number.token
            # An unlabelled number was picked out to be shown, and competes only with others that were.
            is_picked = _is_picked(number)
            if is_disputed and len(number.block.rows) > 1 and number.row and standing[1] <= Agreement.SILENT:
                break
            rivals = {
                round(value / figure.margin / 2)
                for _, other, value in near
                if self._standing(other) >= standing and (_is_picked(other) or not is_picked) and not other.is_label
            }
            is_favoured = standing[0] >= Agreement.SILENT and (is_picked or standing[1] >= Agreement.IMPLIED)
            is_favoured = is_favoured and (is_picked or self._is_latest(source, number, evidence))
            luck = (len(rivals) - FEW * is_favoured) * figure.margin / reach
            if luck <= CHANCE or (figure.bound < 0 and abs(figure.value) <= 0.1):
                return source.cell, number.token
        return None

    def _names_that_row(self, number: Printed) -> bool:
        title = stems(number.block.title)
        is_its_kind = number.row != number.token or title & stems(self.words.setting)
        return number.value == self.figure.value and "%" not in self.figure.text and bool(is_its_kind)

    def _values(self, source: Evidence, number: Printed) -> list[float]:
        """The number in the figure's unit."""
        figure, value = self.figure, number.value
        hints = _SCALE_HINTS.get(figure.scale)
        values = [value / figure.scale]
        if (
            hints
            and abs(value - figure.value) <= figure.margin
            and re.search(hints, f"{self.asked} {source.code} {source.output}")
        ):
            values.append(value)
        if figure.is_percent and not number.token.endswith("%") and "." in number.token:
            values.append(value * 100)
        elif number.token.endswith("%") and not figure.is_percent:
            values.append(value / 100)
        return [-v for v in values] if self.says_negative and not figure.is_signed and value < 0 else values

    def _standing(self, number: Printed) -> tuple[Agreement, Agreement]:
        """Of its row's and its column's labels, the one that agrees less and the one that agrees more."""
        sides = [self._agreement(number, True)] * bool(number.row) + [self._agreement(number, False)] * bool(
            number.column
        )
        return (min(sides), max(sides)) if sides else (Agreement.SILENT, Agreement.SILENT)

    def _agreement(self, number: Printed, of_row: bool) -> Agreement:
        own, other = (number.row, number.column) if of_row else (number.column, number.row)
        if (key := (number.block, of_row, own, other)) not in self._agreements:
            labels = number.block.rows if of_row else number.block.columns
            self._agreements[key] = agreement(own, labels, other, self.words)
        return self._agreements[key]

    def _is_latest(self, source: Evidence, number: Printed, evidence: Sequence[Evidence]) -> bool:
        """Where several outputs have the same labels, those vouch for the one whose code fits best, or the last."""
        said = stems(self.words.sentence)
        alike = [
            other
            for other in evidence
            if any(
                (n.row, n.column, n.block.title) == (number.row, number.column, number.block.title)
                for n in other.computed
            )
        ]
        return max(reversed(alike), key=lambda other: len(stems(other.code) & said)) is source


def _is_picked(number: Printed) -> bool:
    return not number.column and (not number.row or len(number.block.rows) <= FEW)


def _readings(figure: Figure) -> set[float]:
    return {figure.value * figure.scale, *([round(figure.value / 100, 10)] if figure.is_percent else [])}


def _surroundings(text: str, figure: Figure) -> str:
    """Its part of the sentence, with NUL in its place."""
    before = re.split(r"[.!?]\s|\n", text[max(0, figure.start - 60) : figure.start])[-1]
    return f"{before}\0{text[figure.end : figure.end + 40]}"


def _fits(figure: Figure, value: float, printed: str) -> bool:
    if figure.bound < 0 and 0 < figure.value <= 0.1 and not figure.is_percent:  # "p < 0.001"
        return 0 <= value < figure.value and not printed.isdigit()
    if figure.bound and 0 <= (value - figure.value) * figure.bound <= abs(figure.value) * 0.1:
        return True
    same_sign = (value < 0) == (figure.value < 0) or figure.value == 0
    return same_sign and abs(value - figure.value) <= figure.margin * (1 + 1e-9)
