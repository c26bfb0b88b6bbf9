"""Matches each figure in an answer to the output that computed it."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..domain.receipt import Receipt
from .figures import Figure, figures_in, numbers_in

_PRINTED = re.compile(r"(?:(?<![\w.])-[$€£]?)?(?<![\w.])(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?%?")
_GROUPED = re.compile(r"(?:(?<![\w.])-[$€£]?)?(?<![\w.,])\d{1,3}(?:,\d{3})+(?!,?\d)(?:\.\d+)?")
# Under an index's name, the numbers that open the rows are values of the data.
_ROW_NUMBERS = re.compile(r"^(?P<named>[^\W\d]\w* *(?:\n\d+ {2,}\S.*)+)|^\d{1,2}(?= {2,}\S)", re.MULTILINE)
_NOT_RESULTS = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d)?)?|^\d\d%(?= {2,})", re.MULTILINE)
_SAYS_NEGATIVE = re.compile(
    r"(?i)\b(?:fell|fall\w*|drop\w*|declin\w*|decreas\w*|reduc\w*|lowers?|lowered|los[est]\w*|down|shr[aiu]nk\w*|cuts?"
    r"|negative\w*|minus|deficit|shortfall|dip\w*|slip\w*|contracted)\b(?:(?!\b(?:grew|rose|up|but|while|and)\b)[^.\n]){0,45}\0"
    r"|\0[\s*]*(?:\w+\s+){0,2}(?:lower|less|fewer|below|under|drop|decline|decrease|reduction|loss|fall|behind|short|down"
    r"|smaller|cheaper|earlier|slower|faster|lighter|colder|cooler|worse)\b"
)
_IS_A_RESULT = re.compile(r"(?i)\b(?:is|was|are|were|reached|equals)[\s*]*\0")
_NAMES_A_SETTING = re.compile(r"(?i)threshold|cut-?off|limit|seed|split|window|size|alpha|level|rate of|set\b|used")
_SCALE_HINTS = {
    1e3: r"(?i)thousand|_k\b|1e3|1_?000\b",
    1e6: r"(?i)million|_mn?\b|1e6|1_?000_?000\b",
    1e9: r"(?i)billion|_bn?\b|1e9",
}
_SHOWS = {"print", "display", "Markdown", "HTML", "str", "format", "round", "float", "int", "dict", "dumps", "pprint"}


@dataclass(frozen=True)
class Evidence:
    output: str
    code: str = ""
    cell: str = ""

    @cached_property
    def _literals(self) -> tuple[set[float], set[float], list[str]]:
        return _literals(self.code)

    @property
    def parameters(self) -> set[float]:
        """Numbers that the code works with, such as a threshold. Naming one claims nothing."""
        return self._literals[1]

    @cached_property
    def computed(self) -> list[tuple[float, str]]:
        typed, _, phrases = self._literals
        text = _NOT_RESULTS.sub("", _ROW_NUMBERS.sub(r"\g<named>", self.output))
        for phrase in phrases:
            if phrase not in text:
                typed = typed | {abs(number.value) for number in numbers_in(phrase)}
            text = text.replace(phrase, " ")
        tokens = [*_GROUPED.findall(text), *_PRINTED.findall(_GROUPED.sub(" ", text))]
        values = ((float(re.sub(r"[,%$€£]", "", token)), token) for token in tokens)
        return [(value, token) for value, token in values if abs(value) not in typed]


def check(answer: str, asked: str, evidence: Sequence[Evidence]) -> tuple[Receipt, ...]:
    """`asked` is all that the user has written. Later evidence is preferred."""
    given = {abs(value) for number in numbers_in(asked) for value in _readings(number)}
    parameters = {value for source in evidence for value in source.parameters}
    receipts = []
    for figure in figures_in(answer):
        readings = {abs(value) for value in _readings(figure)}
        around = _surroundings(answer, figure)
        says_negative = bool(_SAYS_NEGATIVE.search(around))
        is_result = _IS_A_RESULT.search(around) and not _NAMES_A_SETTING.search(around.partition("\0")[0])
        if found := _best_match(figure, evidence, asked, says_negative):
            receipts.append(Receipt(figure.text, figure.start, figure.end, True, *found))
        elif not readings & (given if is_result else given | parameters):
            receipts.append(Receipt(figure.text, figure.start, figure.end, False))
    return tuple(receipts)


def _readings(figure: Figure) -> set[float]:
    return {figure.value * figure.scale, *([round(figure.value / 100, 10)] if figure.is_percent else [])}


def _surroundings(text: str, figure: Figure) -> str:
    """Its part of the sentence, with NUL in its place."""
    before = re.split(r"[.!?]\s|\n", text[max(0, figure.start - 60) : figure.start])[-1]
    return f"{before}\0{text[figure.end : figure.end + 40]}"


def _best_match(
    figure: Figure, evidence: Sequence[Evidence], asked: str, says_negative: bool
) -> tuple[str, str] | None:
    for source in reversed(evidence):
        is_prescaled = figure.scale in _SCALE_HINTS and re.search(
            _SCALE_HINTS[figure.scale], f"{asked} {source.code} {source.output}"
        )
        for value, printed in source.computed:
            candidates = [value / figure.scale, *([value] if is_prescaled else [])]
            if figure.is_percent and not printed.endswith("%") and "." in printed:
                candidates.append(value * 100)
            elif printed.endswith("%") and not figure.is_percent:
                candidates.append(value / 100)
            if says_negative and not figure.is_signed and value < 0:
                candidates = [-candidate for candidate in candidates]
            if any(_fits(figure, candidate, printed) for candidate in candidates):
                return source.cell, printed
    return None


def _fits(figure: Figure, value: float, printed: str) -> bool:
    if figure.bound < 0 and 0 < figure.value <= 0.1 and not figure.is_percent:  # "p < 0.001"
        return 0 <= value < figure.value and not printed.isdigit()
    if figure.bound and 0 <= (value - figure.value) * figure.bound <= abs(figure.value) * 0.1:
        return True
    same_sign = (value < 0) == (figure.value < 0) or figure.value == 0
    return same_sign and abs(value - figure.value) <= figure.margin * (1 + 1e-9)


def _literals(code: str) -> tuple[set[float], set[float], list[str]]:
    """The numbers that the code only shows, those that it computes with, and the phrases with numbers that it shows."""
    try:
        tree = ast.parse(code)
    except (SyntaxError, ValueError):
        return set(), set(), []
    leaves = list(_leaves(tree, False))
    worked_with = {node.id for node, is_used in leaves if isinstance(node, ast.Name) and is_used}
    carried = {
        id(leaf)
        for node in ast.walk(tree)
        if isinstance(node, ast.Assign) and any(getattr(target, "id", None) in worked_with for target in node.targets)
        for leaf in ast.walk(node.value)
    }
    typed: set[float] = set()
    parameters: set[float] = set()
    phrases: list[str] = []
    for node, is_used in leaves:
        if isinstance(node, ast.Constant) and type(node.value) in (int, float, str):
            values = {abs(number.value) for number in numbers_in(str(node.value))}
            if is_used or id(node) in carried:
                parameters |= values
            elif values and isinstance(node.value, str) and re.fullmatch(r"[^{}\n]*[A-Za-z]{2}[^{}\n]*", node.value):
                phrases.append(node.value.strip())
            else:
                typed |= values
    return typed - parameters, parameters, phrases


def _leaves(node: ast.AST, is_used: bool) -> Iterator[tuple[ast.AST, bool]]:
    """Each name and constant, with whether anything is computed from it."""
    if isinstance(node, ast.Name | ast.Constant):
        yield node, is_used
    elif isinstance(node, ast.FormattedValue):
        yield from _leaves(node.value, is_used)
    elif isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] in _SHOWS:
        is_rounding = ast.unparse(node.func).endswith("round")
        for part in [node.func, *node.args[: isinstance(node.func, ast.Name) if is_rounding else None], *node.keywords]:
            yield from _leaves(part, is_used)
    else:
        joins_text = isinstance(node, ast.BinOp) and isinstance(getattr(node.left, "value", None), str)
        computes = isinstance(
            node, ast.Call | ast.Compare | ast.BinOp | ast.Subscript | ast.comprehension | ast.arguments
        )
        for child in ast.iter_child_nodes(node):
            is_source = isinstance(node, ast.For) and child is node.iter
            yield from _leaves(child, is_used or is_source or (computes and not joins_text))
