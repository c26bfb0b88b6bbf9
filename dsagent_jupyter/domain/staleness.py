"""Why a cell's output no longer follows from the notebook."""

from dataclasses import dataclass
from enum import StrEnum


class Cause(StrEnum):
    EDITED = "it was edited since it ran"
    TAKEN_BACK = "what it did was taken back"
    STOPPED = "it was stopped, and {name} is as that left it"
    INPUT_CHANGED = "{name} has changed since it ran"
    INPUT_GONE = "it used {name} from a cell that is gone"
    INPUT_LATE = "it used {name} from a cell further down"
    INPUT_STALE = "it uses {name}, whose cell is stale or has not run"
    RAN_TWICE = "it ran again on its own result in {name}"
    OVERWRITTEN = "{name} is no longer as it left it"
    NOT_RUN = "it has not run in this kernel"
    ORPHAN = "no cell makes {name}"


@dataclass(frozen=True)
class Stale:
    cell: str
    """Empty for a variable that no cell makes."""
    cause: Cause
    name: str = ""
    source: str = ""

    @property
    def is_outdated(self) -> bool:
        """It is a cell that has run."""
        return self.cause not in (Cause.NOT_RUN, Cause.ORPHAN)

    @property
    def reason(self) -> str:
        return self.cause.format(name=f"`{self.name}`" if self.name.isidentifier() else "the random state")
