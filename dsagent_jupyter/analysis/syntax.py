"""A cell's text as a syntax tree, magics included."""

import ast
import re
import warnings
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain, count

from IPython.core.inputtransformer2 import TransformerManager

WORD = re.compile(r"[^\W\d]\w*")
_FOR_US = re.compile(r"^(%agent\b.*|%\w+_ext dsagent_jupyter[ \t]*)$\n?", re.MULTILINE)


@dataclass(frozen=True)
class Assignment:
    targets: tuple[ast.expr, ...]
    value: ast.expr

    @property
    def sources(self) -> list[str]:
        """The names in the value, left to right."""
        return [node.id for node in sorted(names_in(self.value), key=lambda node: (node.lineno, node.col_offset))]


def own_code(source: str) -> str:
    """Without the lines that are for us, which must never run again with it."""
    if "%" not in source:
        return source
    return "" if source.lstrip().startswith("%%agent") else _FOR_US.sub("", source).strip("\n")


@lru_cache(16)
def parse(source: str) -> ast.Module:
    """Empty if it is not Python: running it will say why. Callers must not change the tree."""
    with warnings.catch_warnings(action="ignore"):
        for as_python in (str, _transformer().transform_cell):
            try:
                return ast.parse(as_python(own_code(source)))
            except (SyntaxError, ValueError, RuntimeError):
                continue
    return ast.Module([], [])


def same_code(one: str, other: str) -> bool:
    """Comments and layout aside."""
    return one == other or _shape(one) == _shape(other)


def assignments(source: str) -> list[Assignment]:
    nodes = [node for node in ast.walk(parse(source)) if isinstance(node, ast.Assign)]
    return [Assignment(tuple(n.targets), n.value) for n in sorted(nodes, key=lambda n: (n.lineno, n.col_offset))]


def names_in(tree: ast.AST) -> Iterator[ast.Name]:
    return (node for node in ast.walk(tree) if isinstance(node, ast.Name))


def first_statements(source: str, count: int) -> str:
    try:
        last = ast.parse(source).body[:count][-1]
    except (SyntaxError, IndexError):
        return ""
    *lines, final = source.split("\n")[: last.end_lineno]
    return "\n".join([*lines, final.encode()[: last.end_col_offset].decode()])


@lru_cache(4096)
def _shape(source: str) -> int:
    tree = parse(source)
    has_code = any(line.strip() and not line.lstrip().startswith("#") for line in own_code(source).splitlines())
    return hash(ast.dump(tree) if tree.body or not has_code else source)


@cache
def _transformer() -> TransformerManager:
    return TransformerManager()


def unused_name(name: str, taken: Container[str]) -> str:
    return next(free for free in chain([name], (f"{name}_{n}" for n in count(2))) if free not in taken)
