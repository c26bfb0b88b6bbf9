"""A conversation whose variables and context last from message to message."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from ..domain.approvals import HITLMode
from ..domain.events import Event, EventType
from ..runtime import settings
from .agent import Layout, ManagedAgent
from .context import PathLike
from .results import ChatResponse
from .sessions import Session, SessionManager


@dataclass
class ConversationalAgentConfig:
    """A field left as None takes the setting of that name."""

    model: str | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    workspace: PathLike = Path("./workspace")
    hitl_mode: HITLMode | str | None = None
    enable_live_notebook: bool = False
    enable_notebook_sync: bool = False
    mcp_config: PathLike | None = None
    base_url: str | None = None
    max_rounds: int | None = None
    max_cost: float | None = None
    timeout: float | None = None
    share: str | None = None
    allow_risky: bool = False
    effort: str | None = None
    context_window: int | None = None
    second_opinions: str | None = None


class ConversationalAgent(ManagedAgent):
    def __init__(
        self,
        config: ConversationalAgentConfig | None = None,
        session: Session | None = None,
        session_manager: SessionManager | None = None,
        event_callback: Callable[[Event], Any] | None = None,
    ) -> None:
        self.config = config = config or ConversationalAgentConfig()
        flags = {field.name: getattr(config, field.name) for field in fields(config) if field.name in settings.PARSERS}
        flags["hitl"] = config.hitl_mode
        super().__init__(
            flags, event_callback, config.allow_risky, config.enable_live_notebook, config.enable_notebook_sync
        )
        self.session = session
        self.session_manager = session_manager or SessionManager(config.workspace)
        self._workspace = Path(config.workspace).expanduser().absolute()

    def start(self, session: Session | None = None) -> None:
        self.session = session or self.session or self.session_manager.create_session()
        folder = self._workspace / "sessions" / self.session.id
        layout = Layout(self._workspace, folder / "analysis.ipynb", folder / "events.jsonl")
        self._open(self.session.record, self.session_manager.store, layout)
        assert self._engine
        self.session.record = self._engine.record

    @property
    def missing_variables(self) -> list[str]:
        """What the conversation had that this kernel lacks, as after resuming in a new process."""
        from ..runtime.reproducing import rerun

        return rerun.missing_variables(self._engine) if self._engine else []

    def rebuild_variables(self) -> list[str]:
        """Replay the steps with no model. Returns what went wrong; risky steps run only with `allow_risky`."""
        from ..runtime.reproducing import rerun
        from ..runtime.reproducing.reproduction import reproduction

        self.start()
        assert self._engine
        engine = self._engine
        steps = rerun.rebuild(engine, reproduction(engine), self._allow_risky)
        return engine.perform(steps, self._settings(engine), None)[0]

    def chat(self, message: str) -> ChatResponse:
        """The whole turn: its answer, with its last step and its plan."""
        parts = list(self.chat_stream(message))
        step = next((part for part in reversed(parts) if part.execution_result), ChatResponse())
        thinking = "\n\n".join(part.thinking for part in parts if part.thinking)
        return replace(parts[-1], thinking=thinking or None, code=step.code, execution_result=step.execution_result)

    def chat_stream(self, message: str) -> Iterator[ChatResponse]:
        from ..agent.task import Task

        return (response for event in self._events(Task(message)) if (response := _response(event)))


def _response(event: Event) -> ChatResponse | None:
    if outcome := event.outcome:
        answer = outcome.answer if outcome.success else None
        error, unverified = outcome.problem or None, list(outcome.unverified)
        return ChatResponse(event.message, plan=outcome.plan, answer=answer, error=error, unverified=unverified)
    if event.gate:
        return ChatResponse(event.gate.question, plan=event.plan, awaiting=event)
    if event.result:
        return ChatResponse(code=event.code, execution_result=event.result)
    if event.type is EventType.PLAN_UPDATED:
        return ChatResponse(plan=event.plan)
    return ChatResponse(thinking=event.thinking) if event.thinking else None
