"""Keeps a small model's answer to what the output says. Left alone it drops signs, invents figures and swaps labels."""

import json
import re

from ...domain.text import fenced

MOST_DECIMALS = 8
CURRENCIES = "$€£¥"
_NUMBER = re.compile(r"(?:(?<![\w.])-)?\d+(?:\.\d+)?(?:e[-+]?\d+)?")
_ROW = re.compile(rf"^(?P<label>[^\W\d].*?):? +(?P<value>{_NUMBER.pattern})$", re.MULTILINE)


def grammar(shown: str) -> str:
    """One line of text whose numbers and currencies are those in `shown`, or roundings of them."""
    allowed = sorted({form for number in _NUMBER.findall(shown) for form in _short_forms(number)})
    word = f"[^0-9`\\n{''.join(sign for sign in CURRENCIES if sign not in shown)}]+"
    if not allowed:
        return f"root ::= {word}"
    choices = " | ".join(json.dumps(number) for number in allowed)
    return f"root ::= word? (number word)* number?\nword ::= {word}\nnumber ::= {choices}"


def is_table(output: str) -> bool:
    """Of several rows that have no single label each, so that no sentence about them can be checked."""
    rows = [line for line in output.splitlines() if _NUMBER.search(line) and "  " in line]
    return len(rows) > max(1, len(_labelled(rows)))


def agrees(answer: str, question: str, output: str) -> bool:
    stated = _NUMBER.findall(answer)
    shown = {form for number in _NUMBER.findall(output) for form in _forms(number)}
    if not set(stated) <= shown | set(_NUMBER.findall(question)):
        return False
    rows = [(row["label"].strip(), _forms(row["value"])) for row in _ROW.finditer(output)]
    if len(rows) > 1:
        return _labels_match(answer, stated, rows)
    # A figure was computed, so an answer without one has passed it over.
    return bool(shown & set(stated)) or not _NUMBER.fullmatch(output.strip())


def as_answer(output: str) -> str:
    """The output itself: as a list if it is labelled figures, so that each gets its receipt."""
    lines = [line for line in output.splitlines() if "dtype: " not in line]
    if len(lines) > 2 and lines[0].isidentifier():  # Groups that are numbers need their column's name.
        lines[1:] = [f"{lines[0]} {line}" if _NUMBER.match(line) else line for line in lines[1:]]
    rows = [f"- {label}: {value}" for label, value in _labelled(lines)]
    is_headed = bool(lines) and not _NUMBER.search(lines[0])
    return "\n".join(rows) if len(rows) == len(lines) - is_headed > 1 else fenced(without_row_numbers(output), "text")


def without_row_numbers(output: str) -> str:
    """They are no figures of the data, so they would be marked unverified."""
    header, *rows = output.splitlines() or [""]
    numbers = [re.match(r"\d+(?=  )", row) for row in rows]
    if not (rows and header.startswith("  ") and all(numbers)):
        return output
    width = max(number.end() for number in numbers if number)
    return output if header[:width].strip() else "\n".join(line[width:] for line in [header, *rows])


def _labelled(lines: list[str]) -> list[tuple[str, str]]:
    """The label and figure of each line that has just one of both."""
    rows = [(row["label"].strip(), row["value"]) for line in lines if (row := _ROW.fullmatch(line))]
    return [(label, value) for label, value in rows if "  " not in label]


def _labels_match(answer: str, stated: list[str], rows: list[tuple[str, set[str]]]) -> bool:
    """The rows that the answer names must be those whose figures it gives, in the same order."""
    places = [(re.search(rf"(?<!\w){re.escape(label)}(?!\w)", answer, re.I), forms) for label, forms in rows]
    named = [forms for _, forms in sorted(((m.start(), forms) for m, forms in places if m), key=lambda row: row[0])]
    figures = [number for number in stated if any(number in forms for _, forms in rows)]
    return (
        bool(named) and len(named) == len(figures) and all(f in forms for f, forms in zip(figures, named, strict=True))
    )


def _short_forms(number: str) -> set[str]:
    return {form for form in _forms(number) if len(form.partition(".")[2]) <= MOST_DECIMALS} or {number}


def _forms(number: str) -> set[str]:
    if "e" in number or "." not in number:
        return {number}
    places = len(number.partition(".")[2])
    roundings = {f"{float(number):.{digits}f}" for digits in range(2, min(places, 5))}
    return {number, number.removesuffix(".0"), *(rounded for rounded in roundings if float(rounded))}
