"""Formats that have types of their own, where nothing is converted: Parquet, Feather, Stata, SPSS, SAS, SQLite."""

import sqlite3
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd

from ...domain.text import encodable
from ...errors import AgentError
from . import columns, source, values
from .card import FileCard, listed, quoted
from .recipe import Recipe
from .values import KEEP, Reading

_TABLES = (
    "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND substr(name, 1, 7) != 'sqlite_' "
    "ORDER BY type, rowid"
)
_TABLES_SHOWN = 8
_XPORT_ZERO = 2.0**-260  # What pandas makes of a zero in a SAS transport file.


def remark_on_text(frame: Any, recipe: Recipe) -> None:
    readings = {}
    for name, column in frame.head(10 * source.SAMPLE_ROWS).select_dtypes(["object", "string"]).items():
        cells = column.dropna().tolist()
        if not all(isinstance(cell, str) for cell in cells):
            continue
        texts = list(dict.fromkeys(encodable(cell.strip()) for cell in cells if cell.strip()))
        if not texts:
            continue
        as_date = values.read_dates(texts, list)
        reading = as_date or values.read_numbers(texts, set())
        if reading and reading.is_doubt:
            readings[name] = reading
        elif reading and reading.code != KEEP:
            readings[name] = Reading(remark=f"holds {'dates' if as_date else 'numbers'} as text", example=texts[0])
    columns.report(readings, recipe)


def describe_parquet(file: Path, recipe: Recipe) -> FileCard:
    parquet = source.library("pyarrow.parquet", recipe.path)
    # Without a buffer size, a whole row group is read to get its first rows.
    with parquet.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False) as stored:
        metadata = stored.metadata
        frame = next(stored.iter_batches(source.SAMPLE_ROWS), stored.schema_arrow.empty_table()).to_pandas()
    unpacked = sum(metadata.row_group(index).total_byte_size for index in range(metadata.num_row_groups))
    remark_on_text(frame, recipe)
    code = recipe.at_once(recipe.call("read_parquet"))
    if unpacked > source.LOAD_BYTES or metadata.num_rows * metadata.num_columns > source.LOAD_CELLS:
        rows = source.chunk_rows(metadata.num_columns)
        recipe.imports.append("import pyarrow.parquet as pq")
        body = (
            f"with pq.ParquetFile({recipe.path_code()}, buffer_size=1 << 20, pre_buffer=False) as file:\n"
            f"    for batch in file.iter_batches({rows}):\n"
            "        yield batch.to_pandas()"
        )
        code = recipe.in_chunks(body, rows)
    return recipe.card("Parquet", code, frame, metadata.num_rows)


def describe_feather(file: Path, recipe: Recipe) -> FileCard:
    arrow = source.library("pyarrow", recipe.path)
    with arrow.memory_map(str(file)) as mapped:
        stored = arrow.ipc.open_file(mapped)
        first = stored.get_batch(0) if stored.num_record_batches else stored.schema.empty_table()
        frame = first.slice(0, source.SAMPLE_ROWS).to_pandas().copy()
        count = sum(stored.get_batch(index).num_rows for index in range(stored.num_record_batches))
    remark_on_text(frame, recipe)
    code = recipe.at_once(recipe.call("read_feather"))
    if first.nbytes * stored.num_record_batches > source.LOAD_BYTES:
        recipe.imports.append("import pyarrow.ipc")
        body = (
            f"with pyarrow.ipc.open_file({recipe.path_code()}) as file:\n"
            "    for index in range(file.num_record_batches):\n"
            "        yield file.get_batch(index).to_pandas()"
        )
        code = recipe.in_chunks(body, first.num_rows)
    return recipe.card("Feather", code, frame, count)


def describe_stata(file: Path, recipe: Recipe) -> FileCard:
    with pd.read_stata(file, iterator=True) as reader:
        meanings, labels = reader.variable_labels(), reader.value_labels()
    if any(len(set(names.values())) < len(names) for names in labels.values()):
        recipe.options["convert_categoricals"] = False
        recipe.doubt("Some value labels", "stand for several codes, so all labelled columns hold their codes")
    return _describe_statistical("Stata", "read_stata", meanings, file, recipe)


def describe_spss(file: Path, recipe: Recipe) -> FileCard:
    _, about = source.library("pyreadstat", recipe.path).read_sav(file, metadataonly=True)
    return _describe_statistical("SPSS", "read_spss", about.column_names_to_labels, file, recipe)


def describe_sas(file: Path, recipe: Recipe) -> FileCard:
    if file.suffix.lower() == ".xpt":  # This format does not say what its text is, and is meant to hold ASCII.
        recipe.options["encoding"] = "utf-8"
        recipe.steps.append(f"{recipe.name} = {recipe.name}.replace({_XPORT_ZERO!r}, 0)  # pandas misreads zeros.")
        recipe.note("Any dates are numbers, of days or seconds since 1960")
    else:
        recipe.options["encoding"] = "infer"
        with pd.read_sas(file, format="sas7bdat", encoding="infer", iterator=True) as reader:
            are_named = all(reader.read(1).columns)
        if not are_named:  # pandas misreads the files that R and ReadStat write.
            source.library("pyreadstat", recipe.path)
            recipe.imports.append("import pyreadstat")
            code = recipe.at_once(f"pyreadstat.read_sas7bdat({recipe.path_code()})[0]")
            frame = recipe.run(code)
            return recipe.card("SAS", code, frame, len(frame))
    return _describe_statistical("SAS", "read_sas", {}, file, recipe)


def _describe_statistical(kind: str, reader: str, meanings: Mapping[str, str], file: Path, recipe: Recipe) -> FileCard:
    is_large = file.stat().st_size > source.LOAD_BYTES and kind != "SPSS"  # pandas reads SPSS only whole.
    code = recipe.at_once(recipe.call(reader))
    if is_large:
        width = recipe.run(f"with {recipe.call(reader, chunksize=1)} as reader:\n    {recipe.name} = next(reader)")
        code = recipe.read_in_chunks(reader, source.chunk_rows(width.shape[1]))
    frame = recipe.run(code)
    remark_on_text(frame, recipe)
    for name, column in frame.select_dtypes("category").items():
        if len({isinstance(value, str) for value in column.cat.categories}) > 1:
            rest = "has labels for only some of its numbers; `convert_categoricals=False` gives all as numbers"
            recipe.doubt(f"Column {listed([name])}", rest)
    for name, meaning in meanings.items():
        recipe.label(name, "is labelled", meaning or "")
    return recipe.card(kind, code, frame, None if is_large else len(frame))


def describe_sqlite(file: Path, recipe: Recipe) -> FileCard:
    """The database is only ever opened read-only."""
    is_large = file.stat().st_size > source.LOAD_BYTES
    with closing(sqlite3.connect(file.resolve().as_uri() + "?mode=ro", uri=True, timeout=1)) as connection:
        tables = _tables(connection, recipe.path)
        table = next((name for name in tables if connection.execute(_select(name)).fetchone()), tables[0])
        frame = pd.read_sql_query(f"{_select(table)} LIMIT {source.SAMPLE_ROWS}", connection)
        count = f"SELECT count(*) FROM ({_select(table)}{f' LIMIT {source.SAMPLE_ROWS}' if is_large else ''})"
        rows = connection.execute(count).fetchone()[0]
        remark_on_text(frame, recipe)
        if others := [name for name in tables if name != table]:
            recipe.leaves_out(f"Only table {quoted(table)} is loaded; the query can also name {listed(others, 250)}")
        for other in others[:_TABLES_SHOWN]:
            names = [name for (name,) in connection.execute("SELECT name FROM pragma_table_info(?)", [other])]
            recipe.note(f"Table {quoted(other)} has columns {listed(names, 160)}")
    recipe.imports += ["import sqlite3", "from contextlib import closing", "from pathlib import Path"]
    database = f"{recipe.name}_database"  # A plain `connection` might replace the user's own.
    uri = f"Path({recipe.path_code()}).resolve().as_uri() + '?mode=ro'"
    opening = f"with closing(sqlite3.connect({uri}, uri=True)) as {database}:\n"
    query, kind = f"pd.read_sql_query({_select(table)!r}, {database}", f"SQLite, table {quoted(table)}"
    if is_large and rows == source.SAMPLE_ROWS:
        size = source.chunk_rows(frame.shape[1])
        code = recipe.in_chunks(f"{opening}    yield from {query}, chunksize={size})", size)
        return recipe.card(kind, code, frame, None)
    return recipe.card(kind, f"{opening}    {recipe.name} = {query})", frame, rows)


def _tables(connection: sqlite3.Connection, path: str) -> list[str]:
    try:
        tables = [name for (name,) in connection.execute(_TABLES)]
    except sqlite3.OperationalError as error:
        raise AgentError(f"{path!r} cannot be read ({error}), so close what is using it or read a copy.") from error
    if not tables:
        raise source.empty(path)
    return tables


def _select(table: str) -> str:
    return 'SELECT * FROM "{}"'.format(table.replace('"', '""'))
