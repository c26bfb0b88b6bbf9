"""The notebook as the model knows it during a turn."""

from ...domain.cells import NotebookCell, references, seen
from ...trust.sharing import Sharing
from ..conversation import Conversation
from ..requests import ListCells, Steps
from ..telling import notebook_news


class KnownCells:
    def __init__(self, conversation: Conversation, sharing: Sharing) -> None:
        self.conversation = conversation
        self.sharing = sharing
        self.cells: tuple[NotebookCell, ...] = ()

    def catch_up(self, budget: int, is_whole: bool = False) -> Steps[str]:
        """What the model has not heard yet."""
        cells: tuple[NotebookCell, ...] | None = yield ListCells()
        if cells is None:
            return ""
        known = self.conversation.cells
        news = notebook_news.news(cells, known, budget, self.sharing.cell, is_whole)
        self.cells, now = cells, {cell.id: seen(cell.source) for cell in cells}
        if known is None or list(now.items()) != list(known.items()):
            self.conversation.cells = now  # Only when it differs: the store writes whatever is a new object.
        return news

    def named(self, reference: str) -> list[str]:
        return [cell_id for cell_id, name in references(self.cells).items() if reference in (name, cell_id)]
