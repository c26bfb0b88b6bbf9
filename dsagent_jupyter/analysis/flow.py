"""What a cell reads, binds and may change, given what the cells before it have defined."""

import builtins
import re
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from math import inf

from .effects import Effects, Function, Use
from .reader import effects_of

RANDOM = "<random>"
"""The state of the global random generators counts as a variable, once it has been seeded."""

_CHANGES_ITS_OBJECT = re.compile(
    r"append\w*|extend\w*|insert|pop\w*|remove|clear|update|add|discard|setdefault|sort|reverse|rotate|\w+_update"
    r"|(partial_)?fit\w*|set_\w+|fill|resize|put|partition"
)
_CHANGES_ITS_ARGUMENT = re.compile(r"next|setattr|delattr|shuffle|heap(push|pop|ify|replace)|copyto|fill_diagonal|put")
_NEVER_CHANGES = re.compile(r"print|display|len|type|isinstance|repr|str|id|dir|help")
_ONLY_LOOKS = re.compile(
    r"head|tail|info|describe|show|plot|hist|scatter|value_counts|unique|nunique|mean|median|sum|count|min|max|std|corr"
    r"|groupby|query|copy|keys|values|items|index|summary|score|predict\w*|transform|to_\w+|is\w+|get_\w+|savefig"
)
_SPARE_THEIR_ARGUMENTS = {"pandas", "numpy", "matplotlib", "seaborn", "plotly", "scipy", "sklearn", "statsmodels"}
_WRITES_TO_DATABASE = re.compile(r"(?i)^\s*(create|insert|update|delete|drop|alter|replace|merge|attach)\s")
_DATABASE_CALLS = {"to_sql", "write_database", "register", "rollback", "close"}
_DRAWS = re.compile(r"(.*\.)?random\.(?!default_rng|seed|get)[a-z]\w*|.*\.sample")
_SETS_UP = re.compile(r".*\b(chdir|set_option|seed|filterwarnings|sys\.path\.\w+|style\.use|set_theme)")
_CONVERTS = "datetime|numeric|timedelta|period|timestamp|dict|list|frame|series|numpy|records|pandas|pydatetime"
_SAVES = re.compile(rf"open|.*\.(to_(?!({_CONVERTS})$)|save|write|dump(?!s$))\w*")


class Kind(Enum):
    VALUE = auto()
    """It cannot change."""
    IMPORT = auto()
    CODE = auto()
    TABLE = auto()
    CONTAINER = auto()
    ITERATOR = auto()
    CONNECTION = auto()
    OBJECT = auto()
    """Anything may change it."""


@dataclass(frozen=True)
class Flow:
    reads: frozenset[str] = frozenset()
    may_read: frozenset[str] = frozenset()
    binds: frozenset[str] = frozenset()
    may_bind: frozenset[str] = frozenset()
    changes: frozenset[str] = frozenset()
    doubted: frozenset[str] = frozenset()
    """Used in a way that may change them."""
    sets_up: bool = False
    """It changes what no variable holds, such as the working folder."""
    saves_files: bool = False

    @property
    def needs(self) -> frozenset[str]:
        """What is not bound on every path keeps its earlier value on the others."""
        return self.reads | self.may_read | (self.writes - self.binds)

    @property
    def writes(self) -> frozenset[str]:
        return self.binds | self.may_bind | self.changes | self.doubted


@dataclass
class Scope:
    """What is known of the names so far. A name of no known kind is taken for an OBJECT."""

    kinds: dict[str, Kind] = field(default_factory=dict)
    functions: dict[str, Function] = field(default_factory=dict)
    imports: dict[str, str] = field(default_factory=dict)
    aliases: dict[str, set[str]] = field(default_factory=dict)
    """Only from cells that the kernel did not watch."""
    is_seeded: bool = False

    def flow(self, source: str, held_functions: Iterable[str] = ()) -> Flow:
        """`held_functions` are those that the kernel found inside the cell's variables."""
        code = effects_of(source)
        known = _Known(self, code)
        reads, may_bind, uses, calls = set(code.reads), set(code.may_bind), list(code.uses), set(code.calls)
        for function, at in known.functions_called(held_functions):
            reads |= {name for name in function.reads if code.binds.get(name, inf) > at}
            may_bind |= function.binds
            uses += function.uses
            calls |= function.calls
        verdicts = [(use.name, known.judge(use)) for use in uses if use.name]
        changes = self._with_aliases({name for name, is_sure in verdicts if is_sure}, code)
        doubted = self._with_aliases({name for name, is_sure in verdicts if is_sure is False}, code)
        binds = set(code.binds)
        if _seeds(calls):
            binds.add(RANDOM)
        elif self.is_seeded and any(map(_DRAWS.fullmatch, calls)):
            reads, changes = reads | {RANDOM}, changes | {RANDOM}
        configures = any(use.how == "assign" and known.kind(use.name) is Kind.IMPORT for use in uses)
        return Flow(
            frozenset(reads),
            frozenset(code.may_read),
            frozenset(binds),
            frozenset(may_bind),
            frozenset(changes),
            frozenset(doubted - changes),
            sets_up=code.sets_up or configures or any(map(_SETS_UP.fullmatch, calls)),
            saves_files=any(map(_SAVES.fullmatch, calls)),
        )

    def learn(self, source: str, was_watched: bool = False) -> None:
        code = effects_of(source)
        for name in code.binds:
            self.functions.pop(name, None)
            self.imports.pop(name, None)
            for other in self.aliases.pop(name, ()):
                self.aliases[other].discard(name)
        self.functions |= code.functions
        self.imports |= code.imports
        self.is_seeded |= _seeds(code.calls)
        for name, maker in code.made_by.items():
            if maker in self.functions and self.functions[maker].is_class:
                self.functions[name] = self.functions[maker]
        for name, held in () if was_watched else code.aliases.items():
            for other, is_part in held.items():
                if other != name and not (is_part and self.kinds.get(other) is Kind.TABLE):
                    self.aliases.setdefault(name, set()).add(other)
                    self.aliases.setdefault(other, set()).add(name)

    def _with_aliases(self, names: set[str], code: Effects) -> set[str]:
        more = {other for name in names - code.binds.keys() for other in self.aliases.get(name, ())}
        more = {name for name in more - names if name not in self.imports and name not in self.functions}
        return self._with_aliases(names | more, code) if more else names


class _Known:
    """The scope, together with what one cell adds to it."""

    def __init__(self, scope: Scope, code: Effects) -> None:
        self._scope = scope
        self._code = code
        self._functions: Mapping[str, Function] = ChainMap(code.functions, scope.functions)
        self._imports: Mapping[str, str] = ChainMap(code.imports, scope.imports)

    def kind(self, name: str) -> Kind | None:
        if name in self._code.imports or (name in self._imports and name not in self._code.binds):
            return self._scope.kinds.get(name, Kind.IMPORT)
        function = self._functions.get(name)
        return self._scope.kinds.get(name, Kind.CODE if function and not function.is_class else None)

    def functions_called(self, held: Iterable[str]) -> Iterator[tuple[Function, int]]:
        """To mention a function is to call it, as in `df.apply(f)`. It reads its globals only then."""
        pending = sorted([*self._code.used_at.items(), *((name, 0) for name in held)], key=lambda use: -use[1])
        seen = set()
        while pending:
            name, at = pending.pop()
            if name not in seen:
                seen.add(name)
                pending += [(other, at) for other in self._scope.aliases.get(name, ())]
                if function := self._functions.get(name):
                    yield function, at
                    pending += [(other, at) for other in function.reads]

    def judge(self, use: Use, through: frozenset[str] = frozenset()) -> bool | None:
        """True if it changes its name's object, False if it may, and None if not."""
        kind = self.kind(use.name)
        is_open = kind in (Kind.OBJECT, None)
        if kind in (Kind.VALUE, Kind.IMPORT) or (use.is_of_part and kind is Kind.TABLE):
            return None
        if use.how == "assign":
            return True
        if kind is Kind.CODE or (use.how == "argument" and _NEVER_CHANGES.fullmatch(use.callee)):
            return None
        if kind is Kind.ITERATOR:
            return True
        if kind is Kind.CONNECTION:
            return use.callee in _DATABASE_CALLS or any(map(_WRITES_TO_DATABASE.match, self._code.texts)) or None
        if use.how == "loop":
            return False if is_open else None
        if use.how == "argument":
            return self._judge_argument(use, kind, through)
        if _CHANGES_ITS_OBJECT.fullmatch(use.callee):
            return kind is not Kind.TABLE or use.callee == "pop" or _acts_on_table(use) or None
        is_builtin = kind is None and hasattr(builtins, use.name)
        return False if is_open and not is_builtin and not _ONLY_LOOKS.fullmatch(use.callee) else None

    def _judge_argument(self, use: Use, kind: Kind | None, through: frozenset[str]) -> bool | None:
        if use.owner == use.callee and (function := self._functions.get(use.callee)):
            inside = () if use.callee in through else function.argument_uses
            verdicts = {self.judge(replace(inner, name=use.name), through | {use.callee}) for inner in inside}
            return True if True in verdicts else False if False in verdicts else None
        if _CHANGES_ITS_ARGUMENT.fullmatch(use.callee):
            return True
        if kind is Kind.OBJECT:
            return None if use.is_of_part else False
        is_spared = (
            self._imports.get(use.owner) in _SPARE_THEIR_ARGUMENTS
            or hasattr(builtins, use.owner)
            or any(pattern.fullmatch(use.callee) for pattern in (_ONLY_LOOKS, _CHANGES_ITS_OBJECT))
        )
        return False if use.is_discarded and not is_spared else None


def _acts_on_table(use: Use) -> bool:
    """A frame's `add` and `set_index` return a new one, also on a cell's last line."""
    return use.is_discarded and use.callee != "add" and not use.callee.startswith("set_")


def _seeds(calls: Iterable[str]) -> bool:
    return any(call.endswith("random.seed") for call in calls)
