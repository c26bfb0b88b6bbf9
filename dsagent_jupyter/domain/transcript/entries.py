"""The things that a conversation consists of, as people see it."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal

from ..answering.answer_cell import answer_code
from ..answering.markdown import quoted, safe_answer
from ..answering.receipt import Receipt
from ..board import Board
from ..cells import Pointer
from ..edits import TOP, Change, Op
from ..execution import CellRun, Outline
from ..findings import Finding
from ..messages import Usage
from ..plan import PlanStep

_OF_A_CHANGE = Change.__dataclass_fields__.keys() - {"kind"}


@dataclass(frozen=True)
class Entry:
    kind: ClassVar[str]
    text: str = ""
    status: str = ""
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    """Also the id of its cell in the notebook, if it gets one."""


@dataclass(frozen=True)
class RequestEntry(Entry):
    kind = "request"
    status: Literal["", "undone", "replaced"] = ""
    ask: bool = False
    workflow: bool = False
    continues: bool = False
    """It goes on with the request before it."""
    images: tuple[str, ...] = ()
    out: str | None = None
    about: CellRun | None = None
    """The user's cell that it is to fix or explain."""
    pointed: tuple[Pointer, ...] = ()
    is_tidy: bool = False
    cell: str | None = None
    """The cell that holds it."""
    notebook: str = ""
    """The notebook on screen that its cells went to."""
    client: str = ""
    """The MCP client whose steps follow, in place of a model's."""
    key: str | None = None
    """Finds the turn again where no extension has made cells of it."""

    @property
    def markdown(self) -> str:
        return quoted(self.text)


@dataclass(frozen=True)
class WordsEntry(Entry):
    """What the model said. It is "proposed" as the answer while that waits for approval."""

    kind = "words"
    status: Literal["", "proposed"] = ""
    figures: tuple[Receipt, ...] = ()

    @property
    def markdown(self) -> str:
        return safe_answer(self.text, self.figures)


@dataclass(frozen=True)
class AnswerEntry(Entry):
    kind = "answer"
    status: Literal["", "undone"] = ""
    figures: tuple[Receipt, ...] = ()
    is_report: bool = False
    plots: dict[str, str] = field(default_factory=dict)

    @property
    def fields(self) -> list[Receipt]:
        return [receipt for receipt in self.figures if receipt.expression]

    @property
    def markdown(self) -> str:
        """The source of its cell if it has no fields. Its plots are that cell's attachments."""
        names = {target: f"attachment:{name}" for target, name in zip(self.plots, self.attachments, strict=True)}
        return self._heading + safe_answer(self.text, self.figures, names)

    @property
    def attachments(self) -> dict[str, dict[str, str]]:
        return {f"plot-{n}.png": {"image/png": uri.partition(",")[2]} for n, uri in enumerate(self.plots.values(), 1)}

    @property
    def code(self) -> str:
        """The source of its cell if it has fields."""
        return answer_code(self.text, self.figures, self.plots, self._heading) if self.fields else ""

    @property
    def outputs(self) -> list[dict[str, Any]]:
        """What that code shows."""
        shown = self._heading + safe_answer(self.text, self.figures, self.plots)
        data = {"text/markdown": shown, "text/plain": self.text}
        return [{"output_type": "display_data", "data": data, "metadata": {}}]

    def refilled(self, values: Sequence[str]) -> "AnswerEntry":
        """With these values in its fields."""
        text, figures, shift, remaining = self.text, [], 0, iter(values)
        for receipt in self.figures:
            start = receipt.start + shift
            figure = next(remaining) if receipt.expression else text[start : receipt.end + shift]
            text = text[:start] + figure + text[receipt.end + shift :]
            figures.append(replace(receipt, figure=figure, start=start, end=start + len(figure)))
            shift = start + len(figure) - receipt.end
        return replace(self, text=text, figures=tuple(figures))

    @property
    def _heading(self) -> str:
        return "### Report\n\n" * self.is_report


@dataclass(frozen=True)
class NoteEntry(Entry):
    kind = "note"
    status: Literal["", "feedback", "steer", "stale"] = ""


@dataclass(frozen=True)
class ThoughtEntry(Entry):
    """The model's summary of its reasoning, as plain text. Views fold it, and it never becomes a cell."""

    kind = "thought"


@dataclass(frozen=True)
class PlanEntry(Entry):
    kind = "plan"
    steps: tuple[PlanStep, ...] = ()


@dataclass(frozen=True)
class BoardEntry(Entry):
    kind = "board"
    board: Board = field(kw_only=True)


@dataclass(frozen=True)
class StageEntry(Entry):
    kind = "stage"
    status: Literal["", "undone"] = ""

    @property
    def markdown(self) -> str:
        return "### " + safe_answer(self.text, ())


@dataclass(frozen=True)
class StepEntry(Entry):
    kind = "step"
    status: Literal["running", "ok", "failed", "stopped", "undone"] = "running"
    output: str = ""
    error: str = ""
    aftermath: str = ""
    changes: tuple[str, ...] = ()
    finished: str | None = None
    """Of a stopped step: the statements that had run to their end. None if the kernel was lost."""
    count: int | None = None
    outputs: tuple[dict[str, Any], ...] = ()
    is_edited: bool = False
    """The user changed it at its gate, so it is theirs."""
    remark: WordsEntry | None = None
    """What the model said before it, which comes and goes with it."""
    findings: tuple[Finding, ...] = ()
    sound: tuple[str, ...] = ()
    inputs: dict[str, Outline] = field(default_factory=dict)
    cell: str = ""
    """It is a run of this cell, and gets none of its own."""

    @property
    def plots(self) -> list[tuple[str, str]]:
        """Each image's media type and base64 text."""
        bundles = [output.get("data", {}) for output in self.outputs]
        kinds = ["image/png" if "image/png" in data else "image/jpeg" for data in bundles]
        return [(kind, data[kind]) for kind, data in zip(kinds, bundles, strict=True) if kind in data]


@dataclass(frozen=True)
class ToolEntry(Entry):
    kind = "tool"
    status: Literal["ok", "failed"] = "ok"
    name: str = ""
    output: str = ""


@dataclass(frozen=True)
class ChangeEntry(Entry):
    """A change to one of the user's cells or files. The text is its diff."""

    kind = "change"
    cell: str = ""
    before: str = ""
    after: str = ""
    op: Op = "replace"
    cell_kind: str = "code"
    below: str = TOP
    was_below: str = TOP
    saved: dict[str, Any] | None = None
    review: str = ""

    @classmethod
    def of(cls, change: Change) -> "ChangeEntry":
        fields = dict(vars(change))
        return cls(change.diff, cell_kind=fields.pop("kind"), **fields)

    @property
    def change(self) -> Change:
        return Change(kind=self.cell_kind, **{name: getattr(self, name) for name in _OF_A_CHANGE})


@dataclass(frozen=True)
class CellEntry(Entry):
    """Code that the user ran. It is recorded after a request, but ran before it."""

    kind = "cell"
    cell: str = ""
    """Its id in the notebook, where the front end gave one."""
    wrote: tuple[str, ...] | None = None
    """The variables that the kernel saw it bind or change."""


@dataclass(frozen=True)
class EndEntry(Entry):
    """The text is the problem, if there was one, and the status is how the turn ended."""

    kind = "end"
    rounds: int = 0
    usage: Usage | None = None


KINDS: dict[str, type[Entry]] = {kind.kind: kind for kind in Entry.__subclasses__()}
