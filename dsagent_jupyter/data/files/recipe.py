"""Collects the load code, and what to say about it, while a file is examined."""

import re
import textwrap
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ...domain.text import counted
from ...trust.headers import is_header
from ...trust.secret_names import REDACTED, holds_secrets, may_be_secret
from .card import FileCard, Remark, quoted

_LINE_LENGTH = 100


class Code(str):
    """An option's value that is written as it is."""


@dataclass
class Recipe:
    path: str
    name: str
    file: Path
    """Where it is from here; `path` is what the code says."""
    imports: list[str] = field(default_factory=list)
    setup: list[str] = field(default_factory=list)  # Run before the reader.
    options: dict[str, Any] = field(default_factory=dict)  # For pandas' reader.
    steps: list[str] = field(default_factory=list)  # Run on what the reader returns.
    notes: list[Remark] = field(default_factory=list)
    doubts: list[Remark] = field(default_factory=list)
    labels: list[Remark] = field(default_factory=list)  # What columns mean, where the file says so.
    kinds: dict[str, str] = field(default_factory=dict)  # Types that the first rows alone may not show.
    is_partial: bool = False
    is_chunked: bool = False
    guesses_header: bool = False

    def note(self, subject: str, rest: str = "", example: str | None = None) -> None:
        self.notes.append(Remark(subject, rest, example))

    def doubt(self, subject: str, rest: str = "", example: str | None = None) -> None:
        self.doubts.append(Remark(subject, rest, example))

    def label(self, column: object, verb: str, text: str) -> None:
        if re.sub(r"\W|_", "", text).lower() not in ("", re.sub(r"\W|_", "", str(column)).lower()):
            self.labels.append(Remark(f"Column {quoted(column)} {verb}", example=text, room=120))

    def leaves_out(self, what: str) -> None:
        self.is_partial = True
        self.notes.insert(0, Remark(what))

    def path_code(self) -> str:
        """The path for readers that, unlike pandas, do not know `~`."""
        if not self.path.startswith("~"):
            return repr(self.path)
        self.imports.append("import os")
        return f"os.path.expanduser({self.path!r})"

    def call(self, reader: str, **more: Any) -> str:
        """An option given as `...` is left out."""
        options = {key: value for key, value in (self.options | more).items() if value is not ...}
        arguments = [repr(self.path), *(f"{key}={_literal(value)}" for key, value in options.items())]
        if len(line := f"pd.{reader}({', '.join(arguments)})") <= _LINE_LENGTH or not options:
            return line
        return "\n".join([f"pd.{reader}(", *(f"    {argument}," for argument in arguments), ")"])

    def at_once(self, call: str) -> str:
        return "\n".join([f"{self.name} = {call}", *self.steps])

    def in_chunks(self, body: str, rows: int) -> str:
        """Code that binds the first chunk only. `body` yields every chunk."""
        chunks = f"{self.name}_chunks()"
        self.leaves_out(
            f"Too large to load at once: {self.name} holds only the first {rows:,} rows or so. "
            f"For a result over all rows, loop over `{chunks}`"
        )
        return f"\ndef {chunks}:\n{indented(body)}\n\n\n{self.name} = next({chunks})  # Only the first rows."

    def read_in_chunks(self, reader: str, rows: int) -> str:
        each = "\n".join([*self.steps, f"yield {self.name}"])
        loop = f"for {self.name} in reader:\n{indented(each)}"
        return self.in_chunks(f"with {self.call(reader, chunksize=rows)} as reader:\n{indented(loop)}", rows)

    def program(self, body: str) -> str:
        standard = sorted(set(self.imports), key=lambda line: (line.startswith("from"), line))
        return "\n".join([*standard, "import pandas as pd", "", *self.setup, body])

    def run(self, body: str) -> Any:
        """The card's types come from running the code, so the two cannot disagree."""
        namespace: dict[str, Any] = {}
        from_here = self.program(body).replace(repr(self.path), repr(str(self.file)))
        exec(from_here, namespace)  # Text from the file is in it only as reprs.
        return namespace[self.name]

    def card(self, kind: str, body: str, frame: Any, rows: int | None, estimate: float = 0) -> FileCard:
        """`frame` has at least the first rows."""
        size = "rows not counted" if rows is None else counted(rows, "row")
        if rows is None and estimate:
            size = f"about {int(float(f'{estimate:.2g}')):,} rows"
        sampled = "" if rows is not None else " (described from a sample)"
        first = frame.iloc[:1, :40].astype(object).to_numpy().ravel()
        secret = {
            place: str(label)
            for place, label in enumerate(frame.columns)
            if may_be_secret(str(label)) and holds_secrets(str(label), frame.iloc[:100, place].tolist())
        }
        cells = (quoted(value if isinstance(value, str | int | float) else str(value)) for value in first)
        columns = tuple((str(label), self._type(str(label), dtype, frame)) for label, dtype in frame.dtypes.items())
        return FileCard(
            path=self.path,
            summary=f"{kind}, {size}, {counted(frame.shape[1], 'column')}{sampled}",
            load_code=self.program(body),
            columns=columns,
            is_partial=self.is_partial,
            first_row=tuple(REDACTED if place in secret else cell for place, cell in enumerate(cells)),
            changes=_without_examples(self.notes + self.labels, secret.values()),
            doubts=_without_examples(self.doubts, secret.values()),
            may_lack_header=self.guesses_header and not is_header(columns),
        )

    def _type(self, label: str, dtype: Any, frame: Any) -> str:
        kind = self.kinds.get(label) if dtype.kind in "biuf" else None
        return str(type(frame)([""]).dtypes[0]) if kind == "text" else kind or str(dtype)


def _without_examples(remarks: list[Remark], labels: Collection[str]) -> tuple[Remark, ...]:
    return tuple(
        replace(remark, example=None) if any(quoted(label) in remark.subject for label in labels) else remark
        for remark in remarks
    )


def indented(code: str) -> str:
    return textwrap.indent(code, "    ")


def _literal(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_literal(item)}" for key, item in value.items()) + "}"
    return value.__name__ if value in (str, float) else value if isinstance(value, Code) else repr(value)
