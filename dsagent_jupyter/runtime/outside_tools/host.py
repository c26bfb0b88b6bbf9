"""What the built-in tools need from the agent that calls them."""

from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...domain.messages import Usage
from ...tools.functions import Risk
from ..gateway import Gateway

if TYPE_CHECKING:
    from ...models.model import Model


@dataclass(frozen=True)
class Host:
    gateway: Gateway
    model: "Model"
    folder: Path = Path()
    risk_checked: Risk | None = None
    """The check that this call has passed on its way through the risky-step gate."""
    spent: list[Usage] = field(default_factory=list, compare=False)
    """What this call has cost at the provider."""

    async def post(self, path: str, body: dict[str, Any]) -> dict[str, Any]:
        return await self.gateway.post(self.model, path, body)


current_host: ContextVar[Host | None] = ContextVar("current_host", default=None)
"""Set while an agent calls a tool."""
