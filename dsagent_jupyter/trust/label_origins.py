"""Follows code to find the column labels that are names. There are too many ways to make labels of values to list
them, so it lists the ways that do not."""

import ast
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ..analysis.history import History, Version
from ..analysis.syntax import WORD, names_in, parse
from ..domain.execution import Variable
from .headers import is_header, is_value

INDEX = re.compile(r", indexed by (.*)")
_READS = re.compile(r"(?:read|scan)_\w+|load_dataset|table|sql|parquet|csv")
_HAS_OWN_NAMES = re.compile(r"parquet|sql|feather|ipc|orc|delta|database|stata|sas|gbq|load_dataset|^table")
_KEEPS_LABELS = re.compile(
    r"copy|clone|head|tail|sample|limit|query|filter|where|drop|dropna|drop_nulls|drop_duplicates|unique|distinct"
    r"|fillna|fill_null|ffill|bfill|replace|astype|cast|convert_dtypes|round|sort|sort_values|sort_index|set_index"
    r"|reset_index|select_dtypes|loc|iloc|lazy|collect|compute|persist|cache|to_pandas|toPandas|df|pl"
)
_RELABELS = re.compile(r"insert|insert_column|hstack|rename|rename_axis|set_axis|eval|pipe|__setitem__")
_NAMES_COLUMNS = re.compile(r"assign|agg|aggregate|with_columns|select")
_TAKES_VALUES = re.compile(r"get_group|isin|is_in|eq|ne|contains|startswith|xs|query")


@dataclass(frozen=True, eq=False)
class Source:
    """One for each frame, which its aliases share."""

    guesses_header: bool


class LabelOrigins:
    def __init__(self) -> None:
        self.read: dict[str, Source] = {}
        """The variables that have only the labels which a file or a database gave them, and those in the code."""
        self._bound: set[str] = set()
        self._relabelling: dict[str, set[str]] = {}
        """The functions that may add labels, each with the variables that it may add them to."""
        self._labels: set[str] = set()
        self._values: set[str] = set()
        self._followed = 0
        self._left_by: dict[tuple[str, int], Source | None] = {}

    @property
    def spelt(self) -> set[str]:
        """The labels that the code gives to columns, unless it also looks for them in the data."""
        return {repr(label) for label in self._labels - self._values}

    def names(self, variables: Mapping[str, Variable]) -> set[str]:
        """The labels that these got from a header or a schema."""
        names: set[str] = set()
        for name, source in self.read.items():
            if (variable := variables.get(name)) and not variable.has_value_labels:
                columns = [(label.strip("'\""), kind) for label, kind in variable.columns]
                if not source.guesses_header or is_header(columns):
                    names |= {label for label in labels_of(variable) if not is_value(label.strip("'\""))}
        return names

    def catch_up(self, history: History) -> None:
        """By versions, since undo brings an earlier one back, and a value may change with no code that says so."""
        for run in history.runs[self._followed :]:
            self._go_to(run.read)
            self.follow(run.source, run.failed)
            self._doubt(run.wrote.keys() - run.doubted - set(WORD.findall(run.source)))
            self._left_by |= {(name, run.number): self.read.get(name) for name in run.wrote}
        self._followed = len(history.runs)
        self._go_to({name: history.version(name) for name in self._bound})

    def _go_to(self, versions: Mapping[str, Version]) -> None:
        for name, version in versions.items():
            if source := self._left_by.get((name, version.run)):
                self.read[name] = source
            else:
                self.read.pop(name, None)

    def follow(self, code: str, failed: bool = False) -> None:
        tree = parse(code)
        for node in ast.walk(tree):
            self._labels.update(_labels_given(node))
            self._values.update(_values_sought(node))
        for statement in tree.body:
            self._follow(statement, is_certain=isinstance(statement, ast.Assign) and not failed)

    def _follow(self, node: ast.AST, is_certain: bool) -> None:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            frames: list[ast.AST] = [frame for part in ast.walk(node) if (frame := _relabelled(part))]
            frames += [node] * any(name.id in self._relabelling for name in names_in(node))
            if names := {name.id for frame in frames for name in names_in(frame)}:
                self._relabelling[node.name] = names.union(*(self._relabelling.get(name, ()) for name in names))
            return
        if isinstance(node, ast.Assign) and len(node.targets) == 1 and isinstance(node.targets[0], ast.Name):
            self._follow(node.value, False)
            name, source = node.targets[0].id, self._source(node.value)
            if source and (is_certain or name in self.read or name not in self._bound):
                self.read[name] = source
            else:
                self.read.pop(name, None)
            self._bound.add(name)
            return
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            self.read.pop(node.id, None)
            self._bound.add(node.id)
        if frame := _relabelled(node):
            self._doubt({name.id for name in names_in(frame)})
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in self._relabelling:
            self._doubt({name.id for name in names_in(node)} | self._relabelling[node.func.id])
        for part in ast.iter_child_nodes(node):
            self._follow(part, False)

    def _doubt(self, names: set[str]) -> None:
        sources = [self.read[name] for name in names if name in self.read]
        self.read = {name: source for name, source in self.read.items() if source not in sources}

    def _source(self, node: ast.expr) -> Source | None:
        if isinstance(node, ast.Name):
            return self.read.get(node.id)
        if isinstance(node, ast.Subscript):
            return self._derived([node.value])
        if isinstance(node, ast.Attribute):
            return self._derived([node.value]) if node.attr in ("loc", "iloc") else None
        if not isinstance(node, ast.Call):
            return None
        called = _called(node)
        if _READS.fullmatch(called):
            is_odd = any(k.arg in ("names", "new_columns", "orient") and _texts(k.value) is None for k in node.keywords)
            is_odd |= bool(re.search(r"(?i)pivot|crosstab|orient=", ast.unparse(node)))
            return None if is_odd else Source(not _HAS_OWN_NAMES.search(called))
        if not isinstance(node.func, ast.Attribute):
            return None
        if called in ("merge", "join", "concat"):
            frames = [*(node.args[:2]), *(k.value for k in node.keywords if k.arg in ("left", "right", "other"))]
            frames = [part for frame in frames for part in getattr(frame, "elts", [frame])]
            owner = [] if ast.unparse(node.func.value) in ("pd", "pl") else [node.func.value]
            return None if any(k.arg in ("keys", None) for k in node.keywords) else self._derived([*owner, *frames])
        is_spelt = called == "assign" and all(k.arg for k in node.keywords)
        is_spelt |= called == "rename" and not _is_computed(node)
        return self._derived([node.func.value]) if is_spelt or _KEEPS_LABELS.fullmatch(called) else None

    def _derived(self, frames: list[ast.expr]) -> Source | None:
        sources = [source for frame in frames if (source := self._source(frame))]
        return Source(any(s.guesses_header for s in sources)) if 0 < len(sources) == len(frames) else None


def labels_of(variable: Variable) -> list[str]:
    index = INDEX.search(variable.summary)
    labels = [*(label for label, _ in variable.columns), *(index[1].split(", ") if index else ())]
    return [label for label in labels if label.startswith(("'", '"'))]


def _called(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def _texts(node: ast.expr) -> list[str] | None:
    """Of a literal text, or a list of them."""
    parts = node.elts if isinstance(node, ast.List | ast.Tuple | ast.Set) else [node]
    texts = [part.value for part in parts if isinstance(part, ast.Constant) and isinstance(part.value, str)]
    return texts if len(texts) == len(parts) else None


def _is_computed(call: ast.Call) -> bool:
    return any(name.id != "str" for part in (*call.args, *call.keywords) for name in names_in(part))


def _column_key(target: ast.Subscript) -> ast.expr:
    return target.slice.elts[-1] if isinstance(target.slice, ast.Tuple) and target.slice.elts else target.slice


def _relabelled(node: ast.AST) -> ast.expr | None:
    """The frame that this may give a computed label, in place."""
    if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
        return node.value if _texts(_column_key(node)) is None else None
    if isinstance(node, ast.Assign):
        for target in node.targets:
            if isinstance(target, ast.Attribute) and target.attr in ("columns", "index", "name", "names"):
                is_tidied = re.fullmatch(
                    rf"{re.escape(ast.unparse(target))}(?:\.str\.\w+\([^()]*\))+", ast.unparse(node.value)
                )
                return None if is_tidied or _texts(node.value) is not None else target.value
    if isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call) and isinstance(call.func, ast.Attribute):
        return call.func.value if _RELABELS.fullmatch(call.func.attr) and _is_computed(call) else None
    return None


def _labels_given(node: ast.AST) -> Iterator[str]:
    given: list[ast.expr | None] = []
    if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
        given = [_column_key(node)]
    elif isinstance(node, ast.Assign) and getattr(node.targets[0], "attr", "") == "columns":
        given = [node.value]
    elif isinstance(node, ast.Call):
        called = _called(node)
        arguments = [*node.args, *(keyword.value for keyword in node.keywords)]
        if _NAMES_COLUMNS.fullmatch(called):
            yield from (keyword.arg for keyword in node.keywords if keyword.arg)
        elif called in ("alias", "withColumn", "to_frame", "groupby", "group_by"):
            given = [*node.args[:1]]
        elif called == "rename":
            given = [value for each in arguments if isinstance(each, ast.Dict) for value in each.values]
        elif called in ("DataFrame", "LazyFrame", "table", "createDataFrame", "reset_index", "melt", "read_csv"):
            records = [part for each in arguments[:1] for part in getattr(each, "elts", [each])]
            given = [key for each in records if isinstance(each, ast.Dict) for key in each.keys]
            given += [k.value for k in node.keywords if k.arg and re.search(r"^columns|names?$|schema", k.arg)]
    yield from (text for each in given if each for text in _texts(each) or ())


def _values_sought(node: ast.AST) -> Iterator[str]:
    sought: list[ast.expr] = []
    if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq | ast.NotEq):
        sought = [node.left, *node.comparators]
    elif isinstance(node, ast.Call) and _TAKES_VALUES.fullmatch(_called(node)):
        sought = node.args
    for text in (text for each in sought for text in _texts(each) or ()):
        yield from (text, *re.findall(r"""["']([^"']+)["']""", text))
