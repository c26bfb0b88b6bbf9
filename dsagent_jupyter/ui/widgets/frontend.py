"""What kind of front end is running this cell."""

import os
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


def notebook_path(shell: Any) -> str:
    """As far as the kernel can tell by itself. It is not updated when the notebook is renamed."""
    return str(shell.user_ns.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME", ""))


def detect(shell: Any, approve_with: str = "auto") -> Frontend:
    request = jupyter_private.current_request(shell)
    if not request:
        return Frontend(rich=False, attended=bool(sys.stdin and sys.stdin.isatty()), widgets=False)
    attended = bool(request["content"].get("allow_stdin"))
    cell = jupyter_private.cell_id(shell)
    # VS Code holds widget messages back while a cell runs; consoles have no cell ids.
    is_jupyter = bool(cell) and not cell.startswith("vscode") and "google.colab" not in sys.modules
    widgets = attended and is_jupyter and approve_with == "auto" and jupyter_private.can_tap_widgets(shell)
    return Frontend(rich=True, attended=attended, widgets=widgets)
