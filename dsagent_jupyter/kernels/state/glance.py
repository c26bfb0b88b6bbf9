"""A quick look at a value, to tell later whether it has changed. It runs after every cell, so its work is bounded.

No unknown object's code is called.
"""

import marshal
import sys
import types
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterator
from functools import lru_cache, partial
from itertools import islice
from typing import Any

from ...analysis.flow import Kind
from ...analysis.history import Sight
from ...data.lineage import lineage
from . import pandas_private, snapshots
from .pandas_snapshots import Frame
from .savers import saver_of

ROOM = 3000
"""For one variable, in units of about 50 nanoseconds."""
OBJECT_COST = 30
BYTES_PER_UNIT = 64
SAMPLE = 16
MOST_PARTS = 200
MOST_COLUMNS = 24

_ATOMS = {bool, int, float, complex, str, bytes, type(None)}
_SEQUENCES = {list, tuple, set, frozenset, deque}
_MAPPINGS = {dict, defaultdict, OrderedDict, Counter}
_VALUES = {"builtins.range", "builtins.slice", "numpy.generic", "numpy.dtype", "re.Pattern", "pathlib.PurePath"}
_VALUES |= {"enum.Enum", "pandas.Period", "pandas.Interval", "pandas.NAType"}
_VALUE_PACKAGES = {"datetime", "decimal", "fractions", "uuid", "zoneinfo"}
_TABLE_PACKAGES = {"pandas", "numpy", "polars", "pyarrow", "dask"}
_QUERIES = {"pyspark.DataFrame", "pyspark.Column", "pyspark.GroupedData", "duckdb.DuckDBPyRelation"}
_CONNECTIONS = {"sqlite3.Connection", "duckdb.DuckDBPyConnection", "sqlalchemy.Engine", "sqlalchemy.Connection"}
_CONNECTIONS |= {"pyspark.SparkSession", "distributed.Client", "psycopg.Connection", "psycopg2.connection"}


class Glance:
    def __init__(self, value: Any, namespace: dict[str, Any], has_room: bool = True) -> None:
        self.parts: set[int] = set()
        """The changeable objects in it, which other variables may hold too."""
        self.functions: list[types.FunctionType] = []
        """The user's own, which it is or holds."""
        self._namespace = namespace
        self._room = ROOM if has_room else 0
        self._is_exact, self._is_open = has_room, False
        try:
            digest: Hashable | None = hash(self._digest(value))
        except Exception:
            digest, self._is_exact = None, False
        kind = _kind(type(value))
        if self._is_open and kind in (Kind.CONTAINER, Kind.VALUE):
            kind = Kind.OBJECT
        self.cost = ROOM - self._room
        self.sight = Sight(kind, id(value), digest if has_room else None, self._is_exact)

    def _digest(self, value: Any) -> Hashable:
        kind = type(value)
        self._room -= OBJECT_COST
        if kind in (str, bytes) and not self._affords(len(value) // BYTES_PER_UNIT):
            return len(value), value[:200], value[-200:]
        if kind in _ATOMS:
            return marshal.dumps(value, 2)
        sort = _kind(kind)
        if sort is Kind.VALUE:
            return kind.__name__, repr(value) if kind.__module__ != "__main__" else id(value)
        if sort is Kind.IMPORT:
            return id(value)
        if sort is Kind.CODE:
            return self._code(value)
        if id(value) in self.parts:
            return "seen"
        if not issubclass(kind, tuple | frozenset):
            self.parts.add(id(value))
        if kind in _SEQUENCES or issubclass(kind, tuple):
            return kind.__name__, self._items(value)
        if kind in _MAPPINGS:
            return kind.__name__, self._items(value.keys()), self._items(value.values())
        if kind is partial:
            return self._items([value.func, value.args, value.keywords])
        if kind is types.MethodType:
            return self._items([value.__self__, value.__func__])
        return self._object(value)

    def _object(self, value: Any) -> Hashable:
        kind, saver = type(value), saver_of(type(value))
        if kind is getattr(sys.modules.get("numpy"), "ndarray", None):
            return self._array(value)
        if saver is Frame:
            return self._frame(value)
        if saver is snapshots.Attributes:
            attributes = snapshots.attributes_of(value)
            return self._digest(kind), self._items(attributes.keys()), self._items(attributes.values())
        self._is_exact = False
        self._is_open |= _kind(kind) is not Kind.TABLE
        return kind.__name__

    def _items(self, items: Collection[Any]) -> Hashable:
        if not self._affords(len(items)):
            return len(items), tuple(map(self._digest, islice(items, 3 * (self._room > 0))))
        kinds = set(map(type, items))
        if kinds <= _ATOMS and (
            kinds.isdisjoint((str, bytes)) or sum(map(sys.getsizeof, items)) < 4 * ROOM * BYTES_PER_UNIT
        ):
            return marshal.dumps(list(items), 2)
        digests = []
        for item in islice(items, MOST_PARTS):
            if self._affords(0):
                digests.append(self._digest(item))
            elif _kind(type(item)) not in (Kind.VALUE, Kind.IMPORT, Kind.CODE):
                self.parts.add(id(item))
        self._is_exact &= len(items) <= MOST_PARTS
        return len(items), tuple(digests)

    def _array(self, array: Any, may_be_shared: bool = True) -> Hashable:
        if may_be_shared:
            owner = array
            while type(owner.base) is type(array):
                owner = owner.base
            self.parts.add(id(owner))
        self._room -= OBJECT_COST
        holds_objects = array.dtype.hasobject
        is_whole = self._affords(array.size if holds_objects else array.nbytes // BYTES_PER_UNIT)
        seen = array if is_whole else (array if array.ndim == 1 else array.flat)[:: array.size // SAMPLE + 1]
        return array.shape, array.dtype.str, self._items(seen.ravel().tolist()) if holds_objects else seen.tobytes()

    def _frame(self, frame: Any) -> Hashable:
        may_be_shared, digests = not pandas_private.copies_on_write(), list[Hashable]()
        ndarray = sys.modules["numpy"].ndarray
        self._is_exact &= frame.ndim == 1 or frame.shape[1] <= MOST_COLUMNS
        for column in islice(pandas_private.columns(frame), MOST_COLUMNS):
            digests.append((self._array if type(column) is ndarray else self._pieces)(column, may_be_shared))
        for axis in frame.axes:
            is_range = type(axis).__name__ == "RangeIndex"
            labels = (axis.start, axis.step) if is_range else self._pieces(axis, False)
            digests.append((labels, self._items(axis.names)))
        return frame.shape, frame.ndim == 1 and self._digest(frame.name), tuple(digests)

    def _pieces(self, values: Any, may_be_shared: bool) -> Hashable:
        digests: list[Hashable] = []
        for piece in pandas_private.pieces(values):
            if piece is None:
                self._is_exact = False
            elif type(piece) is memoryview:
                self._room -= OBJECT_COST
                digests.append(bytes(piece if self._affords(piece.nbytes // BYTES_PER_UNIT) else piece[:256]))
            else:
                digests.append(piece if type(piece) is str else self._array(piece, may_be_shared))
        return tuple(digests)

    def _code(self, value: Any) -> Hashable:
        if isinstance(value, type):
            if value.__module__ != "__main__":
                return id(value)
            if id(value) in self.parts:
                return "seen"
            self.parts.add(id(value))
            members = [
                getattr(member, "fget", None) if type(member) is property else getattr(member, "__func__", member)
                for name, member in vars(value).items()
                if type(member) in (types.FunctionType, property, staticmethod, classmethod) or name[0] != "_"
            ]
            digest = value.__qualname__, self._items([*members, *value.__bases__])
            self.parts.discard(id(value))  # Instances of one class do not change each other.
            return digest
        if value.__globals__ is not self._namespace:
            wrapped = vars(value).get("__wrapped__")
            return (id(value), self._digest(wrapped)) if type(wrapped) is types.FunctionType else id(value)
        if value in self.functions:
            return "seen"
        self.functions.append(value)
        held = [*(value.__defaults__ or ()), *(cell.cell_contents for cell in value.__closure__ or ())]
        return _code_digest(value.__code__), self._items(held) if held else ()

    def _affords(self, cost: int) -> bool:
        if cost >= self._room:
            self._is_exact = False
            return False
        self._room -= cost
        return True


def global_names(code: types.CodeType) -> Iterator[str]:
    """And attribute names, which compiled code keeps in the same list."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from global_names(constant)


def _code_digest(code: types.CodeType) -> Hashable:
    constants = tuple(_code_digest(c) if isinstance(c, types.CodeType) else repr(c) for c in code.co_consts)
    return code.co_code, code.co_names, code.co_varnames, constants


def _kind_of(kind: type) -> Kind:
    bases = set(lineage(kind))
    packages = {base.partition(".")[0] for base in bases}
    if kind in _ATOMS or bases & _VALUES or packages & _VALUE_PACKAGES:
        return Kind.VALUE
    if issubclass(kind, types.ModuleType | types.BuiltinFunctionType) or "numpy.ufunc" in bases:
        return Kind.IMPORT
    if issubclass(kind, type | types.FunctionType):
        return Kind.CODE
    if kind in _SEQUENCES or kind in _MAPPINGS or issubclass(kind, tuple):
        return Kind.CONTAINER
    if bases & _CONNECTIONS:
        return Kind.CONNECTION
    if hasattr(kind, "__next__"):
        return Kind.ITERATOR
    is_table = packages & _TABLE_PACKAGES and not str(kind.__module__).startswith("numpy.random")
    return Kind.TABLE if is_table or bases & _QUERIES else Kind.OBJECT


_kind: Callable[[Any], Kind] = lru_cache(512)(_kind_of)
