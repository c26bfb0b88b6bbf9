"""A conversation as a notebook on disk. Whatever somebody else has done to the file is kept."""

import hashlib
import json
import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..domain.plain import plain
from ..domain.transcript.entries import AnswerEntry, CellEntry, Entry, RequestEntry, StageEntry, StepEntry, WordsEntry
from ..errors import AgentError
from ..private_files import write_atomically

FORMAT = 1
Cell = dict[str, Any]


@dataclass(frozen=True)
class _End:
    """Where a file's cells end, and all that follows them."""

    rest: dict[str, Any]
    ours: dict[str, Any]
    is_unedited: bool
    offset: int = 0
    sources: Any = field(default_factory=lambda: hashlib.sha256(b"["))
    """`_digest`, so far."""

    def extended(self, cells: list[Cell], given: int) -> tuple[str, "_End"]:
        """The text from `offset` on with these cells added, and the end of that."""
        text, sources, is_first = "" if self.offset else '{\n "cells": [', self.sources.copy(), not self.offset
        for cell in cells:
            text += "," * (not is_first) + "\n  " + json.dumps(cell, indent=1, ensure_ascii=False).replace("\n", "\n  ")
            sources.update((", " * (not is_first) + json.dumps(source_of(cell))).encode())
            is_first = False
        (whole := sources.copy()).update(b"]")
        ours = self.ours | {"format": FORMAT, "given": given, "digest": whole.hexdigest()[:16] * self.is_unedited}
        rest = json.dumps(
            self.rest | {"metadata": self.rest["metadata"] | {"dsagent": ours}}, indent=1, ensure_ascii=False
        )
        offset = 0 if is_first else self.offset + len(text.encode())
        return f"{text}\n ],{rest[1:]}\n", replace(self, ours=ours, offset=offset, sources=sources)


class NotebookFile:
    def __init__(self, path: Path, working_folder: Path) -> None:
        self.path = path
        self._working_folder = working_folder
        self._replaces_old = False
        self._end: _End | None = None
        self._left_at: tuple[int, int] | None = None

    @property
    def is_as_left(self) -> bool:
        """Then new cells are added without reading or encoding the old ones."""
        return self._end is not None and not self._replaces_old and self._stamp() == self._left_at

    def claim(self) -> None:
        """Start afresh at this path, unless that would destroy somebody's work."""
        if self.path.suffix != ".ipynb":
            raise AgentError(f"{self.path} is not a notebook's name; end it in .ipynb.")
        if self.path.exists():
            notebook = self._read()
            if notebook["metadata"].get("dsagent", {}).get("digest") != _digest(notebook["cells"]):
                raise AgentError(f"{self.path} exists and is not ours to overwrite; choose another name, or remove it.")
            self._replaces_old = True

    def cells(self) -> list[Cell]:
        return list(self._read()["cells"])

    def save(self, entries: list[Entry], redact: Callable[[str], str], earlier: int = 0) -> list[Cell]:
        """Adds the cells that the file has never held, and returns them. `earlier` entries came before these.

        The file counts how many of ours it has been given. So a cell that the user deleted stays deleted,
        while those lost when Jupyter saved an older copy come back.
        """
        while True:
            stamp = self._stamp()
            end, kept = (self._end, []) if self._end and self.is_as_left else self._reread()
            present = {cell.get("id") for cell in kept}
            new = [
                _cell(entry, redact)
                for entry in entries[max(0, end.ours.get("given", 0) - earlier) :]
                if entry.id not in present
            ]
            if not (kept or end.offset or end.ours.get("given")):
                new[:0] = self._setup()
            if not new and stamp:
                return []
            text, longer = end.extended([*kept, *new], earlier + len(entries))
            if stamp == self._stamp():
                self._write(text, end.offset)
                self._end, self._left_at = longer, self._stamp()
                return new

    def _reread(self) -> tuple[_End, list[Cell]]:
        notebook = self._read()
        cells = notebook.pop("cells")
        ours = notebook["metadata"].pop("dsagent", {})
        return _End(notebook, ours, is_unedited=not cells or ours.get("digest") == _digest(cells)), cells

    def _write(self, text: str, after: int) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self.path, text, after=after)
        except OSError as error:
            raise AgentError(
                f"{self.path} cannot be written ({error.strerror}); free some space or choose another place."
            ) from None
        self._replaces_old = False

    def _stamp(self) -> tuple[int, int] | None:
        return (self.path.stat().st_mtime_ns, self.path.stat().st_size) if self.path.exists() else None

    def _read(self) -> dict[str, Any]:
        if self._replaces_old or not self.path.exists():
            kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
            metadata = {"kernelspec": kernelspec, "language_info": {"name": "python"}}
            return {"cells": [], "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
        try:
            notebook = json.loads(self.path.read_bytes())
            return {**notebook, "cells": list(notebook["cells"]), "metadata": dict(notebook["metadata"])}
        except (OSError, ValueError, KeyError, TypeError):
            raise AgentError(
                f"{self.path} is not a readable notebook, so it is left alone; repair or remove it."
            ) from None

    def _setup(self) -> list[Cell]:
        relative = os.path.relpath(self._working_folder.resolve(), self.path.parent.resolve())
        if relative == ".":
            return []
        code = (
            "# Work in the folder where these steps ran. _dh[0] is the notebook's own.\n"
            f"import os\n\nos.chdir(os.path.join(_dh[0], {Path(relative).as_posix()!r}))"
        )
        return [_cell(CellEntry(code, id="working-folder"), str)]


def source_of(cell: Cell) -> str:
    return "".join(cell.get("source", ""))


def _digest(cells: list[Cell]) -> str:
    return hashlib.sha256(json.dumps([source_of(cell) for cell in cells]).encode()).hexdigest()[:16]


def as_notebook(entries: list[Entry]) -> dict[str, Any]:
    return {"cells": [_cell(entry, str) for entry in entries], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}


def _cell(entry: Entry, redact: Callable[[str], str]) -> Cell:
    tag: dict[str, Any] = {"role": entry.kind}
    cell: Cell = {"id": entry.id, "cell_type": "code", "metadata": {"dsagent": tag}}
    match entry:
        case AnswerEntry() if entry.fields:
            cell["metadata"]["jupyter"] = {"source_hidden": True}
            entry = _redacted(entry, redact)
            return {**cell, "source": entry.code, "execution_count": None, "outputs": entry.outputs}
        case RequestEntry() | StageEntry() | WordsEntry() | AnswerEntry():
            attached = {"attachments": entry.attachments} if isinstance(entry, AnswerEntry) and entry.plots else {}
            return {**cell, "cell_type": "markdown", "source": redact(entry.markdown), **attached}
        case StepEntry():
            tag |= {"changes": plain(entry.changes, redact), "findings": [redact(str(f)) for f in entry.findings]}
            return {
                **cell,
                "source": entry.text,
                "execution_count": entry.count,
                "outputs": plain(entry.outputs, redact),
            }
    return {**cell, "metadata": {}, "source": entry.text, "execution_count": None, "outputs": []}


def _redacted(answer: AnswerEntry, redact: Callable[[str], str]) -> AnswerEntry:
    """Before its values are escaped, which would hide a secret from the redaction."""
    return answer.refilled([redact(field.figure) for field in answer.fields])
