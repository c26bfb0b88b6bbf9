"""Conversations that are stored in a workspace, to be taken up again later."""

from dataclasses import dataclass
from pathlib import Path

from ..domain.messages import Message
from ..errors import AgentError
from ..runtime import credentials
from ..store.conversations import ConversationStore
from ..store.place import Place
from ..store.record import Record
from .context import PathLike


@dataclass
class Session:
    record: Record

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def name(self) -> str:
        return self.record.name

    @property
    def messages(self) -> list[Message]:
        return list(self.record.conversation.messages)


class SessionManager:
    def __init__(self, workspace: PathLike = "./workspace") -> None:
        self.workspace = Path(workspace).expanduser().absolute()
        self.store = ConversationStore(self.workspace / ".dsagent")

    def create_session(self, name: str = "") -> Session:
        session = Session(Record(Place(folder=str(self.workspace)), name=name))
        self.store.save(session.record, credentials.redaction())
        return session

    def load_session(self, session_id: str) -> Session:
        record = self.store.load(session_id)
        if record is None:
            raise AgentError(f"There is no session `{session_id}` in {self.workspace}; see `list_sessions()`.")
        return Session(record)

    def list_sessions(self) -> list[Session]:
        """Newest first."""
        return [self.load_session(session_id) for session_id in self.store.ids_in(self.workspace)]
