"""Chooses the reader for a file, and turns its failures into plain sentences."""

import keyword
import os
import warnings
from pathlib import Path

from ...errors import AgentError
from . import faults, suffixes
from .card import FileCard
from .recipe import Recipe

_NAMES_IN_LOAD_CODE = {"pd", "pq", "json", "ijson", "sqlite3", "file", "reader", "str", "next", "list", "open"}


def describe_file(path: str | os.PathLike[str], name: str = "df", folder: str | os.PathLike[str] = "") -> FileCard:
    """A short description of a data file, with plain pandas code that loads it as `name`.

    A relative path starts at `folder`, where the code must then run.
    """
    given = os.fspath(path)
    if not name.isidentifier() or keyword.iskeyword(name) or name in _NAMES_IN_LOAD_CODE:
        raise AgentError(f"{name!r} cannot be the name of the loaded frame, so choose another, such as 'df'.")
    file = Path(folder, os.path.expanduser(given))
    try:
        if file.is_dir():
            raise AgentError(f"{given!r} is a folder, so name one of the files in it.")
        if not file.is_file():
            raise AgentError(
                f"There is no file {given!r} (looking from {os.path.abspath(folder)!r}), so check its path."
            )
        with file.open("rb") as stream:
            start = stream.read(16)
    except OSError as error:
        raise AgentError(f"{given!r} cannot be opened ({error.strerror}), so check its path and rights.") from error
    if not start:
        raise faults.empty(given)
    faults.library("pandas", given)
    try:
        with warnings.catch_warnings(action="ignore"):
            return _read(file, start, Recipe(given, name, file))
    except AgentError:
        raise
    except Exception as error:  # Each reader has errors of its own, and their messages may quote the data.
        raise faults.corrupt(given, f"its reader raised {type(error).__name__}") from error


def _read(file: Path, start: bytes, recipe: Recipe) -> FileCard:
    from . import database, delimited, json_records, parquet, sample, workbook  # These import pandas.

    suffix = file.suffix.lower()
    if start.startswith(b"SQLite format 3\0"):
        return database.describe(file, recipe)
    if suffix in suffixes.PARQUET or start.startswith(b"PAR1\x15"):
        return parquet.describe(file, recipe)
    # Many a ".xls" export is tab-separated text, so the content decides.
    if reader := workbook.reader_for(file, start):
        return workbook.describe(file, reader, recipe)
    text = sample.take(file, start, recipe.path)
    if suffix in suffixes.SQLITE:
        raise faults.corrupt(recipe.path, "it does not start as a SQLite database does")
    if json_records.is_json(file, text):
        return json_records.describe(text, recipe)
    return delimited.describe(text, recipe)
