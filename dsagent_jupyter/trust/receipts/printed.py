"""The numbers in a cell's output, each with the labels that it stands under."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from .glossary import STATISTICS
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


@dataclass(eq=False)
class Block:
    """A table, a series, a dictionary or a run of labelled lines."""

    title: str = ""
    numbers: list["Printed"] = field(default_factory=list)
    _siblings: dict[object, "Siblings"] = field(default_factory=dict)

    @cached_property
    def shape(self) -> tuple[int, int]:
        return len({number.row for number in self.numbers}), len({number.column for number in self.numbers})

    @cached_property
    def form(self) -> frozenset[tuple[str, ...]]:
        return frozenset(number.labels for number in self.numbers if any(number.labels))

    def siblings(self, number: "Printed", level: int) -> "Siblings":
        before, after = number.labels[:level], number.labels[level + 1 :]
        if (before, after) not in self._siblings:
            alike = (n for n in self.numbers if n.labels[:level] == before and n.labels[level + 1 :] == after)
            terms = {n: terms_of(n.labels[level]) for n in alike}
            self._siblings[before, after] = Siblings(terms, Counter(t for label in set(terms.values()) for t in label))
        return self._siblings[before, after]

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
    def is_statistic(self) -> bool:
        return any((terms := terms_of(label)) and terms <= STATISTICS for label in self.labels)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.row + self.column


class Siblings(NamedTuple):
    """The numbers of a block whose labels are the same but for one."""

    terms: dict[Printed, frozenset[str]]
    """Of the label in which they differ."""
    uses: Counter[str]
    """How many of those labels hold each term."""


def printed_numbers(output: str) -> list[Printed]:
    return [number for block in _stacked(list(_blocks(output))) for number in block.numbers]


def _blocks(output: str) -> Iterator[Block]:
    """A line with no number is the title of what follows it."""
    found, title, lines = list(parts(output)), "", list[str]()
    for part, following in zip(found, [*found[1:], ""], strict=False):
        if isinstance(part, str) and NUMBER.search(line := _NOT_RESULTS.sub(" ", _FOOTER.sub("", part))):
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
    keys = [
        c for c in columns if c.is_index or not any(map(_AMOUNT.match, c.cells)) or (is_numbered and c is columns[0])
    ]
    names = [" ".join(key.heads) or title for key in keys]
    levels = [said_in_full(key.cells, name) for key, name in zip(keys, names, strict=True)]
    rows = list(zip(*levels or [[f"#{n}" for n in range(len(columns[0].cells))]], strict=True))
    table, in_labels = Block(f"{title} {name}"), Block()
    for column in columns:
        if column not in keys:
            heads = ("count",) if column.heads == ("support",) else column.heads
            for row, cell in zip(rows, column.cells, strict=True):
                for token in NUMBER.findall(_NOT_RESULTS.sub("", cell)):
                    table.add(token, row, heads)
    for key, key_name in zip(keys, names, strict=True):
        for cell in dict.fromkeys(key.cells):
            for token in NUMBER.findall(_NOT_RESULTS.sub("", cell)):
                in_labels.add(token, (cell, key_name), is_label=True)
    yield from (in_labels, table)


def _counts_rows(column: Column, title: str) -> bool:
    """Such an index says nothing, unless the rows are classes."""
    is_unnamed = "".join(column.heads) in ("", "#") and not title
    return is_unnamed and (column.is_index or column.heads == ("#",)) and all(map(str.isdigit, column.cells))


def _in_lines(lines: list[str], title: str) -> Iterator[Block]:
    """Lines that repeat their labels are the rows of a table, and so are the dictionaries in a dictionary."""
    records = (piece for line in lines for piece in re.split(r"(?<=[})]),\s(?=[{(]|['\"][^'\"]*['\"]: \{)", line))
    loose = Block(title)
    for later, group in groupby(filter(None, map(_pairs, records)), lambda pairs: [label for label, _ in pairs[1:]]):
        rows = list(group)
        if not any(later) or len(rows) == 1:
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
            for label, number in [(" ".join(word for word in first.split() if word in shared), token), *rest]:
                table.add(number, (row,), (label,))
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
