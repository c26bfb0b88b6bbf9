"""`%agent stale`, `undo`, `rebuild`, `verify` and `export`: the commands that go by the graph of cells."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from ...domain.cells import NotebookCell
from ...domain.staleness import Cause, Stale
from ...domain.text import counted, listed, one_line
from ...errors import AgentError
from ...notebook.file import NotebookFile
from ...runtime.fresh_kernel import managed_kernel
from ...runtime.reproducing import rerun
from ...runtime.reproducing.reproduction import reproduction
from ..notebook_agent import NotebookAgent
from .once import acts_once

MOST_NOT_RUN = 10


def stale(agent: NotebookAgent) -> None:
    screen = _screen(agent)
    found = _stale(agent, screen)
    outdated = [item for item in found if item.is_outdated]
    print(*_lines("Stale:", outdated, screen) or ["No cell is stale."], sep="\n")
    if not_run := [item for item in found if item.cause is Cause.NOT_RUN]:
        names = ", ".join(_name(item, screen) for item in not_run[:MOST_NOT_RUN])
        print(f"Not run in this kernel: {names}{' and more' * (len(not_run) > MOST_NOT_RUN)}.")
    if orphans := [item.name for item in found if item.cause is Cause.ORPHAN]:
        print(f"In the kernel, but made by no cell: {listed(orphans)}.")


@acts_once
def undo(agent: NotebookAgent) -> None:
    print(agent.undo() or "There is nothing to undo; only the last request that did something can be taken back.")


def rebuild_variables(agent: NotebookAgent) -> None:
    session = agent.session
    with agent.attending(settings := session.settings()) as audience:
        steps = rerun.rebuild(session, reproduction(session, _screen(agent)), allow_risky=False)
        problems, kept = session.perform(steps, settings, audience.human, audience.link)
    missing = rerun.missing_variables(session)
    print(*problems, f"Still missing: {', '.join(missing)}." if missing else "The variables are back.", sep="\n")
    if kept:
        print(f"Left as this kernel had them, and not as the conversation did: {listed(kept)}.")


@acts_once
def rebuild(agent: NotebookAgent) -> None:
    rebuild_variables(agent)


def verify(agent: NotebookAgent) -> None:
    session, screen = agent.session, _screen(agent)
    code = reproduction(session, screen)
    with (
        agent.attending(settings := session.settings()) as audience,
        closing(managed_kernel(Path.cwd())) as fresh,
    ):
        lines = session.perform(rerun.verify(code, session.redaction()), settings, audience.human, audience.link, fresh)
    needed = {entry.id for entry in code.needed()}
    outdated = [item for item in _stale(agent, screen) if item.is_outdated and (item.cell in needed or not screen)]
    print(
        *lines,
        *_lines("This kernel may differ from a fresh one, as these cells are stale:", outdated, screen),
        sep="\n",
    )


def export(agent: NotebookAgent, path: str) -> None:
    entries = reproduction(agent.session, _screen(agent)).needed()
    if not entries:
        raise AgentError("This conversation is empty, so there is nothing to export; ask something first.")
    file = NotebookFile(Path(path).expanduser().absolute(), Path.cwd())
    file.claim()
    print(f"Wrote {counted(len(file.save(entries, agent.session.redaction())), 'cell')} to {path}.")


def _screen(agent: NotebookAgent) -> Sequence[NotebookCell] | None:
    link = agent.link()
    return link.screen() if link else None


def _stale(agent: NotebookAgent, screen: Sequence[NotebookCell] | None) -> list[Stale]:
    agent.kernel.recorder.catch_up()
    return agent.kernel.recorder.stale(screen)


def _lines(heading: str, found: list[Stale], screen: Sequence[NotebookCell] | None) -> list[str]:
    return [heading, *(f"- {_name(item, screen)}: {item.reason}" for item in found)] if found else []


def _name(item: Stale, screen: Sequence[NotebookCell] | None) -> str:
    place = next((f"cell {number}, " for number, cell in enumerate(screen or (), 1) if cell.id == item.cell), "")
    return f"{place}`{one_line(item.source, 60)}`"
