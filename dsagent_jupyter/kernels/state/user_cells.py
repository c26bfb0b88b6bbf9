"""The cells that the user has run, until the model is told of them."""

from collections import deque
from typing import Any

from ...domain.execution import CellRun
from ..tracebacks import short_traceback

REMEMBERED = 1000


class UserCells:
    def __init__(self, shell: Any) -> None:
        self.last_failure: CellRun | None = None
        """The most recent cell, if it failed."""
        self._untold: deque[CellRun] = deque(maxlen=REMEMBERED)
        earlier = shell.history_manager.input_hist_raw[1:][-REMEMBERED:]
        last = shell.last_execution_result
        for code in earlier:
            if last and last.info and code == last.info.raw_cell.rstrip("\n"):
                self.note(last)
            elif "dsagent_jupyter" not in code:  # That is the cell which is loading us; it is noted when it ends.
                self._add(code, "")

    def note(self, result: Any) -> None:
        error = result.error_in_exec if result.error_before_exec is None else result.error_before_exec
        self._add(result.info.raw_cell, "" if error is None else short_traceback(error))

    def take(self) -> tuple[CellRun, ...]:
        cells = tuple(self._untold)
        self._untold.clear()
        return cells

    def _add(self, code: str, error: str) -> None:
        lines = [line for line in code.splitlines() if not _is_for_the_agent(line)]
        if any(line.strip() for line in lines) and not code.lstrip().startswith("%%agent"):
            cell = CellRun("\n".join(lines), error)
            self._untold.append(cell)
            self.last_failure = cell if error else None


def _is_for_the_agent(line: str) -> bool:
    return line.startswith("%agent") or (line.startswith("%") and line.rstrip().endswith("_ext dsagent_jupyter"))
