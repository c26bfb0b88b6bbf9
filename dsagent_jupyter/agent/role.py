"""Who the model is for a turn. A role is only data; the loop is the same for all."""

from dataclasses import dataclass
from typing import Literal

from ..domain.approvals import GateKind
from ..domain.tools import EDIT_CELL, READ_CELLS, RUN_CELL, UPDATE_PLAN, ToolSpec
from . import prompts

ModelKind = Literal["default", "coding", "review"]


@dataclass(frozen=True)
class Role:
    system: str
    tools: tuple[ToolSpec, ...] = ()
    """Those of our own that it gets. With `run_cell` it is also told about the kernel."""
    has_external_tools: bool = False
    gates: frozenset[GateKind] = frozenset()
    """Those at which the approval mode may stop it."""
    needs_receipts: bool = False
    model: ModelKind = "default"
    has_independent_calls: bool = False
    """The calls of one reply may all run together, and one that fails does not stop the rest."""
    most_calls_at_once: int = 10

    @property
    def runs_code(self) -> bool:
        return RUN_CELL in self.tools


ANALYST = Role(
    prompts.SYSTEM,
    (RUN_CELL, UPDATE_PLAN, READ_CELLS, EDIT_CELL),
    has_external_tools=True,
    gates=frozenset(GateKind),
    needs_receipts=True,
)
