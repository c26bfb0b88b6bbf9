"""Mends a step that a library refused for missing values. A small model cannot, however it is told."""

import ast
import re

from ...domain.execution import Variable
from . import drafts

_REFUSAL = re.compile(r"^\w+: .*(contains? (infs? or )?NaN|contains inf or nan)", re.MULTILINE | re.IGNORECASE)
_FILLS = re.compile(r"fillna|Imputer|interpolate")
_COUNT = "print('Rows left out for missing values:'"
WARNING = "Rows with a missing value in a column that the code uses were left out."


def on_complete_rows(code: str, error: str, variables: dict[str, Variable]) -> str | None:
    """The code, on a copy of its table without the rows that have gaps in the columns it names."""
    if not _REFUSAL.search(error) or were_left_out(code) or _FILLS.search(code):
        return None
    module = ast.parse(code)
    texts = {node.value for node in ast.walk(module) if isinstance(node, ast.Constant)}
    for name in sorted(drafts.names(module) & variables.keys() - drafts.stored_names(module)):
        labels = {label for label, _ in variables[name].columns}
        used = sorted(text for text in texts if isinstance(text, str) and repr(text) in labels)
        if used and variables[name].summary.startswith("pandas DataFrame"):
            rows = drafts.unused_name("complete_rows", {*variables, *drafts.names(module)})
            drafts.rename(module, name, rows)
            opening = f"{rows} = {name}.dropna(subset={used!r})\n{_COUNT}, len({name}) - len({rows}))"
            return f"{opening}\n{ast.unparse(module)}"
    return None


def were_left_out(code: str) -> bool:
    return _COUNT in code
