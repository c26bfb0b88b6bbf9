"""What the built-in tools need from the agent that calls them."""

from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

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

    async def post(self, path: str, body: dict[str, Any]) -> dict[str, Any]:
        return await self.gateway.post(self.model, path, body)


current_host: ContextVar[Host | None] = ContextVar("current_host", default=None)
"""Set while an agent calls a tool."""
