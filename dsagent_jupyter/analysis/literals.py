"""Whether an expression only gives back a literal that somebody typed."""

import ast
import builtins
from collections.abc import Callable

from .syntax import names_in, parse

_PASS_IT_ON = {"float", "int", "round", "abs", "str", "float64"}
SourceOf = Callable[[str], str]
"""The code that last changed a variable, if it was a step's."""


def is_typed(expression: str, source_of: SourceOf) -> bool:
    return _literal(ast.parse(expression, mode="eval").body, source_of, 10) is not None


def is_guessed(expression: str, code: str, depth: int = 10) -> bool:
    """Stricter, for a value that must come from the data: `5 * 3` counts too. `code` is what set it."""
    node = _resolved(ast.parse(expression, mode="eval").body, lambda _: code, depth)
    return node is not None and all(
        hasattr(builtins, name.id) or is_guessed(name.id, code, depth // 2) for name in names_in(node)
    )


def _literal(node: ast.expr | None, source_of: SourceOf, depth: int) -> ast.expr | None:
    node = _resolved(node, source_of, depth)
    if isinstance(node, ast.BinOp):  # Scaling, as in `rate * 100`.
        sides = (node.left, node.right)
        is_scaled = any(getattr(side, "value", None) in (100, 1000) for side in sides)
        return node if is_scaled and all(_literal(side, source_of, depth - 1) for side in sides) else None
    if isinstance(node, ast.List | ast.Tuple):
        return node if all(_literal(item, source_of, depth - 1) for item in node.elts) else None
    return node if isinstance(node, ast.Constant) else None


def _resolved(node: ast.expr | None, source_of: SourceOf, depth: int) -> ast.expr | None:
    if depth <= 0:
        return None
    match node:
        case ast.UnaryOp(operand=inner):
            return _resolved(inner, source_of, depth - 1)
        case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("np" | "numpy"), name), [inner, *_]) if (
            name in _PASS_IT_ON
        ):
            return _resolved(inner, source_of, depth - 1)
        case ast.Call(ast.Attribute(inner, "round")):  # Its argument is only the number of places.
            return _resolved(inner, source_of, depth - 1)
        case ast.Name(name):
            return _resolved(_assigned(node, name, source_of), source_of, depth - 1)
        case ast.Subscript(value=holder, slice=ast.Constant(key)):
            direct = _assigned(node, holder.id, source_of) if isinstance(holder, ast.Name) else None
            return _resolved(direct or _item(_resolved(holder, source_of, depth - 1), key), source_of, depth - 1)
    return node


def _item(holder: ast.expr | None, key: object) -> ast.expr | None:
    if isinstance(holder, ast.Dict):
        return next((v for k, v in zip(holder.keys, holder.values, strict=True) if getattr(k, "value", k) == key), None)
    is_listed = isinstance(holder, ast.List | ast.Tuple) and isinstance(key, int) and 0 <= key < len(holder.elts)
    return holder.elts[key] if is_listed else None  # type: ignore[union-attr]


def _assigned(target: ast.expr, name: str, source_of: SourceOf) -> ast.expr | None:
    """What the last statement that may change `name` assigns to `target`, if it does so on every path."""
    for statement in reversed(parse(source_of(name)).body):
        if isinstance(statement, ast.Assign):
            for left in statement.targets:
                is_unpacked = isinstance(left, ast.Tuple) and isinstance(statement.value, ast.Tuple)
                pairs = zip(left.elts, statement.value.elts, strict=False) if is_unpacked else [(left, statement.value)]  # type: ignore[attr-defined]
                for part, value in pairs:
                    if ast.unparse(part) == ast.unparse(target):
                        return value
        if _may_change(statement, name):
            return None
    return None


def _may_change(statement: ast.stmt, name: str) -> bool:
    if isinstance(statement, ast.Assign):
        return any(node.id == name for target in statement.targets for node in names_in(target))
    only_shows = isinstance(statement, ast.Expr) and (
        not isinstance(statement.value, ast.Call) or getattr(statement.value.func, "id", "") in ("print", "display")
    )
    return not only_shows and any(node.id == name for node in names_in(statement))
