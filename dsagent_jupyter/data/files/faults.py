"""Errors that name what is wrong with a file."""

import importlib
from typing import Any

from ...errors import AgentError


def empty(path: str) -> AgentError:
    return AgentError(f"{path!r} is empty, so save or download it again with its data.")


def corrupt(path: str, cause: str) -> AgentError:
    return AgentError(f"{path!r} is corrupt or cut short ({cause}), so repair it or export it again.")


def library(module: str, path: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise AgentError(f"Reading {path!r} needs {package}, so run `%pip install {package}` first.") from error
