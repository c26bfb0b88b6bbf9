"""JSON and JSON Lines. The code avoids `pd.read_json`, which turns "007" into 7 and guesses at dates."""

import io
import itertools
import json
import re
from pathlib import Path
from typing import Any

import pandas as pd

from ...errors import AgentError
from . import source, suffixes, typed
from .card import FileCard, listed, quoted
from .recipe import Recipe
from .source import Text

_MODULES = {"gzip": "gzip", "bz2": "bz2", "xz": "lzma"}


def is_json(file: Path, text: Text) -> bool:
    is_named = any(suffix.lower() in suffixes.JSON for suffix in file.suffixes[-2:]) and file.suffix != ".csv"
    return is_named or bool(re.match(r'\s*(\[\s*)?\{\s*"[^"]*"\s*:', text.head))


def describe(text: Text, recipe: Recipe) -> FileCard:
    try:
        if _is_lines(text.head, recipe.path):
            return _describe_lines(text, recipe)
        if text.size > source.JSON_LOAD_BYTES:
            return _describe_stream(text, recipe)
        return _describe_document(text, recipe)
    except json.JSONDecodeError as error:
        raise source.corrupt(recipe.path, f"invalid JSON in line {error.lineno}: {error.msg}") from error


def _is_lines(text: str, path: str) -> bool:
    is_named = bool(re.search(r"\.(jsonl|ndjson)(\.\w+)?$", path, re.IGNORECASE))
    first, *more = re.split(r"[\r\n]+", text.strip(), maxsplit=1)
    try:
        return bool(more or is_named) and isinstance(json.loads(first), dict | list)
    except json.JSONDecodeError:
        return False


def _opening(text: Text, recipe: Recipe, as_bytes: bool = False) -> str:
    path, encoding = recipe.path_code(), f"encoding={text.encoding!r}"
    if text.compression is None:
        return f"open({path}, 'rb')" if as_bytes else f"open({path}, {encoding})"
    if text.compression == "zip":
        recipe.imports.append("import zipfile")
        return f"next(zipfile.Path({path}).iterdir()).open({repr('rb') if as_bytes else encoding})"
    module = _MODULES[text.compression]
    recipe.imports.append(f"import {module}")
    return f"{module}.open({path})" if as_bytes else f"{module}.open({path}, 'rt', {encoding})"


def _describe_lines(text: Text, recipe: Recipe) -> FileCard:
    records, is_whole = [], text.size <= source.JSON_LOAD_BYTES
    lines = b"".join(text.blocks(source.BLOCK_BYTES)).decode() if is_whole else text.head
    for number, line in enumerate(io.StringIO(lines, newline=None), 1):
        try:
            records += [json.loads(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            raise source.corrupt(recipe.path, f"invalid JSON in line {number}: {error.msg}") from error
    build = _builder(records)
    frame = getattr(pd, build)(records)
    typed.remark_on_text(frame, recipe)
    recipe.imports.append("import json")
    opening, each = _opening(text, recipe), "json.loads(line) for line in file if line.strip()"
    file = f"{recipe.name}_file"
    code = f"with {opening} as {file}:\n    {recipe.name} = pd.{build}([{each.replace('file', file)}])"
    if is_whole:
        return recipe.card("JSON Lines", code, frame, len(frame))
    code = _in_chunks(opening, f"({each})", build, frame.shape[1], recipe)
    estimate = len(frame) * text.size / len(text.head.encode(text.encoding))
    return recipe.card("JSON Lines", code, frame, None, estimate)


def _describe_document(text: Text, recipe: Recipe) -> FileCard:
    recipe.imports.append("import json")
    file = f"{recipe.name}_file"
    opening = f"with {_opening(text, recipe)} as {file}:\n    {recipe.name} = "
    document = recipe.run(f"{opening}json.load({file})")
    if not isinstance(document, dict | list):
        raise AgentError(f"{recipe.path!r} holds one value and no table, so read it with `json.load`.")
    if not document:
        raise source.empty(recipe.path)
    code = opening + _to_frame(document, f"json.load({file})", recipe)
    frame = recipe.run(code)
    typed.remark_on_text(frame, recipe)
    return recipe.card("JSON", code, frame, len(frame))


def _to_frame(document: Any, loaded: str, recipe: Recipe) -> str:
    if isinstance(document, list):
        return f"pd.{_builder(document)}({loaded})"
    values = list(document.values())
    if {"columns", "data"} <= document.keys() <= {"columns", "data", "index"}:
        return f"pd.DataFrame(**{loaded})"
    if lists := _record_lists(document):
        keys = max(lists, key=lambda keys: (keys[0] != "schema", lists[keys]))
        if others := [other[-1] for other in lists if other != keys and other[0] != "schema"]:
            recipe.leaves_out(f"Only the records under {quoted(keys[-1])} are loaded, not those under {listed(others)}")
        elif len(document) > 1:
            recipe.note(f"Left out the entries beside the records: {listed(key for key in document if key != keys[0])}")
        return f"pd.json_normalize({loaded}{''.join(f'[{key!r}]' for key in keys)})"
    if all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return f"pd.DataFrame({loaded})"
    if all(isinstance(value, dict) for value in values):
        if all(key.isdecimal() for value in values for key in value):
            return f"pd.DataFrame({loaded})"
        recipe.note("Each top-level key is a row label; `.T` makes them columns")
        return f"pd.DataFrame.from_dict({loaded}, orient='index')"
    return f"pd.json_normalize({loaded})"


def _builder(items: list[Any]) -> str:
    return "json_normalize" if all(isinstance(item, dict) for item in items) else "DataFrame"


def _record_lists(document: dict[str, Any], depth: int = 3) -> dict[tuple[str, ...], int]:
    """The length of each list of objects, by the keys that lead to it."""
    found: dict[tuple[str, ...], int] = {}
    for key, value in document.items():
        if isinstance(value, list) and value and _builder(value) == "json_normalize":
            found[key,] = len(value)
        elif isinstance(value, dict) and depth:
            found |= {(key, *keys): length for keys, length in _record_lists(value, depth - 1).items()}
    return found


def _describe_stream(text: Text, recipe: Recipe) -> FileCard:
    """One large document, which the standard library could only read whole."""
    ijson = source.library("ijson", recipe.path)
    opening = _opening(text, recipe, as_bytes=True)
    events = itertools.islice(ijson.parse(io.BytesIO(text.head.encode())), 5000)
    prefix = next((at for at, event, _ in events if event == "start_map" and at.split(".")[-1] == "item"), None)
    if prefix is None or text.encoding != "utf-8":
        raise AgentError(f"{recipe.path!r} is large and not a UTF-8 list of records, so export it as JSON Lines.")
    recipe.imports += ["import ijson", "import itertools"]
    records = f"ijson.items(file, {prefix!r}, use_float=True)"
    first = f"pd.json_normalize(list(itertools.islice({records}, {source.SAMPLE_ROWS})))"
    frame = recipe.run(f"with {opening} as file:\n    {recipe.name} = {first}")
    typed.remark_on_text(frame, recipe)
    if prefix != "item":
        recipe.note(f"Only the records under {quoted(prefix.removesuffix('.item'))} are read")
    return recipe.card("JSON", _in_chunks(opening, records, "json_normalize", frame.shape[1], recipe), frame, None)


def _in_chunks(opening: str, records: str, build: str, width: int, recipe: Recipe) -> str:
    rows = source.chunk_rows(width)
    recipe.imports.append("import itertools")
    body = (
        f"with {opening} as file:\n"
        f"    records = {records}\n"
        f"    while batch := list(itertools.islice(records, {rows})):\n"
        f"        yield pd.{build}(batch)"
    )
    return recipe.in_chunks(body, rows)
