"""An answer, and where its figures come from."""

from dataclasses import dataclass, field, replace
from typing import Any

from .markdown import marked
from .receipt import Receipt


@dataclass(frozen=True)
class Postscript:
    """Added to an answer, whatever the model says."""

    text: str
    receipts: tuple[Receipt, ...] = ()


@dataclass(frozen=True)
class Answer:
    text: str
    receipts: tuple[Receipt, ...] = ()
    output: Any = None
    warnings: tuple[str, ...] = ()
    words: str = ""
    """The model's own part of `text`. What we add for the user may hold values that the model must not see."""
    is_ours: bool = False
    """No model wrote it."""
    is_question: bool = False
    """The work is not done, and waits for the user's reply to this."""
    plots: dict[str, str] = field(default_factory=dict)
    """The image that each of its image targets stands for."""

    @property
    def unverified(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(receipt.figure for receipt in self.receipts if not receipt.is_backed))

    @property
    def shown(self) -> str:
        """With unbacked figures marked. Typed output stays plain JSON."""
        return self.text if self.output is not None else marked(self.text, self.receipts)

    def headed_by(self, line: str) -> "Answer":
        moved = Answer(line).followed_by(Postscript(self.text, self.receipts))
        return replace(self, text=moved.text, receipts=moved.receipts)

    def followed_by(self, more: Postscript) -> "Answer":
        text = f"{self.text}\n\n"
        moved = (replace(r, start=r.start + len(text), end=r.end + len(text)) for r in more.receipts)
        return replace(self, text=text + more.text, receipts=(*self.receipts, *moved))
