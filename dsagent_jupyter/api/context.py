"""The folder of one run."""

import os
import shutil
import time
import uuid
from pathlib import Path

from ..errors import AgentError

PathLike = str | os.PathLike[str]


class RunContext:
    """`workspace/runs/<run_id>`, with a folder each for data, notebooks, artifacts and logs."""

    def __init__(self, workspace: PathLike = "./workspace") -> None:
        self.workspace = Path(workspace).expanduser().absolute()
        self.run_id = new_run_id()
        self.run_path = self.workspace / "runs" / self.run_id
        self.data_path = self.run_path / "data"
        self.notebooks_path = self.run_path / "notebooks"
        self.artifacts_path = self.run_path / "artifacts"
        self.logs_path = self.run_path / "logs"
        for folder in (self.data_path, self.notebooks_path, self.artifacts_path, self.logs_path):
            make_folder(folder)

    def copy_data(self, source: PathLike) -> Path:
        """Copy a file, or a folder's contents, into `data_path`. The agent never sees the original."""
        source = existing_data(source)
        try:
            if source.is_dir():
                shutil.copytree(
                    source, self.data_path, ignore=self._not_data, dirs_exist_ok=True, ignore_dangling_symlinks=True
                )
                return self.data_path
            return Path(shutil.copy(source, self.data_path))
        except OSError as error:
            raise AgentError(
                f"{source} cannot be copied ({error}); check its permissions and your free space."
            ) from None

    def _not_data(self, folder: str, names: list[str]) -> list[str]:
        """Hidden files hold keys and environments, and the workspace may lie inside the data."""
        ours = {self.workspace.resolve(), self.run_path.parent.resolve()}
        return [name for name in names if name.startswith(".") or Path(folder, name).resolve() in ours]


def new_run_id() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:6]}"


def existing_data(source: PathLike) -> Path:
    path = Path(source).expanduser().absolute()
    if not path.exists():
        raise AgentError(f"There is no file or folder {path}; check the path of your data.")
    return path


def make_folder(path: Path) -> Path:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise AgentError(f"{path} cannot be created ({error.strerror}); choose another workspace.") from None
    return path
