"""Checks and completes a small model's code before anybody sees it."""

import ast
import re

from ..core.execution import Variable

USUAL_IMPORTS = {
    "pd": "import pandas as pd",
    "np": "import numpy as np",
    "plt": "import matplotlib.pyplot as plt",
    "stats": "from scipy import stats",
}
_ASKS_FOR_CHANGE = re.compile(r"\b(drop|delete|remove|replace|fill|impute|rename|convert|clean|overwrite)", re.I)


class UnsoundError(ValueError):
    pass


class _SkipMissing(ast.NodeTransformer):
    """`np.corrcoef(a, b)[0, 1]` is nan if one value is missing; `a.corr(b)` is the same figure without them."""

    def __init__(self, tables: set[str]) -> None:
        self.tables = tables

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        found = re.fullmatch(
            r"np\.corrcoef\(((\w+)\['[^']*'\]), ((\w+)\['[^']*'\])\)\[0(?:, |\]\[)1\]", ast.unparse(node)
        )
        if found and {found[2], found[4]} <= self.tables:
            return ast.parse(f"{found[1]}.corr({found[3]})", mode="eval").body
        return self.generic_visit(node)


def finished(code: str, variables: dict[str, Variable], request: str, out: str | None) -> str:
    """The code, made to use the real data and to show its result. Raises UnsoundError if it cannot be."""
    try:
        statements = ast.parse(code).body
    except SyntaxError:
        raise UnsoundError("it was not valid Python") from None
    tables = {name: variable for name, variable in variables.items() if variable.columns}
    made_up = [statement for statement in statements if tables and _makes_up_data(statement, request)]
    if any(not _stored_names(statement) <= set(tables) for statement in made_up):
        raise UnsoundError("it made up data")
    module = ast.Module([statement for statement in statements if statement not in made_up], [])
    module = _SkipMissing(set(tables)).visit(module)
    if not module.body:
        raise UnsoundError("it was empty")
    if not _ASKS_FOR_CHANGE.search(request):
        for name, table in tables.items():
            if name != out and _overwrites(module, name, table):
                _work_on_copy(module, name, variables)
    defined = _stored_names(module) | set(variables)
    imports = [line for name, line in USUAL_IMPORTS.items() if name in _names(module) - defined]
    *lines, last = (ast.unparse(statement) for statement in module.body)
    return "\n".join([*imports, *lines, _shown(module.body[-1], last, None if out in _stored_names(module) else out)])


def _names(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _stored_names(tree: ast.AST) -> set[str]:
    names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return names | {node.asname or node.name for node in ast.walk(tree) if isinstance(node, ast.alias)}


def _makes_up_data(statement: ast.stmt, request: str) -> bool:
    if not (isinstance(statement, ast.Assign) and isinstance(call := statement.value, ast.Call) and call.args):
        return False
    function, source = ast.unparse(call.func), call.args[0]
    if re.search(r"\b(read_\w+|load_dataset)$", function):
        return isinstance(source, ast.Constant) and str(source.value) not in request
    return function.endswith("DataFrame") and not any(isinstance(node, ast.Name) for node in ast.walk(source))


def _overwrites(module: ast.Module, name: str, table: Variable) -> bool:
    """Adding a column loses nothing; every other change does."""
    labels = {label for label, _ in table.columns}
    for node in ast.walk(module):
        if isinstance(node, ast.Call) and any(keyword.arg == "inplace" for keyword in node.keywords):
            if name in _names(node.func):
                return True
        elif isinstance(node, ast.Subscript | ast.Attribute) and not isinstance(node.ctx, ast.Load):
            key = node.slice if isinstance(node, ast.Subscript) and isinstance(node.value, ast.Name) else None
            if name in _names(node.value) and not (isinstance(key, ast.Constant) and repr(key.value) not in labels):
                return True
    return name in _stored_names(module)


def _work_on_copy(module: ast.Module, name: str, variables: dict[str, Variable]) -> None:
    copy = f"{name}_copy"
    while copy in variables:
        copy += "_"
    for node in ast.walk(module):
        if isinstance(node, ast.Name) and node.id == name:
            node.id = copy
    module.body[:0] = ast.parse(f"{copy} = {name}.copy()").body


def _shown(last: ast.stmt, line: str, out: str | None) -> str:
    if isinstance(last, ast.Assign):
        target = last.targets[0]
        name = ast.unparse(target)
        return f"{line}\n{out} = {name}\nprint({out})" if out else f"{line}\nprint({name})"
    if out and isinstance(last, ast.Expr):
        value = last.value
        if isinstance(value, ast.Call) and ast.unparse(value.func) == "print" and value.args:
            value = value.args[-1]
        if not isinstance(value, ast.JoinedStr | ast.Constant):
            return f"{out} = {ast.unparse(value)}\nprint({out})"
    return line
