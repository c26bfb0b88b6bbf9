"""Checks and completes a small model's code before anybody sees it."""

import ast
import re
from collections.abc import Container
from itertools import chain, count

from ...domain.execution import Variable
from .imports import FUNCTIONS, MODULES
from .repairs import repaired

_ASKS_FOR_CHANGE = re.compile(r"\b(drop|delete|remove|replace|fill|impute|rename|convert|clean|overwrite)", re.I)


class UnsoundError(ValueError):
    pass


def finished(code: str, variables: dict[str, Variable], request: str, out: str | None) -> str:
    """The code, made to use the real data and to show its result. Raises UnsoundError if it cannot be."""
    module = on_real_data(code, variables, request)
    for name in variables.keys() & stored_names(module) - _definitions(module) - {out, *re.findall(r"\w+", request)}:
        if not _reads_first(module, name):  # It has merely picked a name that is in use.
            rename(module, name, unused_name(name, {*variables, *names(module)}))
    if not _ASKS_FOR_CHANGE.search(request):
        for name, table in variables.items():
            if table.columns and name != out and _overwrites(module, name, {label for label, _ in table.columns}):
                _work_on_copy(module, name, variables)
    *lines, last = (ast.unparse(statement) for statement in module.body)
    shown = _shown(module.body[-1], last, None if out in stored_names(module) else out)
    return with_imports("\n".join([*lines, shown]), variables)


def on_real_data(code: str, variables: dict[str, Variable], request: str) -> ast.Module:
    try:
        statements = ast.parse(code).body
    except (SyntaxError, ValueError):
        raise UnsoundError("it was not valid Python") from None
    tables = {name: variable for name, variable in variables.items() if variable.columns}
    made_up = [statement for statement in statements if tables and _makes_up_data(statement, request)]
    if any(not stored_names(statement) <= set(tables) for statement in made_up):
        raise UnsoundError("it made up data")
    module = ast.Module([statement for statement in statements if statement not in made_up], [])
    if not module.body:
        raise UnsoundError("it was empty")
    if len(tables) == 1 and "df" not in variables and _reads_first(module, "df"):  # The name in the examples.
        rename(module, "df", *tables)
    _define_before_use(module, variables)
    return repaired(module, tables, request)


def keep_tables(module: ast.Module, variables: dict[str, Variable]) -> None:
    """Moves every change to a copy, so that another attempt starts from the same data."""
    for name, table in variables.items():
        if table.summary.startswith("pandas DataFrame") and _overwrites(module, name, None):
            _work_on_copy(module, name, variables)


def with_imports(code: str, variables: dict[str, Variable]) -> str:
    module = ast.parse(code)
    defined = stored_names(module) | set(variables)
    called = {ast.unparse(node.func) for node in ast.walk(module) if isinstance(node, ast.Call)}
    imports = [line for name, line in MODULES.items() if name in names(module) - defined]
    imports += [line for name, line in FUNCTIONS.items() if name in called - _definitions(module) - set(variables)]
    return "\n".join([*imports, code])


def _definitions(tree: ast.AST) -> set[str]:
    found = (node for node in ast.walk(tree) if isinstance(node, ast.alias | ast.FunctionDef | ast.ClassDef))
    return {(getattr(node, "asname", None) or node.name).partition(".")[0] for node in found}


def names(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def stored_names(tree: ast.AST) -> set[str]:
    stored = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return stored | _definitions(tree)


def _makes_up_data(statement: ast.stmt, request: str) -> bool:
    if not (isinstance(statement, ast.Assign) and isinstance(call := statement.value, ast.Call) and call.args):
        return False
    function, source = ast.unparse(call.func), call.args[0]
    if re.search(r"\b(read_\w+|load_dataset)$", function):
        return isinstance(source, ast.Constant) and str(source.value) not in request
    return function.endswith("DataFrame") and not any(isinstance(node, ast.Name) for node in ast.walk(source))


def _define_before_use(module: ast.Module, variables: dict[str, Variable]) -> None:
    """Moves an assignment up to where its name is first needed, if all that it reads is settled by then."""
    body = module.body
    for statement in list(body):
        match statement:
            case ast.Assign([ast.Name(name)], source) if name not in variables:
                first, here = next(n for n, other in enumerate(body) if name in names(other)), body.index(statement)
                if any(isinstance(node, ast.FunctionDef | ast.Lambda) for node in ast.walk(body[first])):
                    continue  # A function reads it only when it is called.
                between = ast.Module(body[first:here], [])
                is_settled = not names(source) & (stored_names(between) | {name}) and name not in stored_names(between)
                if is_settled and not any(_overwrites(between, read, None) for read in names(source)):
                    body.insert(first, body.pop(here))


def _overwrites(module: ast.Module, name: str, labels: set[str] | None) -> bool:
    """Adding a column that is not among `labels` loses nothing. Without `labels`, every change counts."""
    for node in ast.walk(module):
        if isinstance(node, ast.Call) and any(keyword.arg == "inplace" for keyword in node.keywords):
            if name in names(node.func):
                return True
        elif isinstance(node, ast.Subscript | ast.Attribute) and not isinstance(node.ctx, ast.Load):
            key = node.slice if isinstance(node, ast.Subscript) and isinstance(node.value, ast.Name) else None
            is_new = labels is not None and isinstance(key, ast.Constant) and repr(key.value) not in labels
            if name in names(node.value) and not is_new:
                return True
    return name in stored_names(module)


def _work_on_copy(module: ast.Module, name: str, variables: dict[str, Variable]) -> None:
    copy = unused_name(f"{name}_copy", variables)
    rename(module, name, copy)
    module.body[:0] = ast.parse(f"{copy} = {name}.copy()").body


def unused_name(name: str, taken: Container[str]) -> str:
    return next(free for free in chain([name], (f"{name}_{n}" for n in count(2))) if free not in taken)


def rename(module: ast.Module, old: str, new: str) -> None:
    for node in ast.walk(module):
        if isinstance(node, ast.Name) and node.id == old:
            node.id = new


def _reads_first(module: ast.Module, name: str) -> bool:
    match next((statement for statement in module.body if name in names(statement)), None):
        case ast.Assign(targets, source) | ast.For(ast.expr() as targets, source):
            set_here = ast.Tuple(targets) if isinstance(targets, list) else targets
            return name in names(source) or name not in stored_names(set_here)
        case first:
            return first is not None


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
