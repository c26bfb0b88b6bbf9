"""The user's variables, apart from what IPython and we keep beside them."""

from itertools import filterfalse
from typing import Any

from .. import jupyter_private

SHELF = "_failed_step"
_NOT_VARIABLES = {SHELF, "__warningregistry__"}


class Namespace:
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._judged: tuple[list[str], list[str], list[str]] = ([], [], [])
        """All names as last seen, those that can be variables, and the rest: IPython adds two for each cell."""

    @property
    def values(self) -> dict[str, Any]:
        values: dict[str, Any] = self._shell.user_ns
        return values

    def __contains__(self, name: str) -> bool:
        values, hidden = self._shell.user_ns, self._shell.user_ns_hidden
        if name not in values or not _can_be_variable(name):
            return False
        return not (name in hidden and hidden[name] is values[name])

    def variables(self) -> dict[str, Any]:
        """The bindings that are not private."""
        found = self.bindings()
        for name in [name for name in found if name[:1] == "_"]:
            del found[name]
        return found

    def bindings(self) -> dict[str, Any]:
        found, hidden = self.values.copy(), self._shell.user_ns_hidden
        candidates, others = self._sorted(list(found))
        if len(candidates) < len(others):  # Either may be thousands, so only the fewer are walked.
            found = {name: found[name] for name in candidates}
        else:
            for name in others:
                del found[name]
        for name in found.keys() & hidden.keys():
            if found[name] is hidden.get(name, self):
                del found[name]
        return found

    def _sorted(self, names: list[str]) -> tuple[list[str], list[str]]:
        seen, candidates, others = self._judged
        if names[: len(seen)] != seen:
            seen, candidates, others = [], [], []
        if new := names[len(seen) :]:
            candidates = [*candidates, *filter(_can_be_variable, new)]
            others = [*others, *filterfalse(_can_be_variable, new)]
            self._judged = names, candidates, others
        return candidates, others


def _can_be_variable(name: str) -> bool:
    return name not in _NOT_VARIABLES and not jupyter_private.is_history_name(name)
