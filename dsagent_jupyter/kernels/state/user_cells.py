"""Follows the user's own cells. This is all that runs until the agent is first asked, so it must load quickly."""

from collections.abc import Callable
from typing import Any

from .. import jupyter_private
from .namespace import Namespace
from .recorder import Recorder


class UserCells:
    def __init__(self, shell: Any) -> None:
        self.namespace = Namespace(shell)
        self.recorder = Recorder(shell, self.namespace)
        self.running_request: dict[str, Any] | None = None
        """The message of the cell that is running."""
        self.in_step = False
        """What runs now is the agent's."""
        self.on_end: Callable[[str], None] = lambda _: None
        """Given the source of each cell, once it is recorded."""
        self._shell = shell
        shell.events.register("pre_run_cell", self._before_cell)
        shell.events.register("post_run_cell", self._after_cell)

    def close(self) -> None:
        self._shell.events.unregister("pre_run_cell", self._before_cell)
        self._shell.events.unregister("post_run_cell", self._after_cell)

    def _before_cell(self, info: Any) -> None:
        if not self.in_step and info.store_history:
            self.running_request = jupyter_private.current_request(self._shell)
            self.recorder.before_cell()

    def _after_cell(self, result: Any) -> None:
        if result is not None and not self.in_step and result.info.store_history:
            self.running_request = None
            self.recorder.after_cell(result)
            self.on_end(result.info.raw_cell)
