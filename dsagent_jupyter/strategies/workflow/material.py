"""What a role that runs no code is shown of the work."""

from contextlib import suppress

from ...agent.conversation import Conversation
from ...agent.telling import briefing
from ...domain.board import Board
from ...domain.text import as_data, clip, fenced
from ...domain.tools import code_of
from ...domain.transcript.entries import StepEntry
from ...trust.sharing import Sharing
from . import roles

_STATES = {"running": "now", "approved": "done", "unapproved": "rolled back", "pending": "to do", "skipped": "skipped"}


def progress(board: Board) -> str:
    stages = [f"{number}. ({_STATES[stage.status]}) {stage}" for number, stage in enumerate(board.stages, 1)]
    criteria = [f"{n}. ({'met' if c.is_met else 'open'}) {c.text}" for n, c in enumerate(board.criteria, 1)]
    return "\n".join(["Stages:", *stages, "Success criteria:", *criteria])


def work(cells: dict[int, StepEntry], conversation: Conversation, budget: int) -> str:
    """The latest cells that fit, and the variables. A role can read the rest with its tools."""
    labels = {label for variable in conversation.variables.values() for label, _ in variable.columns}
    sharing, by_model = Sharing(conversation.shares_values, labels), _written_by_model(conversation)
    share = max(budget // 4, 2 * budget // max(1, len(cells)))
    shown: list[str] = []
    room = 2 * budget
    for number, step in reversed(cells.items()):
        code = step.text if step.text in by_model else sharing.code(step.text)
        output = sharing.output(output_of(step)) or "(none)"
        shown.append(f"Cell {number}:\n{fenced(clip(code, share // 2))}\nOutput:\n{clip(output, share // 2)}")
        room -= len(shown[-1])
        if room < 0 and len(shown) < len(cells):
            shown.append(f"(Cells {', '.join(map(str, list(cells)[: -len(shown)]))} are left out.)")
            break
    variables = briefing.changes(conversation.variables, {}, "", budget // 2)
    text = as_data("\n\n".join(filter(None, [*(shown[::-1] or ["No cell was run."]), variables])))
    return text if sharing.values else f"{text}\n{roles.NO_VALUES}"


def output_of(step: StepEntry) -> str:
    return "\n".join([step.output, *step.changes, *map(str, step.findings)]).strip()


def _written_by_model(conversation: Conversation) -> set[str]:
    """Such code holds no value that the model was not told. Code that the user edited may."""
    written = set()
    for call in (call for message in conversation.messages for call in message.calls):
        with suppress(ValueError):
            written.add(code_of(call))
    return written
