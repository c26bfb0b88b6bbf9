"""What a model may learn of the data."""

import ast
import io
import re
import tokenize
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from ..analysis.syntax import assignments, names_in
from ..domain.cells import NotebookCell
from ..domain.execution import CellRun, KernelState, Variable

WITHHELD = "(Withheld: you are told only names, types and shapes. The user sees the output.)"
_RESHAPES = re.compile(
    r"(?i)pivot|unstack|onehot|vectorizer|binarizer|transform\(|feature_names|columns\s*=\s*[a-z]|crosstab|dummies|transpose|(?-i:\.T\b)"
)
_LITERALS = ("STRING", "NUMBER", "COMMENT", "FSTRING_MIDDLE", "TSTRING_MIDDLE")


@dataclass
class Sharing:
    """With `values` all passes unchanged. Without, nothing that came out of the data does."""

    values: bool
    labels: set[str] = field(default_factory=set)
    """The column names that are known to be names, not values."""

    def state(self, state: KernelState, known: dict[str, Variable]) -> KernelState:
        if self.values:
            return state
        self.labels = {label for variable in known.values() for label, _ in variable.columns}
        doubtful = {name for name, variable in known.items() if any(label == "..." for label, _ in variable.columns)}
        made = _reshaped([cell.code for cell in state.user_cells], doubtful)
        variables = self._schemas(state.variables, state.variables.keys() - made)
        cells = tuple(CellRun(self.code(cell.code), self.error(cell.error)) for cell in state.user_cells)
        return KernelState(variables, {}, cells, changed=state.changed)

    def variables(self, variables: dict[str, Variable], step: str) -> dict[str, Variable]:
        """After a step, a new column label counts as a name only if the step spells it out or read it from a file."""
        if self.values:
            return variables
        self.labels |= {repr(word) for word in re.findall(r"\w+", step) + re.findall(r"""["']([^"'\n]*)["']""", step)}
        read = {
            target.id
            for assignment in assignments(step)
            for target in assignment.targets
            if isinstance(target, ast.Name) and re.search(r"\b(read|scan)_\w+\(", ast.unparse(assignment.value))
        }
        return self._schemas(variables, set() if _RESHAPES.search(step) else read)

    def _schemas(self, variables: dict[str, Variable], trusted: Collection[str]) -> dict[str, Variable]:
        self.labels |= {label for name, v in variables.items() if name in trusted for label in _likely_names(v)}
        return {name: _schema_of(variable, self.labels) for name, variable in variables.items()}

    def output(self, text: str) -> str:
        return text if self.values else WITHHELD

    def error(self, error: str) -> str:
        if self.values or not error:
            return error
        lines = re.findall(r"^Line \d+(?: in \w+)?(?=: )", error, re.MULTILINE)[:1]
        kind = re.search(r"^(?!Line \d)(\w+)(?=:|$)", error, re.MULTILINE)
        return "\n".join([*lines, kind[1] if kind else "Error"])

    def cell_output(self, text: str) -> str:
        """Printed text and any error are mixed in it, so only what is plainly an error's kind may pass."""
        if self.values:
            return text
        return "".join(re.findall(r"^\w*(?:Error|Exception)(?=:|$)", text, re.MULTILINE)[-1:])

    def code(self, code: str) -> str:
        """The user's code, with every literal but a column's name left out."""
        if self.values:
            return code
        if re.search(r"^\s*[%!]", code, re.MULTILINE):
            code = "" if code.lstrip().startswith("%%") else re.sub(r"(?m)^(\s*)[%!].*", r"\1...", code)
        try:
            compile(code, "", "exec", dont_inherit=True, flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
            tokens = list(tokenize.generate_tokens(io.StringIO(code).readline))
        except (SyntaxError, ValueError, tokenize.TokenError):
            return "..."  # Pasted data is not Python.
        lines = code.split("\n")
        for token in reversed(tokens):
            if tokenize.tok_name[token.type] in _LITERALS and repr(token.string[1:-1]) not in self.labels:
                (row, column), (last_row, last_column) = token.start, token.end
                stand_in = "" if token.type == tokenize.COMMENT else "..."
                lines[row - 1 : last_row] = [lines[row - 1][:column] + stand_in + lines[last_row - 1][last_column:]]
        return "\n".join(lines) or "..."

    def cell(self, cell: NotebookCell) -> NotebookCell:
        if self.values:
            return cell
        source = self.code(cell.source) if cell.kind == "code" else "(text withheld)"
        return replace(cell, source=source, output=cell.output and WITHHELD)


def _reshaped(cells: list[str], known: set[str]) -> set[str]:
    """The variables whose labels may be values: those that were reshaped, and all that is made from them."""
    names = set(known)
    for assignment in (assignment for code in cells for assignment in assignments(code)):
        sources = set(assignment.sources)
        relabels = any(getattr(target, "attr", "") == "columns" for target in assignment.targets) and sources
        if relabels or sources & names or _RESHAPES.search(ast.unparse(assignment.value)):
            names |= {node.id for target in assignment.targets for node in names_in(target)}
    return names


def _likely_names(variable: Variable) -> list[str]:
    flags = {
        label: label.rpartition("_")[0]
        for label, kind in variable.columns
        if kind.lower() in ("bool", "boolean", "uint8")
    }
    prefixes = Counter(flags.values())
    dummies = {label for label, prefix in flags.items() if prefix and prefixes[prefix] > 1}
    texts = [label for label, _ in variable.columns if label.startswith(("'", '"'))]
    return [] if variable.has_value_labels else [label for label in texts if label not in dummies]


def _schema_of(variable: Variable, names: Collection[str]) -> Variable:
    # A type such as Enum(categories=[...]) lists values too.
    columns = tuple(
        (label if label in names else "...", re.split(r"[(<]", kind)[0]) for label, kind in variable.columns
    )
    return Variable(variable.summary.partition(" = ")[0], columns)
