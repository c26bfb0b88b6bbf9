"""Brings a changed file of the project into the running kernel."""

import importlib
import os
import sys
from contextlib import suppress
from typing import Any

from IPython.extensions.autoreload import superreload


def reload(path: str, variables: dict[str, Any]) -> None:
    """Objects that exist get the new code, and names that were imported from it the new values."""
    importlib.invalidate_caches()
    for module in list(sys.modules.values()):
        file = vars(module).get("__file__") if hasattr(module, "__dict__") else None
        if not (isinstance(file, str) and os.path.basename(file) == os.path.basename(path) and _is_same(file, path)):
            continue
        with suppress(OSError, TypeError):  # It would be trusted if the file kept its size and second.
            os.remove(module.__spec__.cached)  # type: ignore[union-attr, arg-type]
        before = dict(vars(module))
        superreload(module)
        for name, value in vars(module).items():
            if name[0] != "_" and name in variables and name in before and variables[name] is before[name]:
                variables[name] = value


def _is_same(one: str, other: str) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)
