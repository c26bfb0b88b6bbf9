"""What a model may learn of the data."""

import ast
import io
import re
import tokenize
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from ..domain.cells import NotebookCell
from ..domain.execution import CellRun, KernelState, Variable
from .label_origins import INDEX, LabelOrigins, labels_of

WITHHELD = "(Withheld: you are told only names, types and shapes. The user sees the output.)"
_LITERALS = ("STRING", "NUMBER", "COMMENT", "FSTRING_MIDDLE", "TSTRING_MIDDLE")


@dataclass
class Sharing:
    """With `values` all passes unchanged. Without, nothing that came out of the data does."""

    values: bool
    labels: set[str] = field(default_factory=set)
    """The column names that are known to be names, not values."""

    _described: dict[str, Variable] = field(default_factory=dict)

    def state(self, state: KernelState, known: dict[str, Variable]) -> KernelState:
        if self.values:
            return state
        self.labels = {label for variable in known.values() for label in labels_of(variable)}
        self.labels.update(state.labels)
        variables = self._schemas(state.variables)
        cells = tuple(CellRun(self.code(cell.code), self.error(cell.error)) for cell in state.user_cells)
        return KernelState(variables, {}, cells, changed=state.changed)

    def variables(self, variables: dict[str, Variable], step: str) -> dict[str, Variable]:
        """What the model wrote itself is no news to it."""
        if self.values:
            return variables
        self.labels |= {repr(word) for word in re.findall(r"\w+", step) + re.findall(r"""["']([^"'\n]*)["']""", step)}
        origins = LabelOrigins()
        origins.follow(step)
        # If the step was rolled back, a variable is not what its code says.
        self.labels |= origins.names({name: v for name, v in variables.items() if v != self._described.get(name)})
        return self._schemas(variables)

    def _schemas(self, variables: dict[str, Variable]) -> dict[str, Variable]:
        self._described = variables
        return {name: _schema_of(name, variable, self.labels) for name, variable in variables.items()}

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
        return replace(cell, source=source, output=cell.output and WITHHELD, images=())


def _schema_of(name: str, variable: Variable, names: Collection[str]) -> Variable:
    """A label that is withheld becomes the code that gets it."""
    columns = tuple(
        # A type such as Enum(categories=[...]) lists values too.
        (label if label in names else f"{name}.{_way_to_labels(variable)}[{place}]", re.split(r"[(<]", kind)[0])
        for place, (label, kind) in enumerate(variable.columns)
    )
    summary = INDEX.sub(
        lambda index: index[0] if all(label in names for label in index[1].split(", ")) else "", variable.summary
    )
    return Variable(summary.partition(" = ")[0], columns, has_catalogue=variable.has_catalogue)


def _way_to_labels(variable: Variable) -> str:
    return "column_names" if variable.summary.startswith("PyArrow") else "columns"
