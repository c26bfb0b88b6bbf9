"""What a report holds and in which order: each question, its answer, and then the work behind it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from ..marks import split_mark

Output = dict[str, Any]

_QUESTION = re.compile(r"\s*(%%agent(?!\S).*)\n?")
_HOUSEKEEPING = re.compile(r"^[ \t]*(?:# )?%(?:agent|load_ext|reload_ext)(?!\S).*\n?", re.MULTILINE)
_COMMAND = re.compile(r"^([ \t]*)%agent(?!\S).*", re.MULTILINE)
_SHOWN_CODE = re.compile(r"(`{3,})python\n(.*)\n\1\s*", re.DOTALL)
_OWN_NOTE = re.compile(r'<div style="[^"]*var\(--jp-')


@dataclass(frozen=True)
class Cell:
    id: str = ""
    role: str = ""
    is_code: bool = False
    source: str = ""
    outputs: list[Output] = field(default_factory=list)
    attachments: dict[str, Any] = field(default_factory=dict)
    findings: tuple[str, ...] = ()
    changes: tuple[str, ...] = ()
    request: str = ""
    """The request that it belongs to, or that it is."""


@dataclass
class Section:
    """Without a question, it holds the user's own cells."""

    question: Cell | None = None
    is_unfinished: bool = False
    answer: Cell | None = None
    cells: list[Cell] = field(default_factory=list)


def text_of(value: Any) -> str:
    return "".join(map(str, value)) if isinstance(value, list) else str(value or "")


def split_question(source: str) -> tuple[str, str] | None:
    """The magic line and the question, if this is a `%%agent` cell."""
    found = _QUESTION.match(source)
    return (found[1], source[found.end() :].strip()) if found else None


def without_agent_commands(source: str) -> str:
    return _COMMAND.sub(r"\1pass", source)


def outline(notebook: dict[str, Any]) -> list[Section]:
    sections = [Section()]
    for cell in _cells(notebook):
        asked = split_question(cell.source) if cell.is_code else None
        if asked or cell.role == "request":
            sections.append(_asked_in(cell, asked))
        elif shown := _shown(cell):
            question = sections[-1].question
            # Its own question was deleted or moved, and it must not pass as part of this one.
            if question and question.request and shown.request not in ("", question.request, question.id):
                sections.append(Section())
            sections[-1].cells.append(shown)
    return [part for section in sections for part in _settled(section) if part.question or part.cells]


def _cells(notebook: dict[str, Any]) -> Iterator[Cell]:
    for cell in notebook.get("cells", ()):
        ours = (cell.get("metadata") or {}).get("dsagent") or {}
        if cell.get("cell_type") in ("code", "markdown"):
            yield Cell(
                id=str(cell.get("id") or ours.get("id") or ""),
                role=ours.get("role") or "",
                is_code=cell["cell_type"] == "code",
                source=text_of(cell.get("source")),
                outputs=list(cell.get("outputs") or ()),
                attachments=cell.get("attachments") or {},
                findings=tuple(map(str, ours.get("findings") or ())),
                changes=tuple(map(str, ours.get("changes") or ())),
                request=ours.get("id" if ours.get("role") == "request" else "request") or "",
            )


def _asked_in(cell: Cell, asked: tuple[str, str] | None) -> Section:
    if not cell.is_code:
        lines = (line.removeprefix(">").removeprefix(" ") for line in cell.source.splitlines())
        return Section(replace(cell, source="\n".join(lines)))
    line, question = asked or ("", cell.source)
    mark = split_mark(line)[1]
    if mark and mark.state == "undone":
        return Section()
    return Section(
        replace(cell, source=question),
        is_unfinished=bool(mark and mark.state == "unfinished"),
        cells=[] if cell.role else _turn_in(cell.outputs),
    )


def _shown(cell: Cell) -> Cell | None:
    if cell.role == "failed":
        return None
    if cell.role == "answer" and cell.is_code:
        text = "\n\n".join(filter(None, map(_markdown_in, cell.outputs)))
        cell = replace(
            cell, is_code=False, source=text or "*This answer is missing: its cell failed or has not been run.*"
        )
    elif cell.is_code:
        cell = replace(cell, source=_HOUSEKEEPING.sub("", cell.source).strip("\n"))
    return cell if cell.source.strip() else None


def _turn_in(outputs: list[Output]) -> list[Cell]:
    """Without the lab extension a whole turn is one cell's output. This makes cells of it."""
    cells: list[Cell] = []
    for output in outputs:
        data, words = output.get("data") or {}, _markdown_in(output)
        if code := _SHOWN_CODE.fullmatch(words):
            cells.append(Cell(role="step", is_code=True, source=code[2]))
        elif words:
            cells.append(Cell(role="words", source=words))
        else:
            if not (cells and cells[-1].is_code):
                cells.append(Cell(role="step", is_code=True))
            if not _OWN_NOTE.match(text_of(data.get("text/html"))):
                cells[-1].outputs.append(output)
            elif "⚠" in (note := text_of(data.get("text/plain"))):
                cells[-1] = replace(cells[-1], findings=(*cells[-1].findings, note.removeprefix("⚠ ")))
            elif cells[-1].source:
                cells[-1] = replace(cells[-1], changes=(*cells[-1].changes, note))
    last = next((number for number in reversed(range(len(cells))) if cells[number].source), None)
    has_failed = any(output.get("output_type") == "error" for output in outputs[-1:])
    if last is not None and not cells[last].is_code and not has_failed:
        cells.append(replace(cells.pop(last), role="answer"))
    return cells


def _markdown_in(output: Output) -> str:
    return text_of((output.get("data") or {}).get("text/markdown"))


def _settled(section: Section) -> list[Section]:
    """The closing answer moves up to its question, and what the user wrote afterwards stands apart."""
    if not section.question:
        return [section]
    end = max((number + 1 for number, cell in enumerate(section.cells) if cell.role), default=0)
    turn, after = section.cells[:end], section.cells[end:]
    answer = turn.pop() if turn and turn[-1].role == "answer" else None
    return [replace(section, answer=answer, cells=turn), Section(cells=after)]
