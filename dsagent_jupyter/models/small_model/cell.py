"""Makes a cell of a small model's code: on the real data, sparing the user's variables, with its result in one."""

import ast
import re
from collections.abc import Sequence

from ...analysis.flow import Scope
from ...analysis.literals import is_guessed
from ...analysis.plain_words import query_in
from ...analysis.syntax import names_in, parse, unused_name
from ...domain.execution import Variable
from ...domain.results import RESULT, SIDES
from ...domain.text import fenced
from ...strategies.second_opinions.wanted import Field
from . import changes, spelling, tidied
from .imports import FUNCTIONS, MODULES

ASKS_FOR_CHANGE = re.compile(r"\b(drop|delete|remove|replace|fill|impute|rename|convert|clean|overwrite)", re.I)
_DRAWS = re.compile(r"\b(plt|sns|px)\.|\.(plot|hist|boxplot|show)\b")
_ACTS = re.compile(r"inplace=True|\.info\(")
_SHOWS = ("print(", "display(")


class UnsoundError(ValueError):
    pass


def finished(
    code: str,
    variables: dict[str, Variable],
    request: str,
    result: str,
    fields: Sequence[Field],
    is_asked_for: bool,
    tidyings: tidied.Tidyings | None = None,
) -> str:
    """`result` names the variable for the result, which the user may have asked for. Raises UnsoundError."""
    module = _on_real_data(code, variables, request)
    frames = [name for name, variable in variables.items() if variable.summary.startswith("pandas DataFrame")]
    changes.as_assignments(module, frames, "" if fields or is_asked_for else request)
    spelling.respell(module, (label for table in variables.values() for label, _ in table.columns))
    tidied.in_pandas(module, tidyings or {})
    for name in variables.keys() & _stored(module) - _definitions(module) - {result, *re.findall(r"\w+", request)}:
        if not _reads_first(module, name):  # It has merely picked a name that is in use.
            _rename(module, name, unused_name(name, {*variables, *_names(module)}))
    for name, table in variables.items():
        # A request for typed values asks for them alone.
        labels = None if fields else {label for label, _ in table.columns}
        is_frame, is_allowed = table.summary.startswith("pandas"), not fields and ASKS_FOR_CHANGE.search(request)
        if table.columns and is_frame and name != result and not is_allowed and _overwrites(module, name, labels):
            _work_on_copy(module, name, variables)
    # It imports libraries by habit, and they may not be installed.
    module.body = [s for s in module.body if not _is_import(s) or _definitions(s) & _names(module)] or module.body
    lines = [ast.unparse(statement) for statement in module.body]
    if fields:
        pairs = ", ".join(f"{field.name!r}: {field.variable}" for field in fields)
        lines = [*(line for line in lines if not line.startswith(_SHOWS)), f"{result or RESULT} = {{{pairs}}}"]
        lines.append(f"print({result or RESULT})")
    elif result and not _DRAWS.search("\n".join(lines)):
        lines[-1:] = _as_result(module, result, is_asked_for) or lines[-1:]
    return _with_imports("\n".join(lines), variables)


def _as_result(module: ast.Module, result: str, is_asked_for: bool) -> list[str]:
    """What takes the place of the last statement; nothing if that gives no value."""
    *before, last = module.body
    shown, line = f"print({result})", ast.unparse(last)
    if is_asked_for and result in _stored(module):
        return [line, *[shown] * isinstance(last, ast.Assign)]
    match last:
        case ast.Assign([ast.Name(name)]):
            return (
                [line, *[f"{result} = {name}"] * (name != result), shown]
                if name not in _names(last.value) or is_asked_for
                else []
            )
        case ast.Expr(ast.Call(ast.Name("print" | "display"), [*labels, value])):
            prints_more = any(ast.unparse(other).startswith(_SHOWS) for other in before)
            if prints_more or any(not isinstance(label, ast.Constant) for label in labels):
                return []
            if isinstance(value, ast.JoinedStr | ast.Constant):
                return []
        case ast.Expr(value) if not (_ACTS.search(line) or Scope().flow(line).saves_files):
            pass
        case _:
            return []
    match value:
        case ast.Compare(ast.Call() as left, [sign], [ast.Call() as right]):  # So that both figures can be shown.
            sides = SIDES.format(result)
            comparison = ast.Compare(ast.Name(f"{sides}[0]"), [sign], [ast.Name(f"{sides}[1]")])
            both = f"{sides} = ({ast.unparse(left)}, {ast.unparse(right)})"
            return [both, f"{result} = {ast.unparse(comparison)}", shown]
    return [f"{result} = {ast.unparse(value)}", shown]


def as_written(code: str) -> str:
    """A finished cell in the form of the examples."""
    if query := query_in(code):
        return fenced(query, "sql")
    return fenced(_bare(code))


def _bare(code: str) -> str:
    lines = [line for line in code.splitlines() if not line.startswith(("import ", "from "))]
    text = re.sub(rf"\n(print\({RESULT}\w*\)|{RESULT}\w*)$", "", "\n".join(lines))
    match parse(text).body[-2:]:
        case [ast.Assign(_, ast.Tuple([left, right])), ast.Assign(_, ast.Compare(_, [sign]))]:
            return "\n".join([*text.splitlines()[:-2], ast.unparse(ast.Compare(left, [sign], [right]))])
    return re.sub(rf"(?m)^{RESULT}\w* = ({{.*}}$)?", "", text).strip()


def of_query(query: str, tables: Sequence[str], result: str, tidyings: tidied.Tidyings) -> str:
    """It can reach no file and no host."""
    connection = "duckdb.connect(config={'enable_external_access': False})"
    registered = "".join(f".register({name!r}, {tidied.for_query(name, query, tidyings)})" for name in tables)
    imports = "import duckdb" + "\nimport pandas as pd" * ("pd.to_datetime(" in registered)
    return f"_query = {query!r}\n{imports}\n{result} = {connection}{registered}.execute(_query).df()\n{result}"


def computes(code: str, name: str) -> bool:
    """It is set, and not merely to a value that the model has guessed."""
    return name in _stored(parse(code)) and not is_guessed(name, code)


def _on_real_data(code: str, variables: dict[str, Variable], request: str) -> ast.Module:
    try:
        statements = ast.parse(code).body
    except (SyntaxError, ValueError):
        raise UnsoundError("it was not valid Python") from None
    tables = {name: variable for name, variable in variables.items() if variable.columns}
    made_up = [statement for statement in statements if tables and _makes_up_data(statement, request)]
    if any(not _stored(statement) <= set(tables) for statement in made_up):
        raise UnsoundError("it made up data")
    module = ast.Module([statement for statement in statements if statement not in made_up], [])
    if not module.body:
        raise UnsoundError("it was empty")
    own = [name for name in tables if not name.startswith(RESULT)]
    if len(own) == 1 and "df" not in variables and _reads_first(module, "df"):  # What it calls every table.
        _rename(module, "df", *own)
    return module


def _with_imports(code: str, variables: dict[str, Variable]) -> str:
    module = ast.parse(code)
    defined = _stored(module) | set(variables)
    called = {ast.unparse(node.func) for node in ast.walk(module) if isinstance(node, ast.Call)}
    imports = [line for name, line in MODULES.items() if name in _names(module) - defined]
    imports += [line for name, line in FUNCTIONS.items() if name in called - _definitions(module) - set(variables)]
    return "\n".join([*imports, code])


def _is_import(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Import | ast.ImportFrom) and statement.names[0].name != "*"


def _definitions(tree: ast.AST) -> set[str]:
    found = (node for node in ast.walk(tree) if isinstance(node, ast.alias | ast.FunctionDef | ast.ClassDef))
    return {(getattr(node, "asname", None) or node.name).partition(".")[0] for node in found}


def _names(tree: ast.AST) -> set[str]:
    return {node.id for node in names_in(tree)}


def _stored(tree: ast.AST) -> set[str]:
    stored = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return stored | _definitions(tree)


def _makes_up_data(statement: ast.stmt, request: str) -> bool:
    if not (isinstance(statement, ast.Assign) and isinstance(call := statement.value, ast.Call) and call.args):
        return False
    function, source = ast.unparse(call.func), call.args[0]
    if re.search(r"\b(read_\w+|load_dataset)$", function):
        return isinstance(source, ast.Constant) and str(source.value) not in request
    return function.endswith("DataFrame") and not any(isinstance(node, ast.Name) for node in ast.walk(source))


def _overwrites(module: ast.Module, name: str, labels: set[str] | None) -> bool:
    """Adding a column that is not among `labels` loses nothing. Without `labels`, every change counts."""
    for node in ast.walk(module):
        if isinstance(node, ast.Call) and any(keyword.arg == "inplace" for keyword in node.keywords):
            if name in _names(node.func):
                return True
        elif isinstance(node, ast.Subscript | ast.Attribute) and not isinstance(node.ctx, ast.Load):
            key = node.slice if isinstance(node, ast.Subscript) and isinstance(node.value, ast.Name) else None
            is_new = labels is not None and isinstance(key, ast.Constant) and repr(key.value) not in labels
            if name in _names(node.value) and not is_new:
                return True
    return name in _stored(module)


def _work_on_copy(module: ast.Module, name: str, variables: dict[str, Variable]) -> None:
    copy = unused_name(f"{name}_copy", variables)
    _rename(module, name, copy)
    module.body[:0] = ast.parse(f"{copy} = {name}.copy()").body


def _rename(module: ast.Module, old: str, new: str) -> None:
    for node in ast.walk(module):
        if isinstance(node, ast.Name) and node.id == old:
            node.id = new


def _reads_first(module: ast.Module, name: str) -> bool:
    match next((statement for statement in module.body if name in _names(statement)), None):
        case ast.Assign(targets, source) | ast.For(ast.expr() as targets, source):
            set_here = ast.Tuple(targets) if isinstance(targets, list) else targets
            return name in _names(source) or name not in _stored(set_here)
        case first:
            return first is not None
