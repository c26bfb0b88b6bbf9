"""What the user sends while a turn runs. Other threads write to it, and the loop reads it between requests."""

from collections.abc import Callable

from ..domain.approvals import HITLMode


class Inbox:
    def __init__(self) -> None:
        self.hitl: HITLMode | None = None
        """The approval mode, if it was changed during this turn."""
        self.collect: Callable[[], None] = lambda: None
        """For a sender that can only be heard on the loop's own thread."""
        self._texts: dict[str, str] = {}
        self._is_open = False

    @property
    def unheard(self) -> dict[str, str]:
        return dict(self._texts)

    def open(self) -> None:
        self._is_open, self.hitl = True, None

    def close(self) -> None:
        self._is_open = False

    def send(self, key: str, text: str) -> bool:
        """False if no turn is running."""
        if is_open := self._is_open:
            self._texts[key] = text
        return is_open

    def take_back(self, key: str) -> bool:
        return self._texts.pop(key, None) is not None

    def take_all(self) -> list[str]:
        """Each text goes to this or to `take_back`, never to both."""
        self.collect()
        return [text for key in self.unheard if (text := self._texts.pop(key, None)) is not None]

    def holds_more(self) -> bool:
        self.collect()
        return bool(self._texts)
