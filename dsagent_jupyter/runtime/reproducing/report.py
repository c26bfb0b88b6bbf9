"""A report from a notebook file, as it was saved or after a fresh run."""

import json
import re
import subprocess
from copy import deepcopy
from pathlib import Path
from typing import Any, NoReturn

from ...domain.text import as_shown, listed, one_line
from ...errors import AgentError
from ...notebook.file import Cell, source_of
from ...notebook.marks import split_mark
from ...notebook.report import check_destination, write_report
from ...notebook.report.outline import outline, split_question, text_of, without_agent_commands
from .. import credentials
from ..gateway import Gateway

_PRELUDE = f"""
if __import__("importlib.util").util.find_spec("dsagent_jupyter"):
    __import__({__name__!r}, fromlist=["_"]).refuse_models()
"""


def report_file(source: Path, output: Path | None, execute: bool) -> Path:
    notebook = _read(source)
    output = output or source.with_suffix(".html")
    check_destination(output)  # Before a run that may take long.
    if execute:
        _execute(notebook, source.absolute().parent)
    write_report(notebook, output, credentials.redaction(), source.stem)
    return output


def refuse_models() -> None:
    """Called in the fresh kernel, where a cell could still reach the agent through the Python API."""

    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise AgentError("A report calls no model.")

    Gateway.model = refuse  # type: ignore[method-assign]


def _read(path: Path) -> dict[str, Any]:
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        raise AgentError(f"{path} does not exist; give the path of a saved notebook.") from None
    except OSError as error:
        raise AgentError(f"{path} cannot be read ({error.strerror}); give the path of a saved notebook.") from None
    try:
        notebook: dict[str, Any] = json.loads(content) if content.strip() else {"cells": []}
        sources = [source_of(cell) for cell in notebook["cells"] if cell["cell_type"]]
        for cell in notebook["cells"]:
            _printed(cell)
        outline(notebook)
    except (ValueError, KeyError, TypeError, AttributeError):  # Reading it once finds any part of the wrong shape.
        raise AgentError(f"{path} is damaged or not a notebook; open it in Jupyter and save it again.") from None
    if not any(source.strip() for source in sources):
        raise AgentError(f"{path} is empty; ask a question in it, and save it.")
    return notebook


def _execute(notebook: dict[str, Any], folder: Path) -> None:
    """Replaces the outputs in `notebook`."""
    cells: list[Cell] = notebook["cells"]
    saved = deepcopy(cells)
    code, unmarked = {}, []
    for number, cell in enumerate(cells, 1):
        if cell["cell_type"] != "code":
            continue
        # Marked questions are left out too: they do nothing, unless they were edited, and then they ask anew.
        if not (asked := split_question(source_of(cell))):
            code[number] = without_agent_commands(source_of(cell))
        elif not split_mark(asked[0])[1]:
            unmarked.append(number)
            _warn(cell, "This was not run again with the rest, because that needs a model.")
    for number, outputs in _run(notebook, code, unmarked, folder).items():
        cells[number - 1]["outputs"] = outputs
    _warn_of_changed_figures(saved, cells)


def _run(notebook: dict[str, Any], code: dict[int, str], unmarked: list[int], folder: Path) -> dict[int, Any]:
    from jupyter_client.kernelspec import NoSuchKernel
    from nbclient import NotebookClient
    from nbclient.exceptions import CellExecutionError, DeadKernelError
    from nbformat import from_dict

    kernel = (notebook.get("metadata") or {}).get("kernelspec") or {}
    name = kernel.get("name") or "python3"
    prelude = _PRELUDE * (kernel.get("language", "python") == "python")
    cells = [
        {"cell_type": "code", "source": source, "outputs": [], "metadata": {"tags": _tags(notebook, number)}}
        for number, source in {0: prelude, **code}.items()
    ]
    run = from_dict({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4})  # type: ignore[no-untyped-call]
    numbers, started = [0, *code], [0]
    client = NotebookClient(
        run,
        kernel_name=name,
        resources={"metadata": {"path": str(folder)}},
        on_cell_execute=lambda cell, cell_index: started.append(numbers[cell_index]),
        extra_arguments=["--HistoryManager.enabled=False"] if prelude else [],
    )
    try:
        client.execute(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    except NoSuchKernel:
        raise AgentError(
            f"The notebook's kernel `{name}` is not installed; install it, or leave out --execute."
        ) from None
    except (CellExecutionError, RuntimeError, OSError) as error:
        if not (number := started[-1]):
            raise AgentError(f"The kernel `{name}` did not start; repair it, or leave out --execute.") from None
        redact = credentials.redaction()
        if isinstance(error, CellExecutionError):
            cause = f"failed with {error.ename}: {one_line(redact(as_shown(error.evalue)), 300)}".rstrip(".: ")
        else:
            cause = "ended the kernel" if isinstance(error, DeadKernelError) else f"could not be run ({error})"
        left_out = [str(earlier) for earlier in unmarked if earlier < number]
        hint = f" It may need a `%%agent` cell that was left out of the run (cell {', '.join(left_out)})."
        raise AgentError(
            f"Cell {number} (`{one_line(redact(code[number]), 60)}`) {cause}.{hint * bool(left_out)} "
            "No report was written; repair the cell, or leave out --execute."
        ) from None
    return {number: run.cells[numbers.index(number)].outputs for number in started if number}


def _tags(notebook: dict[str, Any], number: int) -> list[str]:
    """nbclient goes by `skip-execution` and `raises-exception`."""
    return list((notebook["cells"][number - 1].get("metadata") or {}).get("tags") or ()) if number else []


def _warn_of_changed_figures(saved: list[Cell], cells: list[Cell]) -> None:
    """A Markdown answer is not computed again, so fresh data can leave it wrong."""
    then, now = ({cell.get("id"): _printed(cell) for cell in version} for version in (saved, cells))
    for cell in cells:
        cites = (cell.get("metadata") or {}).get("dsagent", {}).get("cites", ())
        gone = [
            figure
            for cited, figure, *_ in (cites if cell["cell_type"] == "markdown" else ())
            if then.get(cited) != now.get(cited) and not _shows(now[cited], str(figure))
        ]
        if gone:
            _warn(
                cell, f"This answer may be out of date: the fresh run no longer shows {listed([*dict.fromkeys(gone)])}."
            )


def _printed(cell: Cell) -> str:
    outputs = cell.get("outputs") or ()
    return "\n".join(text_of(output.get("text") or output.get("data", {}).get("text/plain")) for output in outputs)


def _shows(printed: str, figure: str) -> bool:
    return bool(re.search(rf"(?<![\d.-]){re.escape(figure)}(?!\.?\d)", printed))


def _warn(cell: Cell, text: str) -> None:
    ours = cell.setdefault("metadata", {}).setdefault("dsagent", {})
    ours["findings"] = [*ours.get("findings", ()), text]
