import os
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Place:
    """Where a conversation happens. Without the lab extension only the folder is known."""

    notebook: str = ""
    path: str = ""
    jupyter_session: str = ""
    folder: str = field(default_factory=os.getcwd)
