"""Tells the model about the kernel: only what is new to it, and within a budget of characters."""

import re
from collections.abc import Sequence

from ...domain.cells import NotebookCell, references
from ...domain.execution import CellRun, DataFile, ExecutionResult, KernelState, Variable
from ...domain.messages import Message
from ...domain.staleness import Stale
from ...domain.text import as_data, by_mention, clip, fenced, one_line
from ...trust.sharing import Sharing
from .. import prompts

MOST_STALE = 8
_MENTION = re.compile(r"(?<![\w@.])@([^\W\d]\w*)")


def mentions(prompt: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_MENTION.findall(prompt)))


def brief(
    state: KernelState, known: dict[str, Variable], cells: tuple[NotebookCell, ...], prompt: str, budget: int
) -> str:
    previews = [f"@{name} is the variable `{name}`:\n{text}" for name, text in state.previews.items() if text]
    # A long list leaves some out, so a variable that the request names is repeated.
    named = (
        _words(prompt)
        if len(state.variables) > budget // 10 or len(_lines(state.variables, "", budget)) > budget
        else set()
    )
    known_in_full = {name: variable for name, variable in known.items() if name.lower() not in named}
    unseen = [name for name in state.changed if name in known and known[name] == state.variables.get(name)]
    parts = [
        _user_cells(state.user_cells, cells, budget // 2),
        changes(state.variables, known_in_full, prompt, budget),
        f"Their values have changed, so look again: {one_line(', '.join(unseen), budget // 4)}" if unseen else "",
        clip("\n".join(previews), budget),
    ]
    return "\n\n".join(part for part in parts if part)


def about(cell: CellRun, sharing: Sharing, budget: int) -> str:
    """`cell.error` is whatever the cell showed."""
    shown = sharing.cell_output(cell.error)
    return f"The cell:\n{fenced(clip(sharing.code(cell.code), budget))}\n{clip(shown, budget // 4)}".strip()


def files(found: tuple[DataFile, ...], told: Sequence[Message], with_values: bool, budget: int) -> str:
    texts = [file.card if with_values else file.schema_card for file in found]
    new = [text for text in texts if text and not any(text in message.note for message in told)]
    return clip("\n".join(new), 2 * budget)


def profiles(found: dict[str, str], told: Sequence[Message]) -> str:
    """Those that the model does not have already."""
    texts = {name: f"In {name}:\n{text}" for name, text in found.items()}

    def latest(name: str) -> str:
        return next((message.note for message in reversed(told) if f"In {name}:\n" in message.note), "")

    return "\n".join(text for name, text in texts.items() if text not in latest(name))


def meant(values: str) -> str:
    return f"{prompts.MEANT} {values}" if values else ""


def stale(found: Sequence[Stale], cells: Sequence[NotebookCell], sharing: Sharing, told: Sequence[Message]) -> str:
    """Unless that is what the model last heard."""
    names = references(cells)
    lines = [
        f"- {f'cell {names[item.cell]}, ' if item.cell in names else ''}`{one_line(sharing.code(item.source), 60)}`: "
        + item.reason
        for item in [item for item in found if item.is_outdated][:MOST_STALE]
    ]
    text = "\n".join([prompts.STALE, *lines]) if lines else ""
    return "" if text in next((m.note for m in reversed(told) if lines and prompts.STALE in m.note), "") else text


def after_step(result: ExecutionResult, changed_variables: str, with_values: bool) -> str:
    news = [*result.changes, changed_variables, profiles(result.profiles, ()), meant(result.meant)]
    news = news if with_values else [changed_variables]
    news += [f"Finding, {f.kind}: {f.text if with_values else prompts.FINDINGS[f.kind]}" for f in result.findings]
    notes = [as_data("\n".join(filter(None, news)))]
    if result.refused:
        notes.append(
            prompts.REFUSED.format(risk=result.refused if with_values else result.refused.split()[0] + " something")
        )
    if not result.success:
        hides_names = result.remains and not with_values  # A file may be named after a value.
        notes.append("It was not rolled back in full." if hides_names else result.aftermath or prompts.ROLLED_BACK)
    if result.stopped_by == "timeout":
        notes.append(prompts.TIMED_OUT)
    if result.kept_lines:
        notes.append(prompts.WORK_KEPT.format(lines=result.kept_lines))
    return "\n".join(note for note in notes if note)


def changes(now: dict[str, Variable], known: dict[str, Variable], prompt: str, budget: int) -> str:
    changed = {
        name: variable for name, variable in now.items() if (old := known.get(name)) is not variable and old != variable
    }
    lines = [f"{'Changed variables' if known else 'Variables'}:", listing(changed, prompt, budget)] if changed else []
    if gone := [name for name in known if name not in now]:
        lines.append(f"No longer defined: {one_line(', '.join(gone), budget // 4)}")
    return "\n".join(lines)


def _words(prompt: str) -> set[str]:
    return set(re.findall(r"\w+", prompt.lower()))


def _lines(variables: dict[str, Variable], prompt: str, budget: int) -> str:
    return "\n".join(_line(name, variable, prompt, budget) for name, variable in variables.items())


def listing(variables: dict[str, Variable], prompt: str, budget: int) -> str:
    words = _words(prompt)
    names = sorted(variables, key=lambda name: (name.lower() not in words, not variables[name].columns))
    lines: list[str] = []
    room = budget
    for name in names:
        line = _line(name, variables[name], prompt, budget * 2 // 3)
        if len(line) > room:
            lines.append(f"- and {len(names) - len(lines)} more: {one_line(', '.join(names[len(lines) :]), 300)}")
            break
        lines.append(line)
        room -= len(line) + 1
    return "\n".join(lines)


def _line(name: str, variable: Variable, prompt: str, budget: int) -> str:
    line = f"- {name}: {variable.summary}"
    if not variable.columns:
        return line
    columns = [f"{label} ({kind})" for label, kind in variable.columns]
    if sum(len(column) + 2 for column in columns) <= budget:
        return f"{line}. Columns: {', '.join(columns)}"
    shown = []
    for index in by_mention([label for label, _ in variable.columns], prompt):
        budget -= len(columns[index]) + 2
        if budget < 0:
            break
        shown.append(columns[index])
    return f"{line}. Columns: {', '.join([*shown, f'and {len(columns) - len(shown):,} more'])}"


def _user_cells(cells: tuple[CellRun, ...], on_screen: tuple[NotebookCell, ...], budget: int) -> str:
    names = references(on_screen)
    named = {cell.source.strip(): f"cell {names[cell.id]}" for cell in on_screen}
    shown: list[str] = []
    room = budget
    for cell in reversed(cells):
        text = named.get(cell.code.strip()) or fenced(clip(cell.code.strip(), budget // 2))
        if cell.error:
            text += f"\nIt failed: {one_line(cell.error.splitlines()[-1], 200)}"
        room -= len(text)
        if shown and room < 0:
            shown.append(f"({len(cells) - len(shown)} earlier cells left out)")
            break
        shown.append(text)
    return "\n".join(["The user ran:", *reversed(shown)]) if shown else ""
