"""It writes `unit_price` for `Unit Price`, even when told. That could only fail, so it gets the table's spelling."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

_TAKE_COLUMNS = ("groupby", "sort_values", "on", "by", "x", "y", "subset")


def respell(module: ast.Module, labels: Iterable[str]) -> None:
    """`labels` are the tables' columns, as Python would write them."""
    spellings = defaultdict(set)
    for label in (ast.literal_eval(label) for label in labels if re.fullmatch(r"'.*'|\".*\"", label)):
        spellings[_folded(label)].add(label)
    made: set[object] = set()
    for statement in module.body:
        read, texts = list(_columns_read(statement)), _texts(ast.walk(statement))
        # A name that the code has used in any other way may be a column or a key of its own making.
        made |= {text.value for text in texts if text not in read} - {text.value for text in read}
        made |= {node.arg for node in ast.walk(statement) if isinstance(node, ast.keyword)}
        for text in read:
            if text.value not in made and len(real := spellings[_folded(str(text.value))]) == 1:
                (text.value,) = real


def _columns_read(statement: ast.stmt) -> Iterator[ast.Constant]:
    for node in ast.walk(statement):
        match node:
            case ast.Subscript(owner, names, ast.Load()) if getattr(owner, "attr", "") not in ("loc", "at"):
                pass
            case ast.keyword(name, names) | ast.Call(ast.Attribute(_, name), [names, *_]) if name in _TAKE_COLUMNS:
                pass
            case _:
                continue
        yield from _texts(getattr(names, "elts", [names]))


def _texts(nodes: Iterable[ast.AST]) -> list[ast.Constant]:
    return [node for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def _folded(label: str) -> str:
    return re.sub(r"[\s_]", "", label).casefold()
