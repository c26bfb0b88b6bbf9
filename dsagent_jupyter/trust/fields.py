"""Fields: the places in an answer that the kernel fills in, such as `{{rate:.1%}}`."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..analysis.syntax import names_in
from ..domain.answering.markdown import literal_spans
from ..domain.answering.receipt import Filled, Receipt

FUNCTIONS = ("len", "round", "abs", "min", "max", "sum", "int", "float")
PENDING = "…"
_FIELD = re.compile(r"\{\{(?!\{)([^\n]{1,400}?)\}\}")
_ADDRESS_BEFORE = re.compile(r"(?:://|www\.|\]\(\s*|\]:\s*|mailto:)[^\s)]*$")
_PARTS = (ast.Name, ast.Constant, ast.Attribute, ast.Subscript, ast.Slice, ast.Tuple, ast.List, ast.Call, ast.Load)
_ARITHMETIC = (ast.BinOp, ast.UnaryOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow)
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')


@dataclass(frozen=True)
class Field:
    start: int
    end: int
    text: str
    """What stands between the braces."""
    expression: str = ""
    spec: str = ""
    fault: str = ""


def fields_in(answer: str, is_json: bool = False) -> list[Field]:
    """Doubled braces in code and formulas are text."""
    if "{{" not in answer:
        return []
    if is_json:
        return [_field(found, found[1].replace('\\"', '"')) for found in _FIELD.finditer(answer)]
    # As figures, so that the dollars of two prices do not make a formula.
    literal = literal_spans(_FIELD.sub(lambda found: "0" * len(found[0]), answer))
    return [
        _field(found, found[1], bool(_ADDRESS_BEFORE.search(answer[max(0, found.start() - 500) : found.start()])))
        for found in _FIELD.finditer(answer)
        if not any(start <= found.start() < end for start, end in literal)
    ]


def masked(answer: str, is_json: bool = False) -> str:
    """For people, until the kernel has filled it in."""
    for field in reversed(fields_in(answer, is_json)):
        answer = answer[: field.start] + PENDING + answer[field.end :]
    return answer


def filled_in(answer: str, fields: Sequence[Field], values: Sequence[Filled]) -> tuple[str, list[Receipt]]:
    """The text, and a receipt for each figure that the kernel computed."""
    text, receipts, position = "", [], 0
    for field, value in zip(fields, values, strict=True):
        text += answer[position : field.start]
        start, position = len(text), field.end
        text += PENDING if value.error else value.text
        if not (value.error or value.is_typed):
            origin = field.expression, field.spec, value.whole, value.shape
            receipts.append(Receipt(value.text, start, len(text), True, value.cell, "", *origin))
    return text + answer[position:], receipts


def filled_json(answer: str, fields: Sequence[Field], values: Sequence[Filled]) -> Iterator[str]:
    """The readings to try: a string that is one field stands for its value, or else for its text."""
    without_fields = _FIELD.sub(lambda found: "0" * len(found[0]), answer)
    strings = [found.span() for found in _JSON_STRING.finditer(without_fields)]
    for unquotes in (True, False):
        text = answer
        for field, value in reversed(list(zip(fields, values, strict=True))):
            start, end = next(((a, b) for a, b in strings if a < field.start < b), (field.start, field.end))
            is_key = without_fields[end:].lstrip().startswith(":")
            if start == field.start or (unquotes and not is_key and end - start == field.end - field.start + 2):
                text = text[:start] + value.json + text[end:]
            else:
                text = text[: field.start] + json.dumps(value.text, ensure_ascii=False)[1:-1] + text[field.end :]
        yield text


class StreamMask:
    """Takes fields out of a reply as it streams. What it has let through is never taken back."""

    def __init__(self) -> None:
        self._held = ""
        self._in_code = False

    def feed(self, piece: str) -> str:
        text, shown = self._held + piece, ""
        while found := re.search(r"`+|\{\{(?!\{)|\{$", text):
            shown, text = shown + text[: found.start()], text[found.start() :]
            if found[0] == text:
                break  # It may go on in the next piece.
            length, instead = len(found[0]), found[0]
            if text[0] == "`":
                self._in_code = not self._in_code
            elif not self._in_code and (field := _FIELD.match(text)):
                length, instead = field.end(), PENDING
            elif not self._in_code and "\n" not in text and len(text) < 404:
                break
            shown, text = shown + instead, text[length:]
        else:
            shown, text = shown + text, ""
        self._held = text
        return shown

    def rest(self) -> str:
        held, self._held, self._in_code = self._held, "", False
        return held


def _field(found: re.Match[str], text: str, is_in_address: bool = False) -> Field:
    text = text.strip()
    for cut in [*(n for n, sign in enumerate(text) if sign == ":"), len(text)]:
        try:
            tree = ast.parse(text[:cut].strip().removesuffix("!s"), mode="eval").body
        except (SyntaxError, ValueError, RecursionError):
            continue
        fault = "a field cannot be part of an address" if is_in_address else _fault(tree, text[cut + 1 :])
        return Field(found.start(), found.end(), text, ast.unparse(tree), text[cut + 1 :], fault)
    return Field(found.start(), found.end(), text, fault="it is not a Python expression")


def _fault(tree: ast.expr, spec: str) -> str:
    called = set()
    for node in ast.walk(tree):
        if not isinstance(node, (*_PARTS, *_ARITHMETIC, ast.USub, ast.UAdd)):
            return "it may hold only variables, subscripts, attributes and arithmetic"
        if (getattr(node, "id", "") or getattr(node, "attr", "")).startswith("_"):
            return "no name in it may start with an underscore"
        if isinstance(node, ast.Call):
            if getattr(node.func, "id", "") not in FUNCTIONS:
                return f"it may call only {', '.join(FUNCTIONS)}; compute the rest in a cell"
            called.add(node.func)
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow) and "**" in ast.unparse(node.right):
            return "its power is too large"
    if re.search(r"\d{3}|[{}]", spec):
        return "its format is not a plain one"
    return "" if set(names_in(tree)) - called else "it must read a variable"
