"""The one visitor that reads a piece of code into its Effects."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

from .effects import Effects, Function, Use
from .syntax import WORD, parse

_IN_TEXT = re.compile(r"(?i)(?:@|\b(?:from|join)\s+)([^\W\d]\w*)")  # `df.query("a > @limit")`, and DuckDB's SQL.
_RUNS_ITS_CODE = {"time", "timeit", "prun", "capture", "debug", "memit", "lprun", "mprun"}
_SETS_UP = {"cd", "load_ext", "matplotlib", "env", "set_env", "config", "run", "pylab", "autoreload"}
_OPAQUE_MAGICS = {"run", "store", "reset", "reset_selective", "xdel", "pylab"}
_OPAQUE_NAMES = {"globals", "locals", "eval", "exec", "Out"}
_ARGUMENT = "<argument>"
_WHOLE_ROWS = {"iloc", "values", "to_numpy", "shape", "columns", "T", "dropna", "duplicated"}


@lru_cache(4096)
def effects_of(source: str) -> Effects:
    """Callers must not change it."""
    reader = _Reader()
    try:
        reader.visit(parse(source))
    except RecursionError:
        words = set(WORD.findall(source))
        return Effects(may_read=words, names=words, is_opaque=True)
    return reader.found


class _Reader(ast.NodeVisitor):
    """Visits in the order of running."""

    def __init__(self) -> None:
        self.found = Effects()
        self.globals: set[str] = set()
        self._clock = 0
        self._discarded: ast.AST | None = None
        self._keys_read: set[str] = set()
        self._read_whole: set[str] = set()

    def visit_Name(self, node: ast.Name) -> None:
        if not isinstance(node.ctx, ast.Store):
            self._read(node.id)
        if not isinstance(node.ctx, ast.Load):
            self._bind(node.id)

    def visit_Constant(self, node: ast.Constant) -> None:
        if isinstance(node.value, str):
            self.found.texts.add(node.value)
            self._keys_read.update([node.value, *WORD.findall(node.value[:500])])
            self.found.may_read.update(name for name in _IN_TEXT.findall(node.value) if name not in self.found.binds)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        self.found.attributes.add(node.attr)
        self._keys_read.add(node.attr)
        if node.attr in _WHOLE_ROWS and isinstance(node.value, ast.Name):
            self._read_whole.add(node.value.id)
        self.visit(node.value)
        if not isinstance(node.ctx, ast.Load):
            self._change(node)

    def visit_Subscript(self, node: ast.Subscript) -> None:
        is_stored = isinstance(node.ctx, ast.Store) and isinstance(node.value, ast.Name)
        key = node.slice.value if is_stored and isinstance(node.slice, ast.Constant) else None
        is_unread = isinstance(key, str) and key not in self._keys_read
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load):
            self._change(node, str(key) if is_unread else None)

    def visit_Assign(self, node: ast.Assign) -> None:
        self._assign(node.targets, node.value)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self._assign([node.target], node.value)

    def visit_NamedExpr(self, node: ast.NamedExpr) -> None:
        self._assign([node.target], node.value)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        self.visit(node.value)
        if isinstance(node.target, ast.Name):
            self._read(node.target.id)
            self.found.may_bind.add(node.target.id)
        else:
            self.generic_visit(node.target)
        self._change(node.target)

    def visit_Expr(self, node: ast.Expr) -> None:
        self._discarded = node.value
        self.visit(node.value)

    def visit_If(self, node: ast.If) -> None:
        self.visit(node.test)
        self._branches(node.body, node.orelse)

    def visit_While(self, node: ast.While) -> None:
        self.visit(node.test)
        self._branches([*node.body, *node.orelse], [])

    def visit_Try(self, node: ast.Try) -> None:
        self._branches([*node.body, *node.orelse], *([handler] for handler in node.handlers))
        self._visit_all(node.finalbody)

    def visit_Match(self, node: ast.Match) -> None:
        self.visit(node.subject)
        self._branches([], *([case] for case in node.cases))

    def visit_MatchAs(self, node: ast.MatchAs | ast.MatchStar | ast.ExceptHandler) -> None:
        if node.name:
            self._bind(node.name)
        self.generic_visit(node)

    visit_MatchStar = visit_ExceptHandler = visit_MatchAs

    def visit_For(self, node: ast.For | ast.AsyncFor) -> None:
        bound = dict(self.found.binds)
        self._loop(node.target, node.iter)
        self._visit_all([*node.body, *node.orelse])
        self.found.binds = bound

    visit_AsyncFor = visit_For

    def visit_ListComp(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> None:
        found = self.found
        outside = dict(found.binds), set(found.may_bind), dict(found.aliases)
        for part in node.generators:
            self._loop(part.target, part.iter)
            self._visit_all(part.ifs)
        self._visit_all([node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt])
        found.binds, found.may_bind, found.aliases = outside

    visit_SetComp = visit_GeneratorExp = visit_DictComp = visit_ListComp

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if alias.name == "*":
                self.found.is_opaque = self.found.sets_up = True
                continue
            self._bind(name := alias.asname or alias.name.partition(".")[0])
            self.found.imports[name] = str(getattr(node, "module", None) or alias.name).partition(".")[0]

    visit_ImportFrom = visit_Import

    def visit_Global(self, node: ast.Global) -> None:
        self.globals.update(node.names)

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> None:
        at_once = node.bases if isinstance(node, ast.ClassDef) else _defaults(node)
        self._visit_all([*node.decorator_list, *at_once])
        function = self._function(node)
        self._bind(node.name)
        self.found.functions[node.name] = function

    visit_AsyncFunctionDef = visit_ClassDef = visit_FunctionDef

    def visit_Lambda(self, node: ast.Lambda) -> None:
        """One that is not given a name is as good as called here."""
        self._visit_all(_defaults(node))
        function = self._function(node)
        for name in function.reads:
            self._read(name)
        self.found.uses += function.uses
        self.found.calls |= function.calls

    def visit_Call(self, node: ast.Call) -> None:
        is_discarded, path = self._discarded is node, _path(node.func)
        callee = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
        if callee in ("run_line_magic", "run_cell_magic", "system", "getoutput") and not path:
            self._magic(callee, [str(getattr(argument, "value", "")) for argument in node.args])
            return
        self.generic_visit(node)
        keywords = {keyword.arg: keyword.value for keyword in node.keywords}
        is_seeded = callee == "sample" and keywords.keys() & {"random_state", "seed"}
        self.found.calls.add("" if is_seeded else ".".join(path) or f".{callee}")
        if isinstance(node.func, ast.Attribute):
            if getattr(keywords.get("inplace"), "value", "inplace" in keywords):
                self._change(node.func)
            self._use(node.func.value, Use("", "method", callee, is_discarded=is_discarded))
            if "axis" in keywords and callee != "apply":
                self._read_whole.update(path[:1])
        elif path:
            self._use(node.func, Use("", "method", "__call__"))
        if "out" in keywords:
            self._change(keywords["out"])
        for argument in (*node.args, *keywords.values()):
            self._use(argument, Use("", "argument", callee, "".join(path[:1]), is_discarded))

    def _magic(self, call: str, arguments: list[str]) -> None:
        found, (name, *parts) = self.found, arguments if call.endswith("magic") else ["!", *arguments]
        found.has_magic = True
        found.sets_up |= name in _SETS_UP
        found.is_opaque |= name in _OPAQUE_MAGICS
        words = set(WORD.findall(" ".join(parts)))
        found.names |= words
        if name in _RUNS_ITS_CODE and parts:
            self.visit(parse(re.sub(r"^(\s*-[a-zA-Z]+ ?\d*\s)+", "", parts[-1]).strip()))
            if name == "capture" and len(parts) > 1:
                found.may_bind.update(WORD.findall(re.sub(r"--\S+", "", parts[0])))
        else:
            found.may_read |= words - found.binds.keys()
            found.may_bind.update(filter(None, sum(re.findall(r"(\w+)\s*<<|-o\s+(\w+)", " ".join(parts)), ())))
            found.texts.update(parts)

    def _function(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Lambda) -> Function:
        inner = _Reader()
        parameters = set() if isinstance(node, ast.ClassDef) else _parameters(node.args)
        inner.found.binds = dict.fromkeys(parameters, 0)
        inner.found.aliases = {name: {_ARGUMENT: False} for name in parameters}
        inner._visit_all([node.body] if isinstance(node, ast.Lambda) else node.body)
        body, nested = inner.found, inner.found.functions.values()
        local = set() if isinstance(node, ast.ClassDef) else (body.may_bind | parameters) - inner.globals
        uses = [*body.uses, *(use for function in nested for use in function.uses)]
        self.found.names |= body.names
        self.found.attributes |= body.attributes
        self.found.texts |= body.texts
        self._keys_read |= inner._keys_read
        return Function(
            frozenset(body.reads.union(body.may_read, *(function.reads for function in nested)) - local),
            frozenset((body.may_bind & inner.globals).union(*(function.binds for function in nested))),
            tuple(use for use in uses if use.name not in local and use.name != _ARGUMENT),
            tuple(use for use in uses if use.name == _ARGUMENT),
            frozenset(body.calls.union(*(function.calls for function in nested))),
            isinstance(node, ast.ClassDef),
        )

    def _assign(self, targets: list[ast.expr], value: ast.expr) -> None:
        named = [target.id for target in targets if isinstance(target, ast.Name)]
        function = self._function(value) if isinstance(value, ast.Lambda) and named else None
        if function is None:
            self.visit(value)
        held = self._held_by(value)
        self._visit_all(targets)
        for name in (node.id for target in targets for node in _bare_names(target)):
            self.found.aliases[name] = {**held, **{other: False for other in named if other != name}}
            if function:
                self.found.functions[name] = function
            elif isinstance(value, ast.Call) and isinstance(value.func, ast.Name):
                self.found.made_by[name] = value.func.id

    def _loop(self, target: ast.expr, over: ast.expr) -> None:
        self.visit(over)
        self._use(over, Use("", "loop"))
        sources = [over, *over.args, over.func] if isinstance(over, ast.Call) else [over]
        held = {name: True for source in sources for name in self._held_by(source)}
        held |= self._held_by(over) if isinstance(over, ast.Tuple | ast.List) else {}
        self.visit(target)
        self.found.aliases.update({node.id: held for node in _bare_names(target)})

    def _branches(self, *branches: Iterable[ast.AST]) -> None:
        before, aliases, after = self.found.binds, dict(self.found.aliases), []
        for branch in branches:
            self.found.binds = dict(before)
            self._visit_all(branch)
            after.append(self.found.binds)
        self.found.binds = {name: at for name, at in after[0].items() if all(name in bound for bound in after)}
        for name, held in aliases.items():
            self.found.aliases[name] = held | self.found.aliases.get(name, {})

    def _visit_all(self, nodes: Iterable[ast.AST]) -> None:
        for node in nodes:
            self.visit(node)

    def _read(self, name: str) -> None:
        found = self.found
        self._clock += 1
        found.names.add(name)
        found.used_at.setdefault(name, self._clock)
        found.is_opaque |= name in _OPAQUE_NAMES
        if name not in found.binds:
            (found.may_read if name in found.may_bind else found.reads).add(name)

    def _bind(self, name: str) -> None:
        found = self.found
        self._clock += 1
        found.names.add(name)
        found.binds[name] = found.binds.get(name) or self._clock
        found.may_bind.add(name)
        for facts in (found.aliases, found.functions, found.imports, found.made_by):
            facts.pop(name, None)

    def _change(self, target: ast.expr, key: str | None = None) -> None:
        name, overwrites = _root(target), self.found.overwrites
        keys = overwrites.get(name, set())
        overwrites[name] = None if key is None or keys is None or name in self._read_whole else {*keys, key}
        self._use(ast.Name(name), Use("", "assign"))

    def _use(self, node: ast.expr, use: Use) -> None:
        for name, is_part in self._held_by(node).items():
            # A method on `frames["a"]` acts on what `frames` holds, but an argument `frame["a"]` may be a copy.
            is_own = use.how == "method" and name == _root(node)
            if name not in self.found.binds:
                self.found.used_as_found.add(name)
            self.found.uses.append(replace(use, name=name, is_of_part=is_part and not is_own))

    def _held_by(self, value: ast.expr) -> dict[str, bool]:
        """The names whose objects this value is or holds, each with whether only a part of it."""
        held = {node.id: False for node in _bare_names(value)} or ({name: True} if (name := _root(value)) else {})
        return {
            other: is_part or is_part_too
            for name, is_part in held.items()
            for other, is_part_too in {**self.found.aliases.get(name, {}), name: False}.items()
        }


def _root(node: ast.expr) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def _path(node: ast.expr) -> list[str]:
    """`a.b.c` as its parts; empty for anything else."""
    if isinstance(node, ast.Attribute):
        return [*path, node.attr] if (path := _path(node.value)) else []
    return [node.id] if isinstance(node, ast.Name) else []


def _bare_names(node: ast.AST) -> Iterator[ast.Name]:
    if isinstance(node, ast.Name):
        yield node
    elif isinstance(node, ast.Tuple | ast.List | ast.Set | ast.Starred | ast.Dict | ast.IfExp | ast.BoolOp):
        for child in ast.iter_child_nodes(node):
            yield from _bare_names(child)


def _defaults(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> list[ast.expr]:
    return [*node.args.defaults, *filter(None, node.args.kw_defaults)]


def _parameters(arguments: ast.arguments) -> set[str]:
    return {node.arg for node in ast.iter_child_nodes(arguments) if isinstance(node, ast.arg)}
