"""The numbers that are typed into a step's code, which prove nothing by being printed."""

import ast
import re
from collections.abc import Iterator

from ..figures import numbers_in

_SHOWS = {"print", "display", "Markdown", "HTML", "str", "format", "round", "float", "int", "dict", "dumps", "pprint"}


def typed_numbers(code: str) -> tuple[set[float], set[float], list[str]]:
    """The numbers that the code only shows, those that it computes with, and the phrases with numbers that it shows."""
    try:
        tree = ast.parse(code)
    except (SyntaxError, ValueError):
        return set(), set(), []
    leaves = list(_leaves(tree, False))
    worked_with = {node.id for node, is_used in leaves if isinstance(node, ast.Name) and is_used}
    carried = {
        id(leaf)
        for node in ast.walk(tree)
        if isinstance(node, ast.Assign) and any(getattr(target, "id", None) in worked_with for target in node.targets)
        for leaf in ast.walk(node.value)
    }
    typed: set[float] = set()
    parameters: set[float] = set()
    phrases: list[str] = []
    for node, is_used in leaves:
        if isinstance(node, ast.Constant) and type(node.value) in (int, float, str):
            values = {abs(number.value) for number in numbers_in(str(node.value))}
            if is_used or id(node) in carried:
                parameters |= values
            elif values and isinstance(node.value, str) and re.fullmatch(r"[^{}\n]*[A-Za-z]{2}[^{}\n]*", node.value):
                phrases.append(node.value.strip())
            else:
                typed |= values
    return typed - parameters, parameters, phrases


def _leaves(node: ast.AST, is_used: bool) -> Iterator[tuple[ast.AST, bool]]:
    """Each name and constant, with whether anything is computed from it."""
    if isinstance(node, ast.Name | ast.Constant):
        yield node, is_used
    elif isinstance(node, ast.FormattedValue):
        yield from _leaves(node.value, is_used)
    elif isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] in _SHOWS:
        is_rounding = ast.unparse(node.func).endswith("round")
        for part in [node.func, *node.args[: isinstance(node.func, ast.Name) if is_rounding else None], *node.keywords]:
            yield from _leaves(part, is_used)
    else:
        joins_text = isinstance(node, ast.BinOp) and isinstance(getattr(node.left, "value", None), str)
        computes = isinstance(
            node, ast.Call | ast.Compare | ast.BinOp | ast.Subscript | ast.comprehension | ast.arguments
        )
        for child in ast.iter_child_nodes(node):
            is_source = isinstance(node, ast.For) and child is node.iter
            yield from _leaves(child, is_used or is_source or (computes and not joins_text))
