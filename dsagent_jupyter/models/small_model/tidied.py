"""It stumbles over padded text and over dates in text, so it is told of a table without them.

Its code then gets such columns as it was told, by a call that stands in the cell.
"""

import ast
import re
from collections.abc import Mapping
from typing import Literal

Tidying = Literal["strip", "to_datetime"]
Tidyings = Mapping[str, Mapping[str, Tidying]]
"""By table and column."""

_DAYS = re.compile(r"('?)(\d{4}-\d\d-\d\d)(?:[ T][\d:.]+)?\1 to \1(\d{4}-\d\d-\d\d)(?:[ T][\d:.]+)?\1(?=;|$)")
_TEXT = re.compile(r"""(['"])(.*?)(?<!\\)\1(\])?""")


def described(facts: str) -> tuple[str, Tidying | None]:
    """A column's profile as it is once tidied, and what that takes."""
    if days := _DAYS.match(facts):
        return f"datetime, {days[2]} to {days[3]}", "to_datetime" if days[1] else None
    stripped = without_padding(facts)
    return stripped, "strip" if stripped != facts else None


def without_padding(values: str) -> str:
    """A column's label in brackets keeps its own."""
    return _TEXT.sub(lambda text: text[0] if text[3] else f"{text[1]}{text[2].strip(' ')}{text[1]}", values)


def in_pandas(module: ast.Module, tidyings: Tidyings) -> None:
    class Tidier(ast.NodeTransformer):
        def visit_Call(self, node: ast.Call) -> ast.AST:
            return node if getattr(node.func, "attr", "") in ("strip", "to_datetime") else self.generic_visit(node)

        def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
            if node.attr == "str" and _tidying(node.value, tidyings) == "to_datetime":  # It works on the text itself.
                self.generic_visit(node.value)
                return node
            return self.generic_visit(node)

        def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
            how = _tidying(node, tidyings)
            self.generic_visit(node)
            return ast.parse(_call(how, ast.unparse(node)), mode="eval").body if how else node

    Tidier().visit(module)


def for_query(table: str, query: str, tidyings: Tidyings) -> str:
    """An expression for the table that the query is to see."""
    calls = ", ".join(
        f"{label!r}: {_call(how, f'{table}[{label!r}]')}"
        for label, how in tidyings.get(table, {}).items()
        if label in query and not (how == "to_datetime" and re.search(rf'{re.escape(label)}"? (NOT )?I?LIKE', query))
    )
    return f"{table}.assign(**{{{calls}}})" if calls else table


def _call(how: Tidying, column: str) -> str:
    return f"{column}.str.strip()" if how == "strip" else f"pd.to_datetime({column})"


def _tidying(node: ast.expr, tidyings: Tidyings) -> Tidying | None:
    """Of a column that is read from a table, or from some of its rows."""
    match node:
        case ast.Subscript(rows, ast.Constant(str(label)), ast.Load()):
            while isinstance(rows, ast.Subscript) or (isinstance(rows, ast.Attribute) and rows.attr == "loc"):
                if any(getattr(part, "attr", "") in ("idxmax", "idxmin") for part in ast.walk(rows)):
                    return None  # One row, so this is one value.
                rows = rows.value
            return tidyings.get(getattr(rows, "id", ""), {}).get(label)
    return None
