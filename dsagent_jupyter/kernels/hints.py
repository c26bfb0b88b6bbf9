"""The real names that are closest to the one which an error complains of."""

import os
import re
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice
from typing import Any

from ..data.changes import is_frame
from ..data.variables import is_a

MOST_CANDIDATES = 10_000


def hint(error: BaseException | None, variables: dict[str, Any], used: Iterable[str]) -> str:
    """`used` are the variables that the failed code reached."""
    try:
        kind, wrong, real = _candidates(error, variables, [variables[name] for name in used if name in variables])
    except Exception:
        return ""
    folded = {name.strip().lower(): name for name in real if name not in wrong}
    close = [folded[match] for name in wrong[:5] for match in get_close_matches(name.strip().lower(), folded, 3, 0.55)]
    return f"The closest {kind}: {', '.join(map(repr, dict.fromkeys(close)))}" if close else ""


def _candidates(
    error: BaseException | None, variables: dict[str, Any], used: list[Any]
) -> tuple[str, list[str], list[str]]:
    if isinstance(error, NameError):
        return "variables", [error.name or ""], list(variables)
    if isinstance(error, FileNotFoundError):
        path = os.fsdecode(error.filename or str(error).rpartition(": ")[2])
        return "files", [path], list(islice(_files_near(path), MOST_CANDIDATES))
    keys = [key for value in used for key in islice(_keys(value), MOST_CANDIDATES) if type(key) is str]
    if isinstance(error, AttributeError) and is_frame(error.obj):
        return "columns", [error.name or ""], keys
    if isinstance(error, KeyError) or type(error).__name__ == "ColumnNotFoundError":
        message = str(error.args[0]).removeprefix("Column not found: ").partition("; valid")[0] if error else ""
        return "names", re.findall(r"""['"]([^'"]+)['"]""", message.partition("dtype=")[0]) or [message], keys
    return "", [], []


def _keys(value: Any) -> Iterable[Any]:
    if is_frame(value):
        return list(value.columns)
    if is_a(value, "pyarrow", "Table"):
        return list(value.column_names)
    return value if type(value) is dict else ()


def _files_near(path: str) -> Iterable[str]:
    for folder in dict.fromkeys([os.path.dirname(path), "", "data"]):
        if os.path.isdir(folder or "."):
            yield from (os.path.join(folder, entry.name) for entry in os.scandir(folder or ".") if entry.name[0] != ".")
