"""Turns the checks on for one step."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from .imports import ImportWatch
from .ledger import Ledger, Seen
from .taps import TAPS

# Each is imported once its library has been, and may then import that library.
_CHECKS_OF = {"pandas": ("pandas_joins", "missing", "filters"), "polars": ("polars_joins",), "sklearn": ("estimators",)}


class Checks:
    def __init__(self) -> None:
        self._ledger = Ledger()
        self._before_last_step = Ledger()
        self._imports = ImportWatch(_CHECKS_OF, self._tap_libraries)
        self._modules = 0

    @contextmanager
    def watching(self) -> Iterator[Seen]:
        if TAPS.ledger:  # A step within a step is part of the outer one.
            yield Seen()
            return
        self._before_last_step, self._ledger = self._ledger, self._ledger.copy()
        try:
            if self._modules != len(sys.modules):
                self._tap_libraries()
            TAPS.attach(self._ledger)
            self._imports.start()
            yield self._ledger.seen
        finally:
            try:
                self._stop()
            except BaseException:  # An interrupt must not leave the libraries half restored.
                self._stop()
                raise

    def forget_last_step(self) -> None:
        self._ledger = self._before_last_step

    def _stop(self) -> None:
        self._imports.stop()
        TAPS.detach()
        self._ledger.end_step()

    def _tap_libraries(self) -> None:
        for library, modules in _CHECKS_OF.items():
            for module in modules if sys.modules.get(library) else ():
                try:
                    import_module(f"{__package__}.{module}").tap()
                except Exception as error:
                    TAPS.on_error(error)
        self._modules = len(sys.modules)
