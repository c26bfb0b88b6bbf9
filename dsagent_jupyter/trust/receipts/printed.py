"""The numbers in a cell's output, each with the labels that it stands under."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby, islice, zip_longest
from math import inf, isfinite
from operator import ne

from .glossary import PLAIN, STATISTICS
from .tables import NUMBER, VALUE, Column, parts, said_in_full
from .terms import terms_of

_NOT_RESULTS = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d)?)?|\b\d\d:\d\d:\d\d\b|np\.\w+\(")
_FOOTER = re.compile(r"(?:Freq: \S+ )?(?:Name: (.*?), )?(?:Length: \d+, )?dtype: \w+")
_PART_OF_A_LABEL = re.compile(
    r"(?<=[A-Za-z]{2}[@-]|.[A-Z][-^])\d+\b(?!\.\d)"
    r"|(?<![\d.])(?:\d++(?=(?:st|nd|rd|th)\b)|\d\d%(?= ?CI)|[\d.]++%?(?=['\"]?:))"
)
_WORDS_ONLY = re.compile(r"^[\w. ]+: {3,}(?:[A-Za-z]\S*(?: \S+)*)?  +(?=[A-Z])")  # The left half of a model's summary.
_AMOUNT = re.compile(rf"(?:{VALUE.pattern})(?: |$)")
Axis = frozenset[str]
"""The labels of a block's rows or columns, at one level."""


@dataclass(eq=False)
class Block:
    """A table, a series, a dictionary or a run of labelled lines."""

    title: str = ""
    numbers: list["Printed"] = field(default_factory=list)
    _lines: dict[object, list["Printed"]] = field(default_factory=dict, repr=False)

    @cached_property
    def form(self) -> frozenset[tuple[str, ...]]:
        return frozenset(number.labels for number in self.numbers if any(number.labels))

    @cached_property
    def axes(self) -> tuple[Axis, ...]:
        return tuple(map(frozenset, zip_longest(*(number.labels for number in self.numbers), fillvalue="")))

    @cached_property
    def terms(self) -> frozenset[str]:
        return terms_of("", *(label for axis in self.axes for label in axis))

    def add(self, token: str, row: tuple[str, ...], column: tuple[str, ...] = (), is_label: bool = False) -> None:
        if isfinite(value := float(re.sub(r"[,%$€£]", "", token))):
            labels = row + column
            lines = [self._lines.setdefault((labels[:n], labels[n + 1 :]), []) for n in range(len(labels))]
            number = Printed(value, token, self, row, column, labels, lines, is_label)
            for numbers in (self.numbers, *lines):
                numbers.append(number)


@dataclass(eq=False)
class Printed:
    value: float
    token: str
    block: Block
    row: tuple[str, ...]
    column: tuple[str, ...]
    labels: tuple[str, ...]
    lines: list[list["Printed"]] = field(repr=False)
    """For each of its labels, the numbers of its block that differ from it in no other."""
    is_label: bool
    """It is part of a row's label, as in "30-64"."""

    @cached_property
    def is_statistic(self) -> bool:
        return any((terms := terms_of(label)) and terms <= STATISTICS for label in self.labels)

    @cached_property
    def extreme(self) -> str:
        """Whether it is the "max" or the "min" of a column of groups."""
        values = [number.value for number in islice(self.lines[len(self.row) - 1], 200)]
        is_group = len(values) > 2 and not terms_of(self.row[-1]) & (STATISTICS | PLAIN)
        return {max(values): "max", min(values): "min"}.get(self.value, "") * is_group

    def differs_from(self, other: "Printed") -> float:
        """In how many labels."""
        return sum(map(ne, self.labels, other.labels)) if other.block is self.block else inf


def printed_numbers(output: str) -> list[Printed]:
    return [number for block in _stacked(list(_blocks(output))) for number in block.numbers]


def _blocks(output: str) -> Iterator[Block]:
    """A line with no number is the title of what follows it."""
    found, title, lines = list(parts(output)), "", list[str]()
    for part, following in zip(found, [*found[1:], ""], strict=False):
        if isinstance(part, str) and _pairs(line := _NOT_RESULTS.sub(" ", _FOOTER.sub("", part))):
            lines.append(line)
            continue
        if lines:
            yield from _in_lines(lines, title)
            title, lines = "", []
        if isinstance(part, str):
            title = _FOOTER.sub("", part).strip(" {}[],")
        else:
            footer = _FOOTER.match(following) if isinstance(following, str) else None
            yield from _in_table(part, title, (footer and footer[1]) or "")
            title = ""
    yield from _in_lines(lines, title)


def _stacked(blocks: list[Block]) -> Iterator[Block]:
    """Blocks that repeat their labels under different titles, as a loop prints them, are one table."""
    alike = defaultdict(list)
    for block in blocks:
        alike[block.form or block].append(block)
    for group in alike.values():
        if len({block.title for block in group}) == 1:
            yield from group
            continue
        stack = Block()
        for number in (number for block in group for number in block.numbers):
            row, column = (number.row, number.column) if number.column or number.is_label else ((), number.row)
            stack.add(number.token, row if number.is_label else (number.block.title, *row), column, number.is_label)
        yield stack


def _in_table(columns: list[Column], title: str, name: str) -> Iterator[Block]:
    """Its index, its columns of words and a first column of whole numbers label the rows."""
    columns = [c for c in columns if not _counts_rows(c, title if len(columns) == 2 and not columns[1].heads else "")]
    if not columns:
        return
    first = columns[0].cells
    is_numbered = len(columns) > 1 and len(set(first)) == len(first) > 1 and all(map(str.isdigit, first))
    keys = [c for c in columns if c.is_index or _is_words(c) or (is_numbered and c is columns[0])]
    titles = title.split("  ") if title.count("  ") == len(keys) - 1 else [title] * len(keys)
    names = [" ".join(key.heads) or its_title for key, its_title in zip(keys, titles, strict=True)]
    levels = [said_in_full(key.cells, name) for key, name in zip(keys, names, strict=True)]
    is_setting = len(columns) > 1 and first == sorted(set(first)) and max(map(len, first)) < 5
    rows = list(zip(*levels or [first if is_setting else [f"#{n}" for n in range(len(first))]], strict=True))
    table, in_labels = Block(f"{title} {name}"), Block()
    for column in columns:
        if column not in keys:
            heads = ("count",) if column.heads == ("support",) else column.heads
            for row, cell in zip(rows, column.cells, strict=True):
                for token in NUMBER.findall(_NOT_RESULTS.sub("", cell)):
                    if row != heads or token.rstrip("0") != "1.":  # A correlation with itself is no result.
                        table.add(token, row, heads)
    for key, key_name in zip(keys, names, strict=True):
        for cell in dict.fromkeys(key.cells):
            for token in NUMBER.findall(_NOT_RESULTS.sub("", cell)):
                in_labels.add(token, (cell, key_name), is_label=True)
    yield from (in_labels, table)


def _is_words(column: Column) -> bool:
    return 2 * sum(not _AMOUNT.match(cell) for cell in column.cells if cell) > sum(map(bool, column.cells))


def _counts_rows(column: Column, title: str) -> bool:
    """Such an index says nothing, unless the rows are classes."""
    is_unnamed = "".join(column.heads) in ("", "#") and not title
    is_counter = all(map(str.isdigit, column.cells)) and len(set(column.cells)) == len(column.cells)
    return is_unnamed and (column.is_index or column.heads == ("#",)) and is_counter


def _in_lines(lines: list[str], title: str) -> Iterator[Block]:
    """Lines that repeat their labels are the rows of a table, and so are the dictionaries in a dictionary."""
    records = (piece for line in lines for piece in re.split(r"(?<=[})]),\s(?=[{(]|['\"][^'\"]*['\"]: \{)", line))
    loose = Block(title)
    for later, group in groupby(filter(None, map(_pairs, records)), lambda pairs: [label for label, _ in pairs[1:]]):
        rows = list(group)
        if not later or len(rows) == 1:
            for pairs in rows:
                for label, token in pairs:
                    loose.add(token, (label or pairs[0][0],))
            continue
        yield (table := Block(title))
        shared = set.intersection(*(set(pairs[0][0].split()) for pairs in rows))
        if any(shared.issuperset(pairs[0][0].split()) for pairs in rows):  # As in "Good mean" and "Very Good mean".
            shared &= set(rows[0][0][0].split()[-1:])
        for (first, token), *rest in rows:
            row = " ".join(word for word in first.split() if word not in shared) or token
            labelled = [(" ".join(word for word in first.split() if word in shared), token), *rest]
            for place, (label, number) in enumerate(labelled):
                table.add(number, (row,), (label or f"#{place}",))
    yield loose


def _pairs(line: str) -> list[tuple[str, str]]:
    """A number's label is what stands before it, and after it up to the next comma."""
    line = re.sub(r"\+/-|±", ", std ", _WORDS_ONLY.sub("", line))
    found = list(NUMBER.finditer(_PART_OF_A_LABEL.sub(lambda part: "_" * len(part[0]), line)))
    gaps = [line[a:b] for a, b in zip([0, *(f.end() for f in found)], [*(f.start() for f in found), None], strict=True)]
    before, is_label_last, pairs = gaps[0], not re.search(r"[^\W\d]", gaps[0]), []
    for number, gap in zip(found, gaps[1:], strict=True):
        after, *rest = re.split(r"[,;|(]|  ", gap, maxsplit=1)
        if not rest and number is not found[-1] and not is_label_last:
            after, rest = "", [gap]
        pairs.append((re.sub(r"[^\w%.²-]+", " ", f"{before} {after}").strip(" -."), number[0]))
        before = "".join(rest)
    return pairs
