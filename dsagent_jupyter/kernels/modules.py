"""Brings a changed file of the project into the running kernel."""

import ast
import importlib
import os
import re
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from ..analysis.syntax import parse
from .checks.callers import is_library


def affected_by(path: str) -> list[str]:
    """The module in that file, if it is loaded, and then the project's other modules that import it."""
    files = {
        name: vars(module).get("__file__") for name, module in sys.modules.copy().items() if type(module) is ModuleType
    }
    own = {name: file for name, file in files.items() if isinstance(file, str) and not is_library(file)}
    found = [name for name, file in own.items() if os.path.realpath(file) == os.path.realpath(path)]
    for name in found:
        imports_it = re.compile(rf"(?m)^\s*(from|import)\b.*\b{re.escape(name.rpartition('.')[2])}\b")
        for other, file in own.items():
            with suppress(OSError, ValueError):
                found += [other] * (other not in found and bool(imports_it.search(Path(file).read_text("utf-8"))))
    return found


def imported_from(modules: list[str], sources: Iterable[str]) -> dict[str, tuple[str, str]]:
    """The variables that this code took out of those modules, each with its module and its name there."""
    trees = (parse(source) for source in sources if "import" in source)
    nodes = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ImportFrom))
    return {
        alias.asname or name: (node.module, name)
        for node in nodes
        if node.module in modules
        for alias in node.names
        for name in (vars(sys.modules[node.module]) if alias.name == "*" else [alias.name])
        if not name.startswith("__")
    }


def reload(modules: list[str], imported: Mapping[str, tuple[str, str]], variables: dict[str, Any]) -> None:
    """Objects that exist get the new code, and imported names that the user has not assigned the new values."""
    from IPython.extensions.autoreload import superreload

    importlib.invalidate_caches()
    before = {name: dict(vars(sys.modules[name])) for name in modules}
    for name in modules:
        with suppress(OSError, TypeError, AttributeError):  # It would be trusted if the file kept its size and second.
            os.remove(sys.modules[name].__spec__.cached)  # type: ignore[union-attr, arg-type]
        superreload(sys.modules[name])
    for variable, (module, name) in imported.items():
        if variables.get(variable, variables) is before[module].get(name) and name in vars(sys.modules[module]):
            variables[variable] = vars(sys.modules[module])[name]


def users_of(modules: list[str], variables: Mapping[str, Any]) -> set[str]:
    packages = {name.partition(".")[0] for name in modules}
    held = {name: value.__name__ for name, value in variables.items() if type(value) is ModuleType}
    return {name for name, module in held.items() if module in modules or module in packages}
