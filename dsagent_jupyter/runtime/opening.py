"""What comes before a turn's first request: the user's consent, notices, and going back."""

from ..agent.conversation import Conversation
from ..agent.requests import Steps
from ..agent.rewinding.replacement import Replacement
from ..agent.task import Task
from ..domain.board import Board
from ..domain.events import Event, EventType
from ..domain.text import one_line
from ..models.providers import Endpoint
from . import model_choice
from .settings import Settings


class Opening:
    """Of one conversation's turns, so that a provider is introduced once."""

    def __init__(self) -> None:
        self._introduced: object = None

    def steps(
        self,
        conversation: Conversation,
        task: Task,
        endpoints: list[Endpoint],
        chosen: Settings,
        confirms: bool,
        is_attended: bool,
        left_open: Board | None,
        replacement: Replacement | None,
    ) -> Steps[None]:
        for endpoint in endpoints if confirms and is_attended else ():
            yield from model_choice.confirm(endpoint, chosen.share)
        yield from model_choice.confirm_leaving(conversation, endpoints, chosen, confirms, is_attended)
        if (endpoints, chosen.share) != self._introduced:
            self._introduced = (endpoints, chosen.share)
            for endpoint in endpoints:
                yield Event(EventType.NOTICE, model_choice.introduction(endpoint, chosen.share, len(endpoints) == 1))
        if task.is_workflow:
            yield from model_choice.warn_of_small_models(endpoints)
        if left_open:
            fate = 'is kept; ask to "continue" it later' if conversation.workflow else "is dropped"
            yield Event(EventType.NOTICE, f"The workflow that stopped, “{one_line(left_open.request, 60)}”, {fate}.")
        if replacement:
            yield from replacement.go_back(task.allow_risky)
