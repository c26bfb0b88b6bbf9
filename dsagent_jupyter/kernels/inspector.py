"""Describes the kernel's variables, without letting one of them hang a turn or be profiled twice."""

import sys
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any, TypeVar
from weakref import ref

from ..agent.requests import SearchSchema
from ..analysis.history import History
from ..data import inputs, profiles, secret_cells
from ..data.engines import connections, search
from ..data.grounding import Vocabulary
from ..data.variables import describe, preview
from ..domain.execution import Outline, Variable
from ..trust.label_origins import LabelOrigins
from ..trust.secret_names import may_be_secret
from ..trust.secrets import is_secret_variable
from . import interrupts

PATIENCE_SECONDS = 1.0
MOST_SECRET_CELLS = 1000
T = TypeVar("T")

_LIBRARIES = (
    "builtins",
    "pandas",
    "numpy",
    "polars",
    "pyarrow",
    "pyspark",
    "dask",
    "distributed",
    "sqlalchemy",
    "duckdb",
    "_duckdb",
)


class Inspector:
    def __init__(self) -> None:
        self._profiles: dict[str, tuple[object, str]] = {}
        self._vocabularies: dict[str, tuple[object, Vocabulary]] = {}
        self._outlines: dict[str, tuple[object, Outline | None]] = {}
        self._frames: dict[str, tuple[ref[Any], ref[Any], ref[Any], Variable]] = {}
        """Reading a frame's types is slow, so that is done again only when code has used it."""
        self._slow_kinds: set[type] = set()
        self._origins = LabelOrigins()
        self._secret_cells: list[str] = []

    def describe(self, variables: dict[str, Any]) -> dict[str, Variable]:
        """With the connection of `%sql`, which is no variable."""
        known, frame = self._frames, getattr(sys.modules.get("pandas"), "DataFrame", None)
        described, frames = {}, {}
        for name, value in (variables | connections.of_magic()).items():
            if frame is None or type(value) is not frame:
                described[name] = self._described(value)
                continue
            kept = known.get(name)
            # Not by `id`, which the guard's audit hook makes slow.
            if not (kept and kept[1]() is value.columns and kept[2]() is value.index and kept[0]() is value):
                kept = (ref(value), ref(value.columns), ref(value.index), self._described(value))
            frames[name], described[name] = kept, kept[3]
        self._frames = frames
        return described

    def search_schema(self, variables: dict[str, Any], request: SearchSchema) -> tuple[str, bool]:
        """The text, and whether it tells of a failure."""
        with interrupts.allowed():
            return search.search(variables | connections.of_magic(), request)

    def previews(self, variables: dict[str, Any], names: Collection[str]) -> dict[str, str]:
        return {name: self._patiently(preview, variables[name]) or "" for name in names if name in variables}

    def profiles(
        self,
        variables: dict[str, Any],
        described: dict[str, Variable],
        prompt: str,
        budget: int,
        recent: Sequence[str] = (),
    ) -> dict[str, str]:
        """`recent` are the variables that the latest cells used, latest first."""
        names = list({id(variables[n]): n for n in profiles.worth_profiling(described, prompt, recent)}.values())
        for name in names:
            labels = [label for label, _ in described[name].columns]
            is_wide = len(labels) * 40 > budget // len(names)
            key = (id(variables[name]), described[name], is_wide and profiles.mentioned_first(labels, prompt)[:5])
            if self._profiles.get(name, (None,))[0] != key:
                text = self._patiently(
                    lambda value: profiles.profile(value, prompt, budget // len(names)), variables[name]
                )
                self._profiles[name] = (key, text or "")
        return {name: text for name in names if (text := self._profiles[name][1])}

    def meant(self, variables: dict[str, Any], names: Collection[str], prompt: str) -> str:
        """The values of these tables, which have just been profiled, that are like the prompt's words."""
        found = []
        for name in names:
            if self._vocabularies.get(name, (None,))[0] is not self._profiles[name]:
                words = self._patiently(profiles.vocabulary, variables[name]) or Vocabulary({})
                self._vocabularies[name] = (self._profiles[name], words)
            for label, values in self._vocabularies[name][1].meant_by(prompt).items():
                found.append(f"{name}[{label}] has {', '.join(map(repr, values))}")
        self._vocabularies = {name: kept for name, kept in self._vocabularies.items() if name in self._profiles}
        return "; ".join(found)

    def outlines(self, variables: dict[str, Any], history: History) -> dict[str, Outline]:
        for name, value in variables.items():
            content = history.version(name).content
            if self._outlines.get(name, (None,))[0] != content:
                self._outlines[name] = (content, self._patiently(inputs.outline, value))
        return {name: found for name in variables if (found := self._outlines.get(name, (None, None))[1])}

    def labels(self, described: dict[str, Variable], history: History) -> tuple[str, ...]:
        """The column labels that are known to be names, not values."""
        self._origins.catch_up(history)
        return tuple(self._origins.spelt | self._origins.names(described))

    def note_secrets(self, variables: dict[str, Any], described: dict[str, Variable], code: str, text: str) -> None:
        """The few cells that were shown are looked up in the columns, which may be far too long to list."""
        labels = {label for variable in described.values() for label, _ in variable.columns}
        in_doubt = any(map(may_be_secret, labels))
        tables = [name for name, variable in described.items() if in_doubt and secret_cells.secret_places(variable)]
        pieces = secret_cells.pieces_of(text) if tables else set()
        for name in tables if pieces else ():
            look = partial(secret_cells.shown, described=described[name], code=code, pieces=pieces)
            self._secret_cells += self._patiently(look, variables[name]) or ()
        self._secret_cells = list(dict.fromkeys(self._secret_cells))[-MOST_SECRET_CELLS:]

    def secrets(self, bindings: dict[str, Any]) -> dict[str, str]:
        texts = {name: value for name, value in bindings.items() if type(value) is str and len(value) < 4000}
        named = {f"SECRET_{name}": value for name, value in texts.items() if is_secret_variable(name, value)}
        return named | {f"SECRET_{number}": cell for number, cell in enumerate(self._secret_cells)}

    def forget(self, names: Collection[str]) -> None:
        """Code has used these, so their data may have changed."""
        self._profiles = {name: kept for name, kept in self._profiles.items() if name not in names}
        for name in names:
            self._frames.pop(name, None)

    def _described(self, value: Any) -> Variable:
        return self._patiently(describe, value) or Variable(type(value).__name__)

    def _patiently(self, look: Callable[[Any], T], value: Any) -> T | None:
        kind = type(value)
        try:
            packages = [str(base.__module__).partition(".")[0] for base in kind.__mro__[:-1]]
            if not any(package in _LIBRARIES for package in packages[1:]) or packages[0] in _LIBRARIES:
                return look(value)
            if kind not in self._slow_kinds:  # A subclass can override anything.
                with interrupts.time_limit(PATIENCE_SECONDS), interrupts.allowed():
                    return look(value)
        except KeyboardInterrupt:
            if interrupts.state.timed_out:
                self._slow_kinds.add(kind)
        except Exception:
            return None
        return None
