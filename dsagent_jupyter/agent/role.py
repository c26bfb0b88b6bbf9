"""Who the model is for a turn. A role is only data; the loop is the same for all."""

from dataclasses import dataclass
from typing import Literal

from ..domain.approvals import GateKind
from . import prompts

ModelKind = Literal["default", "coding", "review"]
Job = Literal["analyst", "coder", "adviser", "chat"]


@dataclass(frozen=True)
class Role:
    system: str
    job: Job = "chat"
    """Each built-in tool says which jobs it is for."""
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
        return self.job in ("analyst", "coder")


ANALYST = Role(
    prompts.SYSTEM,
    "analyst",
    has_external_tools=True,
    gates=frozenset(GateKind),
    needs_receipts=True,
)
