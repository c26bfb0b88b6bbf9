"""Makes the change to a table that a small model meant.

It writes `inplace=True`, which pandas 3 warns of and which does nothing on a column, or forgets to keep the result.
"""

import ast
import re
from collections.abc import Collection

_ORDERS = re.compile(r"(?i)\W*(?:(?:please|now)\W+)*(drop|delete|remove|replace|fill|impute|rename|convert)\b")
_WANTS_MORE = re.compile(r"(?i)\?|\b(show|list|display|print|tell|give|copy|new|called|named)\b")
_ON_COLUMNS = ("fillna", "ffill", "bfill", "interpolate", "replace", "clip", "where", "mask", "astype")
_ON_TABLES = (*_ON_COLUMNS, "drop", "dropna", "drop_duplicates", "rename")


def as_assignments(module: ast.Module, frames: Collection[str], request: str) -> None:
    order = None if _WANTS_MORE.search(request) else _ORDERS.match(request)
    for place, statement in enumerate(module.body):
        if isinstance(statement, ast.Expr):
            value, is_last = statement.value, statement is module.body[-1]
            target = _taken_out_of_place(value) or (order and is_last and _changed(value, frames, order[1].lower()))
            if target:
                module.body[place] = ast.parse(f"{ast.unparse(target)} = {ast.unparse(value)}").body[0]


def _taken_out_of_place(value: ast.expr) -> ast.expr | None:
    """What the call was to change in place. It loses that argument."""
    match value:
        case ast.Call(ast.Attribute(owner, method)) if isinstance(owner, ast.Name) or _keeps_column(owner, method):
            others = [keyword for keyword in value.keywords if ast.unparse(keyword) != "inplace=True"]
            if others != value.keywords:
                value.keywords = others
                return owner
    return None


def _changed(value: ast.expr, frames: Collection[str], verb: str) -> ast.expr | None:
    """The table or column of which `value` is a changed copy."""
    match value:
        case ast.Call(ast.Attribute(ast.Name(name) as table, method)) if name in frames and method in _ON_TABLES:
            return table
        case ast.Call(ast.Attribute(ast.Subscript(ast.Name(name)) as column, method)) if name in frames:
            return column if _keeps_column(column, method) else None
        case ast.Subscript(ast.Name(name) as table, ast.Compare() | ast.UnaryOp() | ast.BinOp() | ast.Call()):
            return table if name in frames and verb in ("drop", "delete", "remove") else None
    return None


def _keeps_column(owner: ast.expr, method: str) -> bool:
    """Other methods lose rows or their order, so their result cannot take the column's place."""
    match owner:
        case ast.Subscript(ast.Name(), ast.Constant()):
            return method in _ON_COLUMNS
    return False
