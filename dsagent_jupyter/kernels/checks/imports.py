"""Tells when a step has imported a library, before the step's next statement uses it."""

import sys
from collections.abc import Callable, Collection
from importlib.machinery import ModuleSpec, SourceFileLoader
from threading import get_ident
from types import ModuleType
from typing import Any


class ImportWatch:
    def __init__(self, packages: Collection[str], on_import: Callable[[], None]) -> None:
        self._packages, self._on_import = packages, on_import
        self._thread: int | None = None
        self._is_importing = False

    def start(self) -> None:
        self._thread, self._is_importing = get_ident(), False
        sys.meta_path.insert(0, self)

    def stop(self) -> None:
        self._thread = None
        if self in sys.meta_path:
            sys.meta_path.remove(self)

    def find_spec(self, name: str, path: Any = None, target: ModuleType | None = None) -> ModuleSpec | None:
        if self._is_importing or self._thread != get_ident() or name.partition(".")[0] not in self._packages:
            return None
        for finder in sys.meta_path:
            if finder is not self and hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                if isinstance(spec.loader, SourceFileLoader):
                    self._follow(spec.loader)
                return spec
        return None

    def _follow(self, loader: SourceFileLoader) -> None:
        """Such a loader serves one module, and is as it was once that has run."""

        def exec_module(module: ModuleType) -> None:
            del vars(loader)["exec_module"]
            self._is_importing = True
            try:
                loader.exec_module(module)
            finally:
                self._is_importing = False
            if self._thread == get_ident():
                self._on_import()

        vars(loader)["exec_module"] = exec_module
