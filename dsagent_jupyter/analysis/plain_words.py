"""Says in plain words what a piece of pandas code computes. What it does not know stays code."""

import ast
import copy
from collections.abc import Collection
from dataclasses import dataclass

from ..domain.text import code_span
from .reader import effects_of
from .syntax import parse

_AGGREGATES = {
    "mean": "the mean of",
    "median": "the median of",
    "sum": "the total of",
    "min": "the lowest",
    "max": "the highest",
    "std": "the standard deviation of",
    "var": "the variance of",
    "skew": "the skewness of",
    "count": "the number of values of",
    "nunique": "the number of different values of",
    "unique": "the different values of",
    "mode": "the commonest",
    "value_counts": "the number of rows for each",
}
_EXTREMES = {"idxmax": "highest", "idxmin": "lowest", "nlargest": "highest", "nsmallest": "lowest"}
_TESTS = {
    "isin": "is one of",
    "contains": "contains",
    "startswith": "starts with",
    "endswith": "ends with",
    "between": "is between",
    "eq": "is",
    "ne": "is not",
    "gt": "is over",
    "ge": "is at least",
    "lt": "is under",
    "le": "is at most",
    "isna": "is missing",
    "isnull": "is missing",
    "notna": "is not missing",
    "notnull": "is not missing",
}
_SIGNS: dict[type, str] = {
    ast.Eq: "is",
    ast.NotEq: "is not",
    ast.Gt: "is over",
    ast.GtE: "is at least",
    ast.Lt: "is under",
    ast.LtE: "is at most",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.Add: "plus",
    ast.Sub: "minus",
    ast.Mult: "times",
    ast.Div: "divided by",
}
_KEEPS_ITS_MEANING = {"item", "tolist", "to_list", "round", "to_datetime", "int", "float", "list"}


@dataclass(frozen=True)
class Reading:
    words: str
    """Empty if the code does more than give names to values."""
    selections: tuple[str, ...]
    """An expression for each set of rows that the code picks out."""
    tables: tuple[str, ...]
    is_share: bool = False


def read(code: str, result: str, tables: Collection[str]) -> Reading:
    """Of the variable `result`, as `code` leaves it."""
    used = tuple(name for name in tables if name in effects_of(code).reads)
    if query := query_in(code):
        return Reading(code_span(query), (), used)
    if (value := _as_one_expression(parse(code), result)) is None:
        return Reading("", (), used)
    reader = _Reader(used)
    words = reader.whole(value)
    return Reading(words, tuple(reader.selections), used, words.startswith("the share of") and reader.figures == 1)


def query_in(code: str) -> str:
    """Of a cell that opens by naming its SQL."""
    match parse(code).body:
        case [ast.Assign([ast.Name("_query")], ast.Constant(str(query))), *_]:
            return query
    return ""


def _as_one_expression(module: ast.Module, result: str) -> ast.expr | None:
    """None if the code does more than give names to values."""
    known: dict[str, ast.expr] = {}

    class Filler(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return known.get(node.id, node)

        def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
            match self.generic_visit(node):
                case ast.Subscript(ast.Tuple(parts), ast.Constant(int(place))) if 0 <= place < len(parts):
                    return parts[place]
            return node

    for statement in copy.deepcopy(module.body):
        match statement:
            case ast.Assign([ast.Name(name)], value) if sum(1 for _ in ast.walk(value)) < 400:
                known[name] = Filler().visit(value)
                if len(ast.unparse(known[name])) > 1000:
                    return None
            case ast.Import() | ast.ImportFrom() | ast.Expr(ast.Name() | ast.Call(ast.Name("print"))):
                pass
            case _:
                return None
    return known.get(result)


class _Reader:
    def __init__(self, tables: Collection[str]) -> None:
        self._tables = tables
        self._conditions: list[str] = []
        self.selections: dict[str, None] = {}
        self.figures = 0

    def whole(self, node: ast.expr) -> str:
        """A figure with its conditions, or several that are compared or combined."""
        match node:
            case ast.Compare(left, [sign], [right]) if type(sign) in _SIGNS and not self._is_column(left):
                return f"whether {self.whole(left)}, {_SIGNS[type(sign)]} {self.whole(right)}"
            case ast.BinOp(left, sign, right) if type(sign) in _SIGNS and not self._is_column(left):
                sides = (f"({self.whole(s)})" if isinstance(s, ast.BinOp) else self.whole(s) for s in (left, right))
                return f", {_SIGNS[type(sign)]} ".join(sides)
            case ast.Tuple(parts) | ast.List(parts) if parts:
                return "; ".join(map(self.whole, parts))
        self.figures += 1
        outer, self._conditions = self._conditions, []
        words = self._words(node)
        conditions, self._conditions = " and ".join(dict.fromkeys(self._conditions)), outer
        where = ", among those where" if " where " in words else " where"
        return f"{words}{where} {conditions}" if conditions else words

    def _words(self, node: ast.expr) -> str:
        match node:
            case ast.Constant(int() | float() as number):
                return str(number)
            case ast.Subscript(rows, ast.Constant(str(label))) if self._is_rows(rows):
                self._select(rows)
                return code_span(label)
            case ast.Subscript(ast.Attribute(rows, "loc"), ast.Tuple([which, ast.Constant(str(label))])):
                match which:
                    case ast.Call(ast.Attribute(column, "idxmax" | "idxmin" as end)):
                        return f"the {code_span(label)} of the row with the {_EXTREMES[end]} {self._words(column)}"
                if self._is_test(which) and self._is_rows(rows):
                    self._select(ast.Subscript(rows, which))
                    return code_span(label)
            case ast.Call(ast.Name("len"), [rows]) | ast.Subscript(ast.Attribute(rows, "shape"), ast.Constant(0)):
                if self._is_rows(rows):
                    self._select(rows)
                    return "the number of rows"
            case ast.Attribute(ast.Attribute(column, "dt"), part):
                return f"the {part} of {self._words(column)}"
            case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("pd"), name), [inner, *_]) if (
                name in _KEEPS_ITS_MEANING
            ):
                return self._words(inner)
            case ast.Call(ast.Attribute(owner, method), arguments, []) if not self._is_test(node):
                return self._method(owner, method, arguments) or code_span(ast.unparse(node))
            case ast.BinOp(left, sign, right) if type(sign) in _SIGNS and not self._is_test(node):
                return f"({self._words(left)} {_SIGNS[type(sign)]} {self._words(right)})"
        if self._is_rows(node):
            self._select(node)
            return "the rows"
        return code_span(ast.unparse(node))

    def _method(self, owner: ast.expr, method: str, arguments: list[ast.expr]) -> str:
        """Empty if it is none that we know."""
        if method in _KEEPS_ITS_MEANING:
            return self._words(owner)
        if method == "strip" and isinstance(owner, ast.Attribute) and not arguments:
            return self._words(owner.value)
        if isinstance(owner, ast.Attribute) and owner.attr == "dt" and not arguments:
            return f"the {method.replace('_', ' ')} of {self._words(owner.value)}"
        if method in ("sum", "mean", "any") and self._is_test(owner):
            how = {"sum": "the number of rows", "mean": "the share of rows", "any": "whether there is a row"}[method]
            return f"{how} where {self._test(owner)}"
        match owner:
            case ast.Call(ast.Attribute(column, "value_counts"), [], []) if method in ("idxmax", "idxmin"):
                return f"the {'commonest' if method == 'idxmax' else 'rarest'} {self._words(column)}"
            case ast.Call(ast.Attribute(inner, how), [], []) if method in _EXTREMES and how in _AGGREGATES:
                if grouped := self._grouped(inner):
                    figure = f"{how}imum of" if how in ("min", "max") else _AGGREGATES[how].removeprefix("the ")
                    return f"the {grouped[0]} with the {_EXTREMES[method]} {figure} {grouped[1]}"
        if method in _AGGREGATES and not arguments:
            if grouped := self._grouped(owner):
                return f"{_AGGREGATES[method]} {grouped[1]} for each {grouped[0]}"
            return f"{_AGGREGATES[method]} {self._words(owner)}" if self._is_column(owner) else ""
        if method == "corr" and len(arguments) == 1 and self._is_column(arguments[0]):
            return f"the correlation of {self._words(owner)} with {self._words(arguments[0])}"
        if method == "head":
            return f"the first of {self._words(owner)}"
        return ""

    def _grouped(self, node: ast.expr) -> tuple[str, str] | None:
        """The key and the column."""
        match node:
            case ast.Subscript(ast.Call(ast.Attribute(rows, "groupby"), [key], []), ast.Constant(str(label))):
                if self._is_rows(rows):
                    self._select(rows)
                    name = code_span(str(key.value)) if isinstance(key, ast.Constant) else self._words(key)
                    return name.removeprefix("the "), code_span(label)
        return None

    def _test(self, node: ast.expr) -> str:
        match node:
            case ast.Compare(left, [sign], [right]) if type(sign) in _SIGNS:
                return f"{self._words(left)} {_SIGNS[type(sign)]} {self._words(right)}"
            case ast.BinOp(left, ast.BitAnd(), right):
                return f"{self._test(left)} and {self._test(right)}"
            case ast.BinOp(left, ast.BitOr(), right):
                return f"({self._test(left)} or {self._test(right)})"
            case ast.UnaryOp(ast.Invert(), inner):
                return f"not ({self._test(inner)})"
            case ast.Call(ast.Attribute(ast.Attribute(column, "str") | column, method), given, []) if method in _TESTS:
                return f"{self._words(column)} {_TESTS[method]} {' and '.join(map(self._words, given))}".strip()
        return code_span(ast.unparse(node))

    def _select(self, rows: ast.expr, is_outermost: bool = True) -> None:
        if isinstance(rows, ast.Subscript):
            self.selections |= dict.fromkeys([ast.unparse(rows)] * is_outermost)
            self._select(_without_loc(rows.value), is_outermost=False)
            condition = self._test(rows.slice)
            self._conditions.append(condition)

    def _is_rows(self, node: ast.expr) -> bool:
        if isinstance(node, ast.Subscript):
            return self._is_test(node.slice) and self._is_rows(_without_loc(node.value))
        return isinstance(node, ast.Name) and node.id in self._tables

    def _is_column(self, node: ast.expr) -> bool:
        match node:
            case ast.Subscript(rows, ast.Constant(str())):
                return self._is_rows(rows)
            case ast.Subscript(ast.Attribute(rows, "loc"), ast.Tuple([which, ast.Constant(str())])):
                return self._is_rows(rows) and self._is_test(which)
            case ast.BinOp(left, _, right):
                return self._is_column(left) or self._is_column(right)
            case ast.Attribute(ast.Attribute(inner, "dt")) | ast.Call(ast.Attribute(_, "to_datetime"), [inner, *_]):
                return self._is_column(inner)
            case ast.Call(ast.Attribute(ast.Attribute(inner, "str" | "dt"), "strip" | "day_name" | "month_name"), []):
                return self._is_column(inner)
        return False

    def _is_test(self, node: ast.expr) -> bool:
        match node:
            case ast.Compare() | ast.BinOp(op=ast.BitAnd() | ast.BitOr()) | ast.UnaryOp(ast.Invert()):
                return True
        return isinstance(node, ast.Call) and getattr(node.func, "attr", "") in _TESTS


def _without_loc(node: ast.expr) -> ast.expr:
    return node.value if isinstance(node, ast.Attribute) and node.attr == "loc" else node
