"""Finds, downloads or converts the GGUF file for a local model. Runs in the server process."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

from filelock import FileLock
from huggingface_hub import cached_assets_path, hf_hub_download
from tqdm import tqdm

from . import HOSTED
from .convert import convert

Progress = Callable[[str, float | None], None]
"""Without a share, the text is a notice."""


def gguf_file(source: str, progress: Progress) -> Path:
    """`source` is an absolute path, `owner/repository/file.gguf`, or one of HOSTED."""
    if Path(source).is_absolute():
        return Path(source)
    if source.lower().endswith(".gguf"):
        owner, repository, file = source.split("/", 2)
        return _download(f"{owner}/{repository}", file, progress)
    hosted = HOSTED[source]
    name = hosted.repository.split("/")[-1]
    target = cached_assets_path("dsagent_jupyter", subfolder="gguf") / f"{name}-{hosted.quantisation}.gguf"
    with FileLock(target.with_suffix(".lock")):
        if not target.exists():
            progress(f"{name} is set up once: it downloads {hosted.gigabytes} GB, and then converts them.", None)
            files = [_download(hosted.repository, file, progress) for file in hosted.files]
            convert(hosted, files[-1].parent, target, lambda share: progress(f"Converting {name} (once)", share))
    return target


def _download(repository: str, file: str, progress: Progress) -> Path:
    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, *_: Any, total: int | None = None, initial: int = 0, **__: Any) -> None:
            super().__init__(total=total, initial=initial, file=io.StringIO(), mininterval=0.25, disable=False)

        def display(self, *_: Any, **__: Any) -> None:
            if self.total and self.total > 10**7:
                progress(f"Downloading {file} of {repository} ({self.total / 1e9:.1f} GB)", self.n / self.total)

    return Path(hf_hub_download(repository, file, tqdm_class=Bar))
