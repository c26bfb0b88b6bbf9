"""What kind of front end is running this cell."""

import sys
from dataclasses import dataclass
from typing import Any

from ...kernels import jupyter_private


@dataclass(frozen=True)
class Frontend:
    rich: bool
    """It shows HTML, and updates a display in place."""
    attended: bool
    """Somebody can answer a question."""
    widgets: bool
    """Widgets show, and their clicks reach a running cell."""


def cell_id(shell: Any) -> str:
    metadata = jupyter_private.current_request(shell).get("metadata") or {}
    return str(metadata.get("cellId") or metadata.get("colab", {}).get("cell_id") or "")


def detect(shell: Any, approve_with: str = "auto") -> Frontend:
    request = jupyter_private.current_request(shell)
    if not request:
        return Frontend(rich=False, attended=bool(sys.stdin and sys.stdin.isatty()), widgets=False)
    attended = bool(request["content"].get("allow_stdin"))
    cell = cell_id(shell)
    # VS Code holds widget messages back while a cell runs; consoles have no cell ids.
    is_jupyter = bool(cell) and not cell.startswith("vscode") and "google.colab" not in sys.modules
    widgets = attended and is_jupyter and approve_with == "auto" and jupyter_private.can_tap_widgets(shell)
    return Frontend(rich=True, attended=attended, widgets=widgets)
