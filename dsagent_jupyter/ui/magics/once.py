"""Commands that act once. Left in a cell, they must not act again when the notebook is run again."""

import re
from collections.abc import Callable
from functools import wraps

from ...domain.edits import Change
from ...kernels import jupyter_private
from ..notebook_agent import NotebookAgent
from ..panel.bridge import caller_of_cell

Command = Callable[..., None]


def acts_once(command: Command) -> Command:
    """Its line becomes a comment afterwards. One that was saved as it was does nothing under Run All."""
    name = command.__name__

    @wraps(command)
    def once(agent: NotebookAgent, *arguments: str) -> None:
        cell = jupyter_private.cell_id(agent.shell)
        if _is_left_over(agent, name, key := (cell, " ".join([name, *arguments]))):
            print(f"`%agent {name}` does nothing when the whole notebook is run; run it by itself, in a new cell.")
            return
        command(agent, *arguments)
        if cell:
            agent.has_acted.add(key)
            _comment_out(agent, name, cell)

    return once


def _is_left_over(agent: NotebookAgent, name: str, key: tuple[str, str]) -> bool:
    caller = caller_of_cell(agent.shell)
    if caller is None:  # Run All cannot be told from a click. Only `forget` would do harm the second time.
        return name == "forget" and key in agent.has_acted
    last = agent.conversation_of(caller).link
    follows_its_turn = name == "undo" and last is not None and caller.sent < (last.began_at or "")
    return not follows_its_turn and agent.is_in_batch()


def _comment_out(agent: NotebookAgent, name: str, cell: str) -> None:
    source = jupyter_private.current_request(agent.shell)["content"]["code"]
    change = Change(cell, source, re.sub(rf"(?m)^(?=%agent\s+{name}\b)", "# ", source))
    if change.after == source:
        return
    if link := agent.link():
        link.edit(change, quiet=True)
    else:
        agent.shell.set_next_input(change.after, replace=True)
