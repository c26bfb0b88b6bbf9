"""Finds the tables in an output, by their bars or by how their lines are aligned."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, takewhile, zip_longest

NUMBER = re.compile(
    r"(?:(?<![A-Za-z\d_.])-[$€£]?)?(?<![A-Za-z\d_.])"
    r"(?:(?<!,)\d{1,3}(?:,\d{3})+(?!,?\d)(?:\.\d+)?|(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?)%?"
)
VALUE = re.compile(rf"[+$€£]?{NUMBER.pattern}|NaN|nan|null|<NA>|None|-?inf")
_RULE = re.compile(r"[\s\-=+|:.…─━│┆┌┐└┘┬┴├┼┤╞╡╪═]*")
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
        yield columns or lines[at]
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
    for line in (lines[n] for n in range(at, len(lines))):
        has_values = any(map(VALUE.fullmatch, line.split()))
        fits = width in (len(line), len(line.rstrip())) and bool(heads or "  " in line) and not re.search(r"\w: |\w=|dtype", line)
        is_short = len(line.rstrip()) < width - 1 and line[0] != " " and not has_values
        if is_short and not names and heads + body and (fits or not body) and not _has_decimals(body[:3]) and not body[2:]:
            heads, body, names = heads + body, [], line
        elif fits and not body and not names and _is_head(line, has_values, bool(heads)):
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


def _is_head(line: str, has_values: bool, is_second: bool) -> bool:
    is_indented = line.startswith("  ") and not is_second and not _has_decimals([line])
    return not has_values or is_indented or bool(re.search(r"25% +50%", line))


def _columns(heads: list[str], names: str, body: list[str]) -> list[Column]:
    """A column ends where every line has a gap."""
    filled = "".join("x" if "".join(place).strip() else " " for place in zip_longest(*body, fillvalue=" "))
    ends = [field.end() for field in re.finditer("x+", filled)]
    if heads:  # A gap inside a column's name, or under no name, parts only the words of a cell.
        head = heads[-1].ljust(len(filled) + 1)
        first = next(n for n, end in enumerate(ends) if end == ends[-1] or _is_headed(head, names, end))
        ends[first:-1] = [end for end in ends[first:-1] if _is_headed(head, names, end) or _has_measures(body, end)]
    else:
        first = max(1, next(n for n, end in enumerate(ends) if end == ends[-1] or _has_measures(body, end)))
    spans = list(zip([0, *ends], ends, strict=False))
    levels = [_carried([_heading(head, start, end) for start, end in spans[first:]]) for head in heads]
    columns = []
    for n, (start, end) in enumerate(spans):
        cells = [line[start:end].strip() for line in body]
        if n < first:
            name = re.match(r" *(\S*)", names[start:])
            columns.append(Column((name[1] if name else "",), _carried(cells), True))
        else:
            columns.append(Column(tuple(level[n - first] for level in levels), cells))
    return columns


def _is_headed(head: str, names: str, end: int) -> bool:
    """What starts at the left edge above an index names the columns, and is no column."""
    is_corner = head[0] != " " and " " not in head[:end] and bool(names)
    return head[end - 1] != " " and head[end] == " " and not is_corner and end > len(names.rstrip())


def _has_measures(body: list[str], end: int) -> bool:
    cells = [line[:end].rpartition(" ")[2] for line in body]
    return all(map(VALUE.fullmatch, cells)) and any("." in cell for cell in cells)


def _heading(head: str, start: int, end: int) -> str:
    return re.split(r"\s{2,}", head[start:end].strip())[-1]


def _carried(cells: list[str]) -> list[str]:
    """An outer label is printed only where it changes."""
    return list(accumulate(cells, lambda above, cell: cell or above))
