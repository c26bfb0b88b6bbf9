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
_ASKS_FOR_CHANGE = re.compile(r"\b(drop|delete|remove|replace|fill|impute|rename|convert|clean|overwrite|sort)", re.I)


class UnsoundError(ValueError):
    pass


def finished(code: str, variables: dict[str, Variable], request: str, out: str | None) -> str:
    """The code, made to use the real data and to show its result. Raises UnsoundError if it cannot be."""
    try:
        statements = ast.parse(code).body
    except SyntaxError:
        raise UnsoundError("it was not valid Python") from None
    tables = {name for name, variable in variables.items() if variable.columns}
    kept = []
    for statement in statements:
        if tables and _makes_up_data(statement, request):
            if not _stored_names(statement) <= tables:
                raise UnsoundError("it made up data")
        elif _overwrites(statement, tables - {out}) and not _ASKS_FOR_CHANGE.search(request):
            raise UnsoundError("it would have overwritten your table")
        else:
            kept.append(statement)
    if not kept:
        raise UnsoundError("it was empty")
    lines = [ast.get_source_segment(code, statement) or "" for statement in kept]
    module = ast.Module(kept, [])
    defined = _stored_names(module) | set(variables)
    used = {node.id for node in ast.walk(module) if isinstance(node, ast.Name)}
    imports = [line for name, line in USUAL_IMPORTS.items() if name in used - defined]
    return "\n".join(
        [*imports, *lines[:-1], _shown(kept[-1], lines[-1], None if out in _stored_names(module) else out)]
    )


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


def _overwrites(statement: ast.stmt, tables: set[str | None]) -> bool:
    for node in ast.walk(statement):
        if isinstance(node, ast.Call) and any(keyword.arg == "inplace" for keyword in node.keywords):
            return any(isinstance(part, ast.Name) and part.id in tables for part in ast.walk(node.func))
    return bool(_stored_names(statement) & tables)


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
