"""Chooses the reader for a file, and turns its failures into plain sentences."""

import keyword
import os
import warnings
from pathlib import Path

from ...errors import AgentError
from . import suffixes
from .card import FileCard
from .recipe import Recipe

_NAMES_IN_LOAD_CODE = {"pd", "pq", "json", "ijson", "sqlite3", "file", "reader", "str", "float", "next", "list", "open"}


def describe_file(path: str | os.PathLike[str], name: str = "df", folder: str | os.PathLike[str] = "") -> FileCard:
    """A short description of a data file, with plain pandas code that loads it as `name`.

    A relative path starts at `folder`, where the code must then run.
    """
    from . import source  # It imports chardet.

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
        raise source.empty(given)
    source.library("pandas", given)
    source.library("pyarrow", given)
    try:
        with warnings.catch_warnings(action="ignore"):
            return _read(file, start, Recipe(given, name, file))
    except AgentError:
        raise
    except UnicodeDecodeError as error:
        raise source.corrupt(given, f"only part of it is {error.encoding} text") from error
    except Exception as error:  # Each reader has errors of its own, and their messages may quote the data.
        raise source.corrupt(given, f"its reader raised {type(error).__name__}") from error


def _read(file: Path, start: bytes, recipe: Recipe) -> FileCard:
    from . import delimited, json_records, source, typed, workbook  # These import pandas.

    suffix = file.suffix.lower()
    if start.startswith(b"SQLite format 3\0"):
        return typed.describe_sqlite(file, recipe)
    if suffix in suffixes.PARQUET or start.startswith(b"PAR1\x15"):
        return typed.describe_parquet(file, recipe)
    if suffix in suffixes.FEATHER or start.startswith(b"ARROW1\0"):
        return typed.describe_feather(file, recipe)
    if suffix in suffixes.STATA:
        return typed.describe_stata(file, recipe)
    if suffix in suffixes.SPSS:
        return typed.describe_spss(file, recipe)
    if suffix in suffixes.SAS:
        return typed.describe_sas(file, recipe)
    # Many a ".xls" export is tab-separated text, so the content decides.
    if reader := workbook.reader_for(file, start):
        return workbook.describe(file, reader, recipe)
    text = source.open_text(file, start, recipe.path)
    if suffix in suffixes.SQLITE:
        raise source.corrupt(recipe.path, "it does not start as a SQLite database does")
    if json_records.is_json(file, text):
        return json_records.describe(text, recipe)
    return delimited.describe(text, recipe)
