"""Who watches a piece of work and answers its gates: the cell's output, the panel and the notebook."""

import time
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from ..domain.approvals import Decision, Gate
from ..domain.transcript import View
from ..kernels import interrupts
from ..runtime.driver import Human
from .panel.notebook_link import NotebookLink
from .panel.view import PanelView
from .widgets import gate_prompt
from .widgets.inline import InlineView


@dataclass
class Audience:
    shell: Any
    is_attended: bool
    inline: InlineView | None
    panel: PanelView | None
    link: NotebookLink | None
    box: View | None = None
    """Where there is no panel to type in during a turn."""

    @property
    def views(self) -> list[View]:
        return [view for view in (self.panel, self.inline, self.link, self.box) if view]

    @property
    def human(self) -> Human | None:
        return self._decide if self.is_attended else None

    def _decide(self, gate: Gate) -> Decision | None:
        """Ask in the cell and in the panel at once; the first answer settles both."""
        inline, panel = self.inline, self.panel
        if self.link:
            self.link.reveal(next((c.cell for c in gate.changes if c.op not in ("insert", "file")), ""))
        if inline and not inline.frontend.widgets:
            inline.clear_status()
            return gate_prompt.ask(gate)
        with ExitStack() as cleanup:
            if panel:
                panel.show_gate(gate)
                cleanup.callback(panel.show_gate, None)
            if inline:
                from .widgets.gate_widget import GateWidget

                return GateWidget(gate).ask(self.shell, inline.take_slot(), lambda: panel.decision if panel else None)
            while panel and panel.decision is None:
                with interrupts.allowed():
                    time.sleep(0.02)
            return panel.decision if panel else None
