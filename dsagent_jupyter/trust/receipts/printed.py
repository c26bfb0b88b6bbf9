"""The numbers in a cell's output, each with the labels that it stands under."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby

from .tables import NUMBER, VALUE, Column, parts

_NOT_RESULTS = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d)?)?|\b\d\d:\d\d:\d\d\b|np\.\w+\(")
_FOOTER = re.compile(r"(?:Freq: \S+ )?(?:Name: (.*?), )?(?:Length: \d+, )?dtype: \w+")
_PART_OF_A_LABEL = re.compile(r"(?<=[A-Za-z]{2}[@-]|.[A-Z][-^])\d+\b(?!\.\d)|\d+(?=(?:st|nd|rd|th)\b)|\d\d%(?= ?CI)|[\d.]+%?(?=['\"]?:)")
_YES_OR_NO = {"1": True, "1.0": True, "true": True, "yes": True, "0": False, "0.0": False, "false": False, "no": False}


@dataclass(eq=False)
class Block:
    """A table, a series, a dictionary or a run of labelled lines."""

    title: str = ""
    numbers: list["Printed"] = field(default_factory=list)

    @cached_property
    def shape(self) -> tuple[int, int]:
        return len({number.row for number in self.numbers}), len({number.column for number in self.numbers})

    def siblings(self, number: "Printed", level: int) -> list["Printed"]:
        """The numbers whose labels are the same but for that one, itself included."""
        return self._lines[level, number.labels[:level], number.labels[level + 1 :]]

    @cached_property
    def _lines(self) -> dict[tuple[object, ...], list["Printed"]]:
        lines = defaultdict(list)
        for number in self.numbers:
            labels = number.labels
            for level in range(len(labels)):
                lines[level, labels[:level], labels[level + 1 :]].append(number)
        return dict(lines)

    def add(self, token: str, row: tuple[str, ...], column: tuple[str, ...] = (), is_label: bool = False) -> None:
        self.numbers.append(Printed(float(re.sub(r"[,%$€£]", "", token)), token, self, row, column, is_label))


@dataclass(eq=False, slots=True)
class Printed:
    value: float
    token: str
    block: Block
    row: tuple[str, ...]
    column: tuple[str, ...]
    is_label: bool
    """It is part of a row's label, as in "30-64"."""

    @property
    def labels(self) -> tuple[str, ...]:
        return self.row + self.column


def printed_numbers(output: str) -> list[Printed]:
    found = list(parts(output))
    blocks: list[Block] = []
    lines: list[str] = []
    for at, part in enumerate(found):
        if isinstance(part, str):
            lines.append(_FOOTER.sub("", part))
            continue
        above = lines.pop() if lines and not NUMBER.search(lines[-1]) else ""
        footer = _FOOTER.match(below) if found[at + 1 :] and isinstance(below := found[at + 1], str) else None
        blocks += [*_in_lines(lines), *_in_table(part, above, (footer and footer[1]) or "")]
        lines = []
    return [number for block in [*blocks, *_in_lines(lines)] for number in block.numbers]


def _in_table(columns: list[Column], above: str, name: str) -> Iterator[Block]:
    """Its index, its columns of words and a first column of whole numbers label the rows."""
    keys = [c for c in columns if c.is_index or not any(map(VALUE.fullmatch, c.cells)) or _is_key(c, columns)]
    names = [" ".join(key.heads) or above for key in keys]
    labels = [_labels(key, name) for key, name in zip(keys, names, strict=True)]
    labels = [level for level in labels if level] or [[f"#{n}" for n in range(len(columns[0].cells))]]
    table, in_labels = Block(f"{above} {name}"), Block()
    for column in columns:
        if column not in keys or (not column.is_index and _is_key(column, columns)):
            for row, cell in zip(zip(*labels, strict=True), column.cells, strict=True):
                for token in NUMBER.findall(_NOT_RESULTS.sub("", cell)):
                    table.add(token, row, column.heads)
    for key, key_name in zip(keys, names, strict=True):
        for cell in dict.fromkeys(key.cells) if key_name or not _counts_rows(key, key_name) else ():
            for token in NUMBER.findall(_NOT_RESULTS.sub("", cell)):
                in_labels.add(token, (cell, key_name), is_label=True)
    yield from (table, in_labels)


def _is_key(column: Column, columns: list[Column]) -> bool:
    first = next((c for c in columns if not _counts_rows(c, "".join(c.heads))), None)
    return column is first and column is not columns[-1] and all(map(str.isdigit, column.cells))


def _counts_rows(column: Column, name: str) -> bool:
    return column.is_index and not name and all(map(str.isdigit, column.cells))


def _labels(key: Column, name: str) -> list[str]:
    if _counts_rows(key, name):
        return []
    if name and all(cell.lower() in _YES_OR_NO for cell in key.cells):
        return [name if _YES_OR_NO[cell.lower()] else f"not {name}" for cell in key.cells]
    return key.cells


def _in_lines(lines: list[str]) -> Iterator[Block]:
    """Lines that repeat their labels are the rows of a table, and so are the dictionaries in a dictionary."""
    records = (piece for line in lines for piece in re.split(r"(?<=[})]),\s(?=[{(]|\S+: \{)", _NOT_RESULTS.sub(" ", line)))
    read = [pairs for record in records if (pairs := list(_pairs(record)))]
    loose = Block()
    for later, group in groupby(read, lambda pairs: [label for label, _ in pairs[1:]]):
        rows, block = list(group), Block()
        firsts = [pairs[0][0].split() for pairs in rows]
        shared = set(firsts[0]).intersection(*firsts)
        for first, pairs in zip(firsts, rows, strict=True):
            if any(later) and rows[1:]:
                row = " ".join(word for word in first if word not in shared)
                pairs[0] = " ".join(word for word in first if word in shared), pairs[0][1]
                for label, token in pairs:
                    block.add(token, (row or pairs[0][1],), (label,))
            else:
                for label, token in pairs:
                    loose.add(token, (label or pairs[0][0],))
        yield block
    yield loose


def _pairs(line: str) -> Iterator[tuple[str, str]]:
    """A number's label is what stands before it, and after it up to the next comma."""
    found = list(NUMBER.finditer(_PART_OF_A_LABEL.sub(lambda part: "_" * len(part[0]), line)))
    gaps = [line[a:b] for a, b in zip([0, *(f.end() for f in found)], [*(f.start() for f in found), None], strict=True)]
    is_label_last = not re.search(r"[^\W\d]", gaps[0])
    before = gaps[0]
    for number, gap in zip(found, gaps[1:], strict=True):
        after, *rest = re.split(r"[,;|(]", gap, maxsplit=1)
        if not rest and number is not found[-1] and not is_label_last:
            after, rest = "", [gap]
        yield re.sub(r"[^\w%.²-]+", " ", f"{before} {after}").strip(" -."), number[0]
        before = "".join(rest)
