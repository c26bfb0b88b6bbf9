"""A text box under a running `%%agent` cell, for front ends with widgets but no panel."""

import time
import uuid
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from ...agent.inbox import Inbox
from ...domain.transcript import Update
from ...kernels import jupyter_private
from . import looks
from .inline import InlineView, Slot

SHOWN_AFTER_SECONDS = 2.0
SETTLE_SECONDS = 0.3
"""The browser sends the next keystrokes only when the last have been acknowledged."""


class SteerBox:
    def __init__(self, shell: Any, inbox: Inbox, view: InlineView) -> None:
        self._shell = shell
        self._inbox = inbox
        self._view = view
        self._began = time.monotonic()
        self._box: Any = None
        self._slot = Slot()
        self._deliver: Callable[[], bool] = lambda: False
        self._is_sent = False
        self._cleanup = ExitStack()

    def __call__(self, update: Update) -> None:
        is_between_steps = update.activity and update.activity.kind != "working"
        if self._box is None and is_between_steps and time.monotonic() - self._began > SHOWN_AFTER_SECONDS:
            self._show()

    def close(self) -> None:
        if self._box is None:
            return
        self._collect()
        self._cleanup.close()
        self._inbox.collect = lambda: None
        unheard = " ".join([*self._inbox.take_all(), self._box.value]).strip()
        self._slot.show(looks.note(f"The agent did not get this: {unheard}") if unheard else {"text/plain": ""})
        self._box.close()

    def _show(self) -> None:
        import ipywidgets

        self._box = ipywidgets.Text(placeholder="Add to this request, and press Enter", layout={"width": "auto"})
        self._box.on_msg(self._on_message)
        self._deliver = self._cleanup.enter_context(jupyter_private.widget_messages(self._shell, {self._box.model_id}))
        self._inbox.collect = self._collect
        self._slot = self._view.take_slot()
        self._slot.show_widget(self._box, "")

    def _on_message(self, _: Any, content: dict[str, Any], __: Any) -> None:
        self._is_sent |= content.get("event") == "submit"

    def _collect(self) -> None:
        while self._deliver():
            time.sleep(SETTLE_SECONDS)
        if self._is_sent and self._box.value.strip() and self._inbox.send(uuid.uuid4().hex, self._box.value):
            self._box.value = ""
        self._is_sent = False
