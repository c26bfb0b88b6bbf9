"""Finds the tables in an output, by their bars or by how their lines are aligned."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile, zip_longest

from .glossary import MONTHS

NUMBER = re.compile(
    r"(?:(?<![A-Za-z\d_.])-[$€£]?)?(?<![A-Za-z\d_.])"
    r"(?:(?<!,)\d{1,3}(?:,\d{3})+(?!,?\d)(?:\.\d+)?|(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?)%?"
)
VALUE = re.compile(rf"[+$€£]?{NUMBER.pattern}|NaN|nan|null|<NA>|None|-?inf")
_RULE = re.compile(r"[\s\-=+|:.…─━│┆┌┐└┘┬┴├┼┤╞╡╪═]*")
_YES, _NO = ("1", "1.0", "true", "yes", "ja", "oui", "sí"), ("0", "0.0", "false", "no", "nein", "non")
_BARS = re.compile("[|│┆]")
_TYPE = re.compile(r"|[iuf]\d+|str|bool|cat|enum|date.*|u?int\d+|double|float|varchar|boolean|decimal.*|timestamp.*")


@dataclass(frozen=True)
class Column:
    heads: tuple[str, ...]
    cells: list[str]
    is_index: bool = False


def parts(output: str) -> Iterator[str | list[Column]]:
    """Its tables, and the lines between them."""
    lines = [line.removesuffix("  \\") for line in output.expandtabs().split("\n") if not _RULE.fullmatch(line)]
    at = 0
    while at < len(lines):
        length, columns = _barred(lines, at) if _BARS.match(lines[at].lstrip()) else _aligned(lines, at)
        is_table = (
            any(any(column.heads) and not column.is_index for column in columns)
            or [c.is_index for c in columns].count(False) == 1
        )
        yield from [columns] if is_table else lines[at : at + length if columns else at + 1]
        at += length if columns else 1


def _barred(lines: list[str], at: int) -> tuple[int, list[Column]]:
    split = ([cell.strip() for cell in _BARS.split(lines[n].strip())[1:-1]] for n in range(at, len(lines)))
    head = next(split)
    rows = list(takewhile(lambda row: head and len(row) == len(head), split))
    body = [row for row in rows if not all(map(_TYPE.fullmatch, row))]
    columns = [Column((name,), [row[n] for row in body], not name) for n, name in enumerate(head)]
    return len(rows) + 1, columns if body else []


def _aligned(lines: list[str], at: int) -> tuple[int, list[Column]]:
    """pandas and its like end each line of a table in one place, but for the line that names the index."""
    width, names = len(lines[at]), ""
    heads: list[str] = []
    body: list[str] = []
    is_indented = lines[at].startswith("  ") and not (
        _has_decimals(lines[at : at + 1]) and _has_no_index(lines, at + 1)
    )
    for line in (lines[n] for n in range(at, len(lines))):
        has_values = any(map(VALUE.fullmatch, line.split()))
        fits = (
            width in (len(line), len(line.rstrip()))
            and bool(heads or "  " in line)
            and not re.search(r"[\w'\"]: |\w=|dtype", line)
        )
        is_short = len(line.rstrip()) < width - 1 and line[0] != " " and not has_values
        if (
            is_short
            and not names
            and heads + body
            and (fits or not body)
            and not _has_decimals(body[:3])
            and not body[2:]
        ):
            heads, body, names = heads + body, [], line
        elif fits and not body and not names and _is_head(line, has_values, is_indented and not heads):
            heads.append(line)
        elif fits and has_values:
            body.append(line)
        else:
            break
        if len(heads) > 3:
            break
    length = len(heads) + bool(names) + len(body)
    return length, _columns(heads, names, body) if body and length > 1 else []


def _has_decimals(lines: list[str]) -> bool:
    return any(re.search(r"(?<!\S)-?\d+\.\d\d+(?!\S)", line) for line in lines)


def _has_no_index(lines: list[str], at: int) -> bool:
    return not re.match(r"[^\s\d-]", "".join(lines[at : at + 1]))


def _is_head(line: str, has_values: bool, is_indented: bool) -> bool:
    return not has_values or is_indented or bool(re.search(r"25% +50%", line))


def _columns(heads: list[str], names: str, body: list[str]) -> list[Column]:
    """A column ends where every line has a gap, unless that is only the space between two words of a label."""
    filled = "".join("x" if "".join(place).strip() else " " for place in zip_longest(*body, fillvalue=" "))
    fields = [field.span() for field in re.finditer("x+", filled)]
    cells = [[line[start:end] for line in body] for start, end in fields]
    is_values = [all(VALUE.fullmatch(cell.strip() or "0") for cell in field) for field in cells]
    head = heads[-1].ljust(len(filled) + 1) if heads else ""
    corner = head.partition("  ")[0] if names else ""  # It names the columns, and is none of them.
    spans: list[tuple[int, int]] = []
    first = -1
    for n, (_, end) in enumerate(fields):
        is_last = n == len(fields) - 1
        is_headed = end > max(len(corner), len(names.rstrip())) and re.match(r"\S ", head[end - 1 :])
        is_measure = is_values[n] and "." in "".join(cells[n])
        if first < 0 and (is_last or is_headed or (is_measure and n and not heads)):
            first = len(spans)
        is_wide = is_last or fields[n + 1][0] > end + 1 or re.match(r" \S", names[end:])
        if is_wide or is_headed or is_measure or is_values[n + 1]:
            spans.append((spans[-1][1] if spans else 0, end))
    levels = [_carried([_heading(head, start, end) for start, end in spans[first:]]) for head in heads]
    levels[-1:] = [said_in_full(level, corner) for level in levels[-1:]]
    starts = [next(start for start, _ in fields if start >= a) for a, _ in spans[:first]]
    index = [
        Column((names[start:following].strip(),), _carried([line[a:b].strip() for line in body]), True)
        for (a, b), start, following in zip(spans[:first], starts, [*starts[1:], None], strict=False)
    ]
    return index + [
        Column(tuple(level[n] for level in levels), [line[a:b].strip() for line in body])
        for n, (a, b) in enumerate(spans[first:])
    ]


def said_in_full(labels: list[str], name: str) -> list[str]:
    """Under "churned", 1 and 0 are "churned" and "non churned"."""
    if name.lower() == "month" and all(label.isdigit() and 0 < int(label) < 13 for label in labels):
        return [f"{label} {MONTHS[int(label) - 1]}" for label in labels]
    if {"0.5", "0.50"} & {*labels} and all(re.fullmatch(r"0\.\d\d?", label) for label in labels):  # As quantiles.
        return [f"{label} p{float(label) * 100:.0f}" for label in labels]
    if not name or not {label.lower() for label in labels} <= {*_YES, *_NO, "all"}:
        return labels
    return [name if label.lower() in _YES else f"non {name}" if label.lower() in _NO else label for label in labels]


def _heading(head: str, start: int, end: int) -> str:
    return re.split(r"\s{2,}", head[start:end].strip())[-1]


def _carried(cells: list[str]) -> list[str]:
    """An outer label is printed only where it changes."""
    above = ""
    return [above := cell or above for cell in cells]
