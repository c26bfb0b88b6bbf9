"""Takes out the cells of secret columns from tables as they are printed: aligned, delimited, boxed or in HTML."""

import csv
import re

from .secret_names import REDACTED, is_secret_cell, may_be_secret

_RULE = re.compile(r"[-+=:|\s\u2500-\u257f]*")
_LABEL = re.compile(r'"?[^\W\d][\w .-]{0,60}"?|Unnamed: \d+|\d*|…')
_SERIES_END = re.compile(r"Name: ([\w -]+), (?:Length: \d+, )?dtype: ")
_INDEXED = re.compile(r"(\S.*? {2,})(\S.*?)( *)")
_LABELLED = re.compile(r"([^\W\d]\w*(?: \w+)? {2,})([^\s=#].*)")
_HTML_CELL = re.compile(r"(<t[dh]\b[^<>]*>)([^<]*)")


def clean_around(lines: list[str], at: int) -> int:
    """Changes `lines` in place. The one `at` holds a word that may name a secret column. Returns where to go on."""
    line = lines[at]
    if series := _SERIES_END.match(line):
        _series(lines, at, series[1])
    elif not any(_delimited(lines, at, mark) for mark in "│|\t,;" if mark in line):
        row = _LABELLED.fullmatch(line)  # One row as a series, or a transposed table.
        if not (row and may_be_secret(row[1])):
            return _aligned(lines, at)
        if any(is_secret_cell(row[1], cell) for cell in row[2].split()):
            lines[at] = row[1] + REDACTED
    return at + 1


def _series(lines: list[str], end: int, label: str) -> None:
    for at in reversed(range(end)):
        row = _INDEXED.fullmatch(lines[at])
        if lines[at].startswith("Name: ") or not (row or lines[at].strip() in ("..", "...")):
            return
        if row and is_secret_cell(label, row[2]):
            lines[at] = row[1] + REDACTED


def _cells(line: str, mark: str) -> list[str]:
    if mark in ",;\t" and '"' in line and len(line) < csv.field_size_limit() and "\r" not in line.rstrip("\r"):
        cells = next(csv.reader([line], delimiter=mark))
        return [f'"{cell}"' if mark in cell else cell for cell in cells]
    return line.replace("┆", "│").split(mark)


def _delimited(lines: list[str], top: int, mark: str) -> bool:
    labels = _cells(lines[top], mark)
    if mark in ",;" and any(label.startswith(" ") for label in labels):
        return False  # Prose, or the arguments of a call.
    if top and len(_cells(lines[top - 1], mark)) == len(labels) and not _RULE.fullmatch(lines[top - 1]):
        return False  # A row, not the header.
    secret = [place for place, label in enumerate(labels) if may_be_secret(label)]
    if not secret or not all(_LABEL.fullmatch(label.strip(" \r\ufeff")) for label in labels):
        return False
    for at in range(top + 1, len(lines)):
        if lines[at].strip() and _RULE.fullmatch(lines[at]):
            continue
        cells = _cells(lines[at], mark)
        if not 1 < len(cells) <= len(labels):
            break
        for place in secret:
            if place < len(cells) and is_secret_cell(labels[place], value := cells[place].strip()):
                cells[place] = cells[place].replace(value, REDACTED)
                lines[at] = mark.join(cells)
    return True


def _aligned(lines: list[str], top: int) -> int:
    """As pandas prints a frame: all lines are equally long, and a cell ends where its label does."""
    header = lines[top].removesuffix("\\").rstrip()
    is_row = top and len(lines[top - 1]) == len(lines[top]) and not header.startswith("  ")
    if is_row or re.search(r"[=,]|:$", header):
        return top + 1
    secret, start = [], 0
    for word in re.finditer(r"\S+", header):
        if may_be_secret(label := header[start : word.end()].rpartition("  ")[2]):
            secret.append((label, start, word.end()))
        if header.startswith("  ", word.end()) or not header.startswith(" ") or "_" in word[0]:
            start = word.end()
    at = top + 1
    while secret and at < len(lines) and len(lines[at]) >= len(header) and not lines[at][len(header) :].strip():
        for label, start, end in reversed(secret):
            line = lines[at]
            value = line[start:end].rpartition("  ")[2].lstrip()
            if not line[end : end + 1].strip() and is_secret_cell(label, value):
                lines[at] = line[: end - len(value)] + REDACTED.rjust(len(value)) + line[end:]
        at += 1
    return at


def clean_html(text: str) -> str:
    rows, secret = text.split("</tr>"), dict[int, str]()
    for at, row in enumerate(rows):
        if "<table" in row:
            secret = {}
        parts = _HTML_CELL.split(row)
        # Counted from the right, since an index may span rows.
        for place in range(-2, -len(parts), -3):
            if "<td" not in row and may_be_secret(parts[place]):
                secret[place] = parts[place]
            elif place in secret and is_secret_cell(secret[place], parts[place].strip()):
                parts[place] = REDACTED
        rows[at] = "".join(parts)
    return "</tr>".join(rows)
