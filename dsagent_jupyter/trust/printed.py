"""The numbers in a cell's output, each with the labels that it stands under."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

_NUMBER = re.compile(
    r"(?:(?<![A-Za-z\d_.])-[$€£]?)?(?<![A-Za-z\d_.])"
    r"(?:(?<!,)\d{1,3}(?:,\d{3})+(?!,?\d)(?:\.\d+)?|(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?)%?"
)
_NOT_RESULTS = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d)?)?|np\.\w+\(")
_CELL = re.compile(r"\S+(?: \S+)*")
_RULE = re.compile(r"[\s\-=+|:─━│┆┌┐└┘┬┴╞╡╪═]*")
_BARS = re.compile("[|│┆]")


@dataclass(eq=False)
class Block:
    """A table, a series, a dictionary or a run of labelled lines."""

    rows: dict[str, None] = field(default_factory=dict)
    columns: dict[str, None] = field(default_factory=dict)
    title: str = ""


@dataclass(frozen=True)
class Printed:
    value: float
    token: str
    block: Block
    row: str = ""
    column: str = ""
    is_label: bool = False
    """It is part of a row's label, as in "30-64"."""


def printed_numbers(output: str) -> Iterator[Printed]:
    lines = [_NOT_RESULTS.sub(lambda found: re.sub(r"\w", "_", found[0]), line) for line in output.split("\n")]
    lines = [line for line in lines if not _RULE.fullmatch(line)]
    block, header, has_named_index, outer = Block(), dict[int, str](), False, ""
    for position, line in enumerate(lines):
        cells = _cells(line)
        if _is_header(cells, lines[position : position + 4]):
            block, header, has_named_index = Block(), cells, False
        elif not _NUMBER.search(line) or line.startswith(("Name: ", "dtype: ")):
            has_named_index = len(cells) == 1 or bool(header)
            if line.startswith(("Name: ", "dtype: ")):
                block.title += f" {line.partition('dtype')[0].removeprefix('Name: ')}"
                block, header, has_named_index = Block(), {}, False
            elif not (header and (not block.rows or cells.keys() & header.keys())):
                block, header = Block(title=line), {}
            elif not block.rows:
                block.title = line
        elif header and max(cells) in header:
            labels = [text for at, text in cells.items() if at not in header or not _NUMBER.fullmatch(text)]
            is_inner = line.startswith(" ") and bool(outer) and has_named_index
            outer = outer if is_inner else labels[0] if labels[1:] else ""
            row = " ".join([outer] * is_inner + labels)
            for at, text in cells.items():
                if at in header:
                    yield from _numbers(text, block, row, header[at])
                elif has_named_index:
                    yield from _in_a_label(text, block.title)
        else:
            is_series = len(cells) == 2 and "  " in line.strip() and _NUMBER.fullmatch(cells[max(cells)])
            if header or line.lstrip()[:1] in "{[(":
                block, header = Block(), {}
            if len(cells) > 1 and min(cells) > 0 and re.match(r"\d{1,2}  ", line) and not is_series:
                line = re.sub(r"^\d+", "", line)  # A row's number.
            if is_series:
                label, text = cells.values()
                yield from _numbers(text, block, label, "")
                if has_named_index or not re.fullmatch(r"\d+%?", label):
                    yield from _in_a_label(label, block.title)
            else:
                yield from _in_a_line(line, block)


def _cells(line: str) -> dict[int, str]:
    """By where each ends, which a right-aligned table shares with its header; between bars, by its place."""
    if _BARS.match(line.lstrip()):
        return {-100 + n: cell.strip() for n, cell in enumerate(_BARS.split(line)) if cell.strip()} or {0: ""}
    cells: dict[int, str] = {}
    for cell in _CELL.finditer(line.removesuffix("\\")):
        words = list(re.finditer(r"\S+", cell[0]))
        # One space is enough between a column and a minus sign, or two wide columns.
        is_split = len(words) > 1 and _NUMBER.fullmatch(words[-1][0]) and any("." in word[0] for word in words)
        cells |= {cell.start() + word.end(): word[0] for word in words} if is_split else {cell.end(): cell[0]}
    return cells or {0: ""}


def _is_header(cells: dict[int, str], lines: list[str]) -> bool:
    line, *below = lines
    if not below or (len(cells) == 1 and not line.startswith(" ")):
        return False
    has_index_name = len(below) > 1 and len(below[0]) == len(line) and below[0].endswith("  ")
    first = next((row for row in map(_cells, below) if any(map(_NUMBER.fullmatch, row.values()))), None)
    if first is None or max(first) != max(cells) or any(re.fullmatch(r"-?\d+\.\d+", text) for text in cells.values()):
        return False
    is_words = not any(_NUMBER.fullmatch(text) and text[-1] != "%" for text in cells.values())
    is_next = first == _cells(below[0]) or has_index_name or min(cells) < 0
    is_indented = line.startswith("  ") and not below[0].startswith(" ")
    return (
        has_index_name
        or (is_next and is_words and (line[0] in " |│" or min(first) == min(cells)))
        or (is_next and is_indented)
    )


def _numbers(text: str, block: Block, row: str, column: str) -> Iterator[Printed]:
    for found in _NUMBER.finditer(text):
        block.rows[row] = block.columns[column] = None
        yield Printed(float(re.sub(r"[,%$€£]", "", found[0])), found[0], block, row, column)


def _in_a_label(label: str, title: str) -> Iterator[Printed]:
    return (replace(number, is_label=True) for number in _numbers(label, Block(title=title), label, ""))


def _in_a_line(line: str, block: Block) -> Iterator[Printed]:
    """A number's label is what stands before it, and after it up to the next comma."""
    found = list(_NUMBER.finditer(line))
    for number, match in enumerate(found):
        before = line[found[number - 1].end() if number else 0 : match.start()]
        after = line[match.end() : found[number + 1].start() if found[number + 1 :] else None]
        after = re.split(r"[,;(]", after)[0] if re.search(r"[,;(]", after) or not found[number + 1 :] else ""
        label = re.sub(
            r"[\W_]+", " ", f"{re.split('[,;]', before, maxsplit=bool(number))[-1] if number else before} {after}"
        )
        yield from _numbers(match[0], block, label.strip(), "")
