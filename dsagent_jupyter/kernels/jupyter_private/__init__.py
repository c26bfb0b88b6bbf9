"""Every use of a private or undocumented part of IPython and ipykernel. Each is detected, not assumed."""

from .capture import StepCapture
from .cells import own_counts, showing_in, unheard_message
from .channel import broadcast, can_listen, listen
from .commands import allow_questions
from .shell import (
    cell_id,
    current_request,
    is_history_name,
    is_in_counted_cell,
    without_comm_warnings,
)
from .widgets import can_tap_widgets, widget_messages

__all__ = [
    "StepCapture",
    "allow_questions",
    "broadcast",
    "can_listen",
    "can_tap_widgets",
    "cell_id",
    "current_request",
    "is_history_name",
    "is_in_counted_cell",
    "listen",
    "own_counts",
    "showing_in",
    "unheard_message",
    "widget_messages",
    "without_comm_warnings",
]
