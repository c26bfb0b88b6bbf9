"""What the kernel and the lab extension say to each other. `scripts/protocol.py` writes the TypeScript from this.

Within one PROTOCOL fields and operations are only ever added, so that the two sides may be of different releases.
"""

from typing import Any, Literal, NotRequired, TypedDict

from ...domain.approvals import Action, GateKind
from ...domain.board import Criterion, Stage, Verdict
from ...domain.edits import Op
from ...domain.plan import PlanStep
from ...kernels.jupyter_private import channel
from ...notebook.marks import MarkState
from . import bridge

PROTOCOL = bridge.PROTOCOL
REVISION = 3
"""From 2, an extension writes remarks and answers as code. From 3, it inserts, moves, deletes and runs cells."""
COMM_ID = channel.COMM_ID
REQUEST_TYPE = channel.REQUEST_TYPE
SERVE_PANEL = '__import__("dsagent_jupyter.ui.magics", fromlist=["_"]).serve_panel()'


class CellLink(TypedDict):
    cell: str
    label: str


class Shown(TypedDict):
    position: int
    id: str
    text: str
    status: str


class ShownRequest(Shown):
    kind: Literal["request"]
    cell: str | None
    ask: bool
    images: list[str]
    about: list[CellLink]


class ShownWords(Shown):
    kind: Literal["words", "answer"]
    is_report: bool


class ShownLine(Shown):
    """A note's status may be `feedback` or `steer` (the user's words), `stale` (cells are), or `thinking`."""

    kind: Literal["note", "stage"]


class ShownPlan(Shown):
    kind: Literal["plan"]
    steps: list[PlanStep]


class ShownBoard(Shown):
    kind: Literal["board"]
    stages: list[Stage]
    criteria: list[Criterion]
    plan_verdicts: list[Verdict]


class ShownStep(Shown):
    kind: Literal["step"]
    title: str
    cell: str
    output: str
    error: str
    aftermath: str
    changes: list[str]
    findings: list[str]
    count: int | None
    images: list[str]


class ShownTool(Shown):
    """With the name `scratch`, its text is code that ran and left nothing."""

    kind: Literal["tool"]
    title: str
    name: str
    output: str


class ShownChange(Shown):
    kind: Literal["change"]
    op: Op
    title: str
    cell: str
    before: str
    after: str


class ShownEnd(Shown):
    kind: Literal["end"]
    usage: str


Entry = ShownRequest | ShownWords | ShownLine | ShownPlan | ShownBoard | ShownStep | ShownTool | ShownChange | ShownEnd


class Proposal(TypedDict):
    """One change under review. An inserted or moved cell goes `below` another, or with "" to the top.

    That other may be inserted earlier in the same list. For the op `file`, `cell` is a path.
    """

    op: Op
    cell: str
    kind: str
    before: str
    after: str
    below: str
    title: str


class Gate(TypedDict):
    """A `question` is answered by the action `feedback` with the text; `skip` leaves the choice to the model.

    At a `change`, `approve` takes all `changes` but the `declined` positions, and `skip` takes none.
    `proof` says whether the notebook gives the same results after them, its verdict first.
    """

    id: str
    kind: GateKind
    question: str
    subject: str
    first_code: str
    actions: list[Action]
    problem: str
    options: list[str]
    changes: list[Proposal]
    proof: list[str]


class Provider(TypedDict):
    name: str
    model: str
    has_key: bool


class Steer(TypedDict):
    id: str
    text: str


class SideQuestion(TypedDict):
    """Asked while the kernel was busy. It leaves this list when it has become part of the entries."""

    id: str
    question: str
    answer: str
    is_done: bool


class Setup(TypedDict):
    model: str
    models: list[str]
    providers: list[Provider]
    hitl: str
    problem: str
    usage: str


class Activity(TypedDict):
    text: str
    share: float | None


class PanelUpdate(TypedDict):
    op: Literal["panel"]
    session: str
    reset: bool
    entries: list[Entry]
    activity: Activity | None
    streamed: str
    gate: Gate | None
    can_undo: bool
    can_continue: bool
    unheard: list[Steer]
    side: list[SideQuestion]
    setup: Setup | None


class ScreenCell(TypedDict):
    id: str
    kind: Literal["code", "markdown", "raw"]
    source: str
    is_request: bool
    tag: NotRequired[Any]
    count: NotRequired[int | None]
    outputs: NotRequired[list[Any]]


class RequestCell(TypedDict):
    """If the notebook lacks it, it goes below `after`, or at the end. `prompt` is what Regenerate asks."""

    id: str
    kind: Literal["code", "markdown"]
    source: str
    after: NotRequired[str | None]
    mark: NotRequired[str]
    prompt: NotRequired[str]
    workflow: NotRequired[bool]


Role = Literal["stage", "words", "step", "answer", "failed", "run"]


class WrittenCell(TypedDict):
    """It goes below the last of `after` that is still there. Unless it is `fresh`, one that is gone stays gone.

    A step is `streamed` if its output went straight to the tab that was there, and `edited` if the user changed it at
    its gate. Each of `cites` is a cell, and a number as that cell printed it. An answer with fields `is_code`.
    The role `run` is a run of a cell that is there already: only its outputs, count and state are written.
    """

    id: str
    request: str
    after: list[str]
    role: Role
    source: str
    running: bool
    fresh: NotRequired[bool]
    streamed: NotRequired[bool]
    edited: NotRequired[bool]
    count: NotRequired[int | None]
    outputs: NotRequired[list[Any]]
    changes: NotRequired[list[str]]
    findings: NotRequired[list[str]]
    is_code: NotRequired[bool]
    attachments: NotRequired[dict[str, dict[str, str]]]
    cites: NotRequired[list[tuple[str, str]]]


class RemovedCell(TypedDict):
    id: str
    removed: Literal[True]


class Look(TypedDict):
    op: Literal["ping", "cells", "notebook"]


class Read(TypedDict):
    """With `plots`, each cell of the reply also has `bundles`: the `data` of its rich outputs."""

    op: Literal["read"]
    ids: list[str]
    plots: NotRequired[bool]


class AboutCell(TypedDict):
    """`batch` asks whether the cell was sent to run together with others, as by Run All."""

    op: Literal["reveal", "batch"]
    id: str


class Edit(TypedDict):
    """After a `quiet` one, the cell does not count as edited since it ran."""

    op: Literal["edit"]
    id: str
    before: str
    after: str
    quiet: bool


class Insert(TypedDict):
    """Below a cell, or with "" at the top. `saved` is what `delete` replied, to bring that cell back whole."""

    op: Literal["insert"]
    id: str
    kind: str
    source: str
    below: str
    saved: dict[str, Any] | None


class Move(TypedDict):
    op: Literal["move"]
    id: str
    below: str


class Delete(TypedDict):
    """Only if it still reads as `before`. The reply has the cell's JSON as `saved`."""

    op: Literal["delete"]
    id: str
    before: str


class Begin(TypedDict):
    op: Literal["begin"]
    request: RequestCell
    replaces: list[str]


class Put(TypedDict):
    op: Literal["put"]
    cell: WrittenCell | RemovedCell


class Mark(TypedDict):
    op: Literal["mark"]
    id: str
    state: MarkState


class Restore(TypedDict):
    """The notebook as it last was on screen, for a page that was reloaded before it had saved."""

    op: Literal["restore"]
    cells: list[ScreenCell]


NotebookOp = Look | Read | AboutCell | Edit | Insert | Move | Delete | Begin | Put | Mark | Restore


class Answer(TypedDict):
    op: Literal["answer"]
    call: str
    answer: Any
    problem: str


class Loaded(TypedDict):
    """The kernel has our package, and can say which cells are stale."""

    op: Literal["loaded"]


class Who(TypedDict):
    """Each tab that shows this Jupyter session, or with "" any, replies with its Signature."""

    op: Literal["who"]
    session: str


FromKernel = PanelUpdate | Answer | Loaded | Who | NotebookOp


class Signature(TypedDict):
    """Which notebook a message is from.

    For a request's cell: all of its `turn_cells`, of which it `replaces` those that the user has not edited.
    """

    protocol: int
    revision: int
    notebook: str
    path: str
    session: str
    replaces: list[str]
    turn_cells: list[str]
    again: bool
    is_copy: bool


class Staleness(TypedDict):
    reasons: dict[str, str]
    to_run: list[str]


class Variable(TypedDict):
    name: str
    summary: str


class Memory(TypedDict):
    id: int
    day: str
    text: str
    is_fact: bool


class Conversation(TypedDict):
    id: str
    title: str
    path: str
    updated: float
    current: bool
