"""One request, with the rules for its turn."""

from dataclasses import dataclass

from . import prompts
from .approvals import GATES, GateKind, HITLMode


@dataclass(frozen=True)
class Task:
    prompt: str
    images: tuple[str, ...] = ()
    hitl: HITLMode = HITLMode.NONE
    ask_only: bool = False
    out: str | None = None
    max_rounds: int = 30
    max_cost: float | None = None
    has_notebook: bool = False
    note: str = ""
    """Something more that the model should know about this request."""

    def stops_at(self, kind: GateKind) -> bool:
        return kind in GATES[self.hitl]

    @property
    def instructions(self) -> str:
        """Sent with the request: in the system prompt they would spoil the cache."""
        lines = [
            self.note,
            prompts.ASK_ONLY if self.ask_only else prompts.PLAN_FIRST if self.stops_at(GateKind.PLAN) else "",
            prompts.OUT.format(name=self.out) if self.out else "",
        ]
        return "\n".join(line for line in lines if line)
