"""Mends the slips that a small model makes again and again, and cannot mend when it is shown the error."""

import ast
import re
from dataclasses import dataclass
from difflib import get_close_matches

from ...domain.execution import Variable
from .columns import column_kinds, is_text

_OMITS_MISSING = {
    *("f_oneway", "kruskal", "kstest", "kurtosis", "mannwhitneyu", "normaltest", "shapiro", "skew", "spearmanr"),
    *("ttest_ind", "ttest_rel", "zscore"),
}
_WHOLE_TABLE = {"corr", "mean", "median", "std", "var", "skew"}
_LABEL_ARGUMENTS = {"subset", "by", "columns"}
_POPULATION = re.compile(r"population (standard dev|variance)", re.I)
_MEANS_EVERY_COLUMN = re.compile(
    r"\b(any|all|every) (\w+ ){0,2}(column|field)|complete (row|case)|\b(drop|delete|remove)\b[^.]*\b(empty|missing)",
    re.I,
)


def repaired(module: ast.Module, tables: dict[str, Variable], request: str) -> ast.Module:
    frames = {name: table for name, table in tables.items() if table.summary.startswith("pandas")}
    kinds = column_kinds(tables.values())
    _correct_labels(module, set(tables), list(kinds))
    _keep_target_from_features(module)
    if not frames:
        return module
    used = [] if _MEANS_EVERY_COLUMN.search(request) else [node.value for node in _strings(module)]
    is_population = bool(_POPULATION.search(request)) and not re.search(r"sample (standard|var)", request, re.I)
    own = {node.name for node in ast.walk(module) if isinstance(node, ast.FunctionDef)}
    assigned = {
        text.value for node in ast.walk(module) if isinstance(node, ast.Assign) for text in _strings(node.targets[0])
    }
    kinds = {label: kind for label, kind in kinds.items() if label not in assigned or not is_text(kind)}
    mended: ast.Module = _Mender(frames, kinds, list(dict.fromkeys(used)), own, is_population).visit(module)
    return ast.parse(ast.unparse(ast.fix_missing_locations(mended)))


def _strings(tree: ast.AST) -> list[ast.Constant]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def _correct_labels(module: ast.Module, tables: set[str], real: list[str]) -> None:
    """A label that differs from a real one in case or spacing, or by a letter, means that one."""
    read: list[ast.Constant] = []
    made: set[object] = set()
    own = {node.id for node in ast.walk(module) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    for node in ast.walk(module):
        if isinstance(node, ast.Assign):
            stored, used = ({text.value for text in _strings(side)} for side in (node.targets[0], node.value))
            made |= stored - used if isinstance(getattr(node.targets[0], "slice", None), ast.Constant) else set()
        if isinstance(node, ast.Subscript) and _may_be_table(node.value, tables | own):
            key = node.slice.elts[-1] if isinstance(node.slice, ast.Tuple) and node.slice.elts else node.slice
            read += _strings(key) if isinstance(key, ast.Constant | ast.List) else []
        elif isinstance(node, ast.keyword) and node.arg in _LABEL_ARGUMENTS and not isinstance(node.value, ast.Dict):
            read += _strings(node.value)
        elif isinstance(node, ast.Call) and _name(node) in ("groupby", "sort_values") and node.args:
            read += _strings(node.args[0]) if isinstance(node.args[0], ast.Constant | ast.List) else []
    folded = {_folded(label): label for label in real}
    for wrong in {str(label.value) for label in read} - set(real) - made:
        # Labels that differ in a digit are different columns, such as those of two years.
        alike = [label for label in folded if re.findall(r"\d", label) == re.findall(r"\d", wrong)]
        close = get_close_matches(_folded(wrong), alike, 1, 0.88)
        for node in _strings(module) if close else ():
            if node.value == wrong:
                node.value = folded[close[0]]


def _keep_target_from_features(module: ast.Module) -> None:
    """A model that is given its own target scores perfectly."""
    values = {ast.unparse(node.targets[0]): node.value for node in module.body if isinstance(node, ast.Assign)}
    for call in ast.walk(module):
        if isinstance(call, ast.Call) and _name(call) in ("train_test_split", "fit") and len(call.args) > 1:
            match [values.get(ast.unparse(argument), argument) for argument in call.args[:2]]:
                case [ast.Subscript(_, ast.List() as features), ast.Subscript(_, ast.Constant() as target)]:
                    others = [label for label in features.elts if ast.dump(label) != ast.dump(target)]
                    features.elts = others or features.elts


def _may_be_table(node: ast.expr, tables: set[str]) -> bool:
    match node:
        case ast.Subscript(table, rows):
            return not isinstance(rows, ast.Constant) and _may_be_table(table, tables)
        case ast.Attribute(table, "loc") | ast.Call(ast.Attribute(table, "groupby" | "dropna")):
            return _may_be_table(table, tables)
    return isinstance(node, ast.Name) and node.id in tables


def _folded(label: str) -> str:
    return re.sub(r"[\s_.]+", "", label).lower()


def _name(call: ast.Call) -> str:
    return call.func.attr if isinstance(call.func, ast.Attribute) else getattr(call.func, "id", "")


def _expression(code: str) -> ast.expr:
    return ast.parse(code, mode="eval").body


def _column(node: ast.expr) -> tuple[str, str] | None:
    """The table and the label of `table['label']`, with or without `.dropna()`."""
    node = _expression(ast.unparse(node).removesuffix(".dropna()")) if isinstance(node, ast.Call) else node
    if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant) and isinstance(node.slice.value, str):
        return ast.unparse(node.value), node.slice.value
    return None


@dataclass
class _Mender(ast.NodeTransformer):
    frames: dict[str, Variable]
    kinds: dict[str, str]
    """The type of each column, by its label."""
    used: list[object]
    """The labels whose gaps matter; empty for all."""
    own_functions: set[str]
    is_population: bool

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        """Since pandas 3, `inplace` on a column changes nothing."""
        self.generic_visit(node)
        call = node.value
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute) and _name(call) in ("fillna", "replace"):
            others = [keyword for keyword in call.keywords if keyword.arg != "inplace"]
            if others != call.keywords and isinstance(call.func.value, ast.Subscript):
                call.keywords = others
                return ast.Assign([call.func.value], call)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        """`np.corrcoef(a, b)[0, 1]` is nan if one value is missing; `a.corr(b)` is the same figure without them."""
        found = re.fullmatch(
            r"np\.corrcoef\(((\w+)\['[^']*'\]), ((\w+)\['[^']*'\])\)\[0(?:, |\]\[)1\]", ast.unparse(node)
        )
        if found and {found[2], found[4]} <= self.frames.keys():
            return _expression(f"{found[1]}.corr({found[3]})")
        return self.generic_visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        """Dates from a CSV file are text, which has no `.dt`."""
        self.generic_visit(node)
        if isinstance(accessor := node.value, ast.Attribute) and accessor.attr == "dt":
            column = _column(accessor.value)
            if column and is_text(self.kinds.get(column[1], "")):
                convert = "to_timedelta" if node.attr in ("total_seconds", "seconds", "days") else "to_datetime"
                accessor.value = _expression(f"pd.{convert}({ast.unparse(accessor.value)})")
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        name, given = _name(node), {keyword.arg for keyword in node.keywords}
        owner = ast.unparse(node.func.value) if isinstance(node.func, ast.Attribute) else ""
        is_scipy = owner in ("stats", "scipy.stats") or not (owner or name in self.own_functions)
        if self.is_population and name in ("std", "var") and owner and "ddof" not in given:
            node.keywords.append(ast.keyword("ddof", ast.Constant(0)))
        if name == "corr" and len(node.args) == 2 and all(isinstance(label, ast.Constant) for label in node.args):
            first_label, second_label = map(ast.unparse, node.args)
            node.func = _expression(f"{owner}[{first_label}].corr")
            node.args = [_expression(f"{owner}[{second_label}]")]
        elif is_scipy and name in _OMITS_MISSING and "nan_policy" not in given:
            node.keywords.append(ast.keyword("nan_policy", ast.Constant("omit")))
        elif is_scipy and name in ("pearsonr", "linregress") and len(node.args) == 2:
            first, second = map(_column, node.args)
            if first and second and first[0] == second[0]:
                pairs = f"{first[0]}[{[first[1], second[1]]!r}].dropna().to_numpy(float).T"
                node.args = [ast.Starred(_expression(pairs))]
        elif name == "mean_squared_error" and "squared=False" in ast.unparse(node):  # Gone from scikit-learn.
            node.keywords = [keyword for keyword in node.keywords if keyword.arg != "squared"]
            return ast.BinOp(node, ast.Pow(), ast.Constant(0.5))
        elif name == "round" and re.match(r"\w+_(error|score)\(", owner):  # scikit-learn returns a plain float.
            return ast.Call(ast.Name("round"), [_expression(owner), *node.args], [])
        elif owner in self.frames and name in _WHOLE_TABLE and "numeric_only" not in given:
            node.keywords.append(ast.keyword("numeric_only", ast.Constant(True)))
        elif owner in self.frames and name == "dropna" and not node.args and given <= {"inplace"}:
            # A gap in a column that plays no part must not cost the row.
            labels = {label for label, _ in self.frames[owner].columns}
            if subset := [label for label in self.used if repr(label) in labels]:
                node.keywords.append(ast.keyword("subset", _expression(repr(subset))))
        elif name == "replace" and owner.endswith(".str") and self._is_numeric(column := _expression(owner[:-4])):
            return column  # It was made numeric when it was loaded.
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        """A number never equals '1'."""
        self.generic_visit(node)
        other = node.comparators[0]
        if self._is_numeric(node.left) and isinstance(other, ast.Constant) and str(other.value).isdecimal():
            other.value = int(str(other.value))
        return node

    def _is_numeric(self, node: ast.expr) -> bool:
        column = _column(node)
        return column is not None and self.kinds.get(column[1], "").lower().startswith(("int", "float"))
