"""The user's variables, apart from what IPython and we keep beside them."""

from typing import Any

from .. import jupyter_private

SHELF = "_failed_step"
_NOT_VARIABLES = {SHELF, "__warningregistry__"}


class Namespace:
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._not_variables = set(_NOT_VARIABLES)
        """IPython adds two for each cell, so they are recognised only once."""
        self._judged: set[str] = set()

    @property
    def values(self) -> dict[str, Any]:
        values: dict[str, Any] = self._shell.user_ns
        return values

    def __contains__(self, name: str) -> bool:
        values, hidden = self._shell.user_ns, self._shell.user_ns_hidden
        if name not in values or name in _NOT_VARIABLES or jupyter_private.is_history_name(name):
            return False
        return not (name in hidden and hidden[name] is values[name])

    def variables(self) -> dict[str, Any]:
        """The bindings that are not private."""
        return {name: value for name, value in self.bindings().items() if name[:1] != "_"}

    def bindings(self) -> dict[str, Any]:
        values, hidden = self.values.copy(), self._shell.user_ns_hidden
        if new := values.keys() - self._judged:
            self._judged |= new
            self._not_variables.update(filter(jupyter_private.is_history_name, new))
        unchanged = [name for name in hidden.keys() - self._not_variables if values.get(name, self) is hidden[name]]
        for name in (*self._not_variables, *unchanged):
            values.pop(name, None)
        return values
