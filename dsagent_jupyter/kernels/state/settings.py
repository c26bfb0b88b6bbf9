"""Settings of the process that a scratch run must not leave changed."""

import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

_RESTORED = re.compile(r"changed the working folder|set an environment variable|`\w+` may have changed a library's")
_STYLES_PLOTS = re.compile(r"style\.use|rcParams|\.rc\(|\.set_(theme|style|context|palette)|sns\.set\(")


class Settings:
    def __init__(self, code: str) -> None:
        self._folder, self._environment, self._filters = os.getcwd(), dict(os.environ), list(warnings.filters)
        self._sets_filters = "filterwarnings" in code or "simplefilter" in code
        self._styles_plots = bool(_STYLES_PLOTS.search(code))
        plots, pandas = sys.modules.get("matplotlib"), sys.modules.get("pandas")
        self._plot_style = plots.rcParams.copy() if plots and self._styles_plots else None
        with warnings.catch_warnings(action="ignore"):  # Some options are deprecated.
            self._options = dict(_options(pandas.options)) if pandas and "option" in code else {}

    def restore(self, effects: dict[str, str]) -> dict[str, str]:
        """Returns those of the guard's effects that remain."""
        with suppress(OSError):
            os.chdir(self._folder)
        for name in os.environ.keys() - self._environment.keys():
            del os.environ[name]
        os.environ.update(self._environment.items() - os.environ.items())
        with warnings.catch_warnings(action="ignore"):
            if self._styles_plots and (plots := sys.modules.get("matplotlib")):
                style = self._plot_style or plots.rcParamsOrig
                plots.rcParams.update({name: style[name] for name in style if name not in ("backend", "interactive")})
            for name, value in self._options.items():
                if sys.modules["pandas"].get_option(name) != value:
                    sys.modules["pandas"].set_option(name, value)
        if self._sets_filters:  # Otherwise a new filter is that of a library, which stays imported.
            warnings.filters[:] = self._filters  # type: ignore[index]
        return {effect: file for effect, file in effects.items() if not _RESTORED.match(effect)}


def _options(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name in dir(group):
        value = getattr(group, name)
        yield from _options(value, f"{prefix}{name}.") if type(value) is type(group) else [(prefix + name, value)]
