"""The user's variables, apart from what IPython and we keep beside them."""

from itertools import chain, filterfalse, islice
from typing import Any

from .. import jupyter_private

SHELF = "_failed_step"
_NOT_VARIABLES = {SHELF, "__warningregistry__"}


class Namespace:
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._judged: tuple[str, list[str], list[str]] = ("", [], [])
        """IPython adds two names for each cell. This is the latest one seen, and the names up to it: those that can be
        variables, and the rest."""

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
        try:
            found = self._among_new_names()
        except (LookupError, RuntimeError):  # A name has gone, or another thread has just bound one.
            self._judged = ("", [], [])
            found = self._among_new_names()
        hidden = self._shell.user_ns_hidden
        for name in [name for name in found.keys() & hidden.keys() if found[name] is hidden.get(name, self)]:
            del found[name]
        return found

    def _among_new_names(self) -> dict[str, Any]:
        """Those known, and those that the namespace has gained at its end."""
        anchor, candidates, others = self._judged
        values = self.values if len(candidates) < len(others) else self.values.copy()
        known = len(candidates) + len(others)
        new = list(islice(reversed(values), max(0, len(values) - known + 1)))
        if known and new.pop() is not anchor:
            raise LookupError
        new.reverse()
        last = next(
            (n for n in reversed(range(len(new))) if new[n][-1:].isdigit() and not _can_be_variable(new[n])), -1
        )
        if settled := new[: last + 1]:
            candidates = [*candidates, *filter(_can_be_variable, settled)]
            self._judged = settled[-1], candidates, (others := [*others, *filterfalse(_can_be_variable, settled)])
        if values is self.values:  # Either list may have thousands, so only the shorter is walked.
            return {name: values[name] for name in chain(candidates, filter(_can_be_variable, new[last + 1 :]))}
        for name in chain(others, filterfalse(_can_be_variable, new[last + 1 :])):
            del values[name]
        return values


def _can_be_variable(name: str) -> bool:
    return name not in _NOT_VARIABLES and not jupyter_private.is_history_name(name)
