from dataclasses import replace

from ....domain.edits import Change
from ....domain.tools import Power, ToolResult
from ... import prompts
from ...editing.proposal import Mistake, keeping_secrets, replaced
from ...editing.review import review
from ...requests import ReadSource, Steps
from .. import built_in_tool
from ..context import NOT_RUN, ToolContext


@built_in_tool(Power.CHANGES_NOTEBOOK, ("analyst",), when=lambda task: task.is_attended)
def edit_file(context: ToolContext, path: str, old: str, new: str) -> Steps[ToolResult]:
    """Propose replacing `old` with `new` in a .py or .sql file; an empty `old` makes a new file. A module reloads."""
    if not path.lower().endswith((".py", ".sql")):
        return replace(NOT_RUN, text="Only .py and .sql files can be changed.")
    before: str | ToolResult | None = yield ReadSource(path)
    if isinstance(before, ToolResult):
        return before
    if before is None and old:
        return replace(NOT_RUN, text=prompts.NO_SUCH_FILE)
    try:
        if before and "\r\n" in before:
            old, new = (text.replace("\r\n", "\n").replace("\n", "\r\n") for text in (old, new))
        after = replaced(before, context.sharing.code(before), old, new) if before else keeping_secrets("", new)
        if path.lower().endswith(".py"):
            compile(after.removeprefix("\ufeff"), path, "exec", dont_inherit=True)
    except Mistake as mistake:
        return ToolResult(f"Nothing was changed. {mistake}", failed=True)
    except (SyntaxError, ValueError) as error:
        return ToolResult(f"Nothing was changed, as that is not Python: {error}", failed=True)
    if not (yield from context.planning.clear_the_way("")):
        return NOT_RUN
    change = Change(path, before or "", after, "file", "new" if before is None else "existing")
    return (yield from review(context, [change]))[1]
