"""An approval gate as stock ipywidgets, answered while the cell is still running."""

import html
import time
from collections.abc import Callable
from typing import Any

import ipywidgets as widgets

from ...domain.answering.markdown import inline_html
from ...domain.approvals import Action, Decision, Gate, GateKind
from ...kernels import interrupts, jupyter_private
from . import looks
from .inline import Slot

SETTLE_SECONDS = 0.3
"""A click can overtake the last keystrokes, which the browser sends one acknowledgement at a time."""
NO_WIDGETS = "No buttons? Interrupt the kernel and run `%agent set approve_with input`."

_BUTTONS = {
    Action.APPROVE: "Approve",
    Action.SKIP: "Skip",
    Action.REJECT: "Reject",
    Action.FEEDBACK: "Send feedback",
}
_QUESTION_BUTTONS = {Action.SKIP: "You decide", Action.REJECT: "Reject", Action.FEEDBACK: "Send"}
_STYLE = "<style>.dsagent-editor textarea {font-family: var(--jp-code-font-family); white-space: pre}</style>"


class GateWidget:
    def __init__(self, gate: Gate) -> None:
        self.gate = gate
        self._clicked: Action | None = None
        self._editor = widgets.Textarea(
            gate.subject, rows=min(20, gate.subject.count("\n") + 2), layout={"width": "auto"}
        )
        self._editor.add_class("dsagent-editor")
        is_question = gate.kind is GateKind.QUESTION
        hint = "Your answer" if is_question else "Feedback for the agent"
        self._feedback = widgets.Text(placeholder=hint, layout={"flex": "1 1 12em"})
        self._option = ""
        self._options = [self._button(Action.FEEDBACK, option, option) for option in gate.options]
        self._ticks = [
            widgets.Checkbox(True, description=change.title.replace("`", ""), indent=False, layout={"width": "auto"})
            for change in gate.changes
        ]
        self._problem = widgets.HTML()
        labels = _QUESTION_BUTTONS if is_question else _BUTTONS
        self._buttons = {
            action: self._button(action, label) for action, label in labels.items() if action in gate.actions
        }
        row = [button for action, button in self._buttons.items() if action is not Action.FEEDBACK]
        if Action.FEEDBACK in gate.actions:
            row += [self._feedback, self._buttons[Action.FEEDBACK]]
        self.box = widgets.VBox(
            [*self._body(), widgets.HBox(row, layout={"flex_flow": "row wrap"}), self._problem],
            layout={"border": "1px solid var(--jp-border-color1, gray)", "padding": "6px 10px"},
        )

        self.box.add_class("dsagent-gate-widget")

    def ask(self, shell: Any, slot: Slot, decided_elsewhere: Callable[[], Decision | None]) -> Decision:
        decision = None
        inputs = {
            widget.model_id
            for widget in (self._editor, self._feedback, *self._buttons.values(), *self._options, *self._ticks)
        }
        try:
            with jupyter_private.widget_messages(shell, inputs) as deliver:
                slot.show_widget(self.box, f"{self.gate.question} {NO_WIDGETS}")
                last_heard = 0.0
                while (decision := decision or decided_elsewhere()) is None:
                    if deliver():
                        last_heard = time.monotonic()
                    if self._clicked and time.monotonic() - last_heard > SETTLE_SECONDS:
                        decision = self._decision(self._clicked)
                    with interrupts.allowed():
                        time.sleep(0.02)
            return decision
        finally:
            slot.show(looks.note(looks.verdict(self.gate, decision)))
            for widget in (self.box, self._editor, self._feedback, *self._ticks):
                _close(widget)

    def _body(self) -> list[Any]:
        gate = self.gate
        editable = Action.EDIT in gate.actions
        body = [
            widgets.HTML(f"{_STYLE}<b>{inline_html(gate.question)}</b>{' You can edit it first.' if editable else ''}")
        ]
        if editable:
            body.append(self._editor)
        if gate.kind is GateKind.PROVIDER:
            body.append(widgets.HTML(inline_html(gate.subject)))
        if gate.kind is GateKind.ERROR:
            body.append(widgets.HTML(f'<pre style="line-height: 1.4; margin: 0">{html.escape(gate.subject)}</pre>'))
        if gate.options:
            body.append(widgets.HBox(self._options, layout={"flex_flow": "row wrap"}))
        if gate.proof:
            body.append(widgets.HTML(f'<div style="{looks.FRAME}">{"<br>".join(map(inline_html, gate.proof))}</div>'))
        for change, tick in zip(gate.changes, self._ticks, strict=True):
            body += [tick] if len(gate.changes) > 1 else [widgets.HTML(inline_html(change.title))]
            body += [widgets.HTML(looks.diff_html(change.diff))] if change.diff else []
        if gate.first_code:
            code = html.escape(gate.first_code)
            body.append(widgets.HTML(f'It starts with:<pre style="line-height: 1.4; margin: 0">{code}</pre>'))
        return body

    def _button(self, action: Action, label: str, option: str = "") -> Any:
        def click(_: Any) -> None:
            if not self._clicked:
                self._clicked, self._option = action, option

        style = "primary" if option or action is Action.APPROVE else ""
        button = widgets.Button(description=label, button_style=style, layout={"width": "auto", "padding": "0 14px"})
        button.on_click(click)
        return button

    def _decision(self, action: Action) -> Decision | None:
        self._clicked = None
        if action is Action.APPROVE and Action.EDIT in self.gate.actions:
            decision = Decision(Action.EDIT, self._editor.value, self._feedback.value)
        elif action is Action.FEEDBACK:
            text = "\n".join(filter(None, (self._option, self._feedback.value)))
            decision = Decision(action, text, self._editor.value)
        else:
            declined = tuple(position for position, tick in enumerate(self._ticks) if not tick.value)
            decision = Decision(action, self._feedback.value, self._feedback.value, declined)
        try:
            return self.gate.checked(decision)
        except ValueError as problem:
            self._problem.value = f'<span style="color: var(--jp-error-color1, red)">{html.escape(str(problem))}</span>'
            return None


def _close(widget: Any) -> None:
    for part in (*getattr(widget, "children", ()), getattr(widget, "layout", None), getattr(widget, "style", None)):
        if part is not None:
            _close(part)
    widget.close()
