"""The project around the kernel's folder: its files, its rules, and what is installed."""

import os
import shutil
import sysconfig
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cache
from importlib import metadata
from itertools import islice
from pathlib import Path

from ...agent import prompts
from ...domain.edits import Change
from ...domain.text import clip, encodable, fenced
from ...domain.tools import ToolResult
from ...errors import AgentError
from ...kernels.outputs import printed_text

RULES_FILE = "AGENTS.md"
LONGEST_RULES = 12_000
MOST_PATHS = 100
LARGEST_SOURCE = 500_000
LARGEST_NOTEBOOK = 50_000_000
_LIBRARIES = (
    "pandas polars numpy pyarrow duckdb dask pyspark sqlalchemy scipy statsmodels scikit-learn xgboost lightgbm torch "
    "matplotlib seaborn plotly altair geopandas xarray"
)


@dataclass(frozen=True)
class Project:
    folder: Path

    @property
    def folders(self) -> list[Path]:
        """From the repository's root down to the kernel's. A home folder under version control is no project."""
        here, home = self.folder.resolve(), Path.home()
        above = [here, *(parent for parent in here.parents if parent != home and parent not in home.parents)]
        root = next((n for n, folder in enumerate(above) if os.path.exists(folder / ".git")), 0)
        return above[root::-1]

    def visible(self, name: str) -> Path:
        """Hidden files hold keys and other people's conversations. A link counts as what it leads to."""
        root, path = self.folders[0], (self.folder / name).resolve()
        if not path.is_relative_to(root) or any(part[0] == "." for part in path.relative_to(root).parts):
            raise ValueError("only visible files inside the project can be")
        return path

    def paths(self, prefix: str) -> list[str]:
        """Those that begin so, to complete a mention. A folder's ends in a slash."""
        folder, start = prefix[: prefix.rfind("/") + 1], prefix.rpartition("/")[2].lower()
        with suppress(OSError, ValueError), os.scandir(self.visible(folder)) as entries:
            found = (e for e in islice(entries, 20_000) if e.name.lower().startswith(start) and e.name[0] not in "._")
            return sorted(encodable(folder + entry.name) + "/" * entry.is_dir() for entry in found)[:MOST_PATHS]
        return []

    def rules(self) -> dict[str, str]:
        """By path, the nearest last."""
        paths = [os.path.join(folder, RULES_FILE) for folder in self.folders]
        texts = {os.path.relpath(path, self.folder): self.source(path) for path in paths if os.path.isfile(path)}
        return {path: text.strip() for path, text in texts.items() if isinstance(text, str) and text.strip()}

    def surroundings(self, room: int) -> tuple[str, ...]:
        rules = self.rules()
        text = clip("\n\n".join(rules.values()), min(room, LONGEST_RULES))
        told = [prompts.PROJECT_RULES.format(path=" and ".join(rules), rules=text)] if rules else []
        return (prompts.TODAY.format(day=date.today().isoformat(), libraries=_libraries(_site_stamp())), *told)

    def source(self, name: str) -> str | ToolResult | None:
        try:
            path = self.visible(name)
            is_notebook = path.suffix == ".ipynb"
            if not path.exists():
                return None
            if not path.is_file() or path.stat().st_size > (
                most := LARGEST_NOTEBOOK if is_notebook else LARGEST_SOURCE
            ):
                raise ValueError(f"it is no file of up to {most:,} bytes" if path.is_file() else "it is no file")
            text = path.read_bytes().decode()
            return _notebook_as_text(text) if is_notebook else text
        except (OSError, ValueError) as error:
            return ToolResult(f"That cannot be read: {getattr(error, 'strerror', error)}", failed=True)

    def change(self, change: Change) -> Change | bool:
        now = self.source(change.cell)
        if now != (None if change.kind == "new" and not change.before else change.before):
            return False
        path = self.visible(change.cell)
        try:
            if change.kind == "new" and not change.after:
                path.unlink()
            else:
                _write(path, change.after.encode())
        except OSError as error:
            raise AgentError(f"{change.cell} could not be changed ({error.strerror}); it is as it was.") from None
        return change


def _write(path: Path, content: bytes) -> None:
    """So that a full disk does not leave half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as beside:
        (draft := Path(beside, path.name)).write_bytes(content)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)


def _notebook_as_text(text: str) -> str:
    import nbformat

    try:
        cells = nbformat.reads(text, as_version=4).cells  # type: ignore[no-untyped-call]
    except Exception:
        raise ValueError("it is not a valid notebook") from None
    parts = (
        (fenced(cell.source), clip(printed_text(cell.outputs), 600)) if cell.cell_type == "code" else (cell.source,)
        for cell in cells
    )
    return "\n".join(part for pair in parts for part in pair if part)


def _site_stamp() -> float:
    """It changes when something is installed."""
    with suppress(OSError):
        return os.stat(_packages_folder()).st_mtime
    return 0


@cache
def _packages_folder() -> str:
    return sysconfig.get_path("purelib")


@cache
def _libraries(_: float) -> str:
    found = []
    for name in _LIBRARIES.split():
        with suppress(metadata.PackageNotFoundError):
            found.append(f"{name} {'.'.join(metadata.version(name).split('.')[:2])}")
    return ", ".join(found) or "no data library"
